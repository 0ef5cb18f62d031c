"""Errors to inject into clean tables."""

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


def hidden(table: pd.DataFrame, share: float = 0.1, seed: int = 0) -> pd.DataFrame:
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)
