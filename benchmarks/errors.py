"""Errors to inject into clean tables, and a made-up table to inject them into."""

import numpy as np
import pandas as pd

_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def typo(text: str, rng: np.random.Generator) -> str:
    """One character replaced, added, dropped or swapped with the next."""
    place = rng.integers(len(text))
    before, here, after = text[:place], text[place], text[place + 1 :]
    other = rng.choice(list("0123456789" if here.isdigit() else _LETTERS))
    middles = (other + after, here + other + after, after, after[:1] + here + after[1:])
    changed = before + middles[rng.integers(len(middles))]
    return changed if changed not in ("", text) else typo(text, rng)


def injected(clean: pd.DataFrame, kind: str, share: float = 0.02, seed: int = 0) -> pd.DataFrame:
    """A copy with a share of its cells mistyped ("typos") or taken from another row ("swaps")."""
    rng, dirty = np.random.default_rng(seed), clean.copy()
    hit = (rng.random(clean.shape) < share) & clean.notna().to_numpy()
    for row, column in zip(*np.nonzero(hit), strict=True):
        cells = clean.iloc[:, column].dropna()
        value = clean.iat[row, column]
        others = cells[cells != value].to_numpy()
        if kind == "typos":
            dirty.iat[row, column] = typo(value, rng)
        elif len(others):
            dirty.iat[row, column] = rng.choice(others)
    return dirty


def orders(rows: int, zips: int, seed: int = 0) -> pd.DataFrame:
    """A shop's orders. The zip fixes the city, the city the state, and the product its price."""
    rng = np.random.default_rng(seed)

    def words(count: int, syllables: int) -> np.ndarray:
        sounds = np.array([a + b for a in "bcdfghklmnprstv" for b in "aeiou"])
        return np.array(["".join(word) for word in rng.choice(sounds, (count, syllables))])

    zip_code, product = rng.integers(zips, size=rows), rng.integers(20, size=rows)
    city = rng.integers(max(6, zips // 3), size=zips)[zip_code]
    price, count = rng.lognormal(2, 1, 20).round(2)[product], rng.integers(1, 10, rows)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    return pd.DataFrame({
        "id": [f"ORD-{100_000 + row}" for row in range(rows)],
        "email": [f"{name}@example.com" for name in words(rows, 5)],
        "zip": rng.choice(np.arange(10_000, 99_999), zips, replace=False).astype(str)[zip_code],
        "city": np.char.title(words(city.max() + 1, 4))[city],
        "state": np.char.upper(words(10, 1))[rng.integers(10, size=city.max() + 1)[city]],
        "product": words(20, 4)[product],
        "price": price,
        "count": count,
        "total": (price * count).round(2),
        "size": [f"{ounces} oz" for ounces in rng.choice([8, 12, 16, 24], rows)],
        "date": days.strftime("%Y-%m-%d"),
        "age": rng.integers(18, 80, rows),
    })  # fmt: skip


def hidden(table: pd.DataFrame, share: float = 0.1, seed: int = 0) -> pd.DataFrame:
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)
