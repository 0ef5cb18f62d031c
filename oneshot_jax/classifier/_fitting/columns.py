"""Finds each column's plausible values, and whether the columns share one unit."""

import numpy as np

from ..._core import evenly_spaced
from .._bounds import Bounds
from .._moments import Moments
from .components import FEWEST_ROWS

_MOST_ROWS, _MOST_CLASSES, _FEWEST_ROWS_TO_TRIM = 4096, 256, 8
# The bulk of a column leaves out this share of its values at each end.
_TRIMMED = 0.02
# How many times the bulk's range a cell must lie outside it to be absurd. The second is for cells
# with little to compare them to: those of a class of a row or two, or of a nearly constant column.
_MARGIN, _WIDE_MARGIN = 20, 1000
# Columns in one unit seldom have a median spread of less than this share of the largest.
_SHARED_SPREAD = 1 / 30
# In standard errors, the gain in accuracy that overrules that sign.
_CLEAR_GAIN = 2.5


def _look_alike(spread: np.ndarray) -> bool:
    varying = spread[spread > 0]
    return len(varying) == 0 or bool(np.median(varying) > _SHARED_SPREAD * varying.max())


def column_bounds(x: np.ndarray, y: np.ndarray, extremes: np.ndarray) -> Bounds:
    """From a sample of rows with their classes, and the least and greatest values of all rows."""
    if len(x) < _FEWEST_ROWS_TO_TRIM:
        return Bounds.unlimited(x.shape[1])
    rows = evenly_spaced(x, _MOST_ROWS).astype(float)
    cut = min(max(2, int(_TRIMMED * len(rows))), len(rows) // _FEWEST_ROWS_TO_TRIM)
    low, high = np.partition(rows, [cut, -1 - cut], 0)[[cut, -1 - cut]]
    spread = high - low
    if not spread.any():
        return Bounds.unlimited(x.shape[1])
    if _look_alike(spread):
        spread = np.maximum(spread, np.median(spread[spread > 0]))
    spread = np.where(spread > 0, spread, spread.max() * _WIDE_MARGIN / _MARGIN)
    bounds = Bounds(low, high, _MARGIN * spread, spread < 0)

    # A value is not absurd if it is typical of its class, however rare the class is.
    doubtful = np.flatnonzero(bounds.is_absurd(extremes).any(0))
    for label in np.unique(y[bounds.is_absurd(x).any(1)]):
        theirs = x[y == label][:, doubtful].astype(float)
        if len(theirs) >= FEWEST_ROWS:
            theirs = np.quantile(theirs, [0.5], 0, method="nearest")
        else:
            is_near = np.abs(theirs - low[doubtful]) < _WIDE_MARGIN * spread[doubtful]
            theirs = np.where(is_near, theirs, low[doubtful])
        low[doubtful] = np.minimum(low[doubtful], theirs.min(0))
        high[doubtful] = np.maximum(high[doubtful], theirs.max(0))
    bounds = bounds._replace(margin=_MARGIN * np.maximum(spread, high - low))
    return bounds._replace(is_spoilt=np.asarray(bounds.is_absurd(extremes).any(0)))


def column_units(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each column's standard deviation over the largest, or just one if they share a unit.

    Scaling each column would magnify those that hardly vary, such as the corners of an image.
    """
    rows = np.argsort(y, kind="stable")
    rows = evenly_spaced(
        rows[np.isin(y[rows], evenly_spaced(np.unique(y), _MOST_CLASSES))], _MOST_ROWS
    )
    x, y = x[rows].astype(float), np.unique(y[rows], return_inverse=True)[1]
    # A column that varies only in its last digits is constant.
    ranges = np.ptp(x, 0)
    varies = ranges > 1e-13 * np.abs(x[0])
    if varies.sum() < 2:
        return np.array(1.0)
    unit_range = (x[:, varies] - x[0, varies]) / ranges[varies]
    deviation = unit_range.std(0)
    standard, spread = unit_range / deviation, deviation * (ranges[varies] / ranges.max())

    gain = 1.0 * _is_nearest(standard, y) - _is_nearest(standard * spread, y)
    evidence = gain.sum() / np.sqrt(max(np.abs(gain).sum(), 1))
    if evidence < (_CLEAR_GAIN if _look_alike(spread) else -_CLEAR_GAIN):
        return np.array(1.0)
    units = np.full(x.shape[1], np.median(spread))
    units[varies] = spread
    return units / units.max()


def _is_nearest(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each row is nearest to the mean of the other rows of its class."""
    size, mean, _ = Moments.of(x, y, y.max() + 1)
    distance = (x**2).sum(1, keepdims=True) - 2 * x @ mean.T + (mean**2).sum(1)
    distance[np.arange(len(y)), y] *= (size / np.maximum(size - 1, 1))[y] ** 2
    return (distance.argmin(1) == y) & (size[y] > 1)
