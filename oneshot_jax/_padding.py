"""Arrays are padded to a few sizes, so that kernels compile a few times."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np


def padded_size(size: int) -> int:
    """The least of 8, 12, 16, 24, 32, 48, ... that holds `size`."""
    power = max(8, 1 << (size - 1).bit_length())
    return power * 3 // 4 if 8 < size <= power * 3 // 4 else power


def pad(array: np.ndarray, size: int) -> np.ndarray:
    """`array` with rows of zeros added to make `size`."""
    return np.pad(array, [(0, size - len(array))] + [(0, 0)] * (array.ndim - 1))


def in_tiles(kernel: Callable[[Any], Any], rows: Any, tile: int, axis: int = 0) -> np.ndarray:
    """Apply `kernel` to exactly `tile` rows at a time of a tuple of arrays, or of one array.

    The results are joined along `axis`, without those of the padding.
    """
    total = len(jax.tree.leaves(rows)[0])

    def apply(start: int) -> np.ndarray:
        result = kernel(jax.tree.map(lambda array: pad(array[start : start + tile], tile), rows))
        return np.asarray(result).take(range(min(tile, total - start)), axis)

    return np.concatenate([apply(start) for start in range(0, total, tile)], axis)
