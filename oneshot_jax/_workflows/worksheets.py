"""The table in which a person labels inputs, and from which `fit` and `add` read the labels.

Its columns are the label, the input, the input's place in the pile, and then any remarks.
"""

import contextlib
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ..data import Layout, Sheet, folded, is_blank, read_sheet
from .options import InputOptions

PLACE = "pile_row"


def worksheet(kind: str, items: Any, names: pd.DataFrame, rows: Any) -> pd.DataFrame:
    """For the inputs at these positions, with no labels. `names` give places and remarks."""
    names = names.iloc[rows]
    if kind == "images":
        own, inputs, place = ["file"], names[["file"]], names.index.to_series() + 1
    elif kind == "texts":
        own, inputs, place = [names.columns[0], "text"], names[["text"]], names.iloc[:, 0]
        place = names.index.to_series() + 1 if place.name == "text" else place
    else:
        own, place = [names.columns[0]], names.iloc[:, 0]
        inputs = pd.DataFrame(items.take(rows, axis=0), dtype=float).set_axis(names.index)
        inputs = inputs if isinstance(items, pd.DataFrame) else inputs.add_prefix("feature_")
    table = pd.concat([inputs, place.rename(PLACE), names.drop(columns=own)], axis=1)
    table.insert(0, "label", None, allow_duplicates=True)
    return table


def remarks_of(sheet: Sheet) -> list[str]:
    """The columns that are neither inputs nor labels, if this is a worksheet."""
    names, place = sheet.cells.columns.tolist(), sheet.first_of([PLACE, PLACE.replace("_", " ")])
    later = [] if place is None else names[names.index(place) :]
    # A person may have moved the label to the end.
    return [name for name in later if folded(name) not in ("label", "text", "file")]


def _read(path: Path) -> Sheet | None:
    """None for any other file."""
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        sheet = read_sheet(path, Layout())
        return sheet if remarks_of(sheet) else None
    return None


def options_for(path: Path, source: InputOptions) -> InputOptions:
    """One command may read both a pile and its worksheet, and the options describe the pile."""
    plain = type(source)()
    plain.encoder, plain.vectors, plain.keep_case = source.encoder, source.vectors, source.keep_case
    if source == plain or (sheet := _read(path)) is None:
        return source
    # A spreadsheet may have saved it in the pile's encoding.
    if sheet.is_text and "\ufffd" in path.read_text("utf-8", "replace"):
        plain.encoding = source.encoding
    return plain


def has_labels(path: Path) -> bool:
    """Whether this is a worksheet in which someone has labelled."""
    sheet = _read(path)
    label = sheet and sheet.first_of(["label"])
    return sheet is not None and not all(map(is_blank, sheet.cells.get(label, [])))
