"""The graph that joins each row to its nearest neighbours."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import sparse

from ..._core import matmul, pad, padded_size, progress, tiles

NEIGHBOURS = 8
# On the unit sphere, an edge's weight is its cosine to this power.
_SHARPNESS = 4
_TILE = 256
# Rows whose random projections agree to within this are copies. An encoder's rounding is far less.
_COPY_GRID, _COPY_PROJECTIONS = 1e-3, 8


class Graph(NamedTuple):
    near: np.ndarray
    """Each row's neighbours, the nearest first."""
    weights: sparse.csr_array
    """D^-1/2 W D^-1/2, for the symmetric weights W and their sums D."""

    def is_mutual(self) -> np.ndarray:
        """Whether each row is among the neighbours of each of its own."""
        return (self.near[self.near] == np.arange(len(self.near))[:, None, None]).any(2)


def originals(z: np.ndarray) -> np.ndarray:
    """For each row, the first that it is a copy of. Copies would be all of each other's edges."""
    directions = np.random.default_rng(0).standard_normal((z.shape[1], _COPY_PROJECTIONS))
    cells = np.round(z @ directions.astype(z.dtype) / _COPY_GRID) + 0
    _, first, which = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    return first[which.ravel()]


def without_copies(z: np.ndarray, seeds: int, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first `seeds` rows and the later ones that repeat none; and what `used` has for those."""
    is_kept = (originals(z) == np.arange(len(z))) | (np.arange(len(z)) < seeds)
    return z[is_kept], used[is_kept[seeds:]]


@functools.partial(jax.jit, static_argnames="count")
def _nearest(
    rows: Float[Array, "tile features"],
    own: Int[Array, " tile"],
    z: Float[Array, "rows features"],
    offset: Float[Array, " rows"],
    count: int,
) -> Int[Array, "tile count"]:
    closeness = matmul(rows, z.T) + offset[None]
    is_itself = own[:, None] == jnp.arange(len(z))[None]
    return jax.lax.top_k(jnp.where(is_itself, -jnp.inf, closeness), count)[1]


def neighbour_graph(z: np.ndarray) -> Graph:
    """For rows whose mean squared length is one. Its memory is linear in their number."""
    count, room = len(z), padded_size(max(len(z), _TILE))
    offset = np.append(-(z**2).sum(1) / 2, np.full(room - count, -np.inf, z.dtype))
    placed, found = jax.device_put((pad(z, room), offset)), []
    with progress("Finding neighbours", count) as advance:
        for rows, own in tiles((z, np.arange(count)), _TILE):
            found.append(np.asarray(_nearest(rows, own, *placed, count=NEIGHBOURS)))
            advance(_TILE)
    near = np.concatenate(found)[:count, : count - 1]

    weights = np.zeros(near.shape, np.float32)
    for column, others in enumerate(near.T):
        weights[:, column] = np.maximum(1 - ((z - z[others]) ** 2).sum(1) / 2, 0) ** _SHARPNESS
    starts = np.arange(count + 1) * near.shape[1]
    directed = sparse.csr_array((weights.ravel(), near.ravel(), starts), (count, count))
    both = directed + directed.T
    scale = sparse.diags_array(np.maximum(both.sum(1), 1e-12) ** -0.5)
    return Graph(near, sparse.csr_array(scale @ both @ scale, dtype=np.float32))
