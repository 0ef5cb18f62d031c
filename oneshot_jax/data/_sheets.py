"""Reads CSV, TSV, xlsx and Parquet files into cells, as they were typed."""

import codecs
import collections
import csv
import datetime
import io
import itertools
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._cells import folded, is_blank

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xlsm", ".parquet", ".pq")
MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 10**9, 2_000_000, 50_000, 50_000_000
# In order, after any byte-order mark. Statistical guesses take some UTF-8 for Windows-1252.
_ENCODINGS = ["utf-8", "windows-1252"]
_SAMPLE_CHARACTERS = 20_000
_TOTALS = ("total", "totals", "grand total", "sum")


class Layout(NamedTuple):
    """What the user says about a file. The rest is detected."""

    header_row: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None


class Sheet(NamedTuple):
    path: Path
    header: list[Any]
    """As typed."""
    cells: pd.DataFrame
    """As typed, under tidied names. The index is the row number that a spreadsheet would show."""
    delimiter: str = ","
    encoding: str = "utf-8"
    """How to write CSV that whatever made this file will open."""

    @property
    def is_text(self) -> bool:
        """Whether the file keeps even its numbers as text."""
        return self.path.suffix.lower() in TEXT_SUFFIXES

    def column(self, name: str) -> str:
        return self.columns([name])[0]

    def columns(self, names: Iterable[str]) -> list[str]:
        """The columns that the user means, whatever the letter case."""
        known, names = {folded(name): name for name in self.cells}, list(names)
        if missing := [name for name in names if folded(name) not in known]:
            raise ValueError(f"{self.path} has no column {missing[0]!r}. {self.listing()}")
        return [known[folded(name)] for name in names]

    def first_of(self, names: Iterable[str], but: Collection[str] = ()) -> str | None:
        known = {folded(name): name for name in self.cells.columns.difference(list(but))}
        return next((known[folded(name)] for name in names if folded(name) in known), None)

    def listing(self) -> str:
        names = [repr(name[:40]) for name in self.cells]
        return f"Its columns are {', '.join(names[:12])}{' and more' * (len(names) > 12)}."


def read_sheet(path: Path, layout: Layout, most_columns: int = MOST_COLUMNS) -> Sheet:
    """The header, and every row below it that is not empty."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(
            f"{path} is not named as a table. Save it as .csv, .tsv, .xlsx or .parquet."
        )
    _check_bytes(path, path.stat().st_size)
    if suffix not in TEXT_SUFFIXES:
        rows = _workbook_rows(path, layout.sheet) if "xls" in suffix else _parquet_rows(path)
        return _tabulated(path, rows, layout.header_row, most_columns)
    text, encoding = _decoded(path, layout.encoding)
    delimiter = layout.delimiter or _delimiter(text)
    sheet = _tabulated(path, _text_rows(path, text, delimiter), layout.header_row, most_columns)
    return sheet._replace(delimiter=";" if delimiter == ";" else ",", encoding=encoding)


def _check_bytes(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"{path} holds {size / 1e9:.1f} GB, and the limit is 1 GB. Split it.")


def _check_shape(path: Path, rows: int, columns: int, most_columns: int = MOST_COLUMNS) -> None:
    for count, limit, what in (
        (columns, most_columns, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > limit:
            raise ValueError(f"{path} has more than {limit:,} {what}, which is the limit.")


def _decoded(path: Path, encoding: str | None) -> tuple[str, str]:
    from bs4 import UnicodeDammit

    # The line feed gives the decoder something to do with an empty file.
    content = path.read_bytes() or b"\n"
    found = UnicodeDammit(content, [encoding] if encoding else [], user_encodings=_ENCODINGS)
    text, used = found.unicode_markup or "", found.original_encoding or "utf-8"
    if found.contains_replacement_characters or "\0" in text:
        raise ValueError(
            f"{path} is not plain text. Save it as UTF-8, or name its encoding with --encoding."
        )
    if not (used.startswith("utf") or used == (encoding or "").lower()):
        warnings.warn(f"{path} was read as {used}. If it is not, use --encoding.", stacklevel=2)
    return text, "utf-8" if used == "utf-8" and not content.startswith(
        codecs.BOM_UTF8
    ) else "utf-8-sig"


def _delimiter(text: str) -> str:
    import clevercsv

    dialect = clevercsv.Detector().detect(text[:_SAMPLE_CHARACTERS], delimiters=[*",;\t|"])
    return (dialect and dialect.delimiter) or ","


def _text_rows(path: Path, text: str, delimiter: str) -> Iterator[Sequence[Any]]:
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True), 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {line}: {error}. A cell that begins with a quotation mark must end with "
            "one, and those inside it are doubled."
        ) from error


def _workbook_rows(path: Path, name: str | None) -> Iterator[Sequence[Any]]:
    import openpyxl

    damaged = f"{path} is not a whole xlsx workbook, or it has a password."
    try:
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(member.file_size for member in archive.infolist()))
    except zipfile.BadZipFile as error:
        raise ValueError(damaged) from error
    with path.open("rb") as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {
                folded(s.title): s for s in book.worksheets if name or s.sheet_state == "visible"
            }
            sheet = sheets.get(folded(name)) if name else next(iter(sheets.values()))
            if sheet is not None:
                # Some programs record the wrong size, which would cut the table short.
                sheet.reset_dimensions()
                for row in sheet.iter_rows(values_only=True):
                    yield [_without_midnight(cell) for cell in row]
        # A damaged workbook can make its parsers raise almost anything.
        except Exception as error:
            raise ValueError(damaged) from error
    if sheet is None:
        raise ValueError(f"{path} has no sheet {name!r}, only {book.sheetnames}.")
    if len(sheets) > 1 and not name:
        warnings.warn(f"Read the sheet {sheet.title!r}. Choose another with --sheet.", stacklevel=2)


def _without_midnight(cell: Any) -> Any:
    """A workbook stores a date as its first moment."""
    is_date = isinstance(cell, datetime.datetime) and cell.time() == datetime.time()
    return cell.date() if is_date else cell


def _parquet_rows(path: Path) -> Iterator[Sequence[Any]]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            _check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
            if nested := [field.name for field in file.schema_arrow if field.type.num_fields]:
                raise ValueError(f"{path} has several values in each cell of {nested[0]!r}.")
            yield file.schema_arrow.names
            for batch in file.iter_batches():
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
    except pyarrow.ArrowException as error:
        raise ValueError(f"{path} is not a whole Parquet file.") from error


def _filled(row: Sequence[Any]) -> Sequence[Any]:
    """Without the empty cells at its end."""
    end = len(row)
    while end and is_blank(row[end - 1]):
        end -= 1
    return row[:end]


def _tabulated(
    path: Path, rows: Iterable[Sequence[Any]], header_row: int | None, most_columns: int
) -> Sheet:
    kept, width = {}, 0
    for number, row in itertools.islice(enumerate(rows, 1), (header_row or 1) - 1, None):
        if used := len(_filled(row)):
            kept[number], width = row, max(width, used)
            if used == width or len(kept) % 1024 == 0:
                _check_shape(path, len(kept) - 1, width, most_columns)
    if len(kept) < 2:
        raise ValueError(f"{path} has no rows below a header.")
    grid = np.full((len(kept), width), None, object)
    for cells, row in zip(grid, kept.values(), strict=True):
        cells[: len(row)] = row[:width]
    # Columns with nothing at all in them are margins.
    grid = grid[:, [not all(map(is_blank, column)) for column in grid.T]]

    _check_header(path, kept, grid, header_row)
    names = [
        f"column {place}" if is_blank(name) else " ".join(str(name).split())
        for place, name in enumerate(grid[0], 1)
    ]
    if twice := [
        name for name, count in collections.Counter(map(folded, names)).items() if count > 1
    ]:
        raise ValueError(f"{path} has more than one column named {twice[0]!r}.")
    _warn_of_totals(path, max(kept), grid)
    return Sheet(path, list(grid[0]), pd.DataFrame(grid[1:], list(kept)[1:], names, object))


def _warn_of_totals(path: Path, last_row: int, grid: np.ndarray) -> None:
    *above, last = next(column for column in grid.T if not is_blank(column[-1]))
    if folded(last).rstrip(":") in _TOTALS and folded(last) not in map(folded, above):
        warnings.warn(
            f"{path}: row {last_row} begins with {last!r}, and is read as data. If it holds "
            "totals, delete it.",
            stacklevel=2,
        )


def _check_header(
    path: Path, rows: dict[int, Sequence[Any]], grid: np.ndarray, header_row: int | None
) -> None:
    (first, header), width = next(iter(rows.items())), grid.shape[1]
    named = sum(not is_blank(name) for name in grid[0])
    longer = [number for number, row in rows.items() if len(_filled(row)) > len(header)]
    if header_row is None and named <= width / 2 and not 0 < len(longer) < len(rows) / 2:
        likely = max(list(rows)[:20], key=lambda row: sum(not is_blank(c) for c in rows[row]))
        raise ValueError(
            f"{path}: row {first} names only {named} of the {width} columns. If it is a title "
            f"above the header, give the header's row, as in --header-row {likely}."
        )
    if longer and path.suffix.lower() in TEXT_SUFFIXES:
        raise ValueError(
            f"{path}: row {longer[0]} has {len(rows[longer[0]])} cells, and the header in row "
            f"{first} has {len(header)}. Put quotation marks round a cell that holds the "
            "delimiter, or use --delimiter or --header-row."
        )
