"""The learned metric's components: the hierarchy's upper levels, along their own axes.

A component is a model of classes: rows scatter about their class's mean, and class means about the
component's centre. Both covariances are diagonal along the component's axes and the same in every
other direction.
"""

from typing import Any, NamedTuple, TypeAlias

import jax.numpy as jnp
from jax.nn import sigmoid, softmax
from jaxtyping import Array, Float, Int

# A component's level. The last component is pooled; it also stands for a group not yet seen.
UNUSED, GROUP, CLASS, POOLED = -1, 0, 1, 2

# A number on the host, or a tracer during calibration.
Scalar: TypeAlias = Any


class Metric(NamedTuple):
    """What the familiar classes' rows give, in units of their mean within-class variance.

    Variances have an entry for each axis, and a last one for all other directions.
    """

    level: Int[Array, " components"]
    size: Float[Array, " components"]
    """How many familiar classes a component has."""
    mean_sum: Float[Array, "components features"]
    axes: Float[Array, "components rank features"]
    within: Float[Array, "components rank+1"]
    total: Float[Array, "components rank+1"]
    """The variance of all rows, scaled to a mean of one."""
    signal: Float[Array, ""]
    """The mean variance of the classes' means."""
    narrow: Float[Array, ""]
    """One if rows that scatter too little are partly copies. Older files have zero."""
    sphere: Float[Array, ""]
    """One if a class's mean is as long as its spread implies, and otherwise zero."""


class Constants(NamedTuple):
    """What calibration learns. Shares are logits, and factors are logarithms."""

    group_share: Scalar
    """Of the variance of class means, the share that lies between super-categories."""
    within_weight: Scalar
    """The measured share of the within-class covariance; the rest is isotropic."""
    between_weight: Scalar
    """The same for the covariance of class means."""
    signal: Scalar
    alpha: Scalar
    """The shape of the Gamma from which a class draws its own precision."""
    temperature: Scalar
    """Divides log densities where they weigh components, since features are not independent."""
    group_weight: Scalar
    class_weight: Scalar
    """The two finer levels' log weights, against the pooled level."""
    scale: Scalar
    """The power to which a row's likelihood is raised, for the same reason."""
    few_scale: Scalar
    few_offset: Scalar
    """Both apply in proportion to 1 / rows."""
    added_scale: Scalar
    added_offset: Scalar
    """Both apply to a class that had no part in the metric."""
    novelty_scale: Scalar
    novelty_offset: Scalar
    novelty_few_offset: Scalar
    novelty_doubt: Scalar
    """An unseen class often lies between known ones, so doubt about the label is a sign of one."""


class Components(NamedTuple):
    """The prior that each component gives a class."""

    axes: Float[Array, "components rank features"]
    centre: Float[Array, "components features"]
    centre_along: Float[Array, "components rank"]
    within: Float[Array, "components rank+1"]
    between: Float[Array, "components rank+1"]
    directions: Float[Array, " rank+1"]
    """How many directions each variance stands for."""
    log_prior: Float[Array, "2 components"]
    """The prior over components at each of the two finer levels."""
    level_weight: Float[Array, " 3"]
    alpha: Float[Array, ""]
    temperature: Float[Array, ""]
    power: Float[Array, ""]


def components(metric: Metric, constants: Constants) -> Components:
    """The measurements, shrunk and weighted as the constants say."""
    _, rank, features = metric.axes.shape
    share, signal = sigmoid(constants.group_share), metric.signal * jnp.exp(constants.signal)
    # The posterior variance of a group's centre, over the signal.
    centre_variance = 1 / (1 / share + metric.size[:, None] / (1 - share))
    centre = centre_variance / (1 - share) * metric.mean_sum
    shape = 1 + sigmoid(constants.between_weight) * (metric.total - 1)

    counts = jnp.where(metric.level[None] == jnp.array([[GROUP], [CLASS]]), metric.size[None], 0)
    logits = jnp.stack([constants.group_weight, constants.class_weight])
    level_weight = softmax(jnp.append(jnp.where(counts.sum(1) > 0, logits, -jnp.inf), 0))
    counts = counts.at[:, -1].set(1)
    return Components(
        metric.axes,
        centre,
        jnp.sum(metric.axes * centre[:, None], 2),
        1 + sigmoid(constants.within_weight) * (metric.within - 1),
        signal * (centre_variance + 1 - share) * shape,
        jnp.append(jnp.ones(rank), features - rank),
        jnp.log(counts / counts.sum(1, keepdims=True)),
        level_weight,
        *map(jnp.exp, (constants.alpha, constants.temperature, constants.scale)),
    )
