"""The model of a rule such as "the zip fixes the city". docs/wrong-cells.md explains it.

Rows with one key are a *group*. A *leaning* group has one usual value and a rate of exceptions, and
a *mixed* group has no usual value. The counts of a group's values are Dirichlet-multinomial either
way, and the parameters are summed over a grid.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from ...bayesnet import GAP, distinct

RATES = np.array(
    [2e-4, 7e-4, 0.002, 0.006, 0.015, 0.03, 0.06, 0.1, 0.15, 0.21, 0.28, 0.36, 0.45, 0.55]
)
# At the first, exceptions are independent. The less it is, the more they repeat within a group.
STRENGTHS = np.array([1e5, 100, 30, 10, 3])
_VARIETIES = np.array([0.3, 1, 3, 10, 30, 100, 1e5])  # of a mixed group's values
LEANING = np.array([0, 0.3, 0.6, 0.8, 0.9, 0.97, 1])  # the share of the groups
_CANDIDATES = 3  # for a group's usual value
_GROUPS = 400  # that the parameters are learned from
_DRAWS = 48
_MANY, _PLAINLY = 0.09, 5.0  # a share of the rows, and a gain in nats
_STRAY_RATES = 5e-4, 0.04  # the least and the most, of errors in a mixed group


class Belief(NamedTuple):
    prior: np.ndarray  # by rate, strength and leaning share
    are_errors: np.ndarray  # by strength: whether a leaning group's exceptions are


class Verdict(NamedTuple):
    """For each row."""

    wrong: np.ndarray  # the probability that the group contradicts the cell
    vouched: np.ndarray  # that the other rows show the cell's value to be the group's usual one
    best: np.ndarray  # the likeliest other value
    sureness: np.ndarray  # its probability, if the cell is wrong
    agreeing: np.ndarray  # how many other rows of the group have that value
    others: np.ndarray  # how many other rows the group has


class Rule:
    """What a key's groups say of a column. Both are codes, and some rows are counted."""

    def __init__(
        self, key: np.ndarray, codes: np.ndarray, shares: np.ndarray, is_counted: np.ndarray
    ) -> None:
        self._rows, self._is_counted = np.flatnonzero((key != GAP) & (codes != GAP)), is_counted
        self._entry, first = distinct([key[self._rows], codes[self._rows]])
        self._value = codes[self._rows[first]]
        self._group = distinct([key[self._rows[first]]])[0]
        self._count = np.bincount(self._entry, is_counted[self._rows], len(first))
        self._size = np.bincount(self._group, self._count)
        self._share = shares[self._value]
        order = np.lexsort([-self._share, -self._count, self._group])
        start = np.searchsorted(self._group[order], np.arange(len(self._size) + 1))
        place = start[:-1, None] + np.arange(_CANDIDATES)
        self._top = order[np.minimum(place, len(order) - 1)]
        self._is_candidate = (place < start[1:, None]) & (self._count[self._top] > 0)
        self._stray = self._exception_shares(shares)

    def _exception_shares(self, shares: np.ndarray) -> np.ndarray:
        """Exceptions are like the column's cells, unless they are many and spread more evenly."""
        usual = self._top[self._group, 0]
        count = self._count * (usual != np.arange(len(usual)))
        evenness = np.linspace(0, count.sum() > _MANY * self._count.sum(), 5)[:, None]
        options = ((1 - evenness) * shares + evenness / len(shares))[:, self._value]
        fit = np.log(options / np.maximum(1 - options[:, usual], options)) @ count
        return options[np.argmax(fit - _PLAINLY * (evenness[:, 0] > 0))]

    def usual_values(self) -> float:
        """The effective number of values that the groups of several rows lean to."""
        rows = np.bincount(self._value[self._top[:, 0]], self._size * (self._size > 1))
        return float(rows.sum() ** 2 / max(1, rows @ rows))

    def are_alone(self) -> np.ndarray:
        """The rows whose key no other counted row has."""
        found = np.zeros(len(self._is_counted), bool)
        found[self._rows] = self._size[self._group[self._entry]] == self._is_counted[self._rows]
        return found

    def exceptions(self) -> tuple[np.ndarray, np.ndarray]:
        """Each value that is not its group's commonest, and that commonest one."""
        top = self._top[self._group, 0]
        chosen = (top != np.arange(len(top))) & (self._count > 0)
        return self._value[chosen], self._value[top[chosen]]

    def _log_counts(self, pseudo_counts: np.ndarray, total: float) -> np.ndarray:
        """Of each group, from the pseudo-counts of its values."""
        seen = np.bincount(
            self._group, gammaln(self._count + pseudo_counts) - gammaln(pseudo_counts)
        )
        return seen + gammaln(total) - gammaln(total + self._size)

    def _log_mixed(self, variety: float) -> np.ndarray:
        return self._log_counts(variety * self._share, variety)

    def _base(self, entry: np.ndarray, usual: np.ndarray, rate: np.ndarray | float) -> np.ndarray:
        """A value's chance in a group that leans to a usual one."""
        rest = np.maximum(1 - self._stray[usual], self._stray[entry])
        return np.where(entry == usual, 1 - rate, rate * self._stray[entry] / rest)

    def _log_leaning(self, rate: float, strength: float) -> np.ndarray:
        """Groups by candidates for the usual value."""
        entry = np.arange(len(self._group))
        bases = (self._base(entry, usual[self._group], rate) for usual in self._top.T)
        counts = np.column_stack([self._log_counts(strength * base, strength) for base in bases])
        return np.where(self._is_candidate, np.log(self._share[self._top]) + counts, -np.inf)

    @functools.cached_property
    def _log_likelihood(self) -> np.ndarray:
        """By variety, rate, strength and leaning share."""
        used = np.flatnonzero(self._size > 1)
        used = used[:: 1 + len(used) // _GROUPS]
        leaning = [[self._log_leaning(r, s)[used] for s in STRENGTHS] for r in RATES]
        leaning = logsumexp(leaning, axis=-1)[:, :, None]
        mixed = np.array([self._log_mixed(v)[used] for v in _VARIETIES])[:, None, None, None]
        peak, share = np.maximum(leaning, mixed), LEANING[:, None]
        each = share * np.exp(leaning - peak) + (1 - share) * np.exp(mixed - peak)
        return (np.log(each + 1e-300) + peak).sum(-1)

    def posterior(self, prior: np.ndarray) -> np.ndarray:
        """By variety, rate, strength and leaning share."""
        return softmax(self._log_likelihood + np.log(prior + 1e-300))

    def verdict(self, belief: Belief, is_wrong: np.ndarray, new_rate: float = 0.0) -> Verdict:
        """Some cells are known to be wrong. Those not counted are wrong at `new_rate` or more."""
        rows = self._rows
        case, first = distinct([self._entry, self._is_counted[rows], is_wrong[rows]])
        entry, is_own = self._entry[first], self._is_counted[rows[first]]
        group, index = self._group[entry], np.arange(len(entry))
        is_same = self._top[group] == entry[:, None]
        counts = np.where(is_same, 0, self._count[self._top[group]] * self._is_candidate[group])
        others = self._size[group] - is_own
        is_spare = ~is_same.any(1) & (self._count[entry] == counts[:, -1])
        by_count = counts / (others[:, None] + 1)

        posterior = self.posterior(belief.prior)
        evenly = (np.arange(_DRAWS) + 0.5) / _DRAWS
        drawn, times = np.unique(np.searchsorted(posterior.cumsum(), evenly), return_counts=True)
        (wrong, vouched), (accusing, expected) = (
            np.zeros((2, len(entry))),
            np.zeros((2, *counts.shape)),
        )
        for place, weight in zip(drawn, times / _DRAWS, strict=True):
            v, r, s, f = np.unravel_index(place, posterior.shape)
            rate = np.maximum(RATES[r], new_rate * ~is_own)
            before, after, chance = self._states(entry, is_own, rate, (v, r, s, f))
            is_strict = np.append([belief.are_errors[s]] * _CANDIDATES, False)
            # Where exceptions are natural, an error still explains a value that the group lacks.
            stray_rate = np.clip(RATES[r] * LEANING[f] * belief.are_errors[s], *_STRAY_RATES)
            swapped = (np.maximum(stray_rate, new_rate * ~is_own) * self._share[entry])[:, None]
            stray = (after * ~is_strict * swapped / (swapped + chance)).sum(1)
            rivals = (after * is_strict)[:, :-1] * ~is_same
            # A value that is no candidate, only for want of room, is as likely as the last.
            wrong += weight * (rivals.sum(1) - is_spare * rivals[:, -1] + stray)
            accusing += weight * (rivals + stray[:, None] * by_count)
            loose = (before * ~is_strict).sum(1, keepdims=True)
            expected += weight * ((before * is_strict)[:, :-1] * ~is_same + loose * by_count / 2)
            vouched += weight * (before[:, :-1] * is_same).sum(1)

        shares = accusing / np.maximum(wrong, 1e-12)[:, None]
        shares = np.where(is_wrong[rows[first], None], expected, shares)
        choice = index, shares.argmax(1)
        parts = wrong, vouched, self._value[self._top[group][choice]], shares[choice]
        spread = np.zeros((len(Verdict._fields), len(is_wrong)))
        spread[:, rows] = np.array([*parts, counts[choice], others])[:, case]
        return Verdict(*spread)

    def _states(
        self, entry: np.ndarray, is_own: np.ndarray, rate: np.ndarray, where: tuple[np.intp, ...]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Cells by states of their groups: leaning to each candidate, and then mixed.

        The states' probabilities without the cell and with it, and the cell's in each state.
        """
        variety, strength = _VARIETIES[where[0]], STRENGTHS[where[2]]
        leaning = np.clip(LEANING[where[3]], 1e-6, 1 - 1e-6)
        group, share, rate = self._group[entry], self._share[entry, None], rate[:, None]
        count, size = (self._count[entry] - is_own)[:, None], (self._size[group] - is_own)[:, None]
        joint = np.column_stack([
            self._log_leaning(RATES[where[1]], strength) + np.log(leaning),
            self._log_mixed(variety) + np.log1p(-leaning),
        ])[group]  # fmt: skip
        base = self._base(entry[:, None], self._top[group], rate)
        chance = np.hstack([
            (count + strength * base) / (size + strength),
            (count + variety * share) / (size + variety),
        ])  # fmt: skip
        before = softmax(joint - is_own[:, None] * np.log(chance), 1) * (size > 0)
        after = softmax(joint + ~is_own[:, None] * np.log(chance), 1) * (size > 0)
        return before, after, chance
