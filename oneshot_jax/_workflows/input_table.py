"""Which columns of a table are a classifier's inputs, and which are their labels."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data import (
    Sheet,
    as_numbers,
    counts_rows,
    decimal_marks,
    folded,
    is_blank,
    is_image,
    read_sheet,
    read_text,
    tidied,
    without_gaps,
)
from .options import InputOptions, layout_of
from .worksheets import options_for, remarks_of

FILE_NAME = "file"
_LABEL_NAMES = ("label", "class", "category", "intent", "target", "labels")
_TEXT_NAMES = ("text", "message", "sentence", "utterance", "query")
_TAKEN = re.compile(r"row|text|file|novelty|match|suggestion|(label|probability)(_\d+)?")


def table_inputs(
    path: Path,
    source: InputOptions,
    kind: str | None,
    features: list[str],
    needs_labels: bool,
    keep: Sequence[str],
) -> tuple[str, Any, pd.DataFrame, list[Any] | None]:
    """Their kind, items, names and labels. `kind` and `features` are the model's, if any.

    The columns to `keep` join the names.
    """
    source = options_for(path, source)
    sheet, gaps = _sheet(path, source, kind, needs_labels), source.gap or []
    features = sheet.columns(features) if sheet.has_header else []
    label = _label_column(sheet, source, features, needs_labels)
    labelling, kept = [] if label is None else [label], sheet.columns(dict.fromkeys(keep))
    unused = labelling + sheet.columns(source.ignore or []) + remarks_of(sheet)
    usual = sheet.first_of(_TEXT_NAMES, but=remarks_of(sheet))
    if source.join and not (source.text_column or usual):
        raise ValueError(f"--join needs a --text-column to add to. {sheet.listing()}")
    named = filter(None, [source.text_column or usual, *(source.join or [])])
    text = list(dict.fromkeys(sheet.columns(named)))
    others = sheet.data_columns(
        [*unused, *(name for name in kept if name not in text)], named=[*features, *text]
    )
    if kind == "images" or (kind is None and not text and _lists_images(sheet)):
        kind, columns = "images", [sheet.column(FILE_NAME)] if sheet.has_header else others[:1]
    elif not (others or (kept and features)):
        raise ValueError(f"{path} has nothing but labels. {sheet.listing()}")
    else:
        if not text and len(others) == 1 and (kind or not _is_numeric(sheet.cells[others[0]])):
            text = others
        if kind == "texts" and not text:
            raise ValueError(f"Name the texts of {path} with --text-column. {sheet.listing()}")
        kind = "texts" if kind != "numbers" and text and {*text} <= {*others} else "numbers"
        columns = text if kind == "texts" else features or others

    sheet.check_cells(columns + kept + labelling * needs_labels, gaps)
    sheet.note_short_rows("and the last ones are taken to be empty.")
    rows = sheet.cells.index
    if kind == "texts":
        rows = rows.union(pd.Index(sheet.empty, dtype=rows.dtype))
    else:
        sheet.note_empty_rows()

    def values(name: str) -> list[Any]:
        typed = without_gaps(sheet.cells[name], gaps, source.keep_case).to_dict()
        return [typed.get(row) for row in rows]

    def with_kept(**names: Any) -> pd.DataFrame:
        cells = sheet.cells[kept].reindex(rows).reset_index(drop=True)
        # A kept column must not pass for one of the answers.
        cells.columns = [
            f"input_{name}" if _TAKEN.fullmatch(folded(name)) else name for name in kept
        ]
        return pd.DataFrame(names).join(cells)

    labels = None if label is None else values(label)
    if kind == "numbers":
        x = _numbers(sheet, columns, source, is_new=not features)
        return kind, x, with_kept(row=rows), labels
    parts = zip(*map(values, columns), strict=True)
    texts = [" ".join(tidied(cell) for cell in row if not is_blank(cell)) for row in parts]
    if kind == "texts":
        return kind, texts, with_kept(row=rows, text=texts), labels
    if "" in texts:
        row = rows[texts.index("")]
        raise ValueError(f"{path}: row {row} has nothing in the column {columns[0]!r}.")
    files = list(map(Path, texts))
    return kind, files, with_kept(file=list(map(str, files))), labels


def _lists_images(sheet: Sheet) -> bool:
    column = sheet.first_of([FILE_NAME])
    return column is not None and all(is_image(Path(str(c))) for c in sheet.cells[column][:10])


def _sheet(path: Path, source: InputOptions, kind: str | None, needs_labels: bool) -> Sheet:
    """A .txt file has one input on each line, unless it has to be a table or plainly is one."""
    layout = layout_of(source)
    as_table = (source.delimiter, source.header_row, source.text_column, source.label_column)
    if path.suffix.lower() != ".txt" or needs_labels or any(as_table):
        return read_sheet(path, layout)
    first = read_text(path, source.encoding).content.lstrip()[:1000].splitlines()[:1] or [""]
    cells = [folded(cell).strip('"') for cell in re.split("[\t,;|]", first[0])]
    if kind == "numbers":
        is_header = not _is_numeric(pd.Series(" ".join(cells).split() or [""]), share=0.99)
        return read_sheet(path, layout._replace(header_row=source.header_row if is_header else 0))
    if {FILE_NAME, *_TEXT_NAMES}.intersection(cells):
        if "\t" in first[0] or set(_LABEL_NAMES).intersection(cells):
            return read_sheet(path, layout)
        warnings.warn(
            f"{path}: the first line is read as an input. If it is a header, use --header-row 1.",
            stacklevel=2,
        )
    return read_sheet(path, layout, as_lines=True)


def _label_column(
    sheet: Sheet, source: InputOptions, features: list[str], is_needed: bool
) -> str | None:
    if source.label_column:
        return sheet.column(source.label_column)
    label = sheet.first_of(_LABEL_NAMES, but=[*features, *remarks_of(sheet)])
    if label is None and is_needed:
        lines = " If it has one input on each line, use `oneshot add` with --label."
        raise ValueError(
            f"Name the labels of {sheet.path} with --label-column. {sheet.listing()}"
            + lines * (sheet.path.suffix.lower() == ".txt")
        )
    return label


def _is_numeric(cells: pd.Series, share: float = 0.5) -> bool:
    return any(np.isfinite(as_numbers(cells[:100], mark)).mean() > share for mark in ".,")


def _numbers(sheet: Sheet, columns: list[str], source: InputOptions, is_new: bool) -> pd.DataFrame:
    cells = sheet.cells[columns]
    marks = decimal_marks(cells, source.gap or [], sheet.delimiter, source.decimal)
    x = np.column_stack([as_numbers(column, marks[name]) for name, column in cells.items()])
    if np.isnan(x).any():
        row, column = np.argwhere(np.isnan(x))[0]
        cell, where = cells.iat[row, column], f"{sheet.path}: row {cells.index[row]}"
        if is_blank(cell):
            raise ValueError(
                f"{where} has nothing in the column {columns[column]!r}. Every number is "
                "needed; `oneshot table fill` can fill gaps."
            )
        raise ValueError(
            f"{where} has {str(cell)[:40]!r} in the column {columns[column]!r}, which is not "
            "a number. Correct it, --ignore the column, or name it as the --text-column."
        )
    if is_new and (serial := [name for name in columns[:3] if counts_rows(cells[name])]):
        warnings.warn(
            f"{sheet.path}: {serial[0]!r} counts the rows, and is used as a feature. It may give "
            "the labels away, so --ignore it unless it is a measurement.",
            stacklevel=2,
        )
    return pd.DataFrame(x, columns=cells.columns)
