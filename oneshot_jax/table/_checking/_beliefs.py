"""Whether a rule's exceptions are errors.

An error and a true exception can leave the same counts, so these priors decide much. Rare
exceptions are taken for errors. Common ones are errors only if they fall as chance would have it,
or if the rows of one key are conflicting reports of one thing.
"""

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from ...bayesnet import GAP
from .._cells import recoded
from ._fields import Field
from ._rules import LEANING, RATES, STRENGTHS, Belief, Rule

_LEANING_PRIOR = np.array([0.3, 0.1, 0.07, 0.04, 0.03, 0.02, 0.44])
_OF_ERRORS = np.interp(np.log(RATES), np.log([0.03, 0.08, 0.15]), [1, 0.3, 0.02])
_OF_EXCEPTIONS = np.interp(np.log(RATES), np.log([0.03, 0.08, 0.15]), [0.015, 0.05, 0.2])
# True exceptions seldom fall nearly as chance would have it, least of all when they are many.
_STRENGTH_PRIOR = np.where(
    RATES[:, None] > 0.12, [0.004, 0.33, 0.33, 0.33], [0.06, 0.32, 0.31, 0.31]
)
_TRUST = np.array([1, 0.02, 0.05, 0.3, 0.6, 1, 1])  # A rule that holds in few groups is no law.
_BORROWED, _JOINT_KEY = 0.75, 0.04
_COMMON = 0.05  # a rate
_SLACK = 3.0  # A rule's rate has the errors of both its columns, and is not known exactly.
_MOSTLY_NEARER, _FEWEST_NEAR = 0.8, 10
_REPEATED, _SELDOM_EQUAL = 0.3, 0.05  # how often two cells agree: within a group, and by chance
_REPORTS, _NEAR_ODDS, _CLEAN = 1e-5, 20.0, 0.003
_SAMPLE = 500


def usual_belief(
    highest_rate: float = 1.0,
    is_loose: bool = False,
    keys: int = 1,
    elsewhere: np.ndarray | None = None,
) -> Belief:
    """The prior for one rule.

    Parameters
    ----------
    is_loose
        Whether many exceptions would be no surprise: if it leans to few values, or if one of its
        columns often has the same value as another, as two columns of countries do.
    keys
        How many columns its key has. Sets of them are many, and so some fit by luck.
    elsewhere
        How probable each rate is in the table's other rules.
    """
    errors = _OF_ERRORS * (min(_SLACK * highest_rate + 0.02, _COMMON if is_loose else 1) >= RATES)
    if elsewhere is not None:
        errors = errors * (1 - _BORROWED) + (errors > 0) * _BORROWED * _OF_ERRORS.sum() * elsewhere
    prior = np.empty((len(RATES), len(STRENGTHS), len(LEANING)))
    prior[:, 0] = np.outer(errors, _LEANING_PRIOR * _TRUST) * _JOINT_KEY ** (keys > 1)
    prior[RATES > _COMMON, 0, :-2] = 0
    prior[:, 1:] = (_OF_EXCEPTIONS[:, None] * _STRENGTH_PRIOR)[..., None] * _LEANING_PRIOR
    return Belief(prior, np.arange(len(STRENGTHS)) == 0)


def reports_belief() -> Belief:
    """Every group has one true value, and reports copy each other's errors."""
    prior = np.zeros((len(RATES), len(STRENGTHS), len(LEANING)))
    prior[:, :-1, -1] = 1
    return Belief(prior, np.ones(len(STRENGTHS), bool))


def exception_rates(rule: Rule) -> np.ndarray | None:
    """How probable each rate is, if the rule holds in nearly all groups."""
    posterior = rule.posterior(usual_belief().prior).sum((0, 2))[:, LEANING > 0.85]
    return posterior.sum(1) / posterior.sum() if posterior.sum() > 0.9 else None


def highest_rate(rates: np.ndarray | None) -> float:
    """A bound on the errors in both of a rule's columns: they would show as its exceptions."""
    return 1.0 if rates is None else float(RATES[np.searchsorted(rates.cumsum(), 0.9)])


def are_alike(key: Field, column: Field) -> bool:
    """Whether most rows have the same value in both."""
    is_pair = (key.codes != GAP) & (column.codes != GAP)
    is_same = recoded(key.codes, key.values, column.values) == column.codes
    return 2 * is_same[is_pair].sum() > is_pair.sum()


def is_reported(field: Field, agreement: float) -> bool:
    """Whether the rows of one key often have the very same value, and others seldom do."""
    return agreement > _REPEATED and field.chance_of_equal < _SELDOM_EQUAL


def has_near_exceptions(rule: Rule, field: Field) -> bool:
    """Whether a rule's exceptions are nearer to their groups' usual values than others are."""
    values, usual = (part[:: 1 + len(part) // _SAMPLE] for part in rule.exceptions())
    if len(values) < _FEWEST_NEAR:
        return False
    others = np.random.default_rng(0).choice(np.flatnonzero(field.counts), _SAMPLE)
    anchors = np.resize(usual, _SAMPLE)
    apart = _distances(field, others, anchors)[others != anchors]
    nearer = np.sign(apart - _distances(field, values, usual)[:, None])
    return bool((nearer.mean() + 1) / 2 > _MOSTLY_NEARER)


def _distances(field: Field, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if field.amounts:
        apart = np.abs(field.amounts.numbers[first] - field.amounts.numbers[second])
        return np.nan_to_num(apart, nan=1e300)
    texts = ([field.texts[code] for code in codes] for codes in (first, second))
    return cpdist(*texts, scorer=OSA.distance, dtype=np.int32)


def are_reports(evident_rates: list[float]) -> bool:
    """From a key's columns that have near exceptions: each one's rate of errors that need no rule.

    One such column is nothing unusual, as with a city's postcodes. Several are, the more so if
    they are plainly dirty.
    """
    dirt = 1 + (np.mean(evident_rates or [0]) / _CLEAN) ** 2
    return bool(_REPORTS * _NEAR_ODDS ** min(len(evident_rates), 4) * dirt > 10)
