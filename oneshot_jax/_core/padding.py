"""Arrays are padded to a few sizes, so that kernels compile a few times."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

_CHUNK_ELEMENTS = 2**22


def padded_size(size: int) -> int:
    """The least of 8, 12, 16, 24, 32, 48, ... that holds `size`."""
    power = max(8, 1 << (size - 1).bit_length())
    return power * 3 // 4 if 8 < size <= power * 3 // 4 else power


def pad(array: np.ndarray, size: int) -> np.ndarray:
    """`array` with rows of zeros added to make `size`."""
    return np.concatenate([array, np.zeros((size - len(array), *array.shape[1:]), array.dtype)])


def slices(count: int, size: int) -> Iterator[slice]:
    """Runs of `size` items, and of at least one, that cover `count`."""
    size = max(1, size)
    return (slice(start, start + size) for start in range(0, count, size))


def row_chunks(x: np.ndarray, most: int = 4096) -> Iterator[slice]:
    """Slices of rows small enough to copy in float64."""
    return slices(len(x), min(most, max(8, _CHUNK_ELEMENTS // x.shape[1])))


def row_tile(rows: int, features: int) -> int:
    """How many rows a prediction kernel takes at once. Each size is compiled apart."""
    # Each size rounds differently, which scikit-learn's check of subsets rejects. So only wide
    # rows, where the time matters, have smaller ones.
    return 128 if features <= 64 or rows > 8 else 1 if rows == 1 else 8


def tiles(rows: Any, tile: int) -> Iterator[Any]:
    """Exactly `tile` rows at a time of an array, or of a tuple of arrays; the last are padding."""
    arrays, structure = jax.tree.flatten(rows)
    for start in range(0, len(arrays[0]), tile):
        yield jax.tree.unflatten(structure, [pad(a[start : start + tile], tile) for a in arrays])


def in_tiles(kernel: Callable[[Any], Any], rows: Any, tile: int, axis: int = 0) -> np.ndarray:
    """The kernel's results for all `tiles`, joined along `axis`, without those of the padding."""
    results = np.concatenate([kernel(block) for block in tiles(rows, tile)], axis)
    return np.split(results, [len(jax.tree.leaves(rows)[0])], axis)[0]


def evenly_spaced(items: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the items, from all along them."""
    count = min(most, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]
