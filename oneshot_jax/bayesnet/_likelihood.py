"""How well a family explains its child's column, under each setting of the prior.

Sums are made in float64 on the host, from histograms of the counts where a term depends on one
count alone.
"""

import math
from collections.abc import Callable

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.special import betainc, gammaln, softmax

from .._core import slices
from ._counts import Level, distinct
from ._prior import Prior, settings

_TILE = 1024
_NEAR_DETERMINISTIC = 0.01  # the paper's lambda
_DISAGREEMENT_LEFT = 0.1


def log_likelihoods(
    levels: list[Level], families: int, size: int, prior: Prior
) -> Float[np.ndarray, "families concentrations discounts lower"]:
    """log p(the child's column | its parents' columns, setting), for a child of `size` values."""
    concentration, discount, lower = settings(prior)
    top = levels[0]
    if not prior.back_off:
        cells = top.whole[top.context]
        return _summed(
            top.family[cells], top.count[cells], families, lambda c: _rising(concentration, c)
        ) - _over_contexts(top, top.total, families, lambda n: _rising(size * concentration, n))

    score = _discounted(levels, families, size, concentration, discount, lower)
    for depth in range(1, len(levels) - 1):
        score += _discounted(levels[depth:], families, size, lower[:1], discount[:1], lower[:1])
    if len(levels) > 1:
        root, one = levels[-1], np.ones((1, 1, 1))
        score += _summed(root.family, root.count, families, lambda c: _rising(one, c))
        score -= _over_contexts(root, root.total, families, lambda n: _rising(size * one, n))
    return score


def determinism(
    top: Level, likelihoods: np.ndarray, prior: Prior, disagreement: float
) -> Float[np.ndarray, " families"]:
    """The probability that each family is near-deterministic.

    Under a Dirichlet prior that is a lambda of at most 0.01. With back-off, no one setting says
    so: it is that two rows of one context disagree under a tenth as often as any two rows, which
    disagree with probability `disagreement`.
    """
    families = len(likelihoods)
    if not prior.back_off:
        small = settings(prior)[0].ravel() <= _NEAR_DETERMINISTIC * (1 + 1e-9)
        return softmax(likelihoods.reshape(families, -1), axis=1) @ small
    if len(top.values) == 1:
        return np.zeros(families)
    # A context of n rows makes n - 1 independent comparisons.
    family = top.family[top.first]
    compared = np.bincount(family, top.total - 1, families)
    pairs = np.add.reduceat(top.count * (top.count - 1.0), top.first)
    agreed = np.bincount(family, pairs / top.total, families)
    differed = np.maximum(compared - agreed, 0)
    return betainc(differed + 0.5, agreed + 0.5, _DISAGREEMENT_LEFT * disagreement)


def _rising(start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """log of start (start + 1) ... (start + steps - 1): a grid of starts for each of `steps`."""
    return gammaln(start + steps[:, None, None, None]) - gammaln(start)


def _summed(
    family: np.ndarray, count: np.ndarray, families: int, term: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Each family's sum of `term(count)`, which is evaluated once for each distinct count."""
    number, member = distinct([count])
    histogram = np.bincount(family * len(member) + number, minlength=families * len(member))
    # A product this small is quicker without the threads of BLAS.
    histogram = histogram.reshape(families, -1).astype(float)
    return np.einsum("fc,c...->f...", histogram, term(count[member]))


def _over_contexts(
    level: Level, count: np.ndarray, families: int, term: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    return _summed(level.family[level.first[level.whole]], count[level.whole], families, term)


def _discounted(
    levels: list[Level],
    families: int,
    size: int,
    concentration: np.ndarray,
    discount: np.ndarray,
    lower: np.ndarray,
) -> np.ndarray:
    """The terms of `levels[0]`, whose cells each drew their value once from the level below."""
    level = levels[0]

    def openings(variety: np.ndarray) -> np.ndarray:
        before = np.arange(variety.max(initial=0))[:, None, None, None]
        return np.log(concentration + discount * before).cumsum(0)[variety - 1]

    score = _over_contexts(level, level.variety, families, openings)
    score -= _over_contexts(level, level.total, families, lambda n: _rising(concentration, n))
    whole = level.whole[level.context]
    if len(levels) == 1:
        score -= math.log(size) * np.bincount(level.family, minlength=families)[:, None, None, None]

    cells = np.flatnonzero((level.count > 1) & whole)
    if len(cells) == 0:
        return score
    family, count = level.family[cells], level.count[cells]
    score += _summed(family, count, families, lambda c: gammaln(c)[:, None, None, None])
    # Cells whose counts agree at every level share a term, and most cells have such a twin.
    history = _history(levels, cells)
    number, member = distinct(history)
    grid = (concentration[:, :1], discount[:1, :, :1], lower[:1, :1])
    repeats = np.empty((len(member), concentration.size))
    for tile in slices(len(member), _TILE):
        terms = _repeats(grid, size, [counts[member[tile]] for counts in history])
        repeats[tile] = terms.reshape(concentration.size, -1).T
    starts = np.searchsorted(family, np.arange(families + 1))
    sums = sparse.csr_array((np.ones(len(cells)), number, starts)) @ repeats
    return score + sums.reshape(-1, *concentration.shape)


def _history(levels: list[Level], cells: np.ndarray) -> list[np.ndarray]:
    """The cells' counts and varieties, and then each lower level's counts, totals and varieties."""
    history = [levels[0].count[cells], levels[0].variety[levels[0].context[cells]]]
    for level in levels[1:]:
        cells = level.source[cells]
        context = level.context[cells]
        history += [level.count[cells], level.total[context], level.variety[context]]
    return history


def _repeats(
    grid: tuple[np.ndarray, ...], size: int, history: list[np.ndarray]
) -> Float[np.ndarray, "concentrations discounts lower cells"]:
    """The log weight of a cell's rows after its first, less the log factorial of their number."""
    concentration, discount, lower = (axis[..., None].astype(np.float32) for axis in grid)
    own_count, own_variety, *rest = (counts.astype(np.float32) for counts in history)
    below = np.full(lower.shape, 1 / size, np.float32)
    for start in reversed(range(0, len(rest), 3)):
        count, total, variety = rest[start : start + 3]
        if start == len(rest) - 3:
            below = np.broadcast_to((count + 1) / (total + size), (*lower.shape[:3], len(count)))
        else:
            kept = np.maximum(count - discount, 0)
            below = (kept + (lower + discount * variety) * below) / (lower + total)
    first = 1 - discount + (concentration + discount * own_variety) * below
    return _log_multichoose(first, own_count - 1)


def _log_multichoose(start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """log Gamma(start + steps) - log Gamma(start) - log steps!, which is small enough for float32.

    Stirling's series, with each argument raised by four and the large terms cancelled beforehand.
    """
    both, one, other = start + steps + 4, start + 4, steps + 5
    shift = math.prod((one - k) * (other - k) / (both - k) for k in range(1, 5))

    def series(x: np.ndarray) -> np.ndarray:
        inverse = 1 / x
        square = inverse * inverse
        return inverse * (1 / 12 - square * (1 / 360 - square / 1260))

    return (
        (other - 0.5) * np.log1p((start - 1) / other)
        + (start - 1) * np.log(both / one)
        + (np.log(shift) - 4.5 * np.log(one))
        + (5 - math.log(2 * math.pi) / 2)
        + (series(both) - series(one) - series(other))
    )
