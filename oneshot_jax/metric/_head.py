"""The default classifier's head: from scaled rows to the odds of classes and of novelty."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import logsumexp, softmax
from jaxtyping import Array

from .._core import matmul
from ._components import Components, Constants, Metric, Scalar
from ._embedding import Embedding, embedded
from ._foreign import Extent, log_foreign
from ._predictive import Classes, Predictives, along_axes, as_one_row, log_odds, predictives


class MetricHead(NamedTuple):
    embedding: Embedding
    extent: Extent
    constants: Constants
    components: Components
    classes: Predictives
    metric: Metric
    """What the components came from. Its axes are left to them, so that they are held once."""
    trust: Scalar = 1.0
    """Multiplies the log odds of classes and of an unseen one."""
    uncalibrated: Scalar = False
    mean_length: Scalar = 0.0
    """With too few rows to calibrate on, classes go through `as_one_row` with this length."""

    def scores(self, x: Array, odds: bool = True) -> Array:
        z = embedded(self.embedding, x)
        along = along_axes(self.components.axes, z)
        return self.trust * log_odds(self.components, self.classes, z, along, odds)

    def novelty(self, x: Array, scores: Array, count: Array) -> Array:
        scores = scores / self.trust
        known = logsumexp(scores + self.classes.novelty_offset[None], 1) - jnp.log(count)
        doubt = 1 - (softmax(scores, 1) ** 2).sum(1)
        foreign = log_foreign(self.extent, self.embedding.whitened(x))
        return self.trust * novelty_log_odds(self.constants, known, doubt) + foreign

    def taught(self, x: Array, member: Array) -> "MetricHead":
        size, mean, scatter = member_moments(embedded(self.embedding, x), member)
        inferred = jnp.full(len(size), -1)
        classes = Classes(size, mean, scatter.sum(1), inferred, inferred, jnp.ones_like(size))
        classes = jax.tree.map(
            lambda one_row, whole: jnp.where(self.uncalibrated, one_row, whole),
            as_one_row(classes, self.mean_length),
            classes,
        )
        metric = self.metric._replace(axes=self.components.axes)
        return self._replace(classes=predictives(metric, self.constants, classes)[1])


def member_moments(x: Array, member: Array) -> tuple[Array, Array, Array]:
    """Each class's count, mean and scatter. A row's classes, if it has several, are copies."""
    size = member.sum(1)
    mean = matmul(member, x) / size[:, None]
    return size, mean, matmul(member, (x - mean[member.argmax(0)]) ** 2)


def novelty_log_odds(constants: Constants, known: Array, doubt: Array) -> Array:
    """The log Bayes factor for an unseen class.

    `known` is the log of the known classes' mean odds, and `doubt` is the chance that two draws of
    the row's label differ.
    """
    evidence = constants.novelty_offset - known + constants.novelty_doubt * doubt
    return jnp.exp(constants.novelty_scale) * evidence
