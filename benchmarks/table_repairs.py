"""How well `suspects` finds and mends errors, and how little it flags in clean tables."""

import sys
import warnings
from collections.abc import Iterator

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from oneshot_jax import TableModel
from oneshot_jax.table import ColumnWarning

from . import data
from .errors import injected
from .yardsticks import errors, mixed

TABLES = ("hospital_clean", "nobel", "wals", "mpg")
CLEAN = (*TABLES, "nobel85", "wals85", "flights_clean", "alarm_1000")
SEEDS = (11, 12, 13, 14)  # The model of errors was developed with others.
RATES = (0.001, 0.1, 0.3)


def flagged(table: pd.DataFrame) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        return TableModel().fit(table).suspects(table)


def counted(dirty: pd.DataFrame, clean: pd.DataFrame) -> pd.Series:
    """The wrong cells, the flags, the flags on wrong cells, and the right suggestions."""
    found, is_wrong = flagged(dirty), (dirty != clean) & clean.notna() & dirty.notna()
    flags = list(found.itertuples())
    return pd.Series({
        "errors": is_wrong.to_numpy().sum(),
        "flags": len(flags),
        "hits": sum(is_wrong[f.column].iloc[f.row] for f in flags),
        "mended": sum(clean[f.column].iloc[f.row] == f.suggestion for f in flags),
    })  # fmt: skip


def figures(counts: pd.Series) -> dict[str, float]:
    """For the repair F1, a flag counts only if its suggestion is the clean value."""
    return {
        "precision": counts["hits"] / max(1, counts["flags"]),
        "recall": counts["hits"] / counts["errors"],
        "F1": 2 * counts["hits"] / (counts["flags"] + counts["errors"]),
        "repair F1": 2 * counts["mended"] / (counts["flags"] + counts["errors"]),
    }


def dirty_tables() -> Iterator[tuple[str, list[tuple[pd.DataFrame, pd.DataFrame]]]]:
    for name in ("flights", "hospital"):
        yield name, [(data.table(f"{name}_dirty"), data.table(f"{name}_clean"))]
    yield "numbers", [(errors.spoilt(table, 0), table) for table in map(mixed.load, mixed.SETS)]
    for kind in ("typos", "swaps"):
        for name, clean in zip(TABLES, map(data.table, TABLES), strict=True):
            yield f"{name}, {kind}", [(injected(clean, kind, seed=s), clean) for s in SEEDS]


def main() -> None:
    """With arguments, only these parts: dirty, rates or clean."""

    def show(title: str, found: dict[str, float]) -> None:
        print(title.ljust(28), *(f"{name} {x:.3f} " for name, x in found.items()), flush=True)

    parts, pooled = sys.argv[1:] or ["dirty", "rates", "clean"], []
    for title, pairs in dirty_tables() if "dirty" in parts else ():
        counts = sum(counted(*pair) for pair in pairs)
        show(title, figures(counts))
        pooled.append(counts if title == "numbers" else counts / len(pairs))
    if pooled:
        show("pooled", figures(sum(pooled)))
    clean = data.table("hospital_clean")
    for kind in ("typos", "swaps") if "rates" in parts else ():
        for rate in RATES:
            dirty = injected(clean, kind, rate, SEEDS[0])
            show(f"{kind} in {rate:.1%}", figures(counted(dirty, clean)))
    for name in (*CLEAN, *mixed.SETS) if "clean" in parts else ():
        table = mixed.load(name) if name in mixed.SETS else data.table(name)
        show(name, {"percent flagged": 100 * len(flagged(table)) / table.count().sum()})


if __name__ == "__main__":
    main()
