"""A saved table model, and new files read as its own was."""

import datetime
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data import (
    Dates,
    NumberStyle,
    Sheet,
    as_numbers,
    case_matters,
    decimal_marks,
    folded,
    read_dates,
    spaced,
    split_amount,
    usual_unit,
    without_gaps,
    without_unit,
)
from ..table import TableModel, ordered_kind, table_record
from .loading import load
from .options import Say, TableOptions
from .typed_table import TypedTable, are_dates, as_stored, assembled, number_writer, opened

Style = dict[str, Any]  # a column's "unit", or the format of its "date"
Reading = tuple[list[Any], Callable[[Any], Any]]  # the cells' values, and how to type another


def load_table_model(path: Path) -> TableModel:
    if not isinstance(model := load(path), TableModel):
        raise ValueError(f"{path} is a classifier. `oneshot table fit` makes a table model.")
    if not all(isinstance(name, str) for name in model.column_kinds_):
        raise ValueError(f"{path} has columns whose names are not text, so no file can match it.")
    return model


def read_for(
    model: TableModel, path: Path, reading: TableOptions, say: Say, day_first: bool | None
) -> TypedTable:
    """A small file cannot show by itself that 01234 is a code, or which month 01/02/2020 is in."""
    fitted, gaps = table_record(model), reading.gap or []
    known = dict(zip(map(str, fitted.cells.names), fitted.cells.values, strict=True))
    styles = dict(zip(known, fitted.styles or [{}] * len(known), strict=True))
    sheet, names = _matched(opened(path, reading, any_width=True), list(known), reading, say)
    sheet.check_cells(names, gaps)
    typed = {name: without_gaps(sheet.cells[name], gaps, reading.keep_case) for name in names}
    kinds = {name: ordered_kind(known[name]) if known[name] else None for name in names}
    units = {n: _unit(typed[n], styles[n], say) for n in names if kinds[n] == "number"}
    bare = {name: _without(unit, typed[name]) for name, unit in units.items()}
    marks = decimal_marks(pd.DataFrame(bare, dtype=object), [], sheet.delimiter, reading.decimal)
    values, writers = {}, dict[Hashable, Callable[[Any], Any]]()
    for name, column in typed.items():
        if kinds[name] == "number":
            keys, writers[name] = _numbers(bare[name], marks[name], units[name], sheet.is_text)
        elif kinds[name] == "date":
            keys, writers[name] = _dates(column, styles[name], day_first)
        else:
            keys = _texts(column, known[name], reading.keep_case)
        values[name] = pd.Series(keys, column.index, object)
    return assembled(sheet, values, set(marks.values()) or {reading.decimal or "."}, writers, {})


def _matched(
    sheet: Sheet, known: list[str], reading: TableOptions, say: Say
) -> tuple[Sheet, list[str]]:
    """The sheet with the model's spelling of its names, and those of them that are to be used."""
    ignored, own = sheet.columns(reading.ignore or []), sheet.cells.columns
    found = {
        name: name if name in own else sheet.first_of([name], own.intersection(known))
        for name in known
    }
    names = {theirs: name for name, theirs in found.items() if theirs and theirs not in ignored}
    if not names:
        raise ValueError(
            f"{sheet.path} has none of the model's columns, such as {known[0]!r}. {sheet.listing()}"
        )
    if extra := [name for name in own if name not in (*names, *ignored, *sheet.row_labels)]:
        say(f"Ignored, since the model does not have them: {', '.join(extra)}.")
    if lacking := [name for name, theirs in found.items() if theirs is None]:
        say(f"The file lacks these of the model's columns: {', '.join(lacking)}.")
    renamed = sheet._replace(
        cells=sheet.cells.rename(columns=names), aside=sheet.aside.rename(columns=names)
    )
    return renamed, [names[name] for name in own if name in names]


def _unit(typed: pd.Series, style: Style, say: Say) -> tuple[str, str] | None:
    found, fitted = usual_unit(typed)[0], style.get("unit")
    if found and fitted and folded("".join(found)) != folded("".join(fitted)):
        raise ValueError(
            f"The column {typed.name!r} is in {''.join(found).strip()!r}, and the model's is in "
            f"{''.join(fitted).strip()!r}. Convert it, or --ignore it."
        )
    if found and not fitted:
        say(f"{typed.name} is in {''.join(found).strip()}. The model's numbers had no unit.")
    return found or (None if fitted is None or len(typed) else tuple(fitted))


def _without(unit: tuple[str, str] | None, typed: pd.Series) -> pd.Series:
    def bare(cell: Any) -> Any:
        before, _, after = split_amount(str(cell))
        return (
            without_unit(cell) if unit and folded(before + after) == folded("".join(unit)) else cell
        )

    return typed.map(bare) if unit else typed


def _numbers(bare: pd.Series, mark: str, unit: tuple[str, str] | None, is_text: bool) -> Reading:
    """What is no number stays text, for `check` to point out."""
    numbers = as_numbers(bare, mark)
    keys = [spaced(c) if np.isnan(n) else n for c, n in zip(bare, numbers.tolist(), strict=True)]
    if np.isnan(numbers).all():
        return keys, _plain_writer(mark, unit) if is_text or unit else _whole
    return keys, number_writer(bare[~np.isnan(numbers)], mark, unit)


def _plain_writer(mark: str, unit: tuple[str, str] | None) -> Callable[[float], str]:
    return NumberStyle(mark, "", None, unit or ("", "")).written


def _whole(number: float) -> float:
    return number if number % 1 else int(number)


def _dates(typed: pd.Series, style: Style, day_first: bool | None) -> Reading:
    format = style.get("date", "").replace("%-", "%")
    if day_first is None and "%d" in format and "%m" in format and not format.startswith("%Y"):
        day_first = format.index("%d") < format.index("%m")
    texts = [spaced(cell) for cell in typed if isinstance(cell, str)]
    dates = read_dates({typed.name: list(dict.fromkeys(texts))}, day_first).get(typed.name)
    if dates is None and 2 * len(texts) > len(typed):
        raise ValueError(
            f"The model has dates in {typed.name!r}, and {texts[0][:40]!r} is not one."
        )
    read = dates.values if dates else {}
    keys = [
        read.get(spaced(cell), spaced(cell)) if isinstance(cell, str) else cell for cell in typed
    ]
    if len(typed) and are_dates(typed[[not isinstance(c, str) for c in typed]]) and not dates:
        return keys, as_stored
    return keys, dates.written if dates else _date_writer(style)


def _date_writer(style: Style) -> Callable[[datetime.datetime], Any]:
    return Dates({}, style["date"], None).written if "date" in style else as_stored


def _texts(typed: pd.Series, known: list[Any], keep_case: bool) -> list[Any]:
    """The model's own values, where a cell is one of them but for its case."""
    exact = {spaced(value): value for value in known}
    alike = pd.Series(list(exact), [text.casefold() for text in exact], object)
    alike = {} if keep_case else alike[~alike.index.duplicated(keep=False)].to_dict()

    def value(text: str) -> Any:
        other = alike.get(text.casefold(), text)
        return exact.get(text if text in exact or case_matters([text, other]) else other, text)

    texts = [spaced(cell) for cell in typed]
    values = {text: value(text) for text in set(texts)}
    return [values[text] for text in texts]


def own_table(model: TableModel, path: Path) -> TypedTable:
    """The rows that the model was fitted to."""
    fitted = table_record(model)
    cells, writers = fitted.cells, dict[Hashable, Callable[[Any], Any]]()
    frame = pd.DataFrame({
        name: np.array([*values, None], object)[codes]
        for name, values, codes in zip(cells.names, cells.values, cells.codes.T, strict=True)
    }, dtype=object)  # fmt: skip
    for place, style in enumerate(fitted.styles or [{}] * len(cells.names)):
        if (kind := ordered_kind(cells.values[place])) == "number":
            unit = style.get("unit")
            writers[cells.names[place]] = _plain_writer(".", unit) if unit else _whole
        elif kind == "date":
            writers[cells.names[place]] = _date_writer(style)
    sheet = Sheet(path, cells.names, True, frame, frame[:0], [], (), (), ",", "utf-8", [], None)
    return TypedTable(sheet, None, frame, {name: {} for name in frame}, writers, {})
