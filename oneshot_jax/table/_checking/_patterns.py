"""Values that have the wrong form for their column, whatever their row holds."""

import collections
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._charges import Finding, log_rare_share, shown
from ._fields import Amounts, Field

_SURE = 0.99
_WORD_ODDS, _PATTERN_ODDS = 10.0, 4.0
_FEWEST_VALUES = 20  # that can show a pattern
_DIGITS, _LETTERS = re.compile(r"\d+"), re.compile(r"[^\W\d_]")
_MARKS = "@./:-"


class Faults(NamedTuple):
    probability: np.ndarray  # that each value is wrong
    finding: Callable[[int], Finding]  # from a value's code


def faults(field: Field) -> Iterator[Faults]:
    if field.amounts:
        yield _words(field, field.amounts)
        if field.amounts.respelt:
            yield _formats(field, field.amounts)
    if not field.amounts or (field.is_code and not field.amounts.are_dates):
        yield from _breaks(field)


def other_formats(cells: pd.Series) -> dict[Any, tuple[str, float, str]]:
    """By their labels, the typed amounts in an unusual format: a suggestion, a probability, why."""
    texts = cells[[isinstance(cell, str) for cell in cells]]
    codes, values = pd.factorize(texts.map(str.strip))
    field = Field(cells.name, list(values), codes, np.ones(len(codes), bool), False)
    if not (field.amounts and field.amounts.respelt):
        return {}
    chance, finding = _formats(field, field.amounts)
    found = {code: finding(code) for code in np.flatnonzero(chance).tolist()}
    return {
        label: (found[code].suggestion, chance[code], found[code].reason)
        for label, code in zip(texts.index, codes.tolist(), strict=True)
        if code in found
    }


def _misfits(field: Field, kinds: Sequence[Hashable], prior_odds: float) -> np.ndarray:
    """For each value, the probability that its kind is rare because it is an error.

    A kind that belongs could have any share of the column's values, or of its rows.
    """
    kind, odds = pd.factorize(pd.Series(kinds, dtype=object))[0], []
    for counts in (field.counts > 0, field.counts):
        count, total = np.bincount(kind, counts).clip(1), counts.sum() + 1
        belongs = 2 * (total - count + 1) / (total + 1) / (total + 2)
        odds.append(prior_odds * np.exp(log_rare_share(count, total)) / belongs)
    return (1 - 1 / (1 + np.maximum(*odds)))[kind].clip(0, _SURE)


def _words(field: Field, amounts: Amounts) -> Faults:
    is_word = np.isnan(amounts.numbers)
    kinds = [(amounts.units.get(code, code) if word else -1) for code, word in enumerate(is_word)]
    what, like = "dates" if amounts.are_dates else "numbers", np.argmax(field.counts * ~is_word)
    count, example = field.counts @ ~is_word, shown(field.values[like])
    reason = f"{count:,} cells of this column hold {what} like {example}"
    return Faults(is_word * _misfits(field, kinds, _WORD_ODDS), lambda _: Finding(reason))


def _formats(field: Field, amounts: Amounts) -> Faults:
    usual = field.counts @ ~np.isnan(amounts.numbers) - field.counts[list(amounts.respelt)].sum()

    def finding(code: int) -> Finding:
        value, sureness = amounts.respelt[code]
        return Finding(
            f"{usual:,} cells of this column are written like {shown(value)}", value, sureness
        )

    return Faults(_SURE * np.isin(np.arange(len(field.values)), list(amounts.respelt)), finding)


def _shape(text: str) -> str:
    """Digits become 9, and letters A or a."""
    return re.sub(r"\d", "9", _LETTERS.sub(lambda found: "Aa"[found[0].islower()], text))


def _breaks(field: Field) -> Iterator[Faults]:
    """By the strictest pattern that most values have, or else by a mark that nearly all have."""
    is_seen, texts = field.counts > 0, field.texts
    if (
        is_seen.sum() < _FEWEST_VALUES
        or field.counts @ list(map(bool, texts)) < 0.5 * field.counts.sum()
    ):
        return
    shapes = list(map(_shape, texts))
    # Serial numbers have up to nine in ten of one length, and are no worse for it.
    for kinds, share in ((shapes, 0.93), ([_DIGITS.sub("9", shape) for shape in shapes], 0.68)):
        tally = collections.Counter[str]()
        for kind, count in zip(kinds, field.counts.tolist(), strict=True):
            tally[kind] += count
        usual = max(tally, key=tally.__getitem__)
        has_it = np.array([kind == usual for kind in kinds])
        is_code = share > 0.9 or "9" in usual
        if (
            is_code
            and tally[usual] >= share * field.counts.sum()
            and (has_it & is_seen).sum() >= _FEWEST_VALUES
        ):
            yield _against(field, kinds, has_it, "are written like")
            return
    is_prose = np.median([text.count(" ") for text in texts]) > 1
    traits = {"a letter": _LETTERS}
    if not is_prose:
        traits |= {"a digit": _DIGITS} | {mark: re.compile(re.escape(mark)) for mark in _MARKS}
    for what, trait in traits.items():
        has_it = np.array([bool(trait.search(text)) for text in texts])
        if has_it[is_seen].mean() > 0.9 and field.counts @ has_it > 0.6 * field.counts.sum():
            yield _against(field, has_it.tolist(), has_it, f"have {what}, as in")


def _against(field: Field, kinds: Sequence[Hashable], has_it: np.ndarray, what: str) -> Faults:
    like = shown(field.values[np.argmax(field.counts * has_it)])
    finding = Finding(f"{field.counts @ has_it:,} cells of this column {what} {like}")
    return Faults(~has_it * _misfits(field, kinds, _PATTERN_ODDS), lambda _: finding)
