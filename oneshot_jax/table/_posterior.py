"""The posterior over graphs for a table without gaps: summed exactly, or sampled."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from .. import bayesnet
from .._core import evenly_spaced, progress
from ..bayesnet import Edges, category_scores, distinct
from ._chains import Schedule, sample_graphs

WIDE = 40  # A table with more columns than this is screened more strictly.
_CANDIDATES = 512
_WIDE_SINGLES, _WIDE_LARGER = 47, 80
CHAINS_APART = 0.2  # in an edge's probability


class InferenceOptions(NamedTuple):
    prior: bayesnet.Prior
    exact: bool
    max_parents: int | None
    chains: int
    schedule: Schedule
    graphs: int  # how many exact draws to make
    edges: Edges
    number_parents: int  # the most that a number has


class Posterior(NamedTuple):
    """A list of families, and graphs made of them."""

    child: np.ndarray
    parents: np.ndarray  # [families, depth], filled up with -1
    probability: np.ndarray
    determinism: np.ndarray
    log_weight: np.ndarray  # as in `Scores` if the sum over graphs is exact, and otherwise empty
    draws: np.ndarray  # [chains, draws, columns], each node's family
    log_joint: np.ndarray  # [chains, draws]
    chain_edges: np.ndarray  # [chains, parent, child], from each chain's every sweep
    log_evidence: np.ndarray  # NaN unless exact

    @property
    def is_summed(self) -> bool:
        """Whether graphs were summed exactly, and so drawn without chains."""
        return len(self.draws) == 1

    def edges(self, factor: np.ndarray | float = 1.0) -> np.ndarray:
        """Parent by child: the probability of the edge, with each family weighted by `factor`."""
        return _edges(self.child, self.parents, self.probability * factor, self.draws.shape[-1])

    def linked(self, threshold: float) -> np.ndarray:
        """Parent by child: pairs with at least that probability, in their likelier direction."""
        forward = self.edges()
        likelier = np.triu(forward >= forward.T, 1) | np.tril(forward > forward.T, -1)
        return likelier & (forward + forward.T >= threshold - 1e-9)

    def chain_gaps(self) -> np.ndarray:
        """Parent by child: how far apart the chains are on the probability of the edge."""
        return np.ptp(self.chain_edges, axis=0)

    def by_node(self, families: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some families' parents and log weights as `Scores` has them, and the places in use."""
        # The shape does not depend on which families, so that kernels compile once for a width.
        place = (
            np.arange(np.bincount(self.child).max()) < np.bincount(self.child[families])[:, None]
        )
        parents = np.full((*place.shape, self.parents.shape[1]), -1)
        log_weight = np.full(place.shape, -np.inf)
        parents[place], log_weight[place] = self.parents[families], self.log_weight[families]
        return parents, log_weight, place


def unlinked(is_constant: np.ndarray, edges: Edges) -> list[int]:
    """The nodes that take no part in any edge."""
    required = {node for edge in edges.required for node in edge}
    return [node for node in np.flatnonzero(is_constant).tolist() if node not in required]


def learn(
    rng: np.random.Generator,
    codes: np.ndarray,
    sizes: np.ndarray,
    isolated: Sequence[int],
    options: InferenceOptions,
) -> Posterior:
    columns = len(sizes)
    keep = _WIDE_LARGER if columns > WIDE else _CANDIDATES - columns
    with progress("Scoring parents", columns) as advance:
        scores = category_scores(
            codes,
            sizes,
            options.prior,
            options.max_parents,
            None if options.exact else keep,
            isolated,
            options.edges,
            advance,
        )
    return posterior_of(rng, scores, len(codes), options)


def posterior_of(
    rng: np.random.Generator, scores: bayesnet.Scores, rows: int, options: InferenceOptions
) -> Posterior:
    columns = len(scores.parents)
    if columns > WIDE:
        scores = _with_best_singles(scores)
    child, index = np.nonzero(np.isfinite(scores.log_weight))
    family = np.zeros(scores.log_weight.shape, np.int32)
    family[child, index] = np.arange(len(child))

    # A key that is made from its bits needs nothing compiled.
    bits = jax.device_put(rng.integers(2**32, size=2, dtype=np.uint32))
    key = jax.random.wrap_key_data(bits, impl="threefry2x32")
    if options.exact:
        shares, log_evidence = bayesnet.exact_posterior(scores)
        graphs = bayesnet.exact_draws(key, scores, options.graphs)[None]
        by_chain = shares[None, child, index]
    else:
        graphs = sample_graphs(key, scores, rows, options.chains, options.schedule)
        visits = family[np.arange(columns), graphs].reshape(options.chains, -1)
        by_chain = np.array([np.bincount(v, minlength=len(child)) for v in visits])
        by_chain, log_evidence = by_chain / graphs.shape[1], np.nan
        graphs = graphs[:, :: max(1, graphs.shape[1] // 250)]
    parents, draws = scores.parents[child, index], family[np.arange(columns), graphs]
    log_weight = scores.log_weight[child, index]
    return Posterior(
        child,
        parents,
        by_chain.mean(0),
        scores.determinism[child, index],
        log_weight if options.exact else np.zeros(0),
        draws,
        log_weight[draws].sum(-1) + scores.offset.sum(),
        np.array([_edges(child, parents, shares, columns) for shares in by_chain]),
        np.array(log_evidence),
    )


def _with_best_singles(scores: bayesnet.Scores) -> bayesnet.Scores:
    """The scores without each node's worst single parents."""
    is_single = (scores.parents >= 0).sum(2) == 1
    rank = np.argsort(np.argsort(np.where(is_single, -scores.log_weight, np.inf), stable=True))
    is_kept = np.isfinite(scores.log_weight) & ~(is_single & (rank >= _WIDE_SINGLES))
    order = np.argsort(~is_kept, stable=True)[:, : is_kept.sum(1).max()]
    kept = np.arange(len(order))[:, None], order
    return bayesnet.Scores(
        scores.parents[kept],
        np.where(is_kept, scores.log_weight, -np.inf)[kept],
        scores.offset,
        scores.log_prior[kept],
        scores.determinism[kept],
    )


def mixed(parts: list[Posterior]) -> Posterior:
    """The mean of posteriors from different completions of one table."""
    child, parents, probability, determinism = (
        np.concatenate([getattr(part, field) for part in parts]) for field in Posterior._fields[:4]
    )
    number, member = distinct([child, *parents.T])
    starts = np.cumsum([0, *(len(part.child) for part in parts)])
    total = np.bincount(number, probability)
    # Some chains stop sooner than others, but each completion has an equal share of the draws.
    fewest = min(part.draws.shape[1] for part in parts)
    kept = [(part, evenly_spaced(np.arange(part.draws.shape[1]), fewest)) for part in parts]
    draws = [number[p.draws[:, k] + s] for (p, k), s in zip(kept, starts, strict=False)]
    return Posterior(
        child[member],
        parents[member],
        total / len(parts),
        np.bincount(number, probability * determinism) / np.where(total > 0, total, 1),
        np.zeros(0),
        np.concatenate(draws, 1),
        # Each completion has a level of its own, which would look like a drift.
        np.concatenate([p.log_joint[:, k] - p.log_joint.mean() for p, k in kept], 1),
        np.mean([part.chain_edges for part in parts], 0),
        np.array(np.nan),
    )


def _edges(child: np.ndarray, parents: np.ndarray, weight: np.ndarray, columns: int) -> np.ndarray:
    edges = np.zeros((columns + 1, columns))
    np.add.at(edges, (parents, child[:, None]), weight[:, None])
    return edges[:-1].clip(0, 1)
