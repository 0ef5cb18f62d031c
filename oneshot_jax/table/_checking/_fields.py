"""The table under check: the training rows and the new ones, with each column's readings."""

import dataclasses
import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...bayesnet import GAP, distinct
from .._cells import is_number, recoded
from .._columns import ordered_kind
from .._fitted import FittedTable
from .._scales import FEW_VALUES
from ._amounts import Amounts, amounts_of

_LONGEST = 1000  # characters that are compared: the cost is quadratic in them
_DIGITS_OF_A_CODE = 5


@dataclasses.dataclass(frozen=True, eq=False)
class Field:
    """A column. Its codes index `values`, and `is_known` marks the training rows."""

    name: Hashable
    values: list[Any]
    codes: np.ndarray
    is_known: np.ndarray
    is_code: bool  # Its numbers, if it has any, are labels and not amounts.

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """Of each value, in the training rows."""
        return np.bincount(self.codes[self.is_known] - GAP, minlength=len(self.values) + 1)[1:]

    @functools.cached_property
    def uses(self) -> np.ndarray:
        """Of each value, in all rows."""
        return np.bincount(self.codes - GAP, minlength=len(self.values) + 1)[1:]

    @functools.cached_property
    def shares(self) -> np.ndarray:
        """Of each value. A new one is as rare as one that was seen once."""
        return np.maximum(self.counts, 1) / max(1, self.counts.sum())

    @functools.cached_property
    def chance_of_equal(self) -> float:
        """That two training cells, drawn at random, have the same value."""
        return float((self.counts > 0) @ self.shares**2)

    @functools.cached_property
    def texts(self) -> list[str]:
        """Empty for a value that has no spelling of its own."""
        return [_text(value, self.is_code)[:_LONGEST] for value in self.values]

    @functools.cached_property
    def amounts(self) -> Amounts | None:
        return amounts_of(self.values, self.counts)

    def rows_of(self, values: np.ndarray) -> np.ndarray:
        """The rows that hold the values in this mask."""
        return np.flatnonzero(np.append(values, False)[self.codes])


def _text(value: Any, is_code: bool) -> str:
    if is_code and is_number(value) and value % 1 == 0:
        return str(int(value))
    return value if isinstance(value, str) else ""


class Table(NamedTuple):
    fields: list[Field]  # one for each of the fit's columns
    rows: np.ndarray  # where each of the frame's rows is
    families: list[tuple[int, tuple[int, ...]]]  # the net's probable ones: a child, and its parents


def table_under_check(fitted: FittedTable, frame: pd.DataFrame) -> Table:
    """A row of the frame that is a training row is there once, and so cannot vouch for itself."""
    cells, values = fitted.cells, list(fitted.cells.values)
    places = cells.places(frame)
    asked = np.full((len(frame), len(values)), GAP, np.int32)
    for place, (_, column) in zip(places, frame.items(), strict=True):
        # Text in a column of numbers is one of the errors to be found.
        index, found = cells.factorized(place, column, bool(ordered_kind(values[place][:1])))
        values[place] = list(dict.fromkeys(values[place] + found))
        asked[:, place] = recoded(index, found, values[place])
    number, first = distinct([*np.vstack([cells.codes, asked]).T[places]])
    home = np.full(len(first), -1)
    home[number[: len(cells.codes)]] = np.arange(len(cells.codes))
    copies = home[number[len(cells.codes) :]]
    is_new = copies < 0
    codes = np.vstack([cells.codes, asked[is_new]])
    is_known = np.arange(len(codes)) < len(cells.codes)
    fields = [
        Field(name, values[i], codes[:, i].copy(), is_known, _is_code(fitted, i))
        for i, name in enumerate(cells.names)
    ]
    rows = np.where(is_new, len(cells.codes) + is_new.cumsum() - 1, copies)
    return Table(fields, rows, _probable_families(fitted))


def _is_code(fitted: FittedTable, place: int) -> bool:
    values = fitted.cells.values[place]
    if all(map(is_number, values)):
        is_label = fitted.kinds[place] in ("discrete", "ignored") and len(values) > FEW_VALUES
        return is_label and all(value % 1 == 0 for value in values)
    cells = fitted.cells.codes[:, place]
    texts = [value if isinstance(value, str) and value.isdigit() else "" for value in values]
    lengths = np.array([*map(len, texts), 0])[cells]
    is_padded = np.array([*(len(text) > 1 and text[0] == "0" for text in texts), False])[cells]
    tally = np.bincount(lengths, minlength=_DIGITS_OF_A_CODE + 1)[1:]
    return (
        tally[_DIGITS_OF_A_CODE - 1 :].max() > 0.7 * tally.sum()
        or is_padded.sum() > 0.05 * tally.sum()
    )


def _probable_families(fitted: FittedTable) -> list[tuple[int, tuple[int, ...]]]:
    posterior, place = fitted.posterior, [column.place for column in fitted.columns]
    order = np.argsort(-posterior.probability, stable=True)
    return [
        (place[posterior.child[f]], tuple(place[j] for j in posterior.parents[f] if j >= 0))
        for f in order[posterior.probability[order] > 0.1]
    ]
