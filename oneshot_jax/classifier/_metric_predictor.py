"""The default predictor: a calibrated metric on top of the sampled tree."""

import functools
from typing import NamedTuple

import jax
import numpy as np

from .._core import in_tiles, tiles, unoptimised
from ..metric import (
    Classes,
    Constants,
    Embedding,
    Extent,
    Metric,
    MetricHead,
    as_one_row,
    class_weights,
    components,
    embedded,
    predictives,
)
from ._bounds import Bounds
from ._prototypes import INFERRED, Prototypes
from ._scaling import Scaling

_CLASS_TILE = 64
# With one shape for all batches, a row is forgotten with the rounding with which it was learned.
_ROW_TILE = 128


def embed_rows(embedding: Embedding, x: np.ndarray) -> np.ndarray:
    """Scaled rows, embedded on the device."""
    kernel = functools.partial(embedded, jax.device_put(embedding))
    return in_tiles(kernel, x, _ROW_TILE).astype(float)


class MetricPredictor(NamedTuple):
    """Scores classes from their counts, embedded means and scatters."""

    bounds: Bounds
    scaling: Scaling
    embedding: Embedding
    extent: Extent
    metric: Metric
    packed_axes: np.ndarray
    """What a file keeps of the metric's axes, and what they were made from."""
    constants: Constants
    parent: np.ndarray
    """The super-category of each class that `fit` saw."""
    is_base: np.ndarray
    """Whether that class is a base class: one that had enough rows to shape the metric."""
    own: np.ndarray
    """That class's own component, or -1."""
    uncalibrated: np.ndarray
    """There were too few rows to calibrate on."""
    on_sphere: np.ndarray
    """The embedding gives all rows one length."""
    length: np.ndarray
    """What a typical row was divided by, with which pictures undo the embedding."""
    split_gain: np.ndarray
    """What a row gains, in log likelihood, when a base class is cut in two."""
    trust: np.ndarray
    """Multiplies all scores. It is under one if calibration tested rows that had no labels."""

    @property
    def least_room(self) -> int:
        return _CLASS_TILE

    @property
    def _mean_length(self) -> np.ndarray:
        return self.embedding.radius * self.on_sphere

    def embed(self, x: np.ndarray) -> np.ndarray:
        """Rows as the prototypes learn them."""
        return embed_rows(self.embedding, self.scaling.apply(self.bounds.mended(x)))

    def place(self, prototypes: Prototypes) -> np.ndarray:
        """Each prototype's super-category; one past the last stands for a new one."""
        parent = prototypes.known_parents(self.parent)
        unplaced = parent == INFERRED
        if unplaced.any():
            weights, _ = self._weights(prototypes.take(unplaced))
            parent[unplaced] = np.minimum(weights.argmax(1), self.parent.max() + 1)
        return parent

    def head(self, prototypes: Prototypes, room: int) -> MetricHead:
        """The prototypes' predictives, and then others that mean nothing, to make `room`."""
        frozen, blocks = jax.device_put((self.metric, self.constants)), []
        for tile in self._class_tiles(prototypes):
            parts, block = unoptimised(predictives)(*frozen, tile)
            blocks.append(block)

        def joined(*values: jax.Array) -> np.ndarray:
            whole = np.concatenate(values)
            return np.resize(whole, (room, *whole.shape[1:]))

        classes = jax.tree.map(joined, *blocks)
        metric = self.metric._replace(axes=self.metric.axes[:0])
        answering = self.embedding, self.extent, self.constants, parts, classes
        return MetricHead(*answering, metric, self.trust, self.uncalibrated, self._mean_length)

    def mean_and_variance(self, prototype: Prototypes) -> tuple[np.ndarray, np.ndarray]:
        """One prototype's mean and variances, mapped back to the features by least squares."""
        back = np.linalg.pinv(self.embedding.transform.astype(float)) * self.length
        back *= self.scaling.unit
        within = np.asarray(components(self.metric, self.constants).within)
        _, (weights,) = self._weights(prototype)
        variance = weights @ within[:, -1] * (back**2).sum(0)
        for weight, axes, along in zip(weights, np.asarray(self.metric.axes), within, strict=True):
            variance += weight * (along[:-1] - along[-1]) @ (axes @ back) ** 2
        return self.scaling.origin + prototype.moments.mean[0] @ back, variance

    def _weights(self, prototypes: Prototypes) -> list[np.ndarray]:
        """Each prototype's weights on the super-categories, and on all components."""
        weigh = functools.partial(unoptimised(class_weights), self.metric, self.constants)
        by_tile = map(weigh, self._class_tiles(prototypes))
        return [np.vstack(kind)[: len(prototypes.label)] for kind in zip(*by_tile, strict=True)]

    def _class_tiles(self, prototypes: Prototypes) -> list[Classes]:
        is_base = (prototypes.source >= 0) & self.is_base[prototypes.source]
        group = np.where(
            is_base | (prototypes.group != INFERRED), prototypes.known_parents(self.parent), -1
        )
        group[group > self.parent.max()] = len(self.metric.level) - 1
        own = np.where(is_base, self.own[prototypes.source], -1)
        size, mean, scatter = prototypes.moments
        scatter = np.maximum(scatter.sum(1), 0)
        classes = Classes._make([1.0 * size, mean, scatter, group, own, 1.0 * ~is_base])
        if self.uncalibrated:
            classes = as_one_row(classes, self._mean_length)
        padded = tiles(tuple(classes), _CLASS_TILE)
        return [Classes(np.maximum(size, 1.0), *rest) for size, *rest in padded]
