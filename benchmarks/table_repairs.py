"""How well `suspects` repairs dirty tables, and how little it flags in clean ones."""

import sys

import pandas as pd

from oneshot_jax import TableModel

from . import data
from .errors import injected

TABLES = ("hospital_clean", "nobel", "wals", "mpg", "nobel85", "wals85")


def flagged(table: pd.DataFrame) -> pd.DataFrame:
    return TableModel().fit(table).suspects(table)


def repairs(dirty: pd.DataFrame, clean: pd.DataFrame) -> dict[str, float]:
    """A flag counts only if its suggestion is the clean value."""
    found = flagged(dirty)
    errors = int(((dirty != clean) & clean.notna()).to_numpy().sum())
    right = sum(clean[flag.column].iloc[flag.row] == flag.suggestion for flag in found.itertuples())
    return {
        "precision": right / max(1, len(found)),
        "recall": right / errors,
        "F1": 2 * right / (len(found) + errors),
    }


def main() -> None:
    def show(title: str, figures: dict[str, float]) -> None:
        print(title.ljust(24), *(f"{name} {value:.3f} " for name, value in figures.items()))

    if not sys.argv[1:]:
        show("hospital_dirty", repairs(data.table("hospital_dirty"), data.table("hospital_clean")))
    for name in sys.argv[1:] or TABLES:
        clean = data.table(name)
        show(name, {"percent flagged": 100 * len(flagged(clean)) / clean.count().sum()})
        for kind in ("typos", "swaps") if len(clean) > 100 else ():
            show(f"{name}, {kind}", repairs(injected(clean, kind, seed=1), clean))


if __name__ == "__main__":
    main()
