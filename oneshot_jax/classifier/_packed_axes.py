"""The components' axes at one byte an entry. At four, they would be most of a model's file."""

import numpy as np

from ..metric import UNUSED, Metric


def packed(metric: Metric) -> np.ndarray:
    """The axes of the components that are in use. Rounding turns each by about half a degree."""
    axes = np.asarray(metric.axes)[np.asarray(metric.level) != UNUSED]
    return np.rint(127 * axes / np.abs(axes).max(2, keepdims=True)).astype(np.int8)


def unpacked(axes: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Orthonormal axes for every component. Floats, as older files have, are taken as they are."""
    if axes.dtype.kind == "i":
        axes = np.linalg.qr(axes.astype(float).mT).Q.mT.astype(np.float32, order="C")
    is_used = level != UNUSED
    return axes[np.where(is_used, is_used.cumsum() - 1, -1)]
