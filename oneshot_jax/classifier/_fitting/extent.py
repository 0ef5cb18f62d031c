"""Measures where rows of any class lie, and from what distance a row counts as foreign."""

import numpy as np

from ..._core import evenly_spaced, principal_axes, product
from ...metric import Embedding, Extent
from .rehearsal import Rehearsal

_RANK, _RIDGE = 48, 1.0
_FOLDS, _MOST_ROWS, _FEWEST_ROWS = 5, 4096, 3
# A row as far out as this share of the held-out rows has these log odds of being foreign. They rise
# by the slope for each step as large as that from the median row to that one.
_QUANTILE, _LOG_ODDS, _SLOPE = 0.95, -4.0, 10.0


def unlimited_extent(features: int) -> Extent:
    """One to which no row is foreign."""
    zero = np.zeros((), np.float32)
    return Extent._make([np.zeros(features) + zero, np.zeros((1, features)), zero, zero - 1e4])


def _axes(x: np.ndarray) -> np.ndarray:
    """For centred rows. Each is as long as the root of the share of a square that it forgives."""
    variances, axes = principal_axes(x)
    rest = x.shape[1] - min(_RANK, x.shape[1] - 1)
    variances += _RIDGE * variances.mean() + 1e-12
    return axes[:, rest:] * np.sqrt(np.maximum(1 - variances[:rest].mean() / variances[rest:], 0))


def _held_out_distances(x: np.ndarray, folds: list[np.ndarray]) -> np.ndarray:
    distances = []
    for is_held in folds:
        centred = x - x[~is_held].mean(0)
        along = centred[is_held] @ _axes(centred[~is_held])
        distances.append((centred[is_held] ** 2).sum(1) - (along**2).sum(1))
    return np.log(np.maximum(np.concatenate(distances), 1e-12))


def _folds(y: np.ndarray, classes: int, rng: np.random.Generator) -> list[np.ndarray]:
    # Whole classes are held out where there are enough, since later classes must not be foreign.
    unit = np.unique(y, return_inverse=True)[1] if classes >= _FOLDS else np.arange(len(y))
    fold = (rng.permutation(unit.max() + 1) % _FOLDS)[unit]
    return [fold == number for number in np.unique(fold)]


def fit_extent(
    x: np.ndarray,
    y: np.ndarray,
    embedding: Embedding,
    rng: np.random.Generator,
    rehearsal: Rehearsal | None,
) -> Extent:
    """From centred rows and their classes. The embedding's transform has orthogonal columns."""
    if len(x) < _FEWEST_ROWS:
        return unlimited_extent(x.shape[1])
    rows = evenly_spaced(rng.permutation(len(x)), _MOST_ROWS)
    if rehearsal is None:
        distances = _held_out_distances(x[rows], _folds(y[rows], y.max() + 1, rng))
    else:
        distances = _held_out_distances(rehearsal.x, [rehearsal.is_unseen])
    middle, far = np.quantile(distances, [0.5, _QUANTILE])
    slope = _SLOPE / max(far - middle, 0.05)
    squares = (embedding.transform**2).sum(0)
    axes = product(_axes(x[rows]).T, embedding.transform) / squares
    parts = squares**-0.5, axes, slope, _LOG_ODDS - slope * far
    return Extent._make([np.asarray(part, np.float32) for part in parts])
