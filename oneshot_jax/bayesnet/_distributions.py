"""A node's table and its counts as NumPyro distributions, with the node's type summed out.

With a lambda of 0.01, most of a table is below the smallest float, and far from any table with a
lambda of 1. NUTS could not cross between the two. So one set of coordinates stands for a table of
each type, and is scaled so that both types' likely tables lie near its origin. The counts shape
only these coordinates: the densities are the Dirichlet's and the multinomial's.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.scipy.special import digamma, gammaln, logsumexp, polygamma
from jaxtyping import Array, Float


class TableCoordinates(dist.Distribution):
    """The prior. A coordinate is the inverse sinh of a log ratio to the row's commonest value."""

    support = dist.constraints.real_matrix
    pytree_data_fields = ("lambdas", "order", "centre", "width")

    def __init__(self, lambdas: Float[Array, " types"], counts: np.ndarray) -> None:
        self.lambdas, self.order = lambdas, np.argsort(-counts, axis=1)
        shape = np.take_along_axis(counts, self.order, 1)[None] + lambdas[:, None, None]
        mean = digamma(shape[..., 1:]) - digamma(shape[..., :1])
        variance = polygamma(1, shape[..., 1:]) + polygamma(1, shape[..., :1])
        self.centre, self.width = jnp.arcsinh(mean), jnp.sqrt(variance / (1 + mean**2))
        super().__init__((), mean.shape[1:])

    def log_tables(self, value: Array) -> Float[Array, "types contexts values"]:
        ratios = jnp.pad(jnp.sinh(self.centre + self.width * value[None]), ((0, 0), (0, 0), (1, 0)))
        return jnp.take_along_axis(jax.nn.log_softmax(ratios), self.order.argsort(1)[None], 2)

    def log_by_type(self, value: Array) -> Float[Array, " types"]:
        """The joint density of the coordinates and of each type."""
        contexts, size = self.order.shape
        normaliser = contexts * (gammaln(size * self.lambdas) - size * gammaln(self.lambdas))
        angle = self.centre + self.width * value[None]
        log_jacobian = jnp.logaddexp(angle, -angle) + jnp.log(self.width / 2)
        dirichlet = normaliser + self.lambdas * self.log_tables(value).sum((1, 2))
        return dirichlet + log_jacobian.sum((1, 2)) - math.log(len(self.lambdas))

    def log_prob(self, value: Any) -> Array:
        return logsumexp(jnp.vectorize(self.log_by_type, signature="(c,v)->(t)")(value), -1)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        type_key, key = jax.random.split(key)
        kind = jax.random.randint(type_key, sample_shape, 0, len(self.lambdas))
        shape = (*sample_shape, *self.order.shape)
        logs = jax.random.loggamma(key, self.lambdas[kind][..., None, None], shape)
        return (jnp.arcsinh(logs[..., 1:] - logs[..., :1]) - self.centre[kind]) / self.width[kind]


class CountsOfOneType(dist.Distribution):
    """Counts from one of several tables. `log_prob` is that of the rows, in their given order."""

    support = dist.constraints.independent(dist.constraints.nonnegative, 2)
    pytree_data_fields = ("log_weights", "log_tables", "totals")

    def __init__(self, log_weights: Array, log_tables: Array, totals: np.ndarray) -> None:
        self.log_weights, self.log_tables = jax.nn.log_softmax(log_weights), log_tables
        self.totals = totals
        super().__init__((), log_tables.shape[1:])

    def log_by_type(self, value: Any) -> Float[Array, " types"]:
        return self.log_weights + (value[None] * self.log_tables).sum((1, 2))

    def log_prob(self, value: Any) -> Array:
        return logsumexp(jnp.vectorize(self.log_by_type, signature="(c,v)->(t)")(value), -1)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        type_key, key = jax.random.split(key)
        kind = jax.random.categorical(type_key, self.log_weights, shape=sample_shape)
        given = dist.MultinomialLogits(
            self.log_tables[kind], self.totals, total_count_max=int(self.totals.max())
        )
        return jnp.asarray(given.sample(key), int)
