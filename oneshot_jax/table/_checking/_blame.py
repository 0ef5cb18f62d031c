"""Which end of a broken rule is wrong: the cell that it fixes, or the key."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..._core import slices
from ...bayesnet import GAP
from ._charges import TIE, Charges, Finding, listed, rows_have, shown
from ._fields import Field, Table
from ._links import Context
from ._rules import Verdict

_EVEN = 0.4  # in log odds
_MOST_TRIALS, _TRIALS_AT_ONCE = 5_000_000, 1 << 18

Keys = tuple[int, ...]


class Evidence(NamedTuple):
    """What is known before any rule is tried. The arrays have rows by columns."""

    codes: np.ndarray  # with sure suggestions in place of wrong cells, or else gaps
    doubt: np.ndarray  # the probability that each cell is wrong
    agreement: np.ndarray  # key by column
    contexts: list[Context]


class Broken(NamedTuple):
    """A rule's verdict on the rows where it finds something."""

    column: int
    keys: Keys
    rows: np.ndarray
    verdict: Verdict


def blame(table: Table, evidence: Evidence, broken: list[Broken]) -> Iterator[Charges]:
    gains = [_gains(table, evidence, each) for each in broken]
    rates = _rates(evidence, broken, gains)
    for each, its in zip(broken, gains, strict=True):
        lead = _leads(evidence, each, its + np.log(rates[[each.column, *each.keys], None]))
        yield from _blamed(table, evidence, each, lead)


def _gain(field: Field, context: Context, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The log of how much likelier each row would be with the best other value in this column."""
    own, best = codes[rows], np.full(len(rows), -np.inf)
    if context.links and (singles := (field.counts == 1).sum()):
        # The true value may be one that no other row has.
        lifts = [link.log_lift_if_new(rows) for link in context.links.values()]
        best = np.log(singles / field.counts.sum()) + np.sum(lifts, axis=0)
    for link in context.links.values():
        values = link.usual(rows)
        fit = np.log(field.shares[values]) + context.log_lifts(rows, values).sum(0)
        best = np.maximum(best, np.where((values == GAP) | (values == own), -np.inf, fit))
    return best - context.log_lifts(rows, own).sum(0)


def _best_values(field: Field, context: Context, rows: np.ndarray) -> dict[int, tuple[int, float]]:
    """For each row, the other value that suits it best, and that value's probability."""
    values, found = np.flatnonzero(field.counts), dict[int, tuple[int, float]]()
    if len(values) * len(rows) > _MOST_TRIALS:
        return dict.fromkeys(rows.tolist(), (0, 0.0))
    for chunk in slices(len(rows), _TRIALS_AT_ONCE // len(values)):
        lifts = context.log_lifts(
            rows[chunk].repeat(len(values)), np.tile(values, len(rows[chunk]))
        )
        # Links repeat each other, so the weaker ones count for half.
        fit = (lifts.sum(0) + lifts.max(0, initial=0) + lifts.min(0, initial=0)) / 2
        fit = fit.reshape(-1, len(values)) + np.log(field.shares[values])
        chance = softmax(np.where(values == field.codes[rows[chunk], None], -1e9, fit), axis=1)
        best = zip(values[chance.argmax(1)].tolist(), chance.max(1).tolist(), strict=True)
        found.update(zip(rows[chunk].tolist(), best, strict=True))
    return found


def _gains(table: Table, evidence: Evidence, broken: Broken) -> np.ndarray:
    """The column and then its keys, by rows."""
    return np.array([
        _gain(table.fields[j], evidence.contexts[j], evidence.codes[:, j], broken.rows)
        for j in (broken.column, *broken.keys)
    ])  # fmt: skip


def _leads(evidence: Evidence, broken: Broken, gains: np.ndarray) -> np.ndarray:
    """The gains as log weights of blame, which are zero for the column."""
    is_settled = np.isinf(gains[0]) | (evidence.doubt[broken.rows, broken.column] >= 0.5)
    lead = np.where(is_settled, -np.inf, gains - np.where(is_settled, 0, gains[0]))
    lead[0] = 0
    return lead


def _rates(evidence: Evidence, broken: list[Broken], gains: list[np.ndarray]) -> np.ndarray:
    """Each column's rate of wrong cells, from the conflicts where the blame is clear."""
    found = np.zeros(evidence.codes.shape, np.float32)
    for each, its in zip(broken, gains, strict=True):
        lead = _leads(evidence, each, its)
        ranked = np.sort(lead, axis=0)
        culprit = np.array([each.column, *each.keys])[lead.argmax(0)]
        is_open = evidence.doubt[each.rows, each.column] < 0.5
        clear = each.verdict.wrong * (ranked[-1] - ranked[-2] > 2 * TIE) * is_open
        found[each.rows, culprit] = np.maximum(found[each.rows, culprit], clear)
    return (found.sum(0) + 3) / len(found)


def _blamed(
    table: Table, evidence: Evidence, broken: Broken, lead: np.ndarray
) -> Iterator[Charges]:
    (column, keys, rows, verdict), fields = broken, table.fields
    field, names = fields[column], listed([fields[key].name for key in keys])
    rival, margin = lead[1:].argmax(0), lead[1:].max(0)

    def of_column(row: int) -> Finding:
        i = np.searchsorted(rows, row)
        value, agreeing = field.values[int(verdict.best[i])], int(verdict.agreeing[i])
        among = f"{agreeing:,} of the " * bool(agreeing < verdict.others[i])
        reason = f"{among}{rows_have(int(verdict.others[i]), f' with this {names}')} {shown(value)}"
        doubted = keys[rival[i]] if margin[i] > -TIE else None
        # To mend both ends of an even conflict would only turn it around.
        return Finding(reason, value, verdict.sureness[i] * (margin[i] < -_EVEN), doubted)

    def of_key(key: int, best: dict[int, tuple[int, float]], row: int) -> Finding:
        own, (code, sureness) = shown(field.values[field.codes[row]]), best[row]
        reason = f"{of_column(row).reason} as {field.name}, and this row has {own}"
        doubted = column if margin[np.searchsorted(rows, row)] < TIE else None
        return Finding(reason, fields[key].values[code], sureness, doubted)

    yield Charges(column, rows[margin < _EVEN], verdict.wrong[margin < _EVEN], of_column)
    for place, key in enumerate(keys):
        is_blamed = (margin >= _EVEN) & (rival == place)
        best = _best_values(fields[key], evidence.contexts[key], rows[is_blamed])
        finding = functools.partial(of_key, key, best)
        yield Charges(key, rows[is_blamed], verdict.wrong[is_blamed], finding)
