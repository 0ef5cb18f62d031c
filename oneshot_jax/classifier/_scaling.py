"""Centring and scaling. The paper's section 6 has one unit for all columns."""

from typing import NamedTuple

import numpy as np

from ..metric import FARTHEST


class Scaling(NamedTuple):
    """Applied in float64 on the host: in float32 a large shift would round the data away."""

    origin: np.ndarray
    unit: np.ndarray
    """One number, or one for each column."""

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.clip((x - self.origin) / self.unit, -FARTHEST, FARTHEST)
