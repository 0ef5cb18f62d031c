"""Classes and groups as points, whose squared distances roughly measure how badly they fit.

Distances between all of them are one matrix product, where the true likelihood needs a logarithm
for each pair and feature. They only guide proposals.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from .._core import matmul
from ._marginal import Evidence
from ._state import Groups, State

# For each class.
_MANY_COORDINATES = 64


class Places(NamedTuple):
    """A point has a coordinate for each feature's mean, and then one for each log precision."""

    of_classes: Float[Array, "classes coordinates"]
    mean_unit: Float[Array, "1 features"]
    scale: Float[Array, "1 features"]
    log_unit: Float[Array, ""]

    def of_groups(self, groups: Groups) -> Float[Array, "slots coordinates"]:
        return self.of(groups.mean, groups.precision)

    def compact(self) -> Float[Array, "classes _"]:
        """The classes at the same distances from each other, in fewer coordinates if that pays."""
        classes, coordinates = self.of_classes.shape
        if coordinates < _MANY_COORDINATES * classes:
            return self.of_classes
        gram = matmul(self.of_classes, self.of_classes.T)
        # The ridge keeps rounding, or two classes at one place, from making it singular.
        return jnp.linalg.cholesky(gram + jnp.diag(1e-4 * gram.diagonal() + 1e-3))

    def of(self, mean: Array, precision: Array) -> Array:
        logs = jnp.log(precision / self.scale)
        return jnp.concatenate([self.mean_unit * mean, self.log_unit * logs], 1)


def places_of(state: State, evidence: Evidence, count: Array) -> Places:
    """They depend on level 3 and a shared alpha, and not on the tree or the levels below."""
    typical_rows = jnp.exp(jnp.log(count.clip(1)).sum() / jnp.sum(count > 0))
    hyper, half = state.hyper, typical_rows / 2
    alpha = 1 / hyper.alpha0 if state.groups.alpha.ndim else state.groups.alpha
    weight, scale = hyper.nu * typical_rows / (hyper.nu + typical_rows), hyper.scale[None]
    units = Places(scale, jnp.sqrt(weight * scale), scale, jnp.sqrt(alpha * half / (alpha + half)))
    # Two imagined rows of the typical variance steady a small class's.
    precision = (evidence.half_count + 1) / (evidence.half_scatter + 1 / scale)
    return units._replace(of_classes=units.of(evidence.mean, precision))
