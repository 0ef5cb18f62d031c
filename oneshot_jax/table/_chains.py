"""The sampler's chains: how they warm up, and when they stop."""

import functools
from typing import NamedTuple, Self

import jax
import numpy as np

from .. import bayesnet
from .._core import progress

_CHUNK = 25
_MOST_SWEEPS, _MOST_MOVES = 2000, 80_000
_SETTLED = 0.01  # the standard error of an edge's probability


class Schedule(NamedTuple):
    """How long each chain is. A quarter of `sweeps` are warm-up."""

    sweeps: int
    tolerance: float | None
    """If there is one, the chains stop sooner once no edge has a larger standard error."""

    @classmethod
    def of(cls, n_sweeps: int | None, columns: int) -> Self:
        if n_sweeps is not None:
            return cls(n_sweeps, None)
        return cls(min(_MOST_SWEEPS, _MOST_MOVES // max(1, columns)), _SETTLED)

    def shared(self, parts: int) -> Self:
        """The schedule of one of several runs whose mean is the answer."""
        return type(self)(self.sweeps // parts, self.tolerance and self.tolerance * parts**0.5)


def sample_graphs(
    key: jax.Array, scores: bayesnet.Scores, rows: int, chains: int, schedule: Schedule
) -> np.ndarray:
    """Graphs by chain and sweep. The whole ladder cools during the warm-up, which is dropped."""
    chunks, columns = max(1, -(-schedule.sweeps // _CHUNK)), len(scores.parents)
    on_device = jax.device_put(scores)
    state, key = _start(key, on_device, chains)
    has_required = scores.log_prior[:, 0] <= bayesnet.RULED_OUT
    if has_required.any():
        # A random graph may leave no room for a required edge. These nodes' second sets are theirs.
        state = state._replace(
            graphs=np.broadcast_to(has_required, state.graphs.shape).astype(np.int32)
        )
    # Barriers between graphs grow with the rows, so the flattest rung sees a fixed number of them.
    flattest = min(0.1, 50 / rows)
    ladder = np.broadcast_to(np.geomspace(1, flattest, state.powers.shape[1]), state.powers.shape)
    kept, visits = [], np.zeros((chains, columns, columns + 1))
    chain, child = np.arange(chains)[:, None, None], np.arange(columns)
    with progress("Sampling graphs", chunks) as advance:
        for chunk in range(chunks):
            heat = max(0, 1 - (chunk + 1) / max(1, chunks // 5))
            powers = np.maximum(ladder * flattest**heat, flattest).astype(state.powers.dtype)
            state, key, graphs = _advance(key, state._replace(powers=powers), on_device)
            graphs = np.asarray(graphs)
            advance(1)
            if chunk < chunks // 4:
                continue
            kept.append(graphs)
            np.add.at(
                visits, (chain[..., None], child[..., None], scores.parents[child, graphs]), 1
            )
            # A few draws may agree by chance.
            if schedule.tolerance is not None and len(kept) >= chunks // 8:
                edges = visits[..., :-1] / (len(kept) * _CHUNK)
                if edges.std(0, ddof=1).max() / chains**0.5 <= schedule.tolerance:
                    break
    return np.concatenate(kept, axis=1)


@functools.partial(jax.jit, static_argnames="chains")
def _start(
    key: jax.Array, scores: bayesnet.Scores, chains: int
) -> tuple[bayesnet.State, jax.Array]:
    keys = jax.random.split(key, chains + 1)
    return jax.vmap(lambda key: bayesnet.init(key, scores))(keys[1:]), keys[0]


@jax.jit
def _advance(
    key: jax.Array, state: bayesnet.State, scores: bayesnet.Scores
) -> tuple[bayesnet.State, jax.Array, jax.Array]:
    keys = jax.random.split(key, len(state.graphs) + 1)
    state, info = jax.vmap(lambda k, s: bayesnet.run(k, s, scores, _CHUNK))(keys[1:], state)
    return state, keys[0], info.graph
