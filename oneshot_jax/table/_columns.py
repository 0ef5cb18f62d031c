"""Each column's kind, and its labels: the values or the bins that are counted and reported."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..bayesnet import GAP
from ._cells import NEW, UNSEEN, Cells, is_number, places, recoded
from ._dates import as_floats, date_intervals, date_type
from ._scales import FEW_VALUES

KINDS = ("discrete", "number", "date", "binned", "ignored")
ORDERED = ("number", "date")
UNDECIDED = "undecided"  # The evidence will make it discrete or ordered.
_ROWS_OF_A_CODE = 4
_IDENTIFIER_SHARE, _SINGLE_SHARE = 0.9, 0.2  # of cells whose value is seen once
_MOST_BINS = 10


class Column(NamedTuple):
    """A column of the net. Its codes index `values`; the next code is any value never seen."""

    place: int  # among all the table's columns
    values: list[Any]  # or each bin's median
    reserved: int  # how many values the net keeps for those never seen
    edges: list[float] | None  # of bins, which hold their upper edges
    declared: bool

    @property
    def labels(self) -> pd.Index:
        """The columns of `predict_proba`."""
        names = self.values
        if self.edges is not None and (kind := date_type(self.values)):
            names = date_intervals(self.edges, kind)
        elif self.edges is not None:
            names = pd.IntervalIndex.from_breaks([-np.inf, *self.edges, np.inf]).tolist()
        return pd.Index(names if self.declared else [*names, UNSEEN], object, tupleize_cols=False)

    def encode(self, codes: np.ndarray, values: list[Any]) -> np.ndarray:
        """Codes into `values` as this column's codes."""
        if self.edges is not None:
            bins = np.searchsorted(self.edges, as_floats(values))
            return np.append(bins, GAP).astype(np.int32)[codes]
        codes = recoded(codes, values, self.values)
        return np.where(codes == NEW, len(self.values), codes)


def choose_kinds(cells: Cells, given: Mapping[Hashable, str], with_order: bool) -> list[str]:
    """Without order, numbers are binned, and dates are like any other values."""
    kinds = [(_kind if with_order else _unordered_kind)(cells, i) for i in range(len(cells.names))]
    for column, (name, kind) in zip(places(list(given), cells.names), given.items(), strict=True):
        if kind not in KINDS:
            raise ValueError(f"The kind of column {name!r} must be one of {KINDS}, not {kind!r}.")
        check_values(name, kind, cells.values[column])
        if kind in ORDERED and len(observed(cells, column)[0]) < 2:
            raise ValueError(
                f"Column {name!r} needs two different finite values to be of the kind {kind!r}. "
                "Make it 'discrete'."
            )
        kinds[column] = kind
    if set(kinds) == {"ignored"}:
        raise ValueError(
            "Every column is ignored or looks like an identifier, so there is nothing to learn. "
            "Keep one with column_kinds={name: 'discrete'}."
        )
    return kinds


def check_values(name: Hashable, kind: str, values: list[Any], like: Any = None) -> None:
    """A column of dates also needs them to be of one type with `like`, if that is given."""
    if kind in ("binned", "number") and (strays := [v for v in values if not is_number(v)]):
        what = "binned" if kind == "binned" else "of the kind 'number'"
        raise ValueError(f"Column {name!r} is {what}, so it needs numbers, not {strays[0]!r}.")
    like = next(iter(values), None) if like is None else like
    if kind == "date" and values and not date_type([like, *values]):
        stray = next((v for v in values if not date_type([like, v])), values[0])
        raise ValueError(
            f"Column {name!r} is of the kind 'date', so it needs dates or times of one type, not "
            f"{stray!r}. pandas.to_datetime reads them from text."
        )


def ordered_kind(values: list[Any]) -> str | None:
    return "date" if date_type(values) else "number" if all(map(is_number, values)) else None


def observed(cells: Cells, column: int) -> tuple[np.ndarray, np.ndarray]:
    """An ordered column's distinct finite values, rising, and their counts."""
    values, counts = as_floats(cells.values[column]), _counts(cells, column)
    is_used = np.isfinite(values) & (counts > 0)
    values, index = np.unique(values[is_used], return_inverse=True)
    return values, np.bincount(index, counts[is_used]).astype(int)


def lists_values(cells: Cells, column: int) -> bool:
    """Whether an ordered column's labels are its values, and not bins."""
    return cells.declared[column] or len(cells.values[column]) <= FEW_VALUES


def shows_all_values(cells: Cells, column: int) -> bool:
    """Whether a column lists its values, and a new one is unlikely, by Good-Turing."""
    counts = _counts(cells, column)
    repeats = bool((counts == 1).sum() <= _SINGLE_SHARE * counts.sum())
    return cells.declared[column] or (lists_values(cells, column) and repeats)


def label_edges(cells: Cells, kinds: list[str]) -> list[list[float] | None]:
    """For each column, the edges of its bins, if it has any."""
    return [
        _bin_edges(cells, i)
        if kind == "binned" or (kind in ORDERED and not lists_values(cells, i))
        else None
        for i, kind in enumerate(kinds)
    ]


def _bin_edges(cells: Cells, column: int) -> list[float]:
    """Edges that make bins of about equal count, as many as the cube root of the count."""
    values, counts = as_floats(cells.values[column]), _counts(cells, column)
    order = np.argsort(values)
    order = order[counts[order] > 0]
    if len(order) < 2:
        return []
    cumulative = counts[order].cumsum()
    bins = int(np.clip(round(cumulative[-1] ** (1 / 3)), 2, _MOST_BINS))
    cuts = np.searchsorted(cumulative, cumulative[-1] * np.arange(1, bins) / bins)
    edges = np.unique(values[order[np.minimum(cuts, len(order) - 2)]])
    return edges[np.isfinite(edges)].tolist()


def net_columns(cells: Cells, kinds: list[str], edges: list[list[float] | None]) -> list[Column]:
    return [_column(cells, i, edges[i]) for i, kind in enumerate(kinds) if kind != "ignored"]


def _column(cells: Cells, column: int, edges: list[float] | None) -> Column:
    values, counts, declared = cells.values[column], _counts(cells, column), cells.declared[column]
    if edges is None or not counts.any():
        # As in Good-Turing, the values seen once tell how many more are to come.
        reserved = 0 if declared else max(1, int((counts == 1).sum()))
        return Column(column, values, reserved, None, declared)
    floats = as_floats(values)
    order = np.argsort(floats)
    cumulative = np.append(0, counts[order].cumsum())
    ends = np.searchsorted(floats[order], [*edges, np.inf], side="right")
    middles = (cumulative[np.append(0, ends[:-1])] + cumulative[ends]) / 2
    medians = [values[i] for i in order[np.searchsorted(cumulative[1:], middles)]]
    return Column(column, medians, 0, edges, declared)


def _counts(cells: Cells, column: int) -> np.ndarray:
    return np.bincount(cells.codes[:, column] - GAP, minlength=len(cells.values[column]) + 1)[1:]


def _is_mostly_unique(cells: Cells, column: int) -> bool:
    counts = _counts(cells, column)
    return bool((counts == 1).sum() >= _IDENTIFIER_SHARE * counts.sum())


def _unordered_kind(cells: Cells, column: int) -> str:
    values = cells.values[column]
    if cells.declared[column] or len(values) <= FEW_VALUES:
        return "discrete"
    mostly_unique = _is_mostly_unique(cells, column)
    if not all(map(is_number, values)):
        return "ignored" if mostly_unique else "discrete"
    # Measurements seldom repeat either, but they do not count upwards.
    is_serial = all(value % 1 == 0 for value in values) and values[-1] - values[0] < 2 * len(values)
    return "ignored" if mostly_unique and is_serial else "binned"


def _kind(cells: Cells, column: int) -> str:
    kind, values = _unordered_kind(cells, column), cells.values[column]
    ordered = "number" if kind == "binned" else ordered_kind(values)
    if cells.declared[column] or not ordered or (kind, ordered) == ("ignored", "number"):
        return kind
    floats, counts = observed(cells, column)
    # Two values have no order to learn.
    if len(floats) < 3:
        return "discrete"
    is_whole = ordered == "number" and not (floats % 1).any()
    if len(values) <= FEW_VALUES:
        could_be_codes = is_whole or shows_all_values(cells, column)
    else:
        could_be_codes = is_whole and _ROWS_OF_A_CODE * len(floats) <= counts.sum()
    return UNDECIDED if could_be_codes else ordered


def training_codes(
    cells: Cells, columns: list[Column]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The codes of the rows that say anything, and each column's seen and reserved values."""
    codes = np.stack([c.encode(cells.codes[:, c.place], cells.values[c.place]) for c in columns], 1)
    codes = codes[(codes != GAP).any(1)]
    if len(codes) == 0:
        raise ValueError("The table has only gaps.")
    return (
        codes,
        np.array([len(c.values) for c in columns]),
        np.array([c.reserved for c in columns]),
    )
