"""Each node's candidate sets of parents, and their scores."""

import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.special import logsumexp

from ._counts import GAP, Rows, batches, count_levels, merged_rows
from ._likelihood import determinism, log_likelihoods
from ._prior import Prior, log_set_weight

_THREADS = 2
# Shared among the columns: every set on a narrow table, and still a bounded total on a wide one.
_SETS_OF_ONE_SIZE = 48_000
# How many random sets of allowed parents `_by_usefulness` averages over.
_TRIAL_ORDERS = 256


class Scores(NamedTuple):
    """All that inference over graphs needs from the data. A graph is one candidate for each node.

    Attributes
    ----------
    parents
        Each node's candidate sets, filled up with -1. The first is the empty set.
    log_weight
        Log likelihood plus log prior, less the node's largest. Unused places hold -inf.
    offset
        That largest.
    log_prior
        The log prior alone, which is not normalised.
    determinism
        The probability that the node is near-deterministic, given the set.
    """

    parents: Int[np.ndarray, "columns candidates depth"]
    log_weight: Float[np.ndarray, "columns candidates"]
    offset: Float[np.ndarray, " columns"]
    log_prior: Float[np.ndarray, "columns candidates"]
    determinism: Float[np.ndarray, "columns candidates"]


class _Candidates(NamedTuple):
    parents: np.ndarray
    log_weight: np.ndarray
    log_prior: np.ndarray
    determinism: np.ndarray

    def take(self, index: np.ndarray) -> "_Candidates":
        return _Candidates(*(field[index] for field in self))


def family_scores(
    codes: Int[np.ndarray, "rows columns"],
    sizes: Sequence[int] | np.ndarray,
    prior: Prior,
    *,
    max_parents: int | None = None,
    keep: int | None = None,
    isolated: Sequence[int] = (),
    advance: Callable[[int], None] = lambda columns: None,
) -> Scores:
    """Score sets of parents for every column, on the host and in float64.

    A set's weight is its prior times the marginal likelihood of the column given those parents.
    Under a Dirichlet prior, if n_jv rows have the parents' values j and the value v, that is the
    mean over the prior's concentrations of::

        prod_j Gamma(V lambda) / Gamma(V lambda + n_j) prod_v Gamma(lambda + n_jv) / Gamma(lambda)

    where V is the column's size. This is the model of Maas and Kemp (2009); back-off is our own.

    Parameters
    ----------
    codes
        The table, without gaps. Each column's values are numbered from zero.
    sizes
        How many values each column could take.
    prior
        The priors on the nodes' tables and on graphs.
    max_parents
        The size of the largest set. None sets no limit.
    keep
        How many sets to keep for each column, beyond those with at most one parent. With a number,
        sets are screened: larger ones are scored only if they extend a useful smaller one. None
        scores and keeps them all.
    isolated
        Columns that take no part in any edge.
    advance
        Called with 1 as each column is finished.

    Examples
    --------
    >>> scores = family_scores(np.array([[0, 0], [1, 1], [1, 1]]), [2, 2], Prior.paper())
    >>> scores.parents[1].tolist()
    [[-1], [0]]
    """
    rows = merged_rows(codes, sizes)
    if (rows.codes == GAP).any():
        raise ValueError("Scores can be compared only on rows without gaps.")
    # Back-off drops the last parent first, so that is the one with the most values.
    linked = [j for j in np.argsort(rows.sizes, kind="stable").tolist() if j not in isolated]
    depth = max(0, len(linked) - 1)
    depth = depth if max_parents is None else min(depth, max_parents)

    def candidates(child: int) -> _Candidates:
        others = [j for j in linked if j != child] if child in linked else []
        found = _search(rows, child, np.array(others, int), prior, depth, keep)
        advance(1)
        return found

    # NumPy releases the interpreter's lock.
    pool = ThreadPoolExecutor(_THREADS)
    try:
        nodes = list(pool.map(candidates, range(len(rows.sizes))))
    finally:
        pool.shutdown(cancel_futures=True)

    most = max(len(node.parents) for node in nodes)

    def stacked(field: str, fill: float) -> np.ndarray:
        arrays = [getattr(node, field) for node in nodes]
        result = np.full((len(nodes), most, *arrays[0].shape[1:]), fill, arrays[0].dtype)
        for target, array in zip(result, arrays, strict=True):
            target[: len(array)] = array
        return result

    log_weight = stacked("log_weight", -np.inf)
    offset = log_weight.max(1)
    return Scores(
        stacked("parents", -1),
        log_weight - offset[:, None],
        offset,
        stacked("log_prior", -np.inf),
        stacked("determinism", 0),
    )


def membership(scores: Scores) -> Bool[Array, "columns candidates columns"]:
    """Whether each candidate of each node has each column as a parent."""
    columns = jnp.arange(len(scores.parents))
    return (jnp.asarray(scores.parents)[..., None] == columns[None, None, None]).any(2)


def log_joint(graph: Int[Array, " columns"], scores: Scores) -> Float[Array, ""]:
    """log p(rows, graph), up to the normaliser of the prior on graphs.

    It is the sum over nodes of log prior(parents) + log p(column | parents' columns): Maas and
    Kemp (2009), Eq. 3, with the tables and the types summed out.

    Parameters
    ----------
    graph
        Each node's place among its candidates. It must be acyclic, which is not checked.
    scores
        From `family_scores`.

    Examples
    --------
    >>> scores = family_scores(np.array([[0, 0], [1, 1]] * 20), [2, 2], Prior.paper())
    >>> linked, apart = jnp.array([0, 1]), jnp.array([0, 0])
    >>> bool(log_joint(linked, scores) > log_joint(apart, scores))
    True
    """
    chosen = jax.vmap(lambda weights, index: weights[index])(scores.log_weight, graph)
    return chosen.sum() + scores.offset.sum()


def _search(
    rows: Rows, child: int, others: np.ndarray, prior: Prior, depth: int, keep: int | None
) -> _Candidates:
    """Score sets level by level. They are held as sorted places in `others` until the end."""
    budget = (
        math.inf if keep is None else max(4 * len(others), _SETS_OF_ONE_SIZE // len(rows.sizes))
    )
    found = _scored(rows, child, others, np.zeros((1, 0), int), prior, depth)
    for size in range(1, min(depth, len(others)) + 1):
        if math.comb(len(others), size) <= budget:
            sets = np.array(list(itertools.combinations(range(len(others)), size)))
        else:
            smaller = found.parents[_by_usefulness(found, len(others))]
            smaller = smaller[(smaller >= 0).sum(1) == size - 1, : size - 1]
            sets = _extensions(smaller[: int(budget) // len(others)], len(others))
        level = _scored(rows, child, others, sets, prior, depth)
        found = _Candidates(*map(np.concatenate, zip(found, level, strict=True)))
    small = 1 + len(others)
    if keep is not None and len(found.parents) > small + keep:
        order = _by_usefulness(found, len(others))
        found = found.take(np.r_[:small, order[order >= small][:keep]])
    return found._replace(parents=np.append(others, -1)[found.parents].astype(np.int32))


def _extensions(sets: np.ndarray, others: int) -> np.ndarray:
    grown = np.column_stack([sets.repeat(others, 0), np.tile(np.arange(others), len(sets))])
    grown.sort(axis=1)
    return np.unique(grown[(np.diff(grown) > 0).all(1)], axis=0)


def _scored(
    rows: Rows, child: int, others: np.ndarray, sets: np.ndarray, prior: Prior, depth: int
) -> _Candidates:
    size = int(rows.sizes[child])
    shares = np.bincount(rows.codes[child], rows.weight) / rows.weight.sum()
    disagreement = max(0.0, 1 - shares @ shares)
    likelihood, deterministic = np.empty(len(sets)), np.empty(len(sets))
    for batch in batches(rows, len(sets)):
        parents = others[sets[batch]]
        levels = count_levels(rows, child, parents, bool(prior.back_off))
        grid = log_likelihoods(levels, len(parents), size, prior)
        likelihood[batch] = logsumexp(grid, axis=(1, 2, 3)) - math.log(grid[0].size)
        deterministic[batch] = determinism(levels[0], grid, prior, disagreement)
    log_prior = np.full(len(sets), log_set_weight(prior, len(others) + 1, sets.shape[1]))
    filled = np.pad(sets, ((0, 0), (0, max(depth, 1) - sets.shape[1])), constant_values=-1)
    return _Candidates(filled, likelihood + log_prior, log_prior, deterministic)


def _by_usefulness(found: _Candidates, others: int) -> np.ndarray:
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
