"""Chooses each column's rules, and finds the cells that break them."""

import collections
from collections.abc import Callable, Iterator

import numpy as np

from ...bayesnet import GAP, distinct
from . import _beliefs
from ._blame import Broken, Evidence, Keys, blame
from ._charges import SLIGHT, Charges
from ._fields import Field, Table
from ._links import are_foretold, strongest
from ._rules import Belief, Rule, Verdict

_RULES, _JOINT_RULES, _LEAST_AGREEMENT = 4, 2, 0.1
_FEWEST_USUAL = 2.5
_IF_NEW = 0.3


def contradictions(
    table: Table, evidence: Evidence, advance: Callable[[int], None]
) -> Iterator[Charges]:
    fields = table.fields
    rules = [
        {keys: _rule(table, evidence, column, keys) for keys in _keys(table, evidence, column)}
        for column in range(len(fields))
    ]
    beliefs, broken = _chosen_beliefs(fields, evidence, rules), list[Broken]()
    for column, its in enumerate(rules):
        used = {keys: rule for keys, rule in its.items() if (column, keys) in beliefs}
        broken += _broken(table, evidence, column, used, beliefs)
        advance(1)
    return blame(table, evidence, broken)


def _keys(table: Table, evidence: Evidence, column: int) -> list[Keys]:
    """The single columns that agree with it most, and the sets of parents that the net found."""
    single = strongest(evidence.agreement[:, column], _RULES, _LEAST_AGREEMENT)
    joint = [keys for child, keys in table.families if child == column and len(keys) > 1]
    return [(key,) for key in single] + [
        keys for keys in joint[:_JOINT_RULES] if _repeats(_key(evidence, keys), evidence, column)
    ]


def _repeats(key: np.ndarray, evidence: Evidence, column: int) -> bool:
    key = key[(key != GAP) & (evidence.codes[:, column] != GAP)]
    return 2 * len(np.unique(key)) < len(key)


def _key(evidence: Evidence, keys: Keys) -> np.ndarray:
    codes = evidence.codes[:, keys]
    return np.where((codes == GAP).any(1), GAP, distinct(codes.T)[0])


def _rule(table: Table, evidence: Evidence, column: int, keys: Keys) -> Rule:
    field = table.fields[column]
    is_counted = field.is_known & (evidence.doubt[:, column] < 0.5)
    return Rule(_key(evidence, keys), field.codes, field.shares, is_counted)


def _chosen_beliefs(
    fields: list[Field], evidence: Evidence, rules: list[dict[Keys, Rule]]
) -> dict[tuple[int, Keys], Belief]:
    """For each rule that is to be used."""
    pairs = {(column, keys): rule for column, its in enumerate(rules) for keys, rule in its.items()}
    single = {(column, keys[0]): rule for (column, keys), rule in pairs.items() if len(keys) == 1}
    rates = {pair: _beliefs.exception_rates(rule) for pair, rule in single.items()}
    bounds = {pair: _beliefs.highest_rate(its) for pair, its in rates.items()}
    held = {pair: its for pair, its in rates.items() if its is not None}
    highest, is_loose = np.ones(len(fields)), np.zeros(len(fields), bool)
    for (column, key), bound in bounds.items():
        # A wrong key shows only if its group's usual value differs from the right key's.
        shows = max(0.1, 1 - fields[column].chance_of_equal)
        highest[[column, key]] = np.minimum(highest[[column, key]], [bound, bound / shows])
        is_loose[[column, key]] |= _beliefs.are_alike(fields[key], fields[column])
    beliefs = {}
    for (column, keys), rule in pairs.items():
        members = [column, *keys]
        others = [its for pair, its in held.items() if column not in pair]
        beliefs[column, keys] = _beliefs.usual_belief(
            highest[members].max(),
            bool(is_loose[members].any()) or rule.usual_values() < _FEWEST_USUAL,
            len(keys),
            np.mean(others, axis=0) if others else None,
        )
    subject, reported = _reports(fields, evidence, single, bounds)
    if reported:
        # Reports copy each other, so their agreement among themselves shows nothing.
        beliefs = {pair: b for pair, b in beliefs.items() if pair[0] not in (subject, *reported)}
    return beliefs | {(column, (subject,)): _beliefs.reports_belief() for column in reported}


def _reports(
    fields: list[Field],
    evidence: Evidence,
    rules: dict[tuple[int, int], Rule],
    bounds: dict[tuple[int, int], float],
) -> tuple[int, list[int]]:
    """A key whose rows are conflicting reports of one thing, and the columns that they report."""
    reported, near = (collections.defaultdict[int, list[int]](list) for _ in range(2))
    for (column, key), rule in rules.items():
        if _beliefs.is_reported(fields[column], evidence.agreement[key, column]):
            reported[key].append(column)
            near[key] += [column] * _beliefs.has_near_exceptions(rule, fields[column])
    evident = (evidence.doubt > 0.9).sum(0) / np.array([f.uses.sum() + 1 for f in fields])
    varying = {column for columns in near.values() for column in columns}
    for key in sorted(near.keys() - varying, key=lambda key: -len(near[key])):
        fixes_one = any(bounds[column, key] < 1 for column in reported[key])
        if fixes_one and _beliefs.are_reports(evident[near[key]].tolist()):
            return key, reported[key]
    return 0, []


def _broken(
    table: Table,
    evidence: Evidence,
    column: int,
    rules: dict[Keys, Rule],
    beliefs: dict[tuple[int, Keys], Belief],
) -> Iterator[Broken]:
    field, doubt = table.fields[column], evidence.doubt[:, column]
    is_wrong, is_new, verdicts = doubt >= 0.5, ~field.is_known & (field.codes != GAP), {}
    for keys, rule in rules.items():
        verdict = rule.verdict(beliefs[column, keys], is_wrong, 0.01)
        if (new_rate := verdict.wrong[is_new].sum() / (is_new.sum() + 1)) > 0.01:
            verdict = rule.verdict(beliefs[column, keys], is_wrong, new_rate)
        verdicts[keys] = verdict
    vouched = np.max([verdict.vouched for verdict in verdicts.values()], axis=0, initial=0)
    # A row that is new to one of the column's rules may rightly be an exception to another.
    held = [r for k, r in rules.items() if len(k) == 1 and _beliefs.exception_rates(r) is not None]
    trust = (1 - vouched) * _IF_NEW ** np.minimum(sum(rule.are_alone() for rule in held), 2)
    for keys, verdict in verdicts.items():
        odds = verdict.wrong.clip(0, 0.9999) / (1 - verdict.wrong.clip(0, 0.9999)) * trust
        if not (is_report := beliefs[column, keys].are_errors.all()):
            is_exception = (verdict.wrong > 0.5) & ~is_wrong
            is_tried = is_exception | (verdict.vouched > 0.5)
            odds[are_foretold(evidence.codes, (column, *keys), is_exception, is_tried)] = 0
        wrong = np.maximum(odds / (1 + odds), is_wrong * doubt * (verdict.agreeing > 0))
        # Spelling is better evidence of what was meant, unless the rows only report on the key.
        is_respelt = is_wrong & (evidence.codes[:, column] != GAP) & (not is_report)
        sureness = verdict.sureness * np.where(is_respelt, 0.3, 1)
        if len(rows := np.flatnonzero(wrong > SLIGHT)):
            parts = (part[rows] for part in verdict._replace(wrong=wrong, sureness=sureness))
            yield Broken(column, keys, rows, Verdict(*parts))
