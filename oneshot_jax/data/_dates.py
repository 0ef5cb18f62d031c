"""Dates and times as people type them."""

import datetime
import itertools
import re
import warnings
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import pandas as pd
from pandas.tseries.api import guess_datetime_format

_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
# pandas does not guess clocks alone, years of two digits, or months without days.
_DAYS = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y", "%d %b %y")
_OTHERS = (
    *_CLOCKS,
    *("%b %Y", "%B %Y", "%b-%y", "%m/%Y"),
    *_DAYS,
    *map(" ".join, itertools.product((*_DAYS, "%d/%m/%Y", "%m/%d/%Y"), _CLOCKS)),
)
_ZONE = re.compile(r"(Z|[-+]\d\d:?\d\d|[-+]\d\d)$")
# The fields that may go without a leading zero. The first has none of them.
_SHORT_FIELDS = ("!", "dmHI", "dm", "HI", "d", "dHI")
_WORDS = re.compile(r"[%\w]")
_MOST_FORMATS, _MOST_STRAYS, _LONGEST = 4, 5, 45


class Dates(NamedTuple):
    """A column's texts as dates, and the format of the most of them."""

    values: dict[str, Any]
    format: str
    stray: str | None  # a text that is no date

    def written(self, value: datetime.datetime | datetime.time) -> str:
        return _written(value, self.format)


def read_dates(
    columns: Mapping[Hashable, list[str]], day_first: bool | None
) -> dict[Hashable, Dates]:
    """The columns of distinct texts that are mostly dates.

    01/02/2020 could be in January or February. Unless another date in the table or `day_first`
    settles it, its column is left out, with a warning that asks.
    """
    found, doubts, proofs = {}, {}, set()
    for name, texts in columns.items():
        by_month, by_day = (_read(texts, order) for order in (False, True))
        lead = len(by_day.values) - len(by_month.values)
        if 2 * max(len(by_day.values), len(by_month.values)) <= len(texts):
            continue
        if lead == 0 and by_day.values != by_month.values:
            doubts[name] = by_month, by_day
        else:
            found[name] = by_day if lead > 0 else by_month
            proofs |= {lead > 0} if lead else set()
    if day_first is None and len(proofs) == 1:
        day_first = proofs.pop()
    for name, (by_month, by_day) in doubts.items():
        if day_first is not None:
            found[name] = by_day if day_first else by_month
            continue
        text = next(t for t, value in by_day.values.items() if by_month.values.get(t) != value)
        warnings.warn(
            f"In the column {name!r}, does {text} have the day or the month first? Say which with "
            "--day-first or --month-first. Until then the column is read as text.",
            stacklevel=2,
        )
    return found


def _read(texts: list[str], day_first: bool) -> Dates:
    values: dict[str, Any] = {}
    left, counts, strays = pd.Index(texts), dict[str, int](), list[str]()
    while len(left) and len(counts) < _MOST_FORMATS and len(strays) < _MOST_STRAYS:
        format = _format(left[0], day_first)
        # A column cannot hold both times of day and dates.
        if format is None or any((format in _CLOCKS) != (other in _CLOCKS) for other in counts):
            left, strays = left[1:], [*strays, left[0]]
            continue
        read = pd.to_datetime(left, format=format, errors="coerce")
        found = read.dropna().time if format in _CLOCKS else read.dropna()
        values.update(zip(left[read.notna()], found, strict=True))
        left, counts[format] = left[read.isna()], len(found)
    format = max(counts, key=counts.__getitem__, default="")
    some = list(itertools.islice(values.items(), 0, None, 1 + len(values) // 100))
    format = max(
        (re.sub(f"%([{short}])", r"%-\1", format) for short in _SHORT_FIELDS),
        key=lambda each: sum(_written(value, each).lower() == text.lower() for text, value in some),
    )
    return Dates(values, format, next(iter([*strays, *left[:1]]), None))


def _format(text: str, day_first: bool) -> str | None:
    if len(text) > _LONGEST or not any(map(str.isdigit, text)):
        return None
    with warnings.catch_warnings():
        # It warns when a date has only the other order.
        warnings.simplefilter("ignore")
        guess = guess_datetime_format(text, dayfirst=day_first and not text[:4].isdigit()) or ""
    # The time is taken as it stands on the clock.
    if zone := _ZONE.search(text):
        guess = guess.replace("%z", zone[0])
    guess = guess.replace("%Z", "UTC")
    formats = [guess] if re.search("%[mbB]", guess) and "%Y" in guess else []
    formats += [other for other in _OTHERS if _WORDS.sub("", other) == _WORDS.sub("", text)]
    for format in formats:
        if re.match("%m.%d" if day_first else "%d.%m", format) or re.match("%Y.%d", format):
            continue
        if pd.notna(pd.to_datetime(text, format=format, errors="coerce")):
            return format
    return None


def _written(value: datetime.datetime | datetime.time, format: str) -> str:
    # Only some systems know the fields without leading zeros.
    return value.strftime(
        re.sub("%-(.)", lambda field: str(int(value.strftime(f"%{field[1]}"))), format)
    )
