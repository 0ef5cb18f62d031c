"""A table's suspect cells as the command lists them, and such a list as changes to its file."""

import contextlib
import datetime
import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..data import Layout, NoRows, Sheet, as_number, folded, is_blank, read_sheet, spaced, tidied
from ..table import TableModel, other_formats
from .typed_table import TypedTable

EMPTY = "<empty>"  # As a suggestion, it empties its cell.
_COLUMNS = ["row", "column", "value", "suggestion", "probability", "reason"]
_KEY = "{} (key)"


class Change(NamedTuple):
    row: int
    column: Hashable
    value: Any
    new: Any


def suspect_report(
    model: TableModel, table: TypedTable, threshold: float, keys: list[str]
) -> pd.DataFrame:
    """A row for each suspect cell, as it was typed, and numbered as in a spreadsheet."""
    cells, found = table.sheet.cells, dict[tuple[int, Hashable], tuple[Any, float, str]]()
    # The model has these columns as values, and so cannot see how they were typed.
    for name in table.writers:
        typed = cells[name][table.values[name].notna()]
        found |= {(row, name): finding for row, finding in other_formats(typed).items()}
    for each in model.suspects(table.values, threshold).itertuples():
        row, name, value = cells.index[each.row], each.column, each.suggestion
        if not (isinstance(each.value, str) and (row, name) in found):
            value = None if value is None else table.written(name, value)
            found[row, name] = value, each.probability, each.reason
    shown = dict(zip(cells.index, cells[keys].to_numpy().tolist(), strict=True))
    rows = [
        (int(row), name, cells.at[row, name], value, round(chance, 4), reason, *shown[row])
        for (row, name), (value, chance, reason) in found.items()
        if chance >= threshold
    ]
    names = _COLUMNS + [_KEY.format(key) if folded(key) in _COLUMNS else key for key in keys]
    report = pd.DataFrame(rows, columns=names, dtype=object)
    return report.sort_values(["probability", "row"], ascending=[False, True])


def remark(suspect: Any) -> str:
    """A row of the report, as a comment on its cell."""
    suggestion = "" if suspect.suggestion is None else f"\nSuggestion: {suspect.suggestion}"
    return f"Probably wrong ({suspect.probability:.2%}): {suspect.reason}.{suggestion}"


def suggested_changes(report: pd.DataFrame) -> list[Change]:
    return [Change(*row[:4]) for row in report.itertuples(False) if row.suggestion is not None]


def listed_changes(path: Path, sheet: Sheet) -> list[Change]:
    """The suggestions in a list that `check` wrote. Any row that the file belies is an error."""
    try:
        listed = read_sheet(path, Layout())
    except NoRows:
        return []
    names = listed.columns(_COLUMNS[:4])
    keys = {
        name: key
        for name in listed.cells
        if folded(name) not in _COLUMNS
        and (key := sheet.first_of([name, name.removesuffix(_KEY[2:])]))
    }
    changes, spellings = dict[tuple[int, str], Change](), dict[str, dict[Any, Any]]()
    for line, entry in listed.cells.iterrows():
        number, name, value, new = entry[names]
        row, name = as_number(number, "."), sheet.column(tidied(name))
        if row not in sheet.cells.index:
            raise ValueError(_stale(path, line, f"{sheet.path} has no row {number} of data"))
        row = int(row)
        for column, expected in ((name, value), *((key, entry[own]) for own, key in keys.items())):
            if not _are_same(cell := sheet.cells.at[row, column], expected):
                both = f"{_quoted(cell)} in {column!r}, not {_quoted(expected)}"
                what = f"row {row} of {sheet.path} has {both}"
                raise ValueError(_stale(path, line, what))
        if not is_blank(new):
            if name not in spellings:
                spellings[name] = _spellings(sheet.cells[name])
            cell = sheet.cells.at[row, name]
            change = Change(row, name, cell, _as_cell(new, spellings[name], sheet.is_text))
            if changes.setdefault((row, name), change) != change:
                raise ValueError(f"{path} has two different suggestions for {name!r} in row {row}.")
    return [change for change in changes.values() if change.new != change.value]


def _stale(path: Path, line: Hashable, what: str) -> str:
    return (
        f"{path}, row {line}, no longer matches: {what}. Nothing was written. Run check again. "
        "A list that is written as .xlsx is safe from a spreadsheet's reformatting."
    )


def _quoted(cell: Any) -> str:
    return "nothing" if is_blank(cell) else repr(spaced(cell)[:40])


def _meaning(cell: Any) -> Any:
    """The same for what a spreadsheet may have saved in another form, as 1234 for 01234."""
    if is_blank(cell):
        return None
    text = spaced(cell).removesuffix(" 00:00:00")
    numbers = (as_number(text, mark) for mark in ".,")
    return next((n for n in numbers if not math.isnan(n) and abs(n) < 1e15), text)


def _are_same(cell: Any, listed: Any) -> bool:
    return bool(_meaning(cell) == _meaning(listed))


def _spellings(cells: pd.Series) -> dict[Any, Any]:
    """The commonest cell for each text, and for each meaning."""
    rising = cells[[not is_blank(cell) for cell in cells]].value_counts(ascending=True).index
    return {_meaning(cell): cell for cell in rising} | {spaced(cell): cell for cell in rising}


def _as_cell(new: Any, spellings: dict[Any, Any], is_text: bool) -> Any:
    """A suggestion in the type that its column has."""
    if folded(new) == EMPTY:
        return None
    for key in (spaced(new), _meaning(new)):
        if key in spellings:
            return spellings[key]
    if is_text:
        return tidied(new)
    like = max(
        map(type, spellings.values()), key=list(map(type, list(spellings.values())[-99:])).count
    )
    if like is str:
        return tidied(new)
    if issubclass(like, datetime.date | datetime.time) and isinstance(new, str):
        with contextlib.suppress(ValueError):
            return like.fromisoformat(new.strip())
    number = _meaning(new)
    if isinstance(number, float):
        return number if number % 1 or like is float else int(number)
    return tidied(new) if isinstance(new, str) else new
