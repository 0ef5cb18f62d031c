"""A broad component, for rows that are foreign to the whole hierarchy."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from .._core import matmul

# Strong evidence for a known class outweighs this, so a class added from afar keeps its rows.
_MOST_LOG_ODDS = 5.0


class Extent(NamedTuple):
    """Where rows of any class lie: one Gaussian, with a few axes and a ridge."""

    weight: Float[Array, " features"]
    axes: Float[Array, "rank features"]
    """A whitened row w has the squared distance |w weight|^2 - |axes w|^2."""
    slope: Float[Array, ""]
    offset: Float[Array, ""]
    """The foreign component's log odds are linear in the logarithm of that."""


def log_distance(extent: Extent, whitened: Array) -> Float[Array, " rows"]:
    length = ((whitened * extent.weight[None]) ** 2).sum(1)
    explained = (matmul(whitened, extent.axes.T) ** 2).sum(1)
    return jnp.log(jnp.maximum(length - explained, 1e-12))


def log_foreign(extent: Extent, whitened: Array) -> Float[Array, " rows"]:
    """The log of the factor by which foreign rows add to those of unseen classes."""
    log_odds = extent.slope * log_distance(extent, whitened) + extent.offset
    return jax.nn.softplus(log_odds) - jax.nn.softplus(log_odds - _MOST_LOG_ODDS)
