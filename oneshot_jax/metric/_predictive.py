"""Each class's Student-t predictive, with its mean and its own precision integrated out.

A class averages its squared distances under the components at three levels. That average is a
quadratic form, so all the classes' distances are three matrix products. See docs/metric.md.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.nn import logsumexp, one_hot, softmax
from jaxtyping import Array, Float, Int

from .._core import log1p, matmul, stirling_error
from ._components import Components, Constants, Metric, Scalar, components

# A class with this many rows is taken to be halfway between the usual spread and its rows' own.
_ROWS_TO_SHOW_SPREAD = 10


class Classes(NamedTuple):
    size: Float[Array, " classes"]
    mean: Float[Array, "classes features"]
    scatter: Float[Array, " classes"]
    """The sum of the rows' squared distances from their mean."""
    group: Int[Array, " classes"]
    """The class's component at the level of groups, or -1 to infer it."""
    own: Int[Array, " classes"]
    """The same at the level of classes."""
    added: Float[Array, " classes"]
    """One for a class that had no part in the metric, and otherwise zero."""


class Predictives(NamedTuple):
    """The first four give a row's squared distance from each class."""

    along: Float[Array, "classes axes"]
    """What multiplies the row's squares along all the components' axes."""
    linear: Float[Array, "classes features"]
    length: Float[Array, " classes"]
    constant: Float[Array, " classes"]
    volume: Float[Array, " classes"]
    """The log determinant of the covariance, at a precision of one."""
    shape: Float[Array, " classes"]
    rate: Float[Array, " classes"]
    """The Gamma posterior of the class's precision."""
    scale: Float[Array, " classes"]
    offset: Float[Array, " classes"]
    novelty_offset: Float[Array, " classes"]


@jax.jit
def along_axes(axes: Array, x: Array) -> Float[Array, "rows components rank"]:
    # As an einsum, this would copy the axes on every call.
    return matmul(x, axes.reshape(-1, axes.shape[2]).T).reshape(-1, *axes.shape[:2])


def _distances(parts: Components, x: Array, along: Array, variance: Array) -> tuple[Array, Array]:
    """Each row's squared distance from each centre, and the log determinants.

    `variance` is (rows or 1, components, rank + 1).
    """
    squares = (along - parts.centre_along[None]) ** 2
    distance = (
        (x**2).sum(1)[:, None] - 2 * matmul(x, parts.centre.T) + (parts.centre**2).sum(1)[None]
    )
    extra = 1 / variance[..., :-1] - 1 / variance[..., -1:]
    volume = matmul(jnp.log(variance), parts.directions)
    return (squares * extra).sum(2) + distance / variance[..., -1], volume


def _log_student_t(
    parts: Components, distance: Array, volume: Array, shape: Array, rate: Array
) -> Array:
    """The log of the mean of a tempered Gaussian over a Gamma precision, divided by the power.

    In this form it tends to the Gaussian's log density as the shape grows, even in float32.
    """
    half = parts.power * parts.axes.shape[2] / 2
    peak = (shape + half - 0.5) * log1p(half / shape) + half * (jnp.log(shape / rate) - 1)
    peak += stirling_error(shape + half) - stirling_error(shape)
    fall = (shape + half) * log1p(parts.power * jnp.maximum(distance, 0) / (2 * rate))
    return (peak - fall) / parts.power - volume / 2


def _steadied(metric: Metric, classes: Classes) -> Classes:
    """A few rows can look much narrower or broader than their class is. This discounts that."""
    others, features = classes.size - 1, classes.mean.shape[1]
    variance = classes.scatter / (jnp.maximum(others, 1) * features)
    expected = variance + (1 - variance) / (1 + (others / _ROWS_TO_SHOW_SPREAD) ** 2)

    # Near-duplicates count as fewer rows. This is one less the correlation between two of them.
    least = metric.narrow * expected
    fresh = jnp.where(variance < least, variance / (least + 1e-30), 1)
    size = classes.size / (1 + others * (1 - fresh))
    scatter = classes.scatter * (size - 1) / jnp.maximum(others * fresh, 1e-6)

    # On a sphere, rows that scatter more have a shorter mean, which would draw in stray rows.
    gained = metric.sphere * fresh * (variance - expected) * features * others / classes.size
    stretch = jnp.sqrt(jnp.maximum(1 + gained / ((classes.mean**2).sum(1) + 1e-6), 0.1))
    return classes._replace(size=size, scatter=scatter, mean=classes.mean * stretch[:, None])


def as_one_row(classes: Classes, length: Scalar) -> Classes:
    """Each class as one row at its mean, which is given this `length` unless that is zero.

    Uncalibrated densities favour some class sizes over others. Nearest means do not.
    """
    stretch = length * ((classes.mean**2).sum(1, keepdims=True) + 1e-24) ** -0.5 + (length == 0)
    return classes._replace(
        size=classes.size**0, mean=classes.mean * stretch, scatter=0 * classes.scatter
    )


def _weights(parts: Components, classes: Classes, along: Array) -> tuple[Array, Array, Array]:
    """The weights on super-categories and on all components, and the means' squared distances."""
    variance = parts.between[None] + parts.within[None] / classes.size[:, None, None]
    distance, volume = _distances(parts, classes.mean, along, variance)
    fit = -(distance + volume) / (2 * parts.temperature)
    known = jnp.stack([classes.group, classes.own])
    inferred = softmax(parts.log_prior[:, None] + fit[None], 2)
    member = jnp.where(known[..., None] >= 0, one_hot(known, fit.shape[1]), inferred)
    weight = parts.level_weight[0] * member[0] + parts.level_weight[1] * member[1]
    weight = weight.at[:, -1].add(parts.level_weight[2])
    return member[0], weight, (weight * distance).sum(1)


@jax.jit
def class_weights(metric: Metric, constants: Constants, classes: Classes) -> tuple[Array, Array]:
    """Each class's weights on the super-categories, and on all components together."""
    parts, classes = components(metric, constants), _steadied(metric, classes)
    return _weights(parts, classes, along_axes(parts.axes, classes.mean))[:2]


@jax.jit
def predictives(
    metric: Metric, constants: Constants, classes: Classes
) -> tuple[Components, Predictives]:
    """All that `log_odds` needs. No class's entries depend on another class."""
    parts, classes = components(metric, constants), _steadied(metric, classes)
    mean, size = classes.mean, classes.size[:, None, None]
    along = along_axes(parts.axes, mean)
    _, weight, mean_distance = _weights(parts, classes, along)

    gain = size * parts.between[None] / (size * parts.between[None] + parts.within[None])
    variance = parts.within[None] * (1 + gain / size)
    precision = weight[..., None] / variance

    # First treat every direction as one of the rest, then put the axes right.
    rest_gain, rest = gain[..., -1], precision[..., -1]
    on_centre, on_mean = rest * (1 - rest_gain), rest * rest_gain
    linear = matmul(on_centre, parts.centre) + on_mean.sum(1, keepdims=True) * mean
    square = on_centre * (1 - rest_gain) * (parts.centre**2).sum(1)[None]
    square += 2 * on_centre * rest_gain * matmul(mean, parts.centre.T)
    square += on_mean * rest_gain * (mean**2).sum(1, keepdims=True)

    gap = along - parts.centre_along[None]
    right, wrong = (parts.centre_along[None] + g * gap for g in (gain[..., :-1], gain[..., -1:]))
    pull_right, pull_wrong = precision[..., :-1] * right, precision[..., -1:] * wrong
    linear += jnp.einsum(
        "ckr,krd->cd", pull_right - pull_wrong, parts.axes, precision=lax.Precision.HIGHEST
    )

    # Only the scatter's trace is kept. This is its distance if it has the covariance's shape.
    features, few = mean.shape[1], 1 / classes.size
    scatter = classes.scatter * features / matmul(weight, matmul(parts.within, parts.directions))
    return parts, Predictives(
        along=(precision[..., :-1] - precision[..., -1:]).reshape(len(mean), -1),
        linear=-2 * linear,
        length=rest.sum(1),
        constant=square.sum(1) + (pull_right * right - pull_wrong * wrong).sum((1, 2)),
        volume=(weight * matmul(jnp.log(variance), parts.directions)).sum(1),
        shape=parts.alpha + parts.power * classes.size * features / 2,
        rate=parts.alpha + parts.power * (scatter + jnp.maximum(mean_distance, 0)) / 2,
        scale=jnp.exp(
            constants.scale + constants.few_scale * few + constants.added_scale * classes.added
        ),
        offset=constants.few_offset * few + constants.added_offset * classes.added,
        novelty_offset=constants.novelty_few_offset * few,
    )


def _log_unseen(parts: Components, x: Array, along: Array) -> Float[Array, " rows"]:
    """Each row's log density under a class that has no rows."""
    distance, volume = _distances(parts, x, along, (parts.between + parts.within)[None])
    each = _log_student_t(parts, distance, volume, parts.alpha, parts.alpha)
    by_level = logsumexp(parts.log_prior[:, None] + each[None] / parts.temperature, 2)
    levels = jnp.concatenate([parts.temperature * by_level, each[None, :, -1]])
    return matmul(parts.level_weight, levels)


def log_odds(
    parts: Components,
    classes: Predictives,
    x: Float[Array, "rows features"],
    along: Float[Array, "rows components rank"],
    odds: bool = True,
) -> Float[Array, "rows classes"]:
    """The calibrated log odds of each class against one not yet seen, or else its log density."""
    each = jax.tree.map(lambda value: value[None], classes)
    distance = matmul((along**2).reshape(x.shape[0], -1), classes.along.T)
    distance += matmul(x, classes.linear.T)
    distance += (x**2).sum(1, keepdims=True) * each.length + each.constant
    density = _log_student_t(parts, distance, each.volume, each.shape, each.rate)
    if odds:
        density -= _log_unseen(parts, x, along)[:, None]
    return each.scale * density + each.offset
