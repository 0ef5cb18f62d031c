"""What typed cells mean: gaps, numbers, and texts that differ only in case or spaces."""

import collections
import decimal
import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# By the decimal mark: a number with separators between its thousands.
_GROUPED = {
    mark: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}([{other} \xa0\u202f'])\d{{3}}(?:\1\d{{3}})*([{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}", re.ASCII)
_AMOUNT = re.compile(r"[-+]?([$€£¥₹]?) ?[-+]?\d(?:[\d.,' ]*\d)? ?([^\d\s]{0,6})")
_GUARD = re.compile(r"^'(?=\s*[-=+@])")


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def tidied(cell: Any) -> str:
    """As text, without surrounding spaces, or the apostrophe that kept it from being a formula."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return unicodedata.normalize("NFC", _GUARD.sub("", str(cell).strip()))


def folded(cell: Any) -> str:
    """The same for cells that differ only in letter case or spacing."""
    return " ".join(tidied(cell).casefold().split())


def without_gaps(cells: pd.Series, gaps: Collection[str]) -> pd.Series:
    """The cells that are neither empty nor one of the texts that the user calls a gap."""
    marks = set(map(folded, gaps))
    return cells[[not (is_blank(cell) or (marks and folded(cell) in marks)) for cell in cells]]


def commonest(keys: Iterable[Any], spellings: Iterable[Any]) -> dict[Any, Any]:
    """For each key, its most frequent spelling."""
    counts = collections.Counter(zip(keys, spellings, strict=True))
    ranked = sorted(counts, key=lambda pair: (-counts[pair], str(pair[1])))
    return dict(reversed(ranked))


def unified(cells: Iterable[Any]) -> list[str]:
    """Each cell in the commonest of the spellings that fold as it does."""
    texts = [tidied(cell) for cell in cells]
    keys = [folded(text) for text in texts]
    spelling = commonest(keys, texts)
    return [spelling[key] for key in keys]


def as_number(cell: Any, mark: str) -> float:
    """NaN for anything but a finite number with that decimal mark."""
    if isinstance(cell, str):
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if grouped := _GROUPED[mark].fullmatch(text):
            text = text.replace(grouped[1], "")
        if mark == ",":
            text = text.replace(".", "x").replace(",", ".")
        cell = float(text) if _NUMBER.fullmatch(text) else None
    is_number = isinstance(cell, int | float | decimal.Decimal) and not isinstance(cell, bool)
    return float(cell) if is_number and math.isfinite(cell) else math.nan


def as_numbers(cells: pd.Series, mark: str) -> np.ndarray:
    return np.array([as_number(cell, mark) for cell in cells], float)


def shared_unit(cells: Iterable[Any]) -> str:
    """The currency or unit, if every cell is a number with the same one."""
    units = set()
    for cell in cells:
        if not (amount := _AMOUNT.fullmatch(" ".join(str(cell).split()))):
            return ""
        units.add(amount[1] + amount[2])
    return units.pop() if len(units) == 1 else ""


def decimal_mark(cells: pd.DataFrame, gaps: Collection[str]) -> str:
    """A comma if some column is numbers that way. 1,234 could be either, and is refused."""
    doubtful = None
    for name, column in cells.items():
        typed = [c.strip() for c in column if isinstance(c, str) and "," in c]
        if typed and not np.isnan(as_numbers(pd.Series(typed), ",")).any():
            # Lists such as 1,2 and 1,2,3 are no numbers, but a stray word does not spoil a column.
            if np.isnan(as_numbers(without_gaps(column, gaps), ",")).mean() > 0.2:
                continue
            if not all(map(_THOUSANDS.fullmatch, typed)):
                return ","
            doubtful = doubtful or (name, typed[0])
    if doubtful:
        raise ValueError(
            "In the column {!r}, {} may have a decimal comma or a thousands separator. Give the "
            "decimal mark with --decimal , or --decimal .".format(*doubtful)
        )
    return "."
