"""Reads a sheet of an xlsx workbook as a spreadsheet shows it."""

import bisect
import contextlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._cells import folded
from ._limits import check_bytes, check_cells, check_shape
from ._rows import MERGED, Layout, Rows, Unreadable, within_limits
from ._workbook_cells import shown

_NEVER_CALCULATED = (
    "is a formula with no saved value. Open the workbook in a spreadsheet, recalculate it and "
    "save it"
)


def read_workbook(path: Path, layout: Layout) -> Rows:
    from ._workbook_parser import BookReader

    with path.open("rb") as file:
        with _naming_damage(path):
            book = BookReader(file, read_only=True, data_only=True, keep_links=False)
        check_bytes(path, sum(member.file_size for member in book.archive.infolist()))
        with _naming_damage(path):
            book.read()
        sheet = _chosen_sheet(path, book.wb, layout.sheet)
        with _naming_damage(path):
            parser = book.sheet_parser(sheet)
        found = within_limits(path, _rows(path, book, parser), layout.most_columns)
        rows = {number: list(row) for number, row in sorted(found, key=lambda pair: pair[0])}
    for (number, column), formula in parser.uncalculated().items():
        place = f"({_letters(column)}{number}, {formula[:40]})"
        rows[number][column - 1] = Unreadable(formula, f"{place} {_NEVER_CALCULATED}")
    _unmerge(path, rows, parser.merged_cells.mergeCell if parser.merged_cells else [])
    _note_hidden(path, rows, parser)
    return Rows(
        {n: row for n, row in rows.items() if n >= (layout.header_row or 1)}, title=sheet.title
    )


@contextlib.contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # openpyxl warns of the parts that it could not save again.
            warnings.simplefilter("ignore")
            yield
    except MemoryError:
        raise
    # A damaged workbook can make its parsers raise almost anything.
    except Exception as error:
        raise ValueError(f"{path} is not a whole xlsx workbook, or it has a password.") from error


def _chosen_sheet(path: Path, book: Any, name: str | None) -> Any:
    if name:
        sheets = [sheet for sheet in book.worksheets if folded(sheet.title) == folded(name)]
    else:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if not sheets:
        wanted = repr(name) if name else "of cells that is visible"
        raise ValueError(f"{path} has no sheet {wanted}, only {book.sheetnames}.")
    if len(sheets) > 1:
        warnings.warn(
            f"Read the sheet {sheets[0].title!r}. Choose another with --sheet.", stacklevel=2
        )
    return sheets[0]


def _rows(path: Path, book: Any, parser: Any) -> Iterator[tuple[int, list[Any]]]:
    parsed, characters = parser.parse(), 0
    while True:
        with _naming_damage(path):
            if (found := next(parsed, None)) is None:
                return
            cells = [cell for cell in found[1] if cell["value"] is not None]
            row: list[Any] = [None] * max((cell["column"] for cell in cells), default=0)
            for cell in cells:
                row[cell["column"] - 1] = shown(cell["value"], book.format_of(cell["style_id"]))
        # A text is stored once, however many cells have it.
        characters += sum(len(cell) for cell in row if isinstance(cell, str))
        check_bytes(path, characters)
        check_shape(path, found[0] - 1, 1)
        yield found[0], row


def _unmerge(path: Path, rows: dict[int, list[Any]], ranges: list[Any]) -> None:
    """Gives a merged cell's value to each of its rows, and marks the columns that it spans."""
    numbers, width, area = list(rows), max(map(len, rows.values()), default=0), 0
    for merged in ranges:
        left, right = merged.min_col - 1, min(merged.max_col, width)
        top = rows.get(merged.min_row, [])
        if left >= len(top) or top[left] is None:
            continue
        spanned = numbers[
            bisect.bisect_left(numbers, merged.min_row) : bisect.bisect(numbers, merged.max_row)
        ]
        check_cells(path, area := area + len(spanned) * (right - left))
        for number in spanned:
            row = rows[number]
            row += [None] * (right - len(row))
            row[left:right] = [top[left], *[MERGED] * (right - left - 1)]


def _note_hidden(path: Path, rows: dict[int, list[Any]], parser: Any) -> None:
    def hidden(dimensions: dict[str, Any]) -> list[Any]:
        return [each for each in dimensions.values() if each.get("hidden") in ("1", "true")]

    width = max(map(len, rows.values()), default=0)
    places = [f"row {r['r']}" for r in hidden(parser.row_dimensions) if _number(r) in rows]
    places += [
        f"column {c['index']}" for c in hidden(parser.column_dimensions) if int(c["min"]) <= width
    ]
    if places:
        warnings.warn(
            f"{path}: what is hidden or filtered out, such as {places[0]}, is read too.",
            stacklevel=2,
        )


def _number(row: dict[str, str]) -> int:
    return int(float(row.get("r", 0)))


def _letters(column: int) -> str:
    from openpyxl.utils import get_column_letter

    return get_column_letter(column)
