"""Fits the metric's constants by log loss, on familiar classes made to look new or unseen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.nn import logsumexp, softplus
from jaxtyping import Array, Float, Int

from ..._core import progress
from ...metric import (
    Classes,
    Constants,
    Metric,
    along_axes,
    log_odds,
    novelty_log_odds,
    predictives,
)

_STEPS = 30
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


def _mean(values: Array, weight: Array) -> Array:
    return jnp.where(weight > 0, weight * values, 0).sum() / jnp.maximum(weight.sum(), 1)


def trial_loss(constants: Constants, trial: Trial, along: Array) -> Float[Array, ""]:
    """The log loss of labels, plus that of telling unseen classes from known ones.

    `along` is the trial's rows along its axes, which the constants do not change.
    """
    parts, classes = predictives(trial.metric, constants, trial.classes)
    scores = log_odds(parts, classes, trial.x, along)
    labels = jnp.concatenate([trial.familiar, trial.new.ravel()])[None]
    scores, own = jnp.where(labels >= 0, scores, _ABSENT), labels == trial.y[:, None]

    def by_episode(values: Array) -> tuple[Array, Array]:
        """The log of the sum over the familiar classes, and with each episode's classes too."""
        old, new = jnp.split(values, [len(trial.familiar)], 1)
        old = logsumexp(old, 1, keepdims=True)
        return old, jnp.logaddexp(old, logsumexp(new.reshape(-1, *trial.new.shape), 2))

    familiar_weight = jnp.broadcast_to(trial.familiar_weight[:, None], trial.new_weight.shape)

    count = jnp.sum(trial.familiar >= 0) + jnp.sum(trial.new[0] >= 0)
    share = jnp.minimum(_NEW_SHARE + 1 / count, 0.5)

    def over_known(values: Array) -> Array:
        new = _mean(values, trial.new_weight)
        return (1 - share) * _mean(values, familiar_weight) + share * new

    label_loss = over_known(by_episode(scores)[1] - by_episode(jnp.where(own, scores, _ABSENT))[1])

    def novelty(is_known: Array) -> list[Array]:
        """Its log odds before and after each episode, if only these classes are known."""
        terms = scores + classes.novelty_offset[None], jnp.zeros_like(scores), scores, 2 * scores
        sums = (by_episode(jnp.where(is_known, term, _ABSENT)) for term in terms)
        return [
            novelty_log_odds(constants, odds - count, -jnp.expm1((squares - 2 * total).clip(max=0)))
            for odds, count, total, squares in zip(*sums, strict=True)
        ]

    # A withheld class is unseen before the episodes, and in one that lacks only that class.
    (before, after), (_, lacking) = novelty(labels >= 0), novelty((labels >= 0) & ~own)
    if_known = _mean(softplus(before), familiar_weight[:, :1]) + 2 * over_known(softplus(after))
    if_unseen = _mean(softplus(-before), trial.new_weight[:, :1]) + 2 * _mean(
        softplus(-lacking), trial.new_weight
    )
    return label_loss + _NOVELTY_WEIGHT * trial.new_weight.any() * (if_known + if_unseen) / 6


def _at(shift: Array | np.ndarray, start: Constants) -> Constants:
    return Constants(*(s + leeway * d for s, leeway, d in zip(start, _LEEWAY, shift, strict=True)))


_OPTIMISER = optax.adam(optax.cosine_decay_schedule(0.2, _STEPS), b1=0.7, b2=0.9, eps=1e-4)


@jax.jit
def _gradient(shift: Array, start: Constants, trial: Trial, along: Array) -> Array:
    return jax.grad(lambda shift: trial_loss(_at(shift, start), trial, along))(shift)


@jax.jit
def _update(shift: Array, state: optax.OptState, gradient: Array) -> tuple[Array, optax.OptState]:
    change, state = _OPTIMISER.update(gradient, state)
    return shift + change, state


def calibrate(trials: Sequence[Trial], classes: int) -> Constants:
    """The constants with the least mean loss. The fewer the `classes`, the nearer the defaults."""
    start, trials = default_constants(trials[0].x.shape[1]), jax.device_put(trials)
    tests = [(trial, along_axes(trial.metric.axes, trial.x)) for trial in trials]
    shift = np.zeros(len(start), np.float32)
    state = _OPTIMISER.init(shift)
    with progress("Calibrating the metric", _STEPS) as advance:
        for _ in range(_STEPS):
            gradient = np.mean([_gradient(shift, start, *test) for test in tests], 0)
            shift, state = jax.device_get(
                _update(shift, state, gradient + 2 * _SHRINKAGE / classes * shift)
            )
            advance(1)
    return Constants(*map(np.float32, _at(shift, start)))
