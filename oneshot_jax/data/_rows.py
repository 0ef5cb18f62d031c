"""What the reader of each format is given, and the rows that it returns."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from ._cells import is_blank
from ._limits import MOST_COLUMNS, check_shape

Row = Sequence[Any]


class Layout(NamedTuple):
    """What the user says about a file, and the width that its use allows."""

    header_row: int | None = None
    """Zero if there is no header."""
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    """Double, single, backslash or none."""
    most_columns: int = MOST_COLUMNS


class Rows(NamedTuple):
    rows: dict[int, Row]
    """By their numbers, from the header on, without those that are empty."""
    empty: list[int] | None = None
    """The records with nothing in them, in a format where those cannot be mere spacing."""
    comments: Sequence[int] = ()
    short: Sequence[int] = ()
    """The lines with fewer cells than the header."""
    row_labels: Sequence[str] = ()
    """The columns that the file itself calls row labels."""
    delimiter: str = ","
    encoding: str = "utf-8"
    title: str | None = None
    """Of a workbook's sheet."""


class NoRows(ValueError):
    """A file has at most a header."""


class Unreadable(str):
    """The text of a cell that has no one value. It is an error only if its column is used."""

    reason: str

    def __new__(cls, text: str, reason: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.reason = reason
        return cell


class _Merged(str):
    pass


MERGED = _Merged()
"""An empty cell that is merged with the one to its left."""


def filled_width(row: Row) -> int:
    """Its length without the empty cells at its end."""
    end = len(row)
    while end and is_blank(row[end - 1]):
        end -= 1
    return end


def within_limits(
    path: Path, rows: Iterable[tuple[int, Row]], most_columns: int
) -> Iterator[tuple[int, Row]]:
    """The numbered rows that are not empty. It stops at the first that is past a limit."""
    width = kept = empty = 0
    for number, row in rows:
        if used := filled_width(row):
            width = max(width, used)
            check_shape(path, kept, width, most_columns)
            kept += 1
            yield number, row
        else:
            empty += 1
            check_shape(path, empty, 1)
