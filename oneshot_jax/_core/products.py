"""Products of the host's rows, worked out on the device in tiles of one shape."""

import jax
import numpy as np
from jaxtyping import Array

from .linalg import matmul
from .padding import in_tiles, tiles

_TILE = 256
_product = jax.jit(matmul)


@jax.jit
def _with_gram(total: Array, x: Array) -> Array:
    return total + matmul(x.T, x)


def product(x: np.ndarray, matrix: np.ndarray | Array) -> np.ndarray:
    """`x @ matrix`."""
    if len(x) == 0:
        return np.zeros((0, matrix.shape[1]))
    placed = jax.device_put(matrix)
    return in_tiles(lambda rows: _product(rows, placed), x, _TILE).astype(float)


def gram(x: np.ndarray) -> Array:
    """`x.T @ x`, which stays on the device."""
    total = jax.device_put(np.zeros((x.shape[1], x.shape[1])))
    for rows in tiles(x, _TILE):
        total = _with_gram(total, rows)
    return total


def principal_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of `x.T @ x` in ascending order, and its eigenvectors as columns."""
    values, vectors = jax.numpy.linalg.eigh(gram(x))
    return np.maximum(np.asarray(values, float), 0), np.asarray(vectors, float)
