"""Tempered Gibbs sampling of graphs, which redraws the parents of two nodes at a time.

One node at a time cannot reverse an edge that the data insist on. The moves are made in rounds.
A round changes the parents of a few nodes, its members, and sees the rest of the graph only as
paths between them. A set of members is one word of bits.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from .._core import matmul
from ._paths import WORD, as_words, bits, descendants, nearest_members, packed, union
from ._scores import Scores

_BLOCK = 16


class State(NamedTuple):
    """A ladder of graphs. The first follows the posterior, and the others its flattened forms.

    Attributes
    ----------
    graphs
        For each rung, each node's place among its candidates in `Scores`.
    powers
        The power that each rung raises the posterior to.
    """

    graphs: Int[Array, "rungs columns"]
    powers: Float[Array, " rungs"]

    @property
    def graph(self) -> Int[Array, " columns"]:
        """The draw from the posterior."""
        return self.graphs[..., 0, :]


class Info(NamedTuple):
    """A sweep's draw from the posterior, and which rungs then swapped with the next."""

    graph: Int[Array, "*sweeps columns"]
    swapped: Bool[Array, "*sweeps rungs"]


class _Lists(NamedTuple):
    """The candidates in the form that the moves read."""

    parents: Int[Array, "columns candidates depth"]  # filled up with the number of columns
    masks: UInt32[Array, "columns words candidates"]  # the same sets
    log_weight: Float[Array, "columns candidates"]
    partners: Float[Array, "columns others"]  # running totals, over the nodes that follow


def init(key: PRNGKeyArray, scores: Scores, rungs: int = 16, flattest: float = 0.02) -> State:
    """Random acyclic graphs, one on each rung of a ladder of temperatures.

    Rung r follows the posterior raised to the power flattest^(r / (rungs - 1)).

    Parameters
    ----------
    key
        A JAX random key.
    scores
        From `family_scores`.
    rungs
        How many graphs the state holds. Static under `jit`.
    flattest
        The last rung's power. The more rows there are, the smaller it must be to cross modes.

    Examples
    --------
    >>> import numpy as np
    >>> from oneshot_jax.bayesnet import Prior, family_scores
    >>> scores = family_scores(np.array([[0, 0], [1, 1]] * 20), [2, 2], Prior.paper())
    >>> init(jax.random.key(0), scores, rungs=3, flattest=0.25).powers.round(2).tolist()
    [1.0, 0.5, 0.25]
    """
    rank, choice = _uniforms(key, 2, rungs, len(scores.parents))
    parent_rank = jnp.pad(rank, ((0, 0), (0, 1)), constant_values=-1)[:, scores.parents]
    allowed = (parent_rank < rank[..., None, None]).all(3) & jnp.isfinite(scores.log_weight)[None]
    count = allowed.cumsum(2)
    graphs = (count <= (choice[..., None] * count[..., -1:]).astype(int)).sum(2, dtype=jnp.int32)
    return State(graphs, jnp.geomspace(1.0, flattest, rungs))


def step(key: PRNGKeyArray, state: State, scores: Scores) -> tuple[State, Info]:
    """One sweep: every node is redrawn with a partner, then neighbouring rungs offer to swap.

    With w the weight of a node's set of parents and p a rung's power, nodes i and j take new sets
    in proportion to (w_i w_j)^p, among those that leave the graph acyclic. Graphs G and H on rungs
    of powers p and q swap with probability min(1, (w(H) / w(G))^(p - q)). Maas and Kemp (2009)
    sample the same posterior, their Eq. 3.

    Parameters
    ----------
    key, scores
        As for `init`.
    state
        From `init`, or from an earlier sweep.

    Examples
    --------
    >>> import numpy as np
    >>> from oneshot_jax.bayesnet import Prior, family_scores
    >>> scores = family_scores(np.array([[0, 0], [1, 1]] * 20), [2, 2], Prior.paper())
    >>> state, info = jax.jit(step)(jax.random.key(1), init(jax.random.key(0), scores), scores)
    >>> sorted(state.graph.tolist())  # one node has no parent, and the other has it
    [0, 1]
    """
    return _sweep(key, state, _lists(scores))


@functools.partial(jax.jit, static_argnames="sweeps")
def run(key: PRNGKeyArray, state: State, scores: Scores, sweeps: int) -> tuple[State, Info]:
    """Many sweeps as one compiled scan: the last state, and an `Info` of arrays by sweep.

    Parameters
    ----------
    key, state, scores
        As for `step`.
    sweeps
        How many to make. Static under `jit`.

    Examples
    --------
    >>> import numpy as np
    >>> from oneshot_jax.bayesnet import Prior, family_scores
    >>> scores = family_scores(np.array([[0, 0], [1, 1]] * 20), [2, 2], Prior.paper())
    >>> state, info = run(jax.random.key(1), init(jax.random.key(0), scores), scores, 5)
    >>> info.graph.sum(1).tolist()  # every draw has one edge
    [1, 1, 1, 1, 1]
    """
    lists = _lists(scores)
    return lax.scan(lambda s, k: _sweep(k, s, lists), state, jax.random.split(key, sweeps))


def _uniforms(key: PRNGKeyArray, *shape: int) -> Array:
    # With several axes, the generator takes ten times as long to compile.
    return jax.random.uniform(key, (math.prod(shape),)).reshape(shape)


def _lists(scores: Scores) -> _Lists:
    columns, candidates = scores.log_weight.shape
    spare = ((0, 0), (0, -candidates % _BLOCK))
    parents = jnp.pad(scores.parents, (*spare, (0, 0)), constant_values=-1) % (columns + 1)
    log_weight = jnp.pad(scores.log_weight, spare, constant_values=-jnp.inf)

    # A node's partner is more often a column that predicts it well, alone or in its best sets.
    is_alone = (parents < columns).sum(2) == 1
    weights = jnp.stack([jnp.where(is_alone, log_weight, -jnp.inf), log_weight], -1)
    nodes = jnp.arange(columns)[:, None]
    best = jnp.full((columns, columns + 1, 2), -jnp.inf, weights.dtype)
    best = best.at[nodes[..., None], parents].max(weights[:, :, None])[:, :-1]
    liking = (1 / (1 + (best[:, None] > best[:, :, None]).sum(2))).sum(2)
    following = (nodes + jnp.arange(1, columns)[None]) % columns
    partners = (liking + liking.T)[nodes, following].cumsum(1)
    return _Lists(parents, as_words(parents, columns).swapaxes(0, 1), log_weight, partners)


def _sweep(key: PRNGKeyArray, state: State, lists: _Lists) -> tuple[State, Info]:
    rungs, columns = state.graphs.shape
    rounds = 1 if columns <= WORD else -(-columns // (WORD // 2))
    moves = -(-columns // rounds)
    # Five of the eight draw the parents. Some of the rest choose the partners and the swaps.
    uniforms = _uniforms(key, rounds, moves, 8, rungs)
    graphs = state.graphs
    if columns > 1:
        nodes = jnp.arange(rounds * moves).reshape(rounds, moves) % columns
        totals = lists.partners[nodes]
        ahead = 1 + (totals[..., :-1] < uniforms[:, :, 5, :1] * totals[..., -1:]).sum(2)
        pairs = jnp.stack([nodes, (nodes + ahead) % columns], 2)
        redraw = jax.vmap(functools.partial(_round, lists), (None, 2, 0, 0))
        graphs, _ = lax.scan(
            lambda graphs, turn: (redraw(*turn, graphs, state.powers), None),
            graphs,
            (pairs, uniforms[:, :, :5]),
        )

    # Even pairs of rungs and then odd ones, so that a graph keeps travelling the same way.
    rung, swapped = jnp.arange(rungs), jnp.zeros(rungs, bool)
    for parity in range(2):
        weights = lists.log_weight[jnp.arange(columns)[None], graphs]
        gain = (jnp.roll(weights, -1, 0) - weights).sum(1)
        gain *= state.powers - jnp.roll(state.powers, -1)
        offered = (rung % 2 == parity) & (rung < rungs - 1)
        swap = offered & (jnp.log(uniforms[0, 0, 6 + parity]) < gain)
        graphs, swapped = graphs[rung + swap - jnp.roll(swap, 1)], swapped | swap
    return State(graphs, state.powers), Info(graphs[0], swapped)


def _round(
    lists: _Lists, pairs: Int[Array, "moves 2"], uniforms: Array, graph: Array, power: Array
) -> Int[Array, " columns"]:
    """Redraw the parents of each pair in turn.

    `above` has each node's nearest members, which the round cannot change. `links` has those of
    each member's parents, and so is a small graph with the same paths between members.
    """
    nodes = jnp.arange(len(graph))
    is_turn = nodes[:, None] == pairs.reshape(1, -1)
    parents = lists.parents[nodes, graph]
    if len(graph) <= WORD:
        members, place, above = nodes, nodes, jnp.append(bits(nodes), jnp.uint32(0))
    else:
        order = jnp.argsort(~is_turn.any(1))
        members, place = order[:WORD], jnp.zeros_like(order).at[order].set(nodes)
        above = nearest_members(parents, order, place)

    def move(links: Array, turn: tuple[Array, Array]) -> tuple[Array, Array]:
        pair, uniform = turn
        first, second = (members == node for node in pair)
        below = descendants(jnp.where(first | second, 0, links), bits(place[pair]))[:, None]
        if len(graph) > WORD:
            below = packed(above[None, :-1] & below != 0)
        chosen = _draw_pair(lists.masks[pair], below, power * lists.log_weight[pair], uniform)
        new = union(above[lists.parents[pair, chosen]], 1)
        return jnp.where(first, new[0], jnp.where(second, new[1], links)), chosen

    _, chosen = lax.scan(move, union(above[parents[members]], 1), (pairs, uniforms))
    # A node that was moved twice keeps its last draw.
    last = jnp.where(is_turn, jnp.arange(pairs.size)[None], -1).max(1)
    return jnp.where(last < 0, graph, chosen.ravel()[last].astype(graph.dtype))


def _draw_pair(
    masks: UInt32[Array, "2 words candidates"],
    below: UInt32[Array, "2 words"],
    log_weight: Float[Array, "2 candidates"],
    uniform: Float[Array, " 5"],
) -> Int[Array, " 2"]:
    """Draw two nodes' parents from their joint conditional.

    With both sets removed, a node's new set must avoid its own descendants. It may reach into the
    other's, but if both do there is a cycle. That leaves three cases, each a product.
    """

    def touches(sets: Array) -> Array:
        hits = [masks[:, word] & sets[:, word, None] for word in range(sets.shape[1])]
        return functools.reduce(jnp.bitwise_or, hits) != 0

    log_weight = jnp.where(touches(below), -jnp.inf, log_weight)
    reaches = touches(below[::-1])
    # The sets that stay clear of the other node's descendants are summed apart from the others.
    sides, lowest = (~reaches, reaches), jnp.finfo(log_weight.dtype).min
    peaks = [jnp.where(side, log_weight, lowest).max(1, initial=lowest) for side in sides]
    weight = jnp.exp(log_weight - jnp.where(reaches, peaks[1][:, None], peaks[0][:, None]))
    weights = [jnp.where(side, weight, 0).reshape(2, -1, _BLOCK) for side in sides]
    blocks = [each.sum(2) for each in weights]
    clear, across = (jnp.log(b.sum(1)) + peak for b, peak in zip(blocks, peaks, strict=True))

    cases = jnp.stack([clear[0] + clear[1], across[0] + clear[1], clear[0] + across[1]])
    crosses = _pick(jnp.exp(cases - cases.max()), uniform[0]) == jnp.array([[1], [2]])
    block = jax.vmap(_pick)(jnp.where(crosses, blocks[1], blocks[0]), uniform[1:3])
    first, second = (each[jnp.arange(2), block] for each in weights)
    inside = jnp.where(crosses, second, first)
    return block * _BLOCK + jax.vmap(_pick)(inside, uniform[3:])


def _pick(weight: Float[Array, " options"], uniform: Array) -> Int[Array, ""]:
    """An option in proportion to its weight. Rounding never yields one of weight zero."""
    running = matmul(weight, jnp.tri(len(weight) + 1, len(weight), -1, weight.dtype).T)
    is_passed = (weight > 0) & (running[:-1] <= uniform * running[-1])
    return jnp.where(is_passed, jnp.arange(len(weight)), 0).max()
