"""Numbers as people type them, with either decimal mark."""

import collections
import decimal
import functools
import math
import re
import warnings
from collections.abc import Collection, Hashable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ._cells import spaced, without_gaps

# The quantifiers are possessive, so that a long cell that is no number fails in linear time.
_NUMBER = {
    mark: re.compile(rf"[-+]?(\d++([{mark}]\d*+)?|[{mark}]\d++)([eE][-+]?\d++)?", re.ASCII)
    for mark in ".,"
}
# By the decimal mark: a number with separators between its thousands, or its lakhs.
_GROUPED = {
    mark: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}([{other} \xa0\u202f\u2009'\u2019])"
        rf"(?:\d{{3}}(?:\1\d{{3}})*+|(?<!\d{{3}},)(?<=,)(?:\d\d,)++\d{{3}})([{mark}]\d*+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY"
_QUANTITY = (
    rf"([-+\N{{MINUS SIGN}}]?)((?:{_CURRENCY}) ?|)" r"([-+]?\.?\d(?:[\d.,' \u2019]{0,30}\d)?)"
)
_AMOUNT = re.compile(_QUANTITY + r"( ?[^\d\s]{1,8}|)")
_AMOUNT_WITH_WORDS = re.compile(_QUANTITY + r"(\D{0,40})")
_MOST_WORDS = 0.2


def as_number(cell: Any, mark: str) -> float:
    """NaN for anything but a finite number with that decimal mark."""
    if isinstance(cell, str):
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if not _NUMBER[mark].fullmatch(text):
            if not (grouped := _GROUPED[mark].fullmatch(text)):
                return math.nan
            text = text.replace(grouped[1], "")
        number = float(text.replace(",", "."))
    elif isinstance(cell, int | float | decimal.Decimal) and not isinstance(cell, bool):
        try:
            number = float(cell)
        except (OverflowError, ValueError):
            return math.nan
    else:
        return math.nan
    return number if math.isfinite(number) else math.nan


def as_numbers(cells: pd.Series, mark: str) -> np.ndarray:
    return np.array([as_number(cell, mark) for cell in cells.tolist()], float)


def _unit(cell: Any) -> tuple[str, str]:
    amount = _AMOUNT.fullmatch(spaced(cell))
    return (amount[2], amount[4]) if amount else ("", "")


def usual_unit(cells: Iterable[Any]) -> tuple[tuple[str, str] | None, int | None]:
    """What stands before and after the digits of most cells, and the first cell that lacks it."""
    units = list(map(functools.cache(_unit), cells))
    counts = collections.Counter(units)
    usual = max(counts, key=counts.__getitem__, default=("", ""))
    alike = {unit for unit in counts if [*map(str.strip, unit)] == [*map(str.strip, usual)]}
    # A lone point or comma is part of the number.
    if not "".join(usual).strip("., ") or 2 * sum(counts[unit] for unit in alike) <= len(units):
        return None, None
    return usual, next((place for place, unit in enumerate(units) if unit not in alike), None)


def without_unit(cell: Any) -> Any:
    amount = _AMOUNT.fullmatch(spaced(cell)) if isinstance(cell, str) else None
    return amount[1] + amount[3] if amount else cell


def split_amount(text: str) -> tuple[str, str, str]:
    """What stands before a text's number, the number, and any words after it."""
    amount = _AMOUNT_WITH_WORDS.fullmatch(spaced(text))
    return (amount[2], amount[1] + amount[3], amount[4]) if amount else ("", text, "")


class NumberStyle(NamedTuple):
    """How a column's numbers are typed."""

    mark: str
    thousands: str
    decimals: int | None  # if every number shows the same count
    unit: tuple[str, str]

    @classmethod
    def of(cls, texts: Collection[str], mark: str, unit: tuple[str, str] | None) -> Self:
        """From the texts without their unit."""
        grouped = (found[1] for text in texts if (found := _GROUPED[mark].fullmatch(text)))
        decimals = {len(text.partition(mark)[2]) for text in texts if "e" not in text.lower()}
        return cls(
            mark,
            next(grouped, ""),
            decimals.pop() if len(decimals) == 1 else None,
            unit or ("", ""),
        )

    def written(self, number: float) -> str:
        digits = decimal.Decimal(f"{abs(number):.15g}")
        text = f"{digits:,f}" if self.decimals is None else f"{digits:,.{self.decimals}f}"
        text = text.translate({ord(","): self.thousands, ord("."): self.mark})
        return f"{'-' * (number < 0)}{self.unit[0]}{text}{self.unit[1]}"


def decimal_marks(
    cells: pd.DataFrame, gaps: Collection[str], delimiter: str, given: str | None
) -> dict[Hashable, str]:
    """Each column's own decimal mark, or else the one that the other columns agree on.

    1,234 could have either, and is refused if nothing settles it.
    """
    if given:
        return dict.fromkeys(cells, given)
    columns = {
        name: [cell for cell in column.tolist() if isinstance(cell, str)]
        for name, column in cells.items()
    }
    if delimiter != ";" and not any("," in cell for typed in columns.values() for cell in typed):
        return dict.fromkeys(cells, ".")
    own, doubts, proofs = {}, {}, dict[str, tuple[Hashable, str]]()
    for name, typed in columns.items():
        proof, doubt = _evidence(pd.Series(typed, dtype=object, name=name), gaps)
        if proof:
            own[name] = proof[0]
            proofs.setdefault(proof[0], (name, proof[1]))
        elif doubt:
            doubts[name] = doubt
    usual = "," if proofs.keys() == {","} else "."
    for name, cell in doubts.items():
        if len(proofs) != 1 and "," in cell:
            raise ValueError(
                f"In the column {name!r}, {cell} may have a decimal comma or a thousands "
                "separator. Give the decimal mark with --decimal , or --decimal ."
            )
        if usual not in cell or len(proofs) != 1:
            reason = ", since {!r} has {}".format(*proofs[usual]) if usual in proofs else ""
            warnings.warn(
                f"In the column {name!r}, {cell} is read as {as_number(cell, usual):g}{reason}. "
                "If that is wrong, use --decimal.",
                stacklevel=2,
            )
    return {name: own.get(name, usual) for name in cells}


def _evidence(column: pd.Series, gaps: Collection[str]) -> tuple[tuple[str, str] | None, str]:
    """A mark with a cell that only it can read, and a cell that the two read differently."""
    typed = without_gaps(column, gaps, keep_case=True)
    point, comma = as_numbers(typed, "."), as_numbers(typed, ",")
    # Lists such as 1,2 and 1,2,3 are no numbers, but a stray word does not spoil a column.
    if typed.empty or (np.isnan(point) & np.isnan(comma)).mean() > _MOST_WORDS:
        return None, ""
    only = {".": np.isnan(comma) & ~np.isnan(point), ",": np.isnan(point) & ~np.isnan(comma)}
    mark = max(only, key=lambda mark: only[mark].sum())
    if only[mark].any():
        return (mark, typed.iloc[only[mark].argmax()].strip()[:40]), ""
    either = typed[np.abs(point - comma) > 0].str.strip().tolist()
    return None, max(either, key=lambda cell: "," in cell, default="")
