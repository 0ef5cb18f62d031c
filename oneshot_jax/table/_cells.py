"""A table's cells as the user gave them, numbered, and the checks on frames."""

import enum
import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..bayesnet import GAP

MAX_COLUMNS, MAX_CELLS = 200, 50_000_000
NEW = -2  # the code of a value that a column has not shown


class _Unseen(enum.Enum):
    UNSEEN = "UNSEEN"

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


UNSEEN = _Unseen.UNSEEN


class Cells(NamedTuple):
    """Each column's distinct values, and every cell's place among them, or `GAP`."""

    names: list[Hashable]
    values: list[list[Any]]
    declared: list[bool]  # whether a category dtype has listed all the values
    codes: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        # A category that lists no values, as an empty column's does, says nothing.
        values: list[list[Any]] = [list(getattr(dtype, "categories", ())) for dtype in frame.dtypes]
        empty = np.zeros((0, len(values)), np.int32)
        return cls(frame.columns.tolist(), values, list(map(bool, values)), empty).extended(frame)

    def extended(self, frame: pd.DataFrame) -> Self:
        """With more rows. Values and rows are kept sorted, so that their order has no effect."""
        if frame.empty:
            raise ValueError(f"The table has no {'columns' if len(frame) else 'rows'}.")
        _check_size(len(self.codes) + len(frame), len(self.names))
        codes = np.pad(self.codes, ((0, len(frame)), (0, 0)), constant_values=GAP)
        values = list(self.values)
        for column, (_, cells) in zip(self.places(frame), frame.items(), strict=True):
            index, found = self.factorized(column, cells)
            if not self.declared[column]:
                values[column] = sorted(dict.fromkeys(values[column] + found), key=_sort_key)
            earlier = codes[: len(self.codes), column]
            earlier[:] = recoded(earlier, self.values[column], values[column])
            codes[len(self.codes) :, column] = recoded(index, found, values[column])
        return self._replace(values=values, codes=codes[np.lexsort(codes.T)])

    def places(self, frame: pd.DataFrame) -> list[int]:
        """Where each of the frame's columns is among these."""
        return places(frame.columns.tolist(), self.names)

    def factorized(
        self, column: int, cells: pd.Series, any_type: bool = False
    ) -> tuple[np.ndarray, list[Any]]:
        """Codes into a list of the cells' distinct values, which must suit the column."""
        name, known = self.names[column], self.values[column]
        try:
            index, uniques = pd.factorize(cells)
        except TypeError as error:
            raise ValueError(f"Column {name!r} must hold single values: {error}.") from error
        found = [_plain(value) for value in uniques.tolist()]
        if self.declared[column] and (strays := sorted(set(found) - set(known), key=_sort_key)):
            raise ValueError(
                f"Column {name!r} was fitted with the category dtype, which does not list "
                f"{strays[:10]}. Add them to its categories, or fit it with another dtype."
            )
        before, now = ({isinstance(v, str) for v in group} for group in (known, found))
        if before and now and not before & now and not any_type:
            held, given = ("text", "no text") if True in before else ("no text", "text")
            raise ValueError(
                f"Column {name!r} held {held} when it was fitted, such as {known[0]!r}, but now "
                f"holds {given}, such as {found[0]!r}. Read both tables with the same dtypes."
            )
        return index, found


def as_frame(rows: Any) -> pd.DataFrame:
    """A frame of a size that we accept, from a frame, one row, or what pandas makes one from."""
    is_row = isinstance(rows, Mapping) and not any(map(pd.api.types.is_list_like, rows.values()))
    if is_row or isinstance(rows, pd.Series):
        rows = [rows]
    if not pd.api.types.is_list_like(rows):
        raise TypeError(f"Expected a DataFrame, not {type(rows).__name__}.")
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows)
    _check_size(*frame.shape)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise ValueError(f"The table has duplicate column names: {repeated[:10]}.")
    return frame


def places(names: Sequence[Hashable], known: list[Hashable]) -> list[int]:
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"Unknown columns {unknown[:10]}. The table's columns are {known}.")
    return [known.index(name) for name in names]


def recoded(codes: np.ndarray, values: list[Any], target: list[Any]) -> np.ndarray:
    """Codes into `values` as codes into `target`."""
    place = {value: index for index, value in enumerate(target)}
    return np.array([*(place.get(value, NEW) for value in values), GAP], np.int32)[codes]


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def _sort_key(value: Any) -> tuple[Any, ...]:
    return (0, value) if isinstance(value, numbers.Real) else (1, str(value), type(value).__name__)


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS}.")
    if rows * columns > MAX_CELLS:
        raise ValueError(
            f"The table has {rows:,} rows of {columns} columns, and the limit is {MAX_CELLS:,} "
            "cells. Fit a sample of the rows, and query in parts."
        )
