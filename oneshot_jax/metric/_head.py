"""The default classifier's head: from scaled rows to the odds of classes and of novelty."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array

from ._components import Components, Constants
from ._embedding import Embedding, embedded
from ._foreign import Extent, log_foreign
from ._predictive import Predictives, log_odds


class MetricHead(NamedTuple):
    embedding: Embedding
    extent: Extent
    constants: Constants
    components: Components
    classes: Predictives

    def scores(self, x: Array, odds: bool = True) -> Array:
        return log_odds(self.components, self.classes, embedded(self.embedding, x), odds)

    def novelty(self, x: Array, scores: Array, count: Array) -> Array:
        known = logsumexp(scores + self.classes.novelty_offset[None], 1) - jnp.log(count)
        foreign = log_foreign(self.extent, self.embedding.whitened(x))
        return novelty_log_odds(self.constants, known) + foreign


def novelty_log_odds(constants: Constants, known: Array) -> Array:
    """The log Bayes factor for an unseen class, from the log of the known classes' mean odds."""
    return jnp.exp(constants.novelty_scale) * (constants.novelty_offset - known)
