"""Fits the metric's constants by log loss, on familiar classes made to look new or unseen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp, softplus
from jaxtyping import Array, Float, Int

from ..._core import matmul, progress, unoptimised
from ...metric import (
    Classes,
    Constants,
    Metric,
    along_axes,
    log_odds,
    novelty_log_odds,
    predictives,
)

# Adam (Kingma and Ba 2015) takes one trial a step, at a rate that falls to zero along a cosine.
_STEPS, _RATE, _MOMENTUM, _SMOOTHING = 36, 0.2, 0.7, 0.9
# The true share of rows that new classes will have is unknown. The loss gives them this much and
# one class's share more, which is a lot when classes are few.
_NEW_SHARE = 0.28
_NOVELTY_WEIGHT = 0.3
_SHRINKAGE = 0.1
_ABSENT = -1e4
# With this log of the Gamma's shape, all classes have one spread, and predictives are Gaussian.
GAUSSIAN_ALPHA = 40.0
# Correlated features repeat their evidence, so a log density is divided by the number of features
# over these: where it weighs components, and where it scores classes. Both are rounded from what
# calibration finds on embeddings and pixels.
_FEATURES_A_TEMPERATURE, _FEATURES_A_SCALE = 44, 32


class Trial(NamedTuple):
    """A metric fitted without some rows and some classes, and a test of it on those.

    In each episode the withheld classes are added from a few of their rows.
    """

    metric: Metric
    classes: Classes
    """The familiar classes, and then each episode's new ones."""
    familiar: Int[Array, " familiar"]
    new: Int[Array, "episodes new"]
    """The labels of those classes; -1 is padding."""
    x: Float[Array, "rows features"]
    y: Int[Array, " rows"]
    familiar_weight: Float[Array, " rows"]
    new_weight: Float[Array, "rows episodes"]
    """Positive for a row of a withheld class that is not one of the episode's examples."""


def default_constants(features: int) -> Constants:
    """Where calibration starts and what it shrinks to."""
    temperature = math.log(max(1, features / _FEATURES_A_TEMPERATURE))
    values = Constants(
        group_share=-0.2,
        within_weight=-1.4,
        between_weight=-0.4,
        signal=0.0,
        alpha=6.5,
        temperature=temperature,
        group_weight=0.8,
        class_weight=1.5,
        scale=-math.log(max(1, features / _FEATURES_A_SCALE)),
        few_scale=0.25,
        few_offset=0.3,
        added_scale=0.0,
        added_offset=0.6,
        novelty_scale=-0.2,
        novelty_offset=-1.5,
        novelty_few_offset=-0.8,
        novelty_doubt=1.5,
    )
    return Constants(*map(np.float32, values))


def uncalibrated_constants(features: int) -> Constants:
    """For too few rows to calibrate on: an isotropic metric, the same for every class."""
    never, zero = np.float32(_ABSENT), np.float32(0)
    return default_constants(features)._replace(
        alpha=np.float32(GAUSSIAN_ALPHA),
        within_weight=never,
        between_weight=never,
        group_weight=never,
        few_offset=zero,
        added_offset=zero,
        novelty_scale=zero,
        novelty_offset=np.float32(-0.5),
        novelty_few_offset=zero,
        novelty_doubt=zero,
    )


# How far each constant may be expected to lie from its default.
_LEEWAY = Constants(*[1.0] * len(Constants._fields))._replace(
    scale=2.0,
    few_offset=3.0,
    added_offset=2.0,
    novelty_offset=4.0,
    novelty_scale=2.0,
    novelty_few_offset=1.5,
    novelty_doubt=3.0,
)


def _shares(weight: Array) -> Array:
    return weight / jnp.maximum(weight.sum(), 1)


def _counted(trial: Trial) -> np.ndarray:
    """Classes by episodes: one for a familiar class, and for an episode's own new ones."""
    episodes, new = trial.new.shape
    return np.vstack([np.ones((len(trial.familiar), episodes)), np.eye(episodes).repeat(new, 0)])


def trial_loss(constants: Constants, trial: Trial) -> Float[Array, ""]:
    """The log loss of labels, plus that of telling unseen classes from known ones."""
    parts, classes = predictives(trial.metric, constants, trial.classes)
    scores = log_odds(parts, classes, trial.x, along_axes(parts.axes, trial.x))
    labels = jnp.concatenate([trial.familiar, trial.new.ravel()])[None]
    own = labels == trial.y[:, None]

    known, terms = (
        labels >= 0,
        [scores + classes.novelty_offset[None], 0 * scores, scores, 2 * scores],
    )
    # One array holds all that is summed over classes, since each sum apart takes time to compile.
    masks = jnp.stack([jnp.broadcast_to(known, own.shape), known & ~own])[None]
    values = jnp.where(masks, jnp.stack(terms)[:, None], _ABSENT)
    old, new = jnp.split(values, [len(trial.familiar)], 3)
    old = logsumexp(old, 3, keepdims=True)
    new = logsumexp(new.reshape(*old.shape[:3], *trial.new.shape), 4)
    # The last axis is before the episodes, and then with each episode's classes.
    odds, count, total, squares = jnp.concatenate([old, jnp.logaddexp(old, new)], 3)
    doubt = -jnp.expm1((squares - 2 * total).clip(max=0))
    with_own, lacking = novelty_log_odds(constants, odds - count, doubt)

    familiar, withheld = _shares(trial.familiar_weight[:, None]), _shares(trial.new_weight)
    present = jnp.sum(trial.familiar >= 0) + jnp.sum(trial.new[0] >= 0)
    share = jnp.minimum(_NEW_SHARE + 1 / present, 0.5)
    if_known = (1 - share) * familiar / len(trial.new) + share * withheld
    right = matmul(jnp.where(own, scores, 0), jnp.asarray(_counted(trial)))
    label_loss = jnp.sum(if_known * (total[0, :, 1:] - right))

    # A withheld class is unseen before the episodes, and in one that lacks only that class.
    weights = [
        jnp.hstack([familiar, 2 * if_known]),
        jnp.hstack([_shares(trial.new_weight[:, :1]), 2 * withheld]),
    ]
    novelty_loss = jnp.sum(jnp.stack(weights) * softplus(jnp.stack([with_own, -lacking])))
    return label_loss + _NOVELTY_WEIGHT * trial.new_weight.any() * novelty_loss / 6


def _at(shift: Array | np.ndarray, start: Constants) -> Constants:
    return Constants(*(s + leeway * d for s, leeway, d in zip(start, _LEEWAY, shift, strict=True)))


@jax.jit
def _gradient(shift: Array, start: Constants, trial: Trial) -> Array:
    return jax.grad(lambda shift: trial_loss(_at(shift, start), trial))(shift)


def calibrate(trials: Sequence[Trial], classes: int) -> Constants:
    """The constants with the least mean loss. The fewer the `classes`, the nearer the defaults."""
    start, trials = default_constants(trials[0].x.shape[1]), jax.device_put(trials)
    shift, mean, square = np.zeros((3, len(start)), np.float32)
    with progress("Calibrating the metric", _STEPS) as advance:
        for step in range(_STEPS):
            gradient = np.asarray(unoptimised(_gradient)(shift, start, trials[step % len(trials)]))
            gradient = gradient + 2 * _SHRINKAGE / classes * shift
            # These weights undo the running means' start at zero.
            mean += (gradient - mean) * (1 - _MOMENTUM) / (1 - _MOMENTUM ** (step + 1))
            square += (gradient**2 - square) * (1 - _SMOOTHING) / (1 - _SMOOTHING ** (step + 1))
            rate = _RATE * (1 + math.cos(math.pi * step / _STEPS)) / 2
            shift = shift - rate * mean / (np.sqrt(square) + 1e-4)
            advance(1)
    return Constants(*map(np.float32, _at(shift, start)))
