"""The search for a node's candidate sets of parents, whatever its likelihood."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ._prior import Prior, log_set_weight

# The log prior of the empty set when a node must have parents. The exact sum needs it to be finite.
RULED_OUT = -1e9
# How many random sets of allowed parents `_by_usefulness` averages over.
_TRIAL_ORDERS = 256

Edge = tuple[int, int]
# From sets of parents of one size to their log likelihoods, and probabilities of determinism.
Likelihood = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Edges(NamedTuple):
    """What is known of the graph beforehand. An edge is a parent and a child."""

    required: Collection[Edge] = ()
    forbidden: Collection[Edge] = ()


class Reach(NamedTuple):
    """How far a search goes."""

    depth: int  # the size of the largest set
    budget: float = math.inf  # how many sets of one size are scored
    keep: int | None = None  # how many are kept, beyond those with at most one parent
    pool: int | None = None  # how many of the best single parents the larger sets are made of


class Candidates(NamedTuple):
    parents: np.ndarray
    log_weight: np.ndarray
    log_prior: np.ndarray
    determinism: np.ndarray

    def take(self, index: np.ndarray) -> "Candidates":
        return Candidates(*(field[index] for field in self))


def search(
    likelihood: Likelihood,
    child: int,
    linked: Sequence[int],
    edges: Edges,
    prior: Prior,
    reach: Reach,
) -> Candidates:
    """The empty set, then the required parents alone if there are any, then their supersets.

    `linked` has the nodes that take part in edges. Each set lists its parents in that order.
    """
    others = np.array([j for j in linked if j != child and child in linked], int)
    is_required = np.array([(j, child) in edges.required for j in others.tolist()], bool)
    is_forbidden = np.array([(j, child) in edges.forbidden for j in others.tolist()], bool)
    required, free = np.flatnonzero(is_required), np.flatnonzero(~is_required & ~is_forbidden)

    def with_required(sets: np.ndarray) -> np.ndarray:
        places = np.append(free, len(others))[sets]
        places = np.sort(np.column_stack([places, np.tile(required, (len(sets), 1))]), axis=1)
        return np.append(others, -1)[places].astype(np.int32)

    found = _by_size(
        lambda sets: likelihood(with_required(sets)),
        len(free),
        prior,
        reach._replace(depth=max(0, reach.depth - len(required))),
    )
    parents = with_required(found.parents)[:, : max(1, reach.depth, len(required))]
    found = found._replace(parents=parents)
    if len(required) == 0:
        return found
    ruled_out = np.array([RULED_OUT])
    empty = np.full_like(parents[:1], -1), found.log_weight[:1] + ruled_out, ruled_out, np.zeros(1)
    return Candidates(*(np.append(a, b, 0) for a, b in zip(empty, found, strict=True)))


def _by_size(likelihood: Likelihood, others: int, prior: Prior, reach: Reach) -> Candidates:
    """Score sets level by level. A set is a sorted list of numbers below `others`."""

    def scored(sets: np.ndarray) -> Candidates:
        log_likelihood, determinism = likelihood(sets)
        log_prior = np.full(len(sets), log_set_weight(prior, others + 1, sets.shape[1]))
        spare = max(reach.depth, 1) - sets.shape[1]
        filled = np.pad(sets, ((0, 0), (0, spare)), constant_values=-1)
        return Candidates(filled, log_likelihood + log_prior, log_prior, determinism)

    found, pool = scored(np.zeros((1, 0), int)), np.arange(others)
    for size in range(1, min(reach.depth, others) + 1):
        if size == 2 and reach.pool is not None:
            pool = np.sort(np.argsort(-found.log_weight[1:], kind="stable")[: reach.pool])
        if size == 1 or math.comb(len(pool), size) <= reach.budget:
            sets = np.array(list(itertools.combinations(pool, size)))
        else:
            smaller = found.parents[_by_usefulness(found, others)]
            smaller = smaller[(smaller >= 0).sum(1) == size - 1, : size - 1]
            sets = _extensions(smaller[: max(1, int(reach.budget) // len(pool))], pool)
        if len(sets):
            found = Candidates(*map(np.concatenate, zip(found, scored(sets), strict=True)))
    small = 1 + others
    if reach.keep is not None and len(found.parents) > small + reach.keep:
        order = _by_usefulness(found, others)
        found = found.take(np.r_[:small, order[order >= small][: reach.keep]])
    return found


def _extensions(sets: np.ndarray, pool: np.ndarray) -> np.ndarray:
    grown = np.column_stack([sets.repeat(len(pool), 0), np.tile(pool, len(sets))])
    grown.sort(axis=1)
    return np.unique(grown[(np.diff(grown) > 0).all(1)], axis=0)


def _by_usefulness(found: Candidates, others: int) -> np.ndarray:
    """Sets by their mean probability when a random share of the columns may be parents.

    Ranked by score, the list would fill with the best set's supersets, and hold nothing for the
    graphs in which one of that set's members is a descendant.
    """
    rng = np.random.default_rng(0)
    share = np.linspace(1, 0.2, _TRIAL_ORDERS)
    allowed = np.vstack([rng.random((others, len(share))) <= share, np.ones(len(share), bool)])
    weight = np.where(allowed[found.parents].all(1), found.log_weight[:, None], -np.inf)
    relative = (weight - weight.max(0)).astype(np.float32)
    relative -= np.log(np.exp(relative).sum(0))
    best = relative.max(1)
    usefulness = best + np.log(np.exp(relative - best[:, None]).sum(1))
    return np.argsort(-usefulness, kind="stable")
