"""Centring, and scaling by one number, as in the paper's section 6."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._padding import slices

# Rows further out than this many standard deviations would overflow float32 when squared.
_FARTHEST = 1e9
_CHUNK_ELEMENTS = 2**22


def row_chunks(x: np.ndarray, most: int = 4096) -> Iterator[slice]:
    """Slices of rows small enough to copy in float64."""
    return slices(len(x), min(most, max(8, _CHUNK_ELEMENTS // x.shape[1])))


class Scaling(NamedTuple):
    """Applied in float64 on the host: in float32 a large shift would round the data away."""

    origin: np.ndarray
    unit: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "Scaling":
        """The scaling after which the features have mean zero and a mean variance of one."""
        origin = x.mean(0, dtype=float)
        # Dividing by the range first keeps the squares from overflowing or vanishing.
        reach = np.max(x.max(0).astype(float) - x.min(0))
        if reach == 0:
            return cls(origin, np.array(1.0))
        squares = sum(np.sum(((x[rows] - origin) / reach) ** 2) for rows in row_chunks(x))
        return cls(origin, np.array(reach * np.sqrt(squares / x.size)))

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.clip((x - self.origin) / self.unit, -_FARTHEST, _FARTHEST)
