"""The sum over all acyclic graphs, by inclusion-exclusion over sinks (Tian and He 2009).

With A_i(V) the total weight of node i's parent sets within V, the graphs on a set U weigh

    Z(U) = sum over non-empty T within U of (-1)^(|T| + 1) Z(U - T) prod_{i in T} A_i(U - T),

which has 3^n terms in all. Sets are bit masks. Signs alternate, so this needs float64, which
TPUs lack. It runs in NumPy.
"""

import functools
import itertools
from collections import defaultdict
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray
from scipy import sparse

from .._core import slices
from ._scores import Scores

MAX_EXACT_COLUMNS = 14
_TERMS_AT_ONCE = 1 << 21


class _Layer(NamedTuple):
    """The sets V of one size, the nodes outside each, and V with each subset of those added."""

    source: Int[np.ndarray, " sets"]
    outside: Int[np.ndarray, "sets nodes"]
    target: Int[np.ndarray, "sets subsets"]


class Circuit(NamedTuple):
    """The recursion, scaled so that every coefficient lies between -1 and 1."""

    place: Int[np.ndarray, "columns masks"]  # of each set among all nodes' candidates
    log_total: Float[np.ndarray, "columns masks"]  # log A
    blends: list[tuple[np.ndarray, np.ndarray]]  # by bit, the shares of A without it and with it
    terms: list[sparse.csc_array]  # by layer, from each of its terms to the term's target
    layers: tuple[_Layer, ...]


@functools.lru_cache(maxsize=2)
def _layers(columns: int) -> tuple[_Layer, ...]:
    masks = np.arange(1 << columns, dtype=np.int32)
    absent = (masks[:, None] >> np.arange(columns)) & 1 == 0
    layers = []
    for left in range(columns, 0, -1):
        source = masks[absent.sum(1) == left]
        outside = np.nonzero(absent[source])[1].reshape(-1, left).astype(np.int32)
        layers.append(_Layer(source, outside, source[:, None] + _subset_sums(1 << outside)))
    return tuple(layers)


def _subset_sums(items: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(items), 1), items.dtype)
    for item in items.T:
        sums = np.hstack([sums, sums + item[:, None]])
    return sums


def _halves(by_mask: np.ndarray, bit: int) -> tuple[np.ndarray, np.ndarray]:
    """Views along the second axis: the sets without a bit, and the same sets with it."""
    split = by_mask.reshape(len(by_mask), -1, 2, 1 << bit, *by_mask.shape[2:])
    return split[:, :, 0], split[:, :, 1]


def _as_masks(parents: np.ndarray) -> np.ndarray:
    return ((1 << (parents + 1)) >> 1).sum(-1)


def build_circuit(parents: np.ndarray, log_weight: np.ndarray) -> tuple[Circuit, float]:
    """The circuit, and the logarithm of the scale that it divides the sum by."""
    columns, candidates = log_weight.shape
    if columns > MAX_EXACT_COLUMNS:
        raise ValueError(f"The exact sum takes at most {MAX_EXACT_COLUMNS} columns, not {columns}.")
    masks = np.arange(1 << columns)
    node, index = np.nonzero(np.isfinite(log_weight))
    place = np.full((columns, len(masks)), log_weight.size, np.int32)
    place[node, _as_masks(parents[node, index])] = node * candidates + index

    # A is summed one bit at a time, keeping the share that each of the two parts contributes.
    total, blends = np.append(log_weight, -np.inf)[place], []
    for bit in range(columns):
        smaller, larger = _halves(total, bit)
        summed = np.logaddexp(smaller, larger)
        divisor = np.where(np.isfinite(summed), summed, 0)
        blends.append((np.exp(smaller - divisor), np.exp(larger - divisor)))
        larger[:] = summed

    # The best order of each set's nodes gives a scale within a factor of n! of its Z.
    layers = _layers(columns)
    scale = np.where(masks == 0, 0, -np.inf)
    for source, outside, _ in layers:
        grown = scale[source, None] + total[outside, source[:, None]]
        np.maximum.at(scale, source[:, None] + (1 << outside), grown)
    terms = []
    for source, outside, target in layers:
        weight = scale[source, None] + _subset_sums(total[outside, source[:, None]]) - scale[target]
        subset = np.arange(target.shape[1])
        signed = np.exp(weight) * np.where(np.bitwise_count(subset) % 2, 1, -np.sign(subset))
        entries = signed.T.ravel(), target.T.ravel(), np.arange(target.size + 1, dtype=np.int32)
        terms.append(sparse.csc_array(entries, shape=(len(masks), target.size)))
    return Circuit(place, total, blends, terms, layers), float(scale[-1])


def _sums(circuit: Circuit, factors: np.ndarray) -> Float[np.ndarray, "masks batch"]:
    """Each set's scaled Z, with each candidate's weight multiplied by its factor."""
    mean = np.vstack([factors.T, np.zeros(len(factors))])[circuit.place]
    for bit, (moved, kept) in enumerate(circuit.blends):
        smaller, larger = _halves(mean, bit)
        larger *= kept[..., None]
        larger += moved[..., None] * smaller
    total = np.zeros(mean.shape[1:])
    total[0] = 1
    for (source, outside, target), terms in zip(circuit.layers, circuit.terms, strict=True):
        product = np.empty((target.shape[1], len(source), len(factors)))
        product[0] = total[source]
        for bit, node in enumerate(outside.T):
            np.multiply(product[: 1 << bit], mean[node, source], out=product[1 << bit : 2 << bit])
        total += terms @ product.reshape(target.size, -1)
    return total


def weighted_sums(
    circuit: Circuit, factors: Float[np.ndarray, "batch families"]
) -> Float[np.ndarray, " batch"]:
    """The posterior mean of the product of a graph's factors, times a constant."""
    tile = int(np.clip(_TERMS_AT_ONCE // 3 ** len(circuit.place), 16, 512))
    return np.concatenate([_sums(circuit, factors[s])[-1] for s in slices(len(factors), tile)])


def _backward(circuit: Circuit, families: int) -> tuple[list[np.ndarray], float]:
    """The derivative of log Z by the logarithm of each term, as subsets by sets; and the scaled Z.

    Up to its sign, that of a set V and a subset T of the rest is a probability: that no node of V
    or T has a parent outside V. It is zero for the empty T, which has no term.
    """
    total = _sums(circuit, np.ones((1, families)))[:, 0]
    slope, flows = np.zeros(len(total)), []
    slope[-1] = 1 / total[-1]
    for (source, _, _), terms in zip(circuit.layers[::-1], circuit.terms[::-1], strict=True):
        onward = (terms.T @ slope).reshape(-1, len(source))
        slope[source] = onward.sum(0)
        flows.append(onward * total[source])
    return flows[::-1], total[-1]


def exact_posterior(scores: Scores) -> tuple[Float[np.ndarray, "columns candidates"], float]:
    """Each candidate's posterior probability, and the log evidence, by summing over all graphs.

    If Z sums the product of the nodes' weights w over all acyclic graphs, a candidate's probability
    is d log Z / d log w. Maas and Kemp (2009), Eq. 3, which they approximate by sampling.

    Parameters
    ----------
    scores
        From `family_scores`, for at most 14 columns.

    Examples
    --------
    >>> from oneshot_jax.bayesnet import Prior, family_scores
    >>> scores = family_scores(np.array([[0, 0], [1, 1]] * 9), [2, 2], Prior.standard())
    >>> exact_posterior(scores)[0].round(2).tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    families = scores.log_weight.size
    circuit, log_scale = build_circuit(scores.parents, scores.log_weight)
    flows, total = _backward(circuit, families)
    # The derivative by each log A is handed down to the sets that A sums.
    slope = np.zeros(circuit.place.shape)
    for (source, outside, _), flow in zip(circuit.layers, flows, strict=True):
        for node in outside.T:
            without, within = flow[::2], flow[1::2]
            slope[node, source], flow = within.sum(0), without + within
    for bit, (moved, kept) in reversed(list(enumerate(circuit.blends))):
        smaller, larger = _halves(slope, bit)
        smaller += moved * larger
        larger *= kept
    shares = np.bincount(circuit.place.ravel(), slope.ravel(), families + 1)[:-1]

    circuit, log_prior_scale = build_circuit(scores.parents, scores.log_prior)
    ratio = total / weighted_sums(circuit, np.ones((1, families)))[0]
    log_evidence = np.log(ratio) + log_scale - log_prior_scale + scores.offset.sum()
    # Cancellation leaves errors of about 1e-13, of either sign.
    return shares.reshape(scores.log_weight.shape).clip(0, 1), float(log_evidence)


def exact_draws(key: PRNGKeyArray, scores: Scores, count: int) -> Int[np.ndarray, "count columns"]:
    """Independent graphs from the exact posterior, as each node's place among its candidates.

    A graph is drawn in generations. The first has the nodes without parents, and each later one has
    the nodes whose parents are all placed by then. Their probabilities come from the terms of
    `exact_posterior`. Given the generations, the nodes' parents are independent.

    Parameters
    ----------
    key
        A JAX random key.
    scores
        From `family_scores`, for at most 14 columns.
    count
        How many graphs to draw.

    Examples
    --------
    >>> from oneshot_jax.bayesnet import Prior, family_scores
    >>> scores = family_scores(np.array([[0, 0], [1, 1]] * 20), [2, 2], Prior.paper())
    >>> exact_draws(jax.random.key(0), scores, 3).sum(1).tolist()  # every draw has one edge
    [1, 1, 1]
    """
    circuit, _ = build_circuit(scores.parents, scores.log_weight)
    flows, _ = _backward(circuit, scores.log_weight.size)
    rng, columns = np.random.default_rng(np.asarray(jax.random.key_data(key))), len(flows)
    # For each draw and node, the nodes placed before its generation, and before the one before.
    placed, earlier = np.zeros((2, count, columns), int)
    waiting = defaultdict[int, dict[int, list[int]]](dict, {0: {0: list(range(count))}})
    for (sources, outside, target), flow in zip(circuit.layers, flows, strict=True):
        for index in np.flatnonzero(np.isin(sources, list(waiting))):
            source, nodes = int(sources[index]), outside[index]
            ready = _exactly(np.abs(flow[:, index]))
            for before, draws in waiting.pop(source).items():
                weight = ready * _newly_ready(circuit, nodes, source, before)
                chosen = rng.choice(target[index], len(draws), p=weight / weight.sum())
                for draw, grown in zip(draws, chosen, strict=True):
                    new = nodes[grown >> nodes & 1 == 1]
                    placed[draw, new], earlier[draw, new] = source, before
                    waiting[int(grown)].setdefault(source, []).append(draw)

    graphs, masks = np.zeros((count, columns), np.int32), _as_masks(scores.parents)
    for node, draws in itertools.product(range(columns), slices(count, 1024)):
        within, older = placed[draws, node, None], earlier[draws, node, None]
        allowed = (masks[node] & ~within == 0) & ((masks[node] & ~older != 0) | (within == 0))
        noisy = scores.log_weight[node] + rng.gumbel(size=allowed.shape)
        graphs[draws, node] = np.where(allowed, noisy, -np.inf).argmax(1)
    return graphs


def _exactly(at_least: np.ndarray) -> np.ndarray:
    """From the probability that a set holds each subset, the probability that it is that subset."""
    for bit in range(len(at_least).bit_length() - 1):
        smaller, larger = _halves(at_least[None], bit)
        smaller -= larger
    # This also removes the empty subset, which started from zero.
    return at_least.clip(0)


def _newly_ready(circuit: Circuit, nodes: np.ndarray, placed: int, earlier: int) -> np.ndarray:
    """For each subset of nodes with parents in `placed`, how likely none has all in `earlier`."""
    product = np.ones(1)
    if placed:
        log_share = circuit.log_total[nodes, earlier] - circuit.log_total[nodes, placed]
        for share in -np.expm1(log_share):
            product = np.concatenate([product, product * share])
    return product
