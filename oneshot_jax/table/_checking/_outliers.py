"""Numbers and dates that are absurd for their column or their row, and which cell is to blame."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from ...bayesnet import GAP
from .._regression import Parent
from .._views import levels
from ._amounts import Amounts
from ._charges import SLIGHT, TIE, Charges, Finding, listed, shown
from ._expectations import CURVE, Expectation
from ._fields import Table
from ._links import closeness, strongest
from ._numbers import SLIPS, NumberColumn, can_be_judged

_PARENTS, _CLOSEST, _LEAST_CLOSENESS, _FEWEST_ROWS = 8, 4, 0.1, 20
_LEVELS, _LABEL_RATE, _OVERLAP = 12, 1e-3, 0.8


class _Label(NamedTuple):
    """What numbers say of a category's cells."""

    children: list[int]
    log_odds: np.ndarray  # that each is wrong
    best: np.ndarray  # the likeliest other value
    sureness: np.ndarray


def outliers(table: Table, codes: np.ndarray, advance: Callable[[int], None]) -> Iterator[Charges]:
    """`codes` has gaps for the cells that are known to be wrong."""
    columns = {}
    for j, field in enumerate(table.fields):
        if field.amounts and not field.is_code:
            numbers = np.append(field.amounts.numbers, np.nan)[field.codes]
            if can_be_judged(numbers, field.is_known, field.amounts.are_dates):
                columns[j] = NumberColumn(numbers, field.is_known, field.amounts.are_dates)
    if columns:
        check = _Check(table, codes, columns)
        check.by_rows()
        check.set_culprits_aside()
        check.by_rows()
        yield from check.charges()
    advance(len(table.fields))


class _Check:
    """Each column is judged alone, and then by regressions that have not seen its wrong cells."""

    def __init__(self, table: Table, codes: np.ndarray, columns: dict[int, NumberColumn]) -> None:
        self._table, self._codes, self._columns = table, codes, columns
        self._is_aside = {}
        for j, column in columns.items():
            for _ in range(3):
                is_right = column.judged()[0] > 0.5
                column.keep(is_right)
            self._is_aside[j] = ~is_right | (column.filler > 0.5)
        self._is_absurd = dict(self._is_aside)
        self._pools = self._chosen_parents()

    def _chosen_parents(self) -> dict[int, list[int]]:
        """For each column, those that it follows most closely, and those around it in the net."""
        keys = np.where(self._codes == GAP, np.nan, self._codes)
        for j, column in self._columns.items():
            keys[:, j] = np.where(column.is_right | column.is_pile, column.numbers, np.nan)
        keys, pools = keys[self._table.fields[0].is_known], {}
        for j, strength in zip(
            self._columns, closeness(keys, keys[:, list(self._columns)]).T, strict=True
        ):
            near = strongest(strength, _CLOSEST, _LEAST_CLOSENESS)
            for child, parents in self._table.families:
                near += [child, *parents] * (j in (child, *parents))
            pools[j] = [other for other in dict.fromkeys(near) if other != j][:_PARENTS]
        return pools

    def _parent(self, j: int) -> Parent:
        if j in self._columns:
            return Parent(
                CURVE, CURVE.place(np.where(self._is_aside[j], np.nan, self._columns[j].score))
            )
        view = levels(max(1, len(self._table.fields[j].values)))
        return Parent(view, np.where(self._codes[:, j] == GAP, np.nan, self._codes[:, j]))

    def by_rows(self) -> None:
        parents = {j: self._parent(j) for j in set().union(*self._pools.values())}
        self._expected = dict[int, Expectation]()
        self._odds, self._slips = dict[int, np.ndarray](), dict[int, tuple[np.ndarray, ...]]()
        for j, column in self._columns.items():
            if self._pools[j] and column.weight.sum() > _FEWEST_ROWS:
                found = Expectation(column, {k: parents[k] for k in self._pools[j]})
                self._expected |= {j: found} if found.is_useful else {}
            if expected := self._expected.get(j):
                further = expected.among_neighbours(self._is_absurd[j])
            posterior = column.judged(expected.density, further) if expected else column.judged()
            wrong, slips = posterior[1:].sum(0) + 1e-300, posterior[-len(SLIPS) :]
            self._odds[j] = np.log(wrong) - np.log(posterior[0] + 1e-300)
            self._slips[j] = SLIPS[slips.argmax(0)].astype(np.int8), slips.max(0) / wrong
        self._labels = dict(self._judged_labels())
        self._odds |= {j: label.log_odds for j, label in self._labels.items()}
        # One wrong number makes others look wrong. The culprit is the one that would clear them.
        blame = {
            j: self._odds[j] + self._log_gain(j, CURVE.place(expected.mean))
            for j, expected in self._expected.items()
        }
        self._rivals = {j: self._rival(j, blame) for j in self._columns}

    def _children(self, j: int) -> list[int]:
        return [child for child, expected in self._expected.items() if j in expected.parents]

    def _log_gain(self, j: int, place: np.ndarray | int) -> np.ndarray | int:
        return sum(self._expected[child].log_gain(j, place) for child in self._children(j))

    def _judged_labels(self) -> Iterator[tuple[int, _Label]]:
        for j, field in enumerate(self._table.fields):
            values = np.flatnonzero(field.counts > 4)
            if j not in self._columns and self._children(j) and 1 < len(values) <= _LEVELS:
                # The numbers depend on each other, so their gains overlap.
                joint = _OVERLAP * np.array([self._log_gain(j, level) for level in values.tolist()])
                joint += np.log(_LABEL_RATE * field.shares[values, None])
                joint[(values[:, None] == field.codes) | (field.codes == GAP)] = -1e3
                total = logsumexp(joint, axis=0)
                sureness = np.exp(joint.max(0) - total)
                yield j, _Label(self._children(j), total, values[joint.argmax(0)], sureness)

    def _rival(self, j: int, blame: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """In each row, the parent that is likeliest to be wrong, and its lead in log odds."""
        parents = [k for k in self._pools[j] if k in self._odds] if j in self._expected else []
        leads = []
        for k in parents:
            by = blame if k in blame else self._odds
            is_open = (self._odds[k] > 0) & np.logical_not(self._is_aside.get(k, False))
            # A label's odds are from all its numbers, so any lead settles it.
            lead = by[k] - by[j] + TIE * (k in self._labels) * (by[k] > by[j])
            leads.append(np.where(is_open, lead, -np.inf))
        leads.append(np.full(len(self._codes), -np.inf))
        return np.array([*parents, -1])[np.argmax(leads, axis=0)], np.max(leads, axis=0)

    def set_culprits_aside(self) -> None:
        for j, column in self._columns.items():
            is_culprit = (self._odds[j] > 0) & (self._rivals[j][1] < -TIE)
            self._is_aside[j] = is_culprit | (column.filler > 0.5)
            column.keep(self._odds[j] < 0)

    def charges(self) -> Iterator[Charges]:
        for j, column in self._columns.items():
            wrong = np.maximum(expit(self._odds[j]) * (self._rivals[j][1] < TIE), column.filler)
            yield _above_slight(j, wrong, self._number_finding(j))
        for j, label in self._labels.items():
            is_blamed = label.log_odds > np.max([self._odds[k] for k in label.children], axis=0)
            yield _above_slight(j, expit(label.log_odds) * is_blamed, self._label_finding(j))

    def _label_finding(self, j: int) -> Callable[[int], Finding]:
        fields, label = self._table.fields, self._labels[j]
        names = listed([fields[child].name for child in label.children[:4]])

        def finding(row: int) -> Finding:
            value = fields[j].values[label.best[row]]
            return Finding(
                f"this row's {names} would suit {shown(value)}", value, label.sureness[row]
            )

        return finding

    def _number_finding(self, j: int) -> Callable[[int], Finding]:
        column, fields, expected = self._columns[j], self._table.fields, self._expected.get(j)
        amounts, scoring = fields[j].amounts, column.scoring
        assert amounts
        limits = np.quantile(column.numbers[column.is_right | column.is_pile], [0, 1])

        def finding(row: int) -> Finding:
            reason = f"the column's other values run from {_span(limits, amounts, limits)}"
            if column.filler[row] > 0.5:
                return Finding(f"looks like a filler for a missing value; {reason}")
            if expected and (parents := expected.main_parents(row)):
                ends = _rounded(expected.interval(row).clip(*limits), column, amounts.are_dates)
                names = listed([fields[k].name for k in parents])
                reason = f"expected {_span(ends, amounts, limits)} for this {names}"
            (culprit, lead), (power, share) = self._rivals[j], self._slips[j]
            rival = int(culprit[row]) if lead[row] > -TIE else None
            meant = np.array(float(f"{column.numbers[row] / 10.0 ** power[row]:.12g}"))
            is_listed = scoring.listed is None or meant in scoring.listed
            if share[row] < 0.5 or not (is_listed and scoring.could_hold(meant)):
                return Finding(reason, rival=rival)
            reason += "; its decimal point may have slipped"
            return Finding(
                reason, amounts.written(meant.item()), share[row] * (rival is None), rival
            )

        return finding


def _above_slight(column: int, wrong: np.ndarray, finding: Callable[[int], Finding]) -> Charges:
    return Charges(column, np.flatnonzero(wrong > SLIGHT), wrong[wrong > SLIGHT], finding)


def _rounded(ends: np.ndarray, column: NumberColumn, are_dates: bool) -> np.ndarray:
    """To two digits of their difference, or to the column's own step."""
    step = column.scoring.step
    if are_dates:
        origin = column.numbers[column.is_right.argmax()]
        return origin + step * np.round((ends - origin) / step)
    return ends.round(1 - int(np.floor(np.log10(max(np.ptp(ends), 10 * step)))))


def _span(ends: np.ndarray, amounts: Amounts, limits: np.ndarray) -> str:
    style = ".12g" if 1800 <= limits[0] <= limits[1] <= 2200 else ",.12g"  # Years have no commas.
    texts = (
        shown(amounts.written(e))
        if amounts.are_dates
        else format(float(f"{e + 0.0:.7g}") if e % 1 else e + 0.0, style)
        for e in ends
    )
    return " to ".join(dict.fromkeys(texts))
