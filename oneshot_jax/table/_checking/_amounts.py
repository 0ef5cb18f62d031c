"""A column's values as numbers or dates, however they are stored or typed."""

import collections
import decimal
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from ...data import NumberStyle, as_number, read_dates, split_amount
from .._cells import is_number
from .._dates import as_dates, as_floats, date_type

_MOSTLY = 0.6  # of a column's cells, for it to be one of numbers or dates
_SPELLINGS = """% percent pct, oz ounce, lb pound, g gram gr, kg kilogram kilo, mg milligram,
    l litre liter, ml millilitre milliliter, m metre meter, cm centimetre centimeter,
    mm millimetre millimeter, km kilometre kilometer, mi mile, ft foot feet, in inch inche,
    s sec second, min minute, h hr hour, d day, wk week, mo month, y yr year, pc piece,
    $ usd dollar, € eur euro, £ gbp"""
_UNITS = {word: words.split()[0] for words in _SPELLINGS.split(",") for word in words.split()}


class Amounts(NamedTuple):
    numbers: np.ndarray  # each value's, or a date's seconds, or NaN
    are_dates: bool
    written: Callable[[float], Any]  # a number as a value of the column
    units: dict[int, str]  # of the values that are amounts of another unit
    respelt: dict[int, tuple[str, float]]  # values in the column's usual format, and how surely


def amounts_of(values: list[Any], counts: np.ndarray) -> Amounts | None:
    """None unless most cells are numbers of one unit, or dates."""
    for reader in (_stored, _typed_numbers, _typed_dates) if counts.any() else ():
        found = reader(values, counts)
        if found and counts @ ~np.isnan(found.numbers) > _MOSTLY * counts.sum():
            return found
    return None


def _stored(values: list[Any], counts: np.ndarray) -> Amounts | None:
    like = values[np.argmax(counts * [not isinstance(value, str) for value in values])]
    kind, numbers = date_type([like]), np.full(len(values), np.nan)
    fits = [isinstance(v, kind or decimal.Decimal) or (not kind and is_number(v)) for v in values]
    held = [value for value, is_one in zip(values, fits, strict=True) if is_one]
    if not held:
        return None
    numbers[fits] = as_floats(held)
    # A reader that meets one word leaves the rest of that file's column as text.
    texts = [code for code, value in enumerate(values) if isinstance(value, str)]
    if kind:
        typed = _typed_dates([values[code] for code in texts], counts[texts])
        numbers[texts] = typed.numbers if typed else np.nan
        return Amounts(numbers, True, lambda n: as_dates(np.array([n]), like)[0], {}, {})
    numbers[texts] = [as_number(values[code], ".") for code in texts]
    if isinstance(like, decimal.Decimal):
        return Amounts(numbers, False, lambda n: decimal.Decimal(repr(n)), {}, {})
    is_whole = all(isinstance(value, int) for value in held)
    return Amounts(numbers, False, round if is_whole else float, {}, {})


def _unit(before: str, after: str) -> str:
    """The same for all spellings of a unit. Only its first word counts."""
    word = next(iter(f"{before} {after}".casefold().split()), "").rstrip(".,")
    singular = word.removesuffix("s") if len(word) > 2 else word
    return _UNITS.get(singular, singular)


def _typed_numbers(values: list[Any], counts: np.ndarray) -> Amounts | None:
    parts = [split_amount(value) if isinstance(value, str) else ("", "", "") for value in values]
    readings = {mark: np.array([as_number(p[1], mark) for p in parts]) for mark in ".,"}
    mark = max(readings, key=lambda mark: counts @ ~np.isnan(readings[mark]))
    numbers, codes = readings[mark], np.flatnonzero(~np.isnan(readings[mark])).tolist()
    if not counts[codes].any():
        return None
    units = {code: _unit(*parts[code][::2]) for code in codes}
    unit = _commonest(units, counts)
    if unit in ("st", "nd", "rd", "th"):
        return None
    style = _commonest({c: parts[c][::2] for c in codes if units[c] == unit}, counts)
    usual = [code for code in codes if parts[code][::2] == style]
    low, high = numbers[usual].min(), numbers[usual].max()
    digits = {numbers[code]: parts[code][1] for code in sorted(usual, key=counts.__getitem__)}
    foreign, respelt = {}, {}
    for code in codes:
        (before, typed, after), number = parts[code], numbers[code]
        is_misspelt = (
            len(unit) > 4
            and after[:1] == style[1][:1]
            and OSA.distance(after, style[1]) <= len(unit) / 3
        )
        is_bare = "" in (unit, units[code]) and low <= number <= high
        if (
            units[code] != unit
            and not is_misspelt
            and not (is_bare and _is_unit(unit + units[code]))
        ):
            foreign[code], numbers[code] = units[code], np.nan
        elif number == 1 and (before, f"{after}s") == style:
            continue
        elif (before, after) != style or (unit and typed != digits[number]):
            text = f"{style[0]}{digits.get(number, typed)}{style[1]}"
            respelt[code] = re.sub(r"^([^\d]+)([-+])", r"\2\1", text), 0.85 if is_bare else 0.99
    if (
        counts[usual].sum() + sum(counts[c] for c in respelt if units[c] == unit)
        < _MOSTLY * counts.sum()
    ):
        return None
    written = NumberStyle.of({parts[code][1] for code in usual}, mark, style).written
    return Amounts(numbers, False, written, foreign, respelt)


def _is_unit(word: str) -> bool:
    """Whether it is a known unit, and not the A of a house number, say."""
    return word in _UNITS and (len(word) > 1 or not word.isalpha())


def _commonest(keys: dict[int, Any], counts: np.ndarray) -> Any:
    tally = collections.Counter[Any]()
    for code, key in keys.items():
        tally[key] += counts[code]
    return max(tally, key=tally.__getitem__)


def _typed_dates(values: list[Any], counts: np.ndarray) -> Amounts | None:
    order = np.argsort(-counts, stable=True).tolist()
    texts = [values[code] for code in order if isinstance(values[code], str)]
    with warnings.catch_warnings():
        # Dates that leave the order of day and month open stay text.
        warnings.simplefilter("ignore")
        dates = read_dates({0: texts}, None).get(0) if texts else None
    if dates is None:
        return None
    seconds = dict(zip(dates.values, as_floats(list(dates.values.values())), strict=True))
    like = next(iter(dates.values.values()))
    respelt = {
        code: (dates.written(dates.values[text]), 0.95)
        for code, text in enumerate(values)
        if text in dates.values and _layout(dates.written(dates.values[text])) != _layout(text)
    }
    return Amounts(
        np.array([seconds.get(value, np.nan) for value in values]),
        True,
        lambda number: dates.written(as_dates(np.array([number]), like)[0]),
        {},
        # A format with fewer fields would lose some.
        {
            c: new
            for c, new in respelt.items()
            if _layout(new[0]).count("9") >= _layout(values[c]).count("9")
        },
    )


def _layout(text: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))
