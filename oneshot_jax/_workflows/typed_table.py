"""A user's table as the model should see it, and the way back to how its cells are typed."""

import collections
import datetime
import decimal
import warnings
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import contingency
from sklearn.exceptions import ConvergenceWarning

from ..data import (
    MOST_COLUMNS,
    Dates,
    NumberStyle,
    Sheet,
    as_numbers,
    commonest,
    decimal_marks,
    folded,
    read_dates,
    read_sheet,
    spaced,
    spellings,
    tidied,
    usual_unit,
    without_gaps,
    without_unit,
)
from ..table import MAX_COLUMNS, ColumnWarning, TableModel, with_styles
from .options import Say, TableOptions, layout_of

_DIGITS_OF_A_CODE, _ROUND_AMOUNT = 5, 50
# Spellings are compared by their rows only if the second is in this share of the cells.
_SHARE_TO_COMPARE, _ROWS_TO_COMPARE, _BY_CHANCE = 0.02, 500, 1e-4


class TypedTable(NamedTuple):
    sheet: Sheet
    mark: str | None
    """The decimal mark, if the columns agree on one."""
    values: pd.DataFrame
    """Numbers, dates, texts and None, in the columns that are used. Case is kept if it matters."""
    spelling: dict[Hashable, dict[Any, Any]]
    """For each column and value, the way it is most often typed."""
    writers: dict[Hashable, Callable[[Any], Any]]
    """For a column of numbers or dates, how to type a value that it has not shown."""
    styles: dict[Hashable, dict[str, Any]]
    """What a model must remember to read the next file: a column's unit, or its dates' format."""

    def written(self, name: Hashable, value: Any) -> Any:
        """A value in the column's own style."""
        spelling = self.spelling[name]
        if value in spelling:
            return spelling[value]
        return (
            value
            if isinstance(value, str) or name not in self.writers
            else self.writers[name](value)
        )

    @property
    def style(self) -> dict[str, Any]:
        """How to write rows so that whatever made this file will open them."""
        mark = self.mark if self.sheet.is_text else None
        return {"delimiter": self.sheet.delimiter, "encoding": self.sheet.encoding, "mark": mark}


def opened(path: Path, reading: TableOptions, any_width: bool = False) -> Sheet:
    width = MOST_COLUMNS if any_width else MAX_COLUMNS + len(reading.ignore or [])
    sheet = read_sheet(path, layout_of(reading, width)).without_short_rows()
    sheet.note_empty_rows()
    return sheet


def read_typed(
    path: Path, reading: TableOptions, discrete: list[str], say: Say, day_first: bool | None = None
) -> TypedTable:
    sheet, gaps = opened(path, reading), reading.gap or []
    kept_as_text = sheet.columns(discrete)
    cells = sheet.cells[sheet.data_columns(sheet.columns(reading.ignore or []), kept_as_text)]
    sheet.check_cells(cells.columns, gaps)
    typed = {name: without_gaps(column, gaps, reading.keep_case) for name, column in cells.items()}
    free = {name: column for name, column in typed.items() if name not in kept_as_text}
    units = {name: _shared_unit(column, say) for name, column in free.items()}
    bare = {
        name: column.map(without_unit) if units[name] else column for name, column in free.items()
    }
    marks = decimal_marks(pd.DataFrame(bare, dtype=object), [], sheet.delimiter, reading.decimal)
    numbers = {name: as_numbers(column, marks[name]) for name, column in bare.items()}
    texts = {
        name: list(dict.fromkeys(map(spaced, column)))
        for name, column in free.items()
        if np.isnan(numbers[name]).all() and not are_dates(column)
    }
    dates = read_dates(texts, day_first)

    values, writers = {}, dict[Hashable, Callable[[Any], Any]]()
    for name, column in typed.items():
        if name in dates and _all_read(column, dates[name], say):
            keys, writers[name] = (
                [dates[name].values[spaced(c)] for c in column],
                dates[name].written,
            )
        elif name in free and are_dates(column):
            keys, writers[name] = column.tolist(), as_stored
        elif name in free and _are_numbers(bare[name], numbers[name], say):
            keys, writers[name] = (
                numbers[name].tolist(),
                number_writer(bare[name], marks[name], units[name]),
            )
        else:
            keys = _text_keys(column, cells, reading.keep_case)
        values[name] = pd.Series(keys, column.index, object)
    styles: dict[Hashable, dict[str, Any]] = {n: {"unit": units[n]} for n in writers if units[n]}
    styles |= {name: {"date": dates[name].format} for name in writers if name in dates}
    return assembled(
        sheet, values, set(marks.values()) or {reading.decimal or "."}, writers, styles
    )


def assembled(
    sheet: Sheet,
    values: Mapping[Any, pd.Series],
    marks: set[str],
    writers: dict[Hashable, Callable[[Any], Any]],
    styles: dict[Hashable, dict[str, Any]],
) -> TypedTable:
    """From each column's values in the rows where it has no gap, and the columns' decimal marks."""
    spelling = {}
    for name, its in values.items():
        typed = sheet.cells[name].loc[its.index]
        spelling[name] = commonest(its, (c.strip() if isinstance(c, str) else c for c in typed))
    index, (mark, *others) = sheet.cells.index, marks
    frame = pd.DataFrame({name: its.reindex(index) for name, its in values.items()}, index)
    return TypedTable(sheet, None if others else mark, frame, spelling, writers, styles)


def _shared_unit(typed: pd.Series, say: Say) -> tuple[str, str] | None:
    unit, stray = usual_unit(typed)
    if stray is not None:
        _note_stray(typed, stray, say)
    return unit if stray is None else None


def are_dates(typed: pd.Series) -> bool:
    """Whether the file itself stores them as dates, times or durations."""
    kinds = datetime.date, datetime.time, datetime.timedelta
    return any(all(isinstance(cell, kind) for cell in typed) for kind in kinds)


def as_stored(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime()
    return value.to_pytimedelta() if isinstance(value, pd.Timedelta) else value


def _all_read(typed: pd.Series, dates: Dates, say: Say) -> bool:
    if dates.stray is not None:
        _note_stray(typed, [spaced(cell) for cell in typed].index(dates.stray), say)
    return dates.stray is None


def _are_numbers(typed: pd.Series, numbers: np.ndarray, say: Say) -> bool:
    is_text = np.isnan(numbers)
    if 0 < is_text.sum() < len(typed) / 2:
        _note_stray(typed, int(is_text.argmax()), say)
    return not is_text.any() and not _are_codes(typed, numbers)


def number_writer(
    typed: pd.Series, mark: str, unit: tuple[str, str] | None
) -> Callable[[float], Any]:
    texts = {tidied(cell) for cell in typed if isinstance(cell, str)}
    if texts and 2 * sum(isinstance(cell, str) for cell in typed) > len(typed):
        return NumberStyle.of(texts, mark, unit).written
    if all(isinstance(cell, decimal.Decimal) for cell in typed):
        return lambda number: decimal.Decimal(repr(number)).quantize(typed.iloc[0])
    has_floats = any(isinstance(cell, float) for cell in typed)
    return lambda number: number if has_floats or number % 1 else int(number)


def _text_keys(typed: pd.Series, cells: pd.DataFrame, keep_case: bool) -> list[str]:
    """The same for cells that are one value."""
    texts = [spaced(cell) for cell in typed]
    if keep_case:
        return texts
    counts = collections.Counter(texts)

    def rows_differ(alike: list[str]) -> bool:
        if counts[alike[1]] < _SHARE_TO_COMPARE * len(texts):
            return False
        places = np.flatnonzero([text in alike for text in texts])
        places = places[:: 1 + len(places) // _ROWS_TO_COMPARE]
        rest = cells.loc[typed.index[places]].drop(columns=typed.name)
        own = [texts[place] for place in places]
        return any(_are_related(own, list(map(folded, other))) for _, other in rest.items())

    same = spellings(repr(typed.name), counts, rows_differ)
    return [same.get(text, text) for text in texts]


def _are_related(first: list[str], second: list[str]) -> bool:
    counts = contingency.crosstab(*(pd.factorize(pd.Series(each))[0] for each in (first, second)))
    # The usual statistic would make much of one rare spelling beside one rare value.
    test = contingency.chi2_contingency(counts.count, False, "log-likelihood")
    return bool(test.pvalue < _BY_CHANCE)


def _note_stray(typed: pd.Series, place: int, say: Say) -> None:
    """Says why a column that a person would call numbers or dates is not."""
    row = typed.index[place]
    say(
        f"{typed.name} is read as text, since row {row} has {str(typed[row])[:40]!r}. If that "
        "means an empty cell, name it with --gap."
    )


def _are_codes(typed: pd.Series, numbers: np.ndarray) -> bool:
    """Postcodes and the like: with leading zeros, or very long, or repeated and of one length."""
    if len(numbers) == 0 or np.any(numbers % 1) or numbers.min() < 0:
        return False
    texts = {tidied(cell) for cell in typed}
    lengths = set(map(len, texts))
    if max(lengths) > 15 or any(
        text.isdecimal() and text[0] == "0" and text != "0" for text in texts
    ):
        return True
    if not np.any(numbers % _ROUND_AMOUNT):
        return False
    return len(lengths) == 1 and min(lengths) >= _DIGITS_OF_A_CODE and 2 * len(texts) <= len(typed)


def fit_typed(
    table: TypedTable, discrete: list[str], seed: int, say: Say, **settings: Any
) -> TableModel:
    """Says in the command's own terms what became of each column."""
    kinds: dict[Hashable, str] = {table.sheet.column(name): "discrete" for name in discrete}
    rows, columns = table.values.shape
    say(f"Learning from {rows:,} rows and {columns:,} columns.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = TableModel(column_kinds=kinds, random_state=seed, **settings).fit(table.values)
    for kind, what in (
        ("number", "Taken as numbers"),
        ("date", "Taken as dates or times"),
        ("ignored", "Left out as identifiers"),
    ):
        if names := [name for name, its in model.column_kinds_.items() if its == kind]:
            say(f"{what}: {', '.join(map(str, names))}.")
    if set(model.column_kinds_.values()) != {"discrete"}:
        say("--discrete COLUMN makes a column's values unordered categories.")
    return with_styles(model, [table.styles.get(name, {}) for name in table.values])
