"""Classes and groups as points, whose squared distances roughly measure how badly they fit.

Distances between all of them are one matrix product, where the true likelihood needs a logarithm
for each pair and feature. They only guide proposals.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from ._marginal import Evidence
from ._state import Groups, State


class Places(NamedTuple):
    """A point has a coordinate for each feature's mean, and then one for each log precision."""

    of_classes: Float[Array, "classes coordinates"]
    mean_unit: Float[Array, "1 features"]
    scale: Float[Array, "1 features"]
    log_unit: Float[Array, ""]

    def of_groups(self, groups: Groups) -> Float[Array, "slots coordinates"]:
        return self.of(groups.mean, groups.precision)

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
