"""The default classifier's head: from scaled rows to the odds of classes and of novelty."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.nn import logsumexp, softmax
from jaxtyping import Array

from ._components import Components, Constants, Scalar
from ._embedding import Embedding, embedded
from ._foreign import Extent, log_foreign
from ._predictive import Predictives, along_axes, log_odds


class MetricHead(NamedTuple):
    embedding: Embedding
    extent: Extent
    constants: Constants
    components: Components
    classes: Predictives
    trust: Scalar = 1.0
    """Multiplies the log odds of classes and of an unseen one."""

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


def novelty_log_odds(constants: Constants, known: Array, doubt: Array) -> Array:
    """The log Bayes factor for an unseen class.

    `known` is the log of the known classes' mean odds, and `doubt` is the chance that two draws of
    the row's label differ.
    """
    evidence = constants.novelty_offset - known + constants.novelty_doubt * doubt
    return jnp.exp(constants.novelty_scale) * evidence
