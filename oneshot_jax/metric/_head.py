"""The default classifier's head: from scaled rows to the odds of classes and of novelty."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array

from ._components import Components, Constants
from ._embedding import Embedding, embedded
from ._foreign import Extent, log_foreign
from ._predictive import Predictives, along_axes, log_odds


class MetricHead(NamedTuple):
    embedding: Embedding
    extent: Extent
    constants: Constants
    components: Components
    classes: Predictives

    def scores(self, x: Array, odds: bool = True) -> Array:
        z = embedded(self.embedding, x)
        return log_odds(self.components, self.classes, z, along_axes(self.components.axes, z), odds)

    def novelty(self, x: Array, scores: Array, count: Array) -> Array:
        terms = novelty_terms(self.constants, self.classes, scores)
        known = logsumexp(terms, 1) - jnp.log(count)
        foreign = log_foreign(self.extent, self.embedding.whitened(x))
        return novelty_log_odds(self.constants, known) + foreign


def novelty_terms(constants: Constants, classes: Predictives, scores: Array) -> Array:
    """The log of each class's term in the power mean of the known classes' odds."""
    # Minus infinity, for a class without rows, would have no gradient.
    finite = jnp.maximum(scores, -1e30)
    return jnp.exp(constants.novelty_order) * (finite + classes.novelty_offset[None])


def novelty_log_odds(constants: Constants, log_mean_term: Array) -> Array:
    """The log Bayes factor for an unseen class."""
    known = log_mean_term / jnp.exp(constants.novelty_order)
    return jnp.exp(constants.novelty_scale) * (constants.novelty_offset - known)
