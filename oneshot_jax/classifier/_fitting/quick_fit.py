"""A quick, uncalibrated fit, through which an encoder is trained."""

import jax
import numpy as np

from ... import hierarchy
from ..._core import unoptimised
from ...metric import Classes, MetricHead, Params, predictives
from .._moments import Moments
from .._scaling import Scaling
from .calibration import default_constants
from .components import measure
from .extent import unlimited_extent
from .tree import sample_state
from .whitening import Whitening

_SWEEPS = 10
# Smaller super-categories share the pooled component, so that all heads have one shape.
_COMPONENTS = 8


def _scaling(x: np.ndarray) -> Scaling:
    origin = x.mean(0, dtype=float)
    return Scaling(origin, np.array(max(np.sqrt(np.mean((x - origin) ** 2)), 1e-12)))


def sampled_tree(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Each class's super-category, after a few sweeps."""
    moments = Moments.of(_scaling(x).apply(x), y, y.max() + 1)
    return np.asarray(sample_state(moments, hierarchy.Prior(), None, _SWEEPS, seed, None).parent)


def training_head(
    x: np.ndarray, y: np.ndarray, parent: np.ndarray | None, sharpness: float, examples: int
) -> Params:
    """Parameters for `metric.episode_loss`. Without a tree, no class has axes of its own.

    Calibration on rows that the encoder is learning would make the head ever surer, until only its
    mistakes taught it anything. Instead, the score of a class with this many `examples` changes by
    about the `sharpness` for each unit of cosine.
    """
    scaling, features, group = _scaling(x), x.shape[1], np.full(y.max() + 1, -1)
    rows, constants, never = scaling.apply(x), default_constants(features), np.float32(-1e4)
    if parent is None:
        constants = constants._replace(within_weight=never, between_weight=never)
    else:
        rank = np.argsort(np.argsort(-np.bincount(parent), kind="stable"))[parent]
        group = np.where(rank < _COMPONENTS - 1, rank, -1)
    whitening = Whitening.fit(rows, y)
    embedding, metric, _ = measure(
        rows, y, whitening, whitening.default_regularisation(), group, 0 * group - 1, _COMPONENTS
    )
    gain = metric.signal / (metric.signal + 1 / examples)
    slope = features * (metric.signal + 1) * gain / (1 + gain / examples)
    constants = constants._replace(scale=np.log(sharpness / slope), few_scale=np.float32(0))
    one, inferred = np.ones(1), np.full(1, -1)
    nothing = Classes._make([one, np.zeros((1, features)), 0 * one, inferred, inferred, one])
    parts, classes = unoptimised(predictives)(metric, constants, nothing)
    head = MetricHead(embedding, unlimited_extent(features), constants, parts, classes, metric)
    fields = [*scaling, head, np.zeros(1, bool), None, np.zeros(())]
    return jax.device_put(Params._make(fields))
