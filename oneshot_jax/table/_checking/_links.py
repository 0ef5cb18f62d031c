"""Which columns go together, and how well a value suits the rest of its row."""

import numpy as np
from scipy.special import bdtrc, ndtri
from scipy.stats import rankdata

from ...bayesnet import GAP

_PAIRS = 5000
_BY_CHANCE, _VETO = 1e-3, -2.6
_SIGNIFICANT = 4.0  # standard errors


def agreement(codes: np.ndarray) -> np.ndarray:
    """Key by column: how much more often than by chance two rows with one key agree in the column.

    This is Cohen's kappa, or zero where it could be chance. `codes` has rows by columns.
    """
    rng, kappa = np.random.default_rng(0), np.zeros((codes.shape[1],) * 2)
    counts = [np.bincount(column[column != GAP]) for column in codes.T]
    chance = np.array([c @ (c - 1.0) / max(1, c.sum() * (c.sum() - 1.0)) for c in counts])
    for key, column in enumerate(codes.T):
        first, second = _neighbours(np.where(column == GAP, np.nan, column), rng, True)
        is_pair = (codes[first] != GAP) & (codes[second] != GAP)
        pairs = np.maximum(is_pair.sum(0), 1)
        excess = (is_pair & (codes[first] == codes[second])).sum(0) / pairs - chance
        is_real = excess > _SIGNIFICANT * np.sqrt((chance * (1 - chance) + 1 / pairs / 4) / pairs)
        kappa[key] = is_real * excess / np.maximum(1 - chance, 1e-9)
    np.fill_diagonal(kappa, 0)
    return kappa


def closeness(keys: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Key by column of `numbers`: their correlation between rows that are neighbours in the key.

    This is Chatterjee's coefficient on normal scores, or zero where it could be chance.
    """
    rng, found = np.random.default_rng(0), np.zeros((keys.shape[1], numbers.shape[1]))
    is_known = ~np.isnan(numbers)
    ranks = rankdata(numbers, axis=0, nan_policy="omit") / (is_known.sum(0) + 1)
    scores = np.nan_to_num(ndtri(ranks))
    scores -= is_known * scores.sum(0) / np.maximum(is_known.sum(0), 1)
    for key, column in enumerate(keys.T):
        first, second = _neighbours(column, rng, False)
        products = scores[first] * scores[second]
        spread = (scores[first] ** 2 + scores[second] ** 2).sum(0) / 2
        is_real = products.sum(0) > _SIGNIFICANT * np.sqrt((products**2).sum(0))
        found[key] = is_real * products.sum(0) / np.maximum(spread, 1e-9)
    return found


def _neighbours(key: np.ndarray, rng: np.random.Generator, equal: bool) -> np.ndarray:
    """Some pairs of rows that are next to each other when sorted by the key, ties at random."""
    order = rng.permutation(np.flatnonzero(~np.isnan(key)))
    order = order[np.argsort(key[order], stable=True)]
    pairs = np.array([order[:-1], order[1:]])
    if equal:
        pairs = pairs[:, key[pairs[0]] == key[pairs[1]]]
    return pairs[:, :: 1 + pairs.shape[1] // _PAIRS]


def strongest(strength: np.ndarray, most: int, least: float) -> list[int]:
    order = np.argsort(-strength, stable=True)[:most]
    return order[strength[order] > least].tolist()


def are_foretold(
    codes: np.ndarray, members: tuple[int, ...], is_odd: np.ndarray, is_tried: np.ndarray
) -> np.ndarray:
    """The rows with a value, in a column that is no member, that mostly goes with odd cells.

    Errors strike at random, so such cells are likelier to follow a rule that has been missed.
    """
    found, rate = np.zeros(len(codes), bool), is_odd.sum() / max(1, is_tried.sum())
    for other in np.setdiff1d(np.arange(codes.shape[1]), members) if is_odd.sum() > 2 else ():
        code = codes[:, other] - GAP
        hits, tries = (np.bincount(code, mask).astype(int) for mask in (is_odd, is_tried))
        chosen = np.flatnonzero((hits > 2) & (2 * hits > tries))
        by_chance = bdtrc(hits[chosen] - 1, tries[chosen], rate) * codes.shape[1] * len(hits)
        found |= np.isin(code, chosen[(by_chance < _BY_CHANCE) & (chosen > 0)])
    return found


class Link:
    """How often the values of a column meet those of another in the training rows."""

    def __init__(self, own: np.ndarray, other: np.ndarray, is_known: np.ndarray) -> None:
        self._own, self._other = own, other
        self._is_counted = is_known & (own != GAP) & (other != GAP)
        own, other = own[self._is_counted], other[self._is_counted]
        self._width = int(self._other.max(initial=0)) + 1
        self._pairs, self._met = np.unique(own * np.int64(self._width) + other, return_counts=True)
        self._own_counts = np.bincount(own, minlength=self._own.max(initial=0) + 1)
        self._other_counts = np.bincount(other, minlength=self._width)
        first, second = np.divmod(self._pairs, self._width)
        self._novelty = [
            _concentration(counts[side], self._met)
            for counts, side in ((self._own_counts, first), (self._other_counts, second))
        ]
        order = np.lexsort([self._met, second])
        self._usual = np.full(self._width + 1, GAP)
        self._usual[second[order]] = first[order]

    def usual(self, rows: np.ndarray) -> np.ndarray:
        """The commonest value beside each row's cell in the other column."""
        return self._usual[self._other[rows]]

    def log_lift_if_new(self, rows: np.ndarray) -> np.ndarray:
        """`log_lift` for a value that no other row has. Such values tend to come together."""
        own, other = self._own[self._is_counted], self._other[self._is_counted]
        is_new, is_beside_new = self._own_counts[own] == 1, self._other_counts[other] == 1
        share = (is_new.sum() + 0.5) / (len(own) + 1)
        lift = (np.bincount(is_beside_new, is_new, 2) / share + 1) / (
            np.bincount(is_beside_new, None, 2) + 1
        )
        is_single = self._other_counts[self._other[rows]] <= self._is_counted[rows]
        return np.where(self._other[rows] == GAP, 0, np.log(lift)[is_single.astype(int)])

    def log_lift(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """log p(value | the row's other cell) - log p(value), with the row itself left out."""
        other, is_counted = self._other[rows], self._is_counted[rows]
        if not len(self._pairs):
            return np.zeros(len(rows))
        is_same, wanted = is_counted & (values == self._own[rows]), values * np.int64(self._width)
        place = np.searchsorted(self._pairs, wanted + other).clip(0, len(self._pairs) - 1)
        met = np.where(self._pairs[place] == wanted + other, self._met[place], 0) - is_same
        own_count = np.append(self._own_counts, 0)[np.minimum(values, len(self._own_counts))]
        counts = own_count - is_same, self._other_counts[other] - is_counted
        # A value that is bound to few others speaks against a new pairing, from either side.
        unseen = np.minimum(*(a / (a + n) for a, n in zip(self._novelty, counts, strict=True)))
        lift = unseen + (1 - unseen) * met * self._met.sum() / np.maximum(counts[0] * counts[1], 1)
        return np.where((other == GAP) | (values == GAP), 0, np.log(np.maximum(lift, 1e-12)))


def _concentration(group_size: np.ndarray, met: np.ndarray) -> float:
    """The Dirichlet process's parameter that best predicts which pairs were seen only once."""
    grid, others = np.geomspace(0.02, 2000, 21)[:, None], group_size[group_size > 1] - 1
    met = met[group_size > 1]
    fit = np.where(met == 1, np.log(grid / (grid + others)), met * np.log(others / (grid + others)))
    return float(grid[np.argmax(fit.sum(1) - np.abs(np.log(grid[:, 0])) / 2), 0])


class Context:
    """A column's links to the few columns that go with it most."""

    def __init__(self, links: dict[int, Link]) -> None:
        self.links = links

    def log_lifts(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Links by rows."""
        lifts = [link.log_lift(rows, values) for link in self.links.values()]
        return np.array(lifts).reshape(len(lifts), len(rows))

    def log_ratio(self, rows: np.ndarray, values: np.ndarray, own: np.ndarray) -> np.ndarray:
        """How much better these values suit the rows than their own.

        Links repeat each other, so only the strongest on each side is counted. A plain
        contradiction is not made up for.
        """
        gains = self.log_lifts(rows, values) - self.log_lifts(rows, own)
        least = gains.min(0, initial=0)
        return least + gains.max(0, initial=0) * (least > _VETO)
