"""Gaps that another column explains, as a questionnaire's "if no, go to the next section" does."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

_NEARLY_ALL = 0.95
_BY_CHANCE = 1e-3  # for a whole column, over all the values that could explain its gaps


class Skip(NamedTuple):
    """A column is empty in nearly all the rows where another has one of these values."""

    column: Hashable
    cause: Hashable
    values: list[Any]

    def rows(self, table: pd.DataFrame) -> pd.Series:
        return table[self.cause].isin(self.values)


def skips(table: pd.DataFrame) -> list[Skip]:
    """For each column, the cause that explains most of its gaps, if any does."""
    coded = {name: pd.factorize(cells) for name, cells in table.items()}
    sizes = {name: np.bincount(codes + 1)[1:] for name, (codes, _) in coded.items()}
    tests, found = max(1, sum((size > 1).sum() for size in sizes.values())), []
    for column, is_gap in table.isna().items():
        best, most, gaps = None, 0, np.flatnonzero(is_gap)
        for cause, (codes, values) in coded.items() if len(gaps) else ():
            size = sizes[cause]
            empty = np.bincount(codes[gaps] + 1, minlength=len(size) + 1)[1:]
            (chosen,) = np.nonzero((empty >= _NEARLY_ALL * size) & (size > 1))
            if empty[chosen].sum() > most:
                chance = hypergeom.sf(empty[chosen] - 1, size.sum(), empty.sum(), size[chosen])
                chosen = chosen[chance * tests < _BY_CHANCE]
                if empty[chosen].sum() > most:
                    best, most = Skip(column, cause, values[chosen].tolist()), empty[chosen].sum()
        if best is not None:
            found.append(best)
    return found
