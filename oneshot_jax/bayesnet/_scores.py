"""Each node's candidate sets of parents, and their scores."""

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
from ._prior import Prior
from ._search import Candidates, Edges, Likelihood, Reach, search

_THREADS = 2
# Shared among the columns: every set on a narrow table, and still a bounded total on a wide one.
_SETS_OF_ONE_SIZE = 48_000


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
    return category_scores(codes, sizes, prior, max_parents, keep, isolated, Edges(), advance)


def category_scores(
    codes: np.ndarray,
    sizes: Sequence[int] | np.ndarray,
    prior: Prior,
    max_parents: int | None,
    keep: int | None,
    isolated: Sequence[int],
    edges: Edges,
    advance: Callable[[int], None],
) -> Scores:
    """`family_scores`, with some edges known."""
    rows = merged_rows(codes, sizes)
    if (rows.codes == GAP).any():
        raise ValueError("Scores can be compared only on rows without gaps.")
    linked, columns = in_back_off_order(rows.sizes, isolated), len(rows.sizes)
    depth = max(0, len(linked) - 1)
    depth = depth if max_parents is None else min(depth, max_parents)

    def candidates(child: int) -> Candidates:
        budget = max(4 * (len(linked) - 1), _SETS_OF_ONE_SIZE // columns)
        reach = Reach(depth) if keep is None else Reach(depth, budget, keep)
        found = search(category_likelihood(rows, child, prior), child, linked, edges, prior, reach)
        advance(1)
        return found

    return gathered(candidates, columns)


def in_back_off_order(sizes: np.ndarray, isolated: Sequence[int]) -> list[int]:
    """Back-off drops the last parent first, so that is the one with the most values."""
    return [j for j in np.argsort(sizes, kind="stable").tolist() if j not in isolated]


def category_likelihood(rows: Rows, child: int, prior: Prior) -> Likelihood:
    size = int(rows.sizes[child])
    shares = np.bincount(rows.codes[child], rows.weight) / rows.weight.sum()
    disagreement = max(0.0, 1 - shares @ shares)

    def scored(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        likelihood, deterministic = np.empty(len(sets)), np.empty(len(sets))
        for batch in batches(rows, len(sets)):
            levels = count_levels(rows, child, sets[batch], bool(prior.back_off))
            grid = log_likelihoods(levels, len(sets[batch]), size, prior)
            likelihood[batch] = logsumexp(grid, axis=(1, 2, 3)) - math.log(grid[0].size)
            deterministic[batch] = determinism(levels[0], grid, prior, disagreement)
        return likelihood, deterministic

    return scored


def gathered(candidates: Callable[[int], Candidates], columns: int) -> Scores:
    """Every node's candidates, found on a few threads."""
    # NumPy releases the interpreter's lock.
    pool = ThreadPoolExecutor(_THREADS)
    try:
        nodes = list(pool.map(candidates, range(columns)))
    finally:
        pool.shutdown(cancel_futures=True)

    def stacked(field: str, fill: float) -> np.ndarray:
        arrays = [getattr(node, field) for node in nodes]
        shape = np.max([array.shape for array in arrays], axis=0)
        result = np.full((columns, *shape), fill, arrays[0].dtype)
        for target, array in zip(result, arrays, strict=True):
            target[tuple(map(slice, array.shape))] = array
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
