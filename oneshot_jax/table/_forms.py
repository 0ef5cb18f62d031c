"""The two forms of a column's likelihood, categories and numbers, behind one interface.

In the net, every cell is a float: a category's code, a number, or a date's seconds. A gap is NaN.
The net's answer about a category is each code's probability, and about a number it is `Draws`.
"""

import datetime
from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..bayesnet import GAP
from . import _views
from ._cells import Cells
from ._columns import Column, check_values, ordered_kind
from ._dates import as_dates, as_floats, date_type
from ._scales import Scale
from ._views import View

# A fill conflicts with the earlier ones in its row if they make it this much less likely than
# another value, or put it this far out in a tail.
_CONFLICT = 0.1


class Draws(NamedTuple):
    """Weighted draws of a number, as rows by draws. Each row's weights sum to one."""

    values: np.ndarray
    weight: np.ndarray


class Form(Protocol):
    column: Column
    views: list[View]

    def encode(self, name: Hashable, index: np.ndarray, values: list[Any]) -> np.ndarray:
        """The cells of the net, from codes into `values`."""

    def decode(self, cells: np.ndarray, dtype: Any = None) -> list[Any]:
        """The user's values, for a column of that dtype."""

    def label(self, cells: np.ndarray) -> np.ndarray:
        """The code of each cell's label."""

    def probabilities(self, answer: Any) -> np.ndarray:
        """Rows by the codes of the labels."""

    def quantiles(self, answer: Any, shares: np.ndarray) -> np.ndarray:
        """Rows by shares, as cells."""

    def best(self, answer: Any) -> np.ndarray:
        """The cells to fill in."""

    def reconciled(self, answer: Any, cells: np.ndarray) -> np.ndarray:
        """The cells, or others where the answer is in conflict with them."""


class Categories:
    """Values or bins, which are counted."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.views = [_views.levels(len(column.values) + (column.reserved > 0))]

    def encode(self, name: Hashable, index: np.ndarray, values: list[Any]) -> np.ndarray:
        if self.column.edges is not None:
            check_values(name, "binned", values)
        codes = self.column.encode(index, values)
        return np.where(codes == GAP, np.nan, codes)

    def decode(self, cells: np.ndarray, dtype: Any = None) -> list[Any]:
        return [self.column.values[code] for code in cells.astype(int).tolist()]

    def label(self, cells: np.ndarray) -> np.ndarray:
        return cells.astype(int)

    def probabilities(self, answer: np.ndarray) -> np.ndarray:
        return answer

    def quantiles(self, answer: np.ndarray, shares: np.ndarray) -> np.ndarray:
        order = np.argsort(as_floats(self.column.values))
        return order[_reached(answer[:, order], shares)].astype(float)

    def best(self, answer: np.ndarray) -> np.ndarray:
        return answer[:, : len(self.column.values)].argmax(1).astype(float)

    def reconciled(self, answer: np.ndarray, cells: np.ndarray) -> np.ndarray:
        best, rows = self.best(answer), np.arange(len(cells))
        own, top = answer[rows, self.label(cells)], answer[rows, self.label(best)]
        return np.where(own < _CONFLICT * top, best, cells)


class Numbers:
    """Numbers or dates, which are regressed on their parents."""

    def __init__(self, column: Column, scale: Scale, cells: Cells) -> None:
        self.column, self.scale = column, scale
        values = cells.values[column.place]
        self._like, self.dates = values[0], date_type(values[:1])
        self._kind = str(ordered_kind(values[:1]))
        self._are_integers = all(isinstance(value, int) for value in values)
        labels = as_floats(column.values)
        self._order = np.argsort(labels)
        between = labels[self._order][:-1] / 2 + labels[self._order][1:] / 2
        self._edges = between if column.edges is None else np.array(column.edges)
        self.views: list[View] = [_views.curve(scale, self._edges)]
        if self.dates is datetime.date:
            self.views += [_views.SEASON, _views.WEEKDAY]
        if self.dates in (datetime.date, datetime.time) and scale.grid.step % _views.DAY:
            self.views.append(_views.HOUR)
        self._unseen = column.reserved / (column.reserved + len(cells.codes))

    def encode(self, name: Hashable, index: np.ndarray, values: list[Any]) -> np.ndarray:
        check_values(name, self._kind, values, self._like)
        floats = as_floats(values)
        return np.append(np.where(np.isfinite(floats), floats, np.nan), np.nan)[index]

    def decode(self, cells: np.ndarray, dtype: Any = None) -> list[Any]:
        if self.dates:
            # A saved model has only the offset of its time zone.
            zone = getattr(dtype, "tz", None)
            return as_dates(cells, datetime.datetime.now(zone) if zone else self._like)
        if getattr(dtype, "kind", None) == "f":
            cells = cells.astype(getattr(dtype, "numpy_dtype", dtype))
        return list(map(int, cells.tolist())) if self._are_integers else (cells + 0.0).tolist()

    def label(self, cells: np.ndarray) -> np.ndarray:
        return self._order[np.searchsorted(self._edges, cells)]

    def probabilities(self, answer: Draws) -> np.ndarray:
        (rows, draws), labels = answer.values.shape, len(self._order)
        place = self.label(answer.values) + labels * np.arange(rows)[:, None]
        shares = np.bincount(place.ravel(), answer.weight.ravel(), rows * labels).reshape(rows, -1)
        # A label that no draw fell in is not impossible.
        shares = (shares + 0.5 / draws / labels) / (1 + 0.5 / draws) * (1 - self._unseen)
        return np.column_stack([shares, np.full((rows, int(self._unseen > 0)), self._unseen)])

    def quantiles(self, answer: Draws, shares: np.ndarray) -> np.ndarray:
        order = np.argsort(answer.values, axis=1)
        values, weight = (np.take_along_axis(part, order, 1) for part in answer)
        return np.take_along_axis(values, _reached(weight, shares), 1)

    def best(self, answer: Draws) -> np.ndarray:
        return self.quantiles(answer, np.array([0.5]))[:, 0]

    def reconciled(self, answer: Draws, cells: np.ndarray) -> np.ndarray:
        return np.clip(cells, *self.quantiles(answer, np.array([_CONFLICT, 1 - _CONFLICT])).T)


def _reached(weight: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Rows by shares: the first place where the running total has that share of the row's."""
    running = weight.cumsum(1)
    targets = np.clip(shares, 1e-12, 1 - 1e-12)
    return np.stack([(running < share * running[:, -1:]).sum(1) for share in targets], 1)


def net_forms(cells: Cells, columns: list[Column], scales: list[Scale | None]) -> list[Form]:
    """`scales` has an entry for every column of the table."""
    return [
        Categories(c) if (scale := scales[c.place]) is None else Numbers(c, scale, cells)
        for c in columns
    ]


def training_rows(cells: Cells, forms: list[Form]) -> np.ndarray:
    """The rows that say anything, as cells of the net."""
    places = [form.column.place for form in forms]
    rows = np.column_stack([
        form.encode(cells.names[place], cells.codes[:, place], cells.values[place])
        for form, place in zip(forms, places, strict=True)
    ])  # fmt: skip
    return rows[~np.isnan(rows).all(1)]
