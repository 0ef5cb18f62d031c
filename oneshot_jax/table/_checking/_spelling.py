"""Texts that are a commoner value of their column, misspelt, cut short or added to.

Each rare text is either a true value or a corruption of a near one. A true value may lie near
another too, as codes do, and the column's repeated values show how often. EM learns each column's
rates, and the whole table's habits: which characters slip in, and how often an error repeats.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ...bayesnet import GAP
from ._charges import SLIGHT, Charges, Finding, log_rare_share, rows_have, shown
from ._fields import Field
from ._links import Context, are_foretold
from ._near_texts import ADDED, CHARACTERS, EDITS, IS_DIGIT, ONE_EDIT, Near, characters, near_texts

# These have an entry for each kind of change.
_WORDS = ("misspelt", "misspelt", "mistyped", "with text added", "cut short")
_PRIOR_ERRORS = np.array([0.3, 0.03, 0.2, 0.1, 0.1])  # how many a column has
_PRIOR_NEAR = np.array([0.02, 0.2, 0.15, 0.06, 0.06])  # the share of true values that look like one
_RELATED = np.array([0.1, 0.5, 0.15, 0.5, 0.5])  # the share of those whose rows look alike too

_PRIOR_VALUES = 0.3  # true values that a column has once
_PRIOR_HABITS, _KEYS, _PRIOR_KEYS = 0.1, 26, 20
_REPEATS = 1 / 3  # about the share of habits that show, by being made more than once
_FURTHER_EDIT, _SEVERAL, _BORROWED = 0.3, 1.0, 0.3
_RARER = 0.2  # A repeated error has at most this share of its source's rows.
_ROWS_TRIED, _STEPS = 16, 12


class _Habits(NamedTuple):
    """What the errors of all columns have in common."""

    rates: np.ndarray  # of each kind, per cell, in a typical column
    repeating: float  # errors that repeat, for each one that is made
    typed: np.ndarray  # how often each character has slipped in


def misspellings(
    fields: list[Field], contexts: list[Context], known: list[np.ndarray], codes: np.ndarray
) -> list[Charges]:
    """`known` has, for each column, the probability that each value is wrong on other grounds."""
    columns = {
        j: _Column(field, contexts[j], known[j])
        for j, field in enumerate(fields)
        if any(field.texts)
    }
    habits = _Habits(np.zeros(len(_WORDS)), _PRIOR_HABITS, np.zeros(CHARACTERS))
    for _ in range(_STEPS if columns else 0):
        rates, repeated, errors, typed = zip(
            *(c.step(habits) for c in columns.values()), strict=True
        )
        repeating = (sum(repeated) + 10 * _PRIOR_HABITS) / (sum(errors) + 10)
        habits = _Habits(
            np.median(rates, axis=0) * (len(rates) > 2), repeating, np.sum(typed, axis=0)
        )
    return [column.charges(j, codes) for j, column in columns.items()]


class _Column:
    def __init__(self, field: Field, context: Context, known: np.ndarray) -> None:
        self._field, self._context, self._known, counts = field, context, known, field.counts
        letters = characters(field.texts)
        lengths, tally = letters.sum(1).astype(int), letters.sum(0)
        log_letter = np.log((tally + 0.5) / (tally.sum() + 40))
        as_long = (np.bincount(lengths)[lengths] - 1 + 2 / (lengths + 4)) / (len(lengths) + 1)
        near = near_texts(field, letters)
        log_as_true = near.log_places + near.typed @ log_letter
        log_true, log_kinds = _as_true_values(
            counts, near, log_as_true, letters @ log_letter + np.log(as_long)
        )
        is_rarer = (counts[near.value] < 2) | (counts[near.value] <= _RARER * counts[near.source])
        self._near = near = near.take(is_rarer)
        self._log_letter, self._log_context = log_letter, _mean_context(field, context, near)
        related = (log_kinds + np.log(_RELATED))[near.kind] + log_as_true[is_rarer]
        np.logaddexp.at(log_true, near.value, related + self._log_context)
        self._log_true, self._copies = log_true[near.value], np.maximum(counts[near.value], 1)
        self._log_habit = log_rare_share(self._copies, self._copies + counts[near.source])
        # EM starts from the guess that a text which is close to a far commoner one is wrong.
        is_close = (counts[near.source] > 10 * self._copies) & (
            4 * near.edits <= lengths[near.value]
        )
        self._share = 0.9 * is_close / np.bincount(near.value, is_close)[near.value].clip(1)

    def _wrong(self) -> np.ndarray:
        return np.bincount(self._near.value, self._share, len(self._known))

    def _log_typed(self, habits: _Habits) -> np.ndarray:
        """The chance of the characters that each change brought in. Its own do not count."""
        near, typed = self._near, self._near.typed.tocoo()
        own = np.minimum(self._wrong()[near.value], 1)[typed.row]
        keys = np.where(IS_DIGIT[typed.col], 10, _KEYS)
        others = np.maximum(habits.typed[typed.col] - own, 0) + _PRIOR_KEYS / keys
        slipped = np.log(others / (habits.typed.sum() + _PRIOR_KEYS))
        each = np.where(near.kind[typed.row] == ADDED, self._log_letter[typed.col], slipped)
        further = (
            (near.kind < ADDED) * (near.edits - 1 - (near.kind == EDITS)) * np.log(_FURTHER_EDIT)
        )
        return np.bincount(typed.row, each * typed.data, len(near.value)) + further

    def step(self, habits: _Habits) -> tuple[np.ndarray, float, float, np.ndarray]:
        """Judge the texts again. Returns their rates, repeated and all errors, and characters."""
        (value, source, kind, _, log_places, typed), counts = self._near, self._field.counts
        total, right = max(1, counts.sum()), 1 - np.maximum(self._wrong(), self._known)
        errors = np.zeros((len(counts), len(_WORDS)))
        np.add.at(errors, (value, kind), self._share)
        # A text does not count towards the rate by which it is judged.
        expected = errors.sum(0) + _BORROWED * habits.rates * total - errors[value]
        # Errors of several edits come with errors of one. Without those, near texts are true.
        most = _SEVERAL * (expected[:, ONE_EDIT] + habits.rates[ONE_EDIT] * total)
        expected[:, EDITS] = np.minimum(expected[:, EDITS], most)
        expected = (expected + _PRIOR_ERRORS)[np.arange(len(kind)), kind]
        mean = expected * counts[source] / total * right[source].clip(1e-3)
        log_mean = np.log(mean) + log_places + self._log_typed(habits)
        by_chance = self._copies * log_mean - np.exp(log_mean) - gammaln(self._copies + 1)
        by_habit = log_mean + np.log(habits.repeating / _REPEATS) + self._log_habit
        log_odds = np.logaddexp(by_chance, by_habit) + self._log_context - self._log_true
        odds = np.exp(log_odds.clip(-60, 60)) / _values_as_rare(counts, right)[value]
        odds /= np.maximum(1 - self._known[value], 1e-3)
        self._share = share = odds / (1 + np.bincount(value, odds, len(counts)))[value]
        rates = np.bincount(kind, share, len(_WORDS)) / total
        slips = (share * (kind < ADDED)) @ (typed > 0)
        return rates, share @ (self._copies > 1), share.sum(), slips

    def charges(self, column: int, codes: np.ndarray) -> Charges:
        field, near = self._field, self._near
        wrong = np.append(self._wrong().clip(0, 0.9999), 0)[field.codes]
        wrong[are_foretold(codes, (column,), wrong > 0.5, field.codes != GAP)] *= 0.4
        rows = np.flatnonzero(wrong > SLIGHT)
        start, stop = (np.searchsorted(near.value, field.codes[rows] + end) for end in (0, 1))
        # Each of those rows with each source of its text: the row says which is meant.
        cell, pair = _ranges(start, stop - start)
        ratio = self._context.log_ratio(rows[cell], near.source[pair], near.value[pair])
        weight = self._share[pair] * np.exp(ratio - self._log_context[pair]) + 1e-300
        first = np.searchsorted(cell, np.arange(len(rows) + 1))

        def finding(row: int) -> Finding:
            some = np.arange(*first[np.searchsorted(rows, row) :][:2])
            best = pair[some[weight[some].argmax()]]
            source, is_same = near.source[best], near.source[pair[some]] == near.source[best]
            text, count = field.values[source], field.counts[source]
            reason = f"looks like {shown(text)}, {_WORDS[near.kind[best]]}; {rows_have(count)} that"
            return Finding(reason, text, weight[some] @ is_same / weight[some].sum())

        return Charges(column, rows, wrong[rows], finding)


def _ranges(start: np.ndarray, length: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the members of some ranges: each one's range, and itself."""
    which = np.repeat(np.arange(len(start)), length)
    return which, np.arange(len(which)) + (start - length.cumsum() + length)[which]


def _mean_context(field: Field, context: Context, near: Near) -> np.ndarray:
    """How much better each source suits the text's rows, which are all wrong or all right."""
    order = np.argsort(field.codes, stable=True)
    start, uses = np.searchsorted(field.codes[order], near.value), field.uses[near.value]
    tried = np.minimum(uses, _ROWS_TRIED)
    pair, turn = _ranges(0 * tried, tried)
    rows = order[start[pair] + turn * uses[pair] // tried[pair]]
    ratios = context.log_ratio(rows, near.source[pair], near.value[pair])
    # A repeated text suits its rows because it has taught them. Its first had no such help.
    afresh = context.log_ratio(rows, near.source[pair], np.full(len(rows), GAP))
    ratios += np.where(field.counts[near.value[pair]] > 1, afresh.clip(0), 0)
    return np.bincount(pair, ratios, len(tried)) / tried.clip(1)


def _as_true_values(
    counts: np.ndarray, near: Near, log_near: np.ndarray, log_apart: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each text's log probability as a true value, and each kind's log weight for one source."""
    parts = np.full((len(counts), len(_WORDS)), -np.inf)
    np.logaddexp.at(parts, (near.value, near.kind), log_near)
    commonest = np.zeros(len(counts))
    np.maximum.at(commonest, near.value, counts[near.source])
    is_true = (counts > 1) & (counts > _RARER * commonest)
    log_sources = np.log(max(1, is_true.sum()))
    parts = np.column_stack([parts - log_sources, log_apart])
    weights = prior = np.append(_PRIOR_NEAR, 1 - _PRIOR_NEAR.sum())
    chance = np.exp(parts - parts.max(1, keepdims=True))[is_true]
    for _ in range(_STEPS):
        found = (weights * chance / (chance @ weights)[:, None]).sum(0)
        weights = (found + 10 * prior) / (is_true.sum() + 10)
    return np.logaddexp.reduce(parts + np.log(weights), axis=1), np.log(weights[:-1]) - log_sources


def _values_as_rare(counts: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each value, how many other true values are expected to have just its count."""
    band = np.log2(np.maximum(counts, 1)).astype(int)
    weight = right.clip(0) * (counts > 0)
    return (np.bincount(band, weight)[band] - weight + _PRIOR_VALUES) / 2.0**band
