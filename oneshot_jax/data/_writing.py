"""Writes rows as CSV, TSV, xlsx or Parquet, so that no text becomes a formula."""

import contextlib
import csv
import datetime
import decimal
import io
import math
import numbers
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from .._core import replacing
from ._header import column_names
from ._numbers import as_number
from ._workbook_cells import escaped

_FORMULA = re.compile(r"\s*[-=+@]\s*\S")
# Longer numbers, and leading zeros, would not survive as a spreadsheet's numbers.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(?:[.,](\d{1,12}))?", re.ASCII)
_MOST_ROWS, _MOST_CHARACTERS, _MOST_DIGITS = 1_048_576, 32_767, 15

Rows = Sequence[Sequence[Any]]


def is_formula(cell: Any) -> bool:
    """Whether a spreadsheet would run this cell of a CSV file."""
    if not (isinstance(cell, str) and _FORMULA.match(cell)):
        return False
    return all(math.isnan(as_number(cell, mark)) for mark in ".,")


def as_csv(rows: Rows, delimiter: str = ",", guarded: bool = True) -> str:
    """If `guarded`, an apostrophe keeps each would-be formula as text."""
    text = io.StringIO()
    # With both characters as the line's end, the writer quotes a cell that holds either.
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n")
    for row in rows:
        writer.writerow([f"'{cell}" if guarded and is_formula(cell) else cell for cell in row])
        text.seek(text.tell() - 2)
        text.write("\n")
        text.truncate()
    return text.getvalue()


def write_rows(
    path: Path, rows: Rows, delimiter: str, encoding: str, mark: str | None, guarded: bool
) -> None:
    """The first row is the header. With a decimal `mark`, texts that are numbers become numbers."""
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix == ".xlsx":
            _write_workbook(file, rows, mark)
        elif suffix == ".parquet":
            _write_parquet(file, rows)
        else:
            file.write(
                as_csv(rows, "\t" if suffix == ".tsv" else delimiter, guarded).encode(encoding)
            )


def _write_workbook(file: BinaryIO, rows: Rows, mark: str | None) -> None:
    import openpyxl

    if len(rows) > _MOST_ROWS:
        raise ValueError(f"An xlsx sheet holds {_MOST_ROWS:,} rows. Write .csv or .parquet.")
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, 1):
        for place, value in enumerate(row, 1):
            if value is None or value == "":
                continue
            cell = book.active.cell(number, place)
            if suits_a_workbook(value):
                cell.value = value
            elif len(value := escaped(str(value))) > _MOST_CHARACTERS:
                raise ValueError(
                    f"xlsx cannot hold the cell in row {number}, column {place}: it has more than "
                    f"{_MOST_CHARACTERS:,} characters. Write .csv or .parquet."
                )
            elif mark and number > 1 and (plain := _plain_number(value, mark)):
                cell.value, cell.number_format = plain
            else:
                cell.value = value
                cell.data_type = "s"
    book.save(file)


def suits_a_workbook(value: Any) -> bool:
    """Whether it can be stored as something other than text, and come back the same."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, numbers.Integral):
        return abs(int(value)) < 10**_MOST_DIGITS
    if isinstance(value, decimal.Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= _MOST_DIGITS
    if isinstance(value, datetime.date) and value.year < 1900:
        return False
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    return is_time and getattr(value, "tzinfo", None) is None


def _plain_number(text: str, mark: str) -> tuple[float, str] | None:
    """The number, and the format that shows it as it was typed."""
    match, number = _PLAIN_NUMBER.fullmatch(text), as_number(text, mark)
    if match is None or (match[2] and mark not in text) or len(text) > 16:
        return None
    return number, "0." + "0" * len(match[2]) if match[2] else "0"


def _write_parquet(file: BinaryIO, rows: Rows) -> None:
    import pyarrow.parquet

    def column(place: int) -> Any:
        cells = [None if row[place] == "" else row[place] for row in rows[1:]]
        kinds = {type(cell) for cell in cells if cell is not None}
        if len(kinds) < 2 or kinds == {int, float}:
            for kind in (None, "uint64") if kinds == {int} else (None,):
                with contextlib.suppress(OverflowError, pyarrow.ArrowInvalid):
                    return pyarrow.array(cells, kind)
            warnings.warn(
                f"{names[place]!r} is written as text: its values fit no type of Parquet's.",
                stacklevel=2,
            )
        return pyarrow.array([None if cell is None else str(cell) for cell in cells])

    names = ["" if name is None else str(name) for name in rows[0]]
    if len(set(names)) < len(names):
        # Few programs open a Parquet file that repeats a name.
        names = column_names(rows[0])
    pyarrow.parquet.write_table(pyarrow.table(list(map(column, range(len(names)))), names), file)
