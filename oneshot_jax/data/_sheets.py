"""A table's file, in any format, as a header and the cells below it."""

import collections
import warnings
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ._cells import ERROR_VALUES, folded, is_blank
from ._delimited import read_delimited
from ._header import check_header, check_lengths, column_names, note_doubtful_header, row_labels
from ._json import read_json
from ._limits import check_bytes
from ._lines import read_lines
from ._parquet import read_parquet
from ._rows import MERGED, Layout, NoRows, Rows, Unreadable, filled_width
from ._stray_rows import note_doubtful_rows, note_rows, remarks
from ._workbook import read_workbook

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
}
SUFFIXES = tuple(_READERS)


class Sheet(NamedTuple):
    path: Path
    header: list[Any]
    """As typed."""
    has_header: bool
    """If not, its columns' names are made up."""
    cells: pd.DataFrame
    """As typed, under tidied names. The index is the row number that a spreadsheet would show."""
    aside: pd.DataFrame
    """Rows that are not data, such as comments."""
    row_labels: list[str]
    """Columns that are not data."""
    short: Sequence[int]
    """Rows with fewer cells than the header."""
    empty: Sequence[int]
    """Rows with nothing in them that are no mere spacing. They are not among the cells."""
    delimiter: str
    encoding: str
    """How to write CSV that whatever made this file will open."""
    places: list[int]
    """Each column's number in the file, from 1."""
    title: str | None
    """Of a workbook's sheet."""

    @property
    def is_text(self) -> bool:
        """Whether the file keeps even its numbers as text."""
        return _READERS.get(self.path.suffix.lower()) is read_delimited

    def place(self, row: int, name: Hashable) -> tuple[int, int]:
        return int(row), self.places[self.cells.columns.get_loc(name)]

    def with_changes(self, changes: Mapping[tuple[int, Hashable], Any]) -> pd.DataFrame:
        grid, index, names = self.cells.to_numpy(copy=True), self.cells.index, self.cells.columns
        for (row, name), value in changes.items():
            grid[index.get_loc(row), names.get_loc(name)] = value
        return pd.DataFrame(grid, index, names, object)

    def column(self, name: str) -> str:
        return self.columns([name])[0]

    def columns(self, names: Iterable[str]) -> list[str]:
        """The columns that the user means. Letter case counts only where it tells two apart."""
        names, alike = list(names), collections.defaultdict(list)
        for name in self.cells.columns.difference(names):
            alike[folded(name)].append(name)
        found = [[name] if name in self.cells else alike[folded(name)] for name in names]
        for name, matches in zip(names, found, strict=True):
            if len(matches) != 1:
                raise ValueError(f"{self.path} has no column {name!r}. {self.listing()}")
        return [name for (name,) in found]

    def first_of(self, names: Iterable[str], but: Collection[str] = ()) -> str | None:
        known = {folded(name): name for name in self.cells.columns.drop(list(but))[::-1]}
        return next((known[folded(name)] for name in names if folded(name) in known), None)

    def listing(self) -> str:
        names = [repr(name[:40]) for name in self.cells]
        return f"Its columns are {', '.join(names[:12])}{' and more' * (len(names) > 12)}."

    def data_columns(self, but: Collection[str], named: Collection[str] = ()) -> list[str]:
        """Without the row labels, unless the user has `named` them."""
        if labels := [name for name in self.row_labels if name not in (*but, *named)]:
            warnings.warn(
                f"{self.path}: {', '.join(map(repr, labels))} holds row labels, as pandas and R "
                "write them, and is not used. If it is data, give it a name of its own.",
                stacklevel=2,
            )
        return self.cells.columns.drop([*but, *labels]).tolist()

    def check_cells(self, names: Iterable[str], gaps: Collection[str]) -> None:
        """Refuses cells of these columns that have no value, and points out error values."""
        for name in names:
            cells = self.cells[name].to_numpy()
            if Unreadable in set(map(type, cells)):
                place = next(i for i, cell in enumerate(cells) if isinstance(cell, Unreadable))
                raise ValueError(
                    f"{self.path}: the cell of {name!r} in row {self.cells.index[place]} "
                    f"{cells[place].reason}, or --ignore the column."
                )
            for error in sorted(ERROR_VALUES.intersection(cells) - {gap.upper() for gap in gaps}):
                rows = self.cells.index[cells == error].tolist()
                rest = f" the error value {error} in {name!r}. To read it as an empty cell, and "
                note_rows(
                    self.path, rows, "has", "have", f"{rest}not as text, use --gap '{error}'."
                )

    def note_short_rows(self, consequence: str) -> None:
        note_rows(self.path, self.short, "has", "have", f" too few cells, {consequence}")

    def note_empty_rows(self) -> None:
        note_rows(self.path, self.empty, "is", "are", " empty, and left out.")

    def without_short_rows(self) -> Self:
        """Nothing shows which of their cells is missing."""
        self.note_short_rows(
            "and will be neither used nor filled. An empty cell needs its delimiter."
        )
        aside = pd.concat([self.aside, self.cells.loc[list(self.short)]])
        return self._replace(cells=self.cells.drop(list(self.short)), aside=aside, short=())

    def with_rows_aside(self, cells: pd.DataFrame) -> pd.DataFrame:
        """These cells, with the rows that are not data back in their places."""
        return pd.concat([cells, self.aside]).sort_index() if len(self.aside) else cells


def read_sheet(path: Path, layout: Layout, as_lines: bool = False) -> Sheet:
    """The header, and every row below it that is not empty. `as_lines` makes each line a text."""
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise ValueError(
            f"{path} is not named as a table. Save it as .csv, .tsv, .xlsx, .parquet or .jsonl."
        )
    check_bytes(path, path.stat().st_size)
    reader = read_lines if as_lines else reader
    found = reader(path, layout)
    has_own_names = reader not in (read_delimited, read_workbook)
    is_headless = layout.header_row == 0 and not has_own_names
    width = max(map(filled_width, found.rows.values()), default=0)
    rows = {0: [None] * width, **found.rows} if is_headless else found.rows
    if len(rows) < 2:
        raise NoRows(f"{path} has no rows{'' if has_own_names else ' below a header'}.")

    grid = np.full((len(rows), width), None, object)
    for cells, row in zip(grid, rows.values(), strict=True):
        cells[: len(row)] = row[:width]
    # Columns with nothing at all in them are margins.
    places = np.flatnonzero([not all(map(is_blank, column)) for column in grid.T])
    grid = grid[:, places]
    first, numbers, header, grid = next(iter(rows)), np.array(list(rows)[1:]), grid[0], grid[1:]

    is_aside = np.zeros(len(grid), bool)
    if not has_own_names:
        is_aside = remarks(path, numbers, header, grid, found.comments)
        if is_aside.all():
            raise ValueError(f"{path} has no rows of data below its header.")
    if reader is read_workbook:
        _spread_merged(path, numbers, grid, is_aside)
    frame = pd.DataFrame(grid, numbers, column_names(header), object)
    data = frame[~is_aside] if is_aside.any() else frame
    labels = [] if is_headless else row_labels(header, data, found.row_labels)
    if not (has_own_names or is_headless):
        check_header(path, rows, header, len(labels), layout.header_row is not None)
        if reader is read_delimited:
            check_lengths(path, rows)
        if layout.header_row is None:
            note_doubtful_header(path, first, header, len(labels))
    if not has_own_names:
        note_doubtful_rows(path, numbers[~is_aside], grid[~is_aside])
    return Sheet(
        path,
        list(frame.columns) if is_headless else [None if c is MERGED else c for c in header],
        not (is_headless or as_lines),
        data,
        frame[is_aside],
        labels,
        [number for number in found.short if number in data.index],
        _empty_rows(found, first, frame.shape[1]),
        found.delimiter,
        found.encoding,
        (places + 1).tolist(),
        found.title,
    )


def _spread_merged(path: Path, numbers: np.ndarray, grid: np.ndarray, is_aside: np.ndarray) -> None:
    spread = []
    for number, row, aside in zip(numbers.tolist(), grid, is_aside, strict=True):
        places = [place for place, cell in enumerate(row) if cell is MERGED]
        for place in places:
            row[place] = None if aside else row[place - 1]
        spread += [number] * bool(places and not aside)
    rest = " a cell merged across columns. Its value is read in each of them."
    note_rows(path, spread, "has", "have", rest)


def _empty_rows(found: Rows, header: int, width: int) -> list[int]:
    """In a table of one column, an empty line may be an empty cell."""
    if found.empty is not None:
        return found.empty
    numbers = range(header + 1, max(found.rows)) if width == 1 else ()
    return [number for number in numbers if number not in found.rows]
