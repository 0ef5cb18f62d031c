"""Puts labelled rows and a pile into the space in which their neighbours are found."""

import numpy as np

from ..._core import row_chunks
from .._fitted import FittedClassifier
from .._fitting import FEW_FEATURES, scaled_sample, whitened_by_labels
from .._metric_predictor import MetricPredictor
from .._stream import Stream

# Labels are spread in an array of rows by classes.
_MOST_CELLS = 2**26


def sampled(count: int, most: int, classes: int, rng: np.random.Generator) -> np.ndarray:
    """The positions, in order, of the rows of a pile that are used."""
    return np.sort(rng.permutation(count)[: min(most, _MOST_CELLS // classes)])


def normalised(centred: np.ndarray) -> np.ndarray:
    """With a mean squared length of one. Rows of many features all get about that length."""
    squares = np.einsum("nd,nd->n", centred, centred)[:, None]
    mean = max(squares.mean(), 1e-30)
    squares = (squares + mean / 100) / 1.01 if centred.shape[1] > FEW_FEATURES else mean
    return (centred / np.sqrt(squares)).astype(np.float32)


def own_space(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Without a model. The first rows have the classes `y`, whose scatter is whitened."""
    rows = scaled_sample(Stream.of(x), np.arange(len(x)), rng).rows
    return normalised(whitened_by_labels(rows, y, rng) if len(y) else rows)


def model_space(fitted: FittedClassifier, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The mean of each prototype that has rows, and then the rows, as the model embeds them."""
    size, mean, _ = fitted.prototypes.moments
    parts = [mean[size > 0], *(fitted.predictor.embed(x[rows]) for rows in row_chunks(x))]
    z = np.concatenate(parts, dtype=np.float32)
    if isinstance(fitted.predictor, MetricPredictor):
        return normalised(z - z.mean(0))
    return own_space(z, np.zeros(0, int), rng)
