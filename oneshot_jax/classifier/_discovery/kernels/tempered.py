"""The default preset's model: isotropic Gaussians at three levels, with a tempered likelihood.

Rows scatter about their class's mean and class means about their group's centre, and centres about
zero. Means and centres are both integrated out. The marginal likelihood is raised to the power
1 / temperature, and each new class pays a fixed penalty.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Float, PRNGKeyArray

from ...._core import matmul, row_sums
from .partition import Sums

# A class draws rows in proportion to this power of one more than its unlabelled rows. The
# restaurant's own power of one, on all rows, lets large known classes swallow small new ones.
SIZE_POWER = 0.5


class TemperedModel(NamedTuple):
    """A `partition.Model` whose super-categories have three statistics, in this order.

    They are the number of classes; the sum of the precisions with which the classes' sample means
    measure the group's centre; and the sum of those means, each weighted by its precision.
    """

    within: Float[Array, ""]
    between_classes: Float[Array, ""]
    between_groups: Float[Array, ""]
    """Both in units of the variance `within` a class."""
    temperature: Float[Array, ""]
    penalty: Float[Array, ""]
    """Of a class, in log probability."""
    concentration: Float[Array, ""]

    def class_term(self, sums: Sums, parent: Array) -> Array:
        spread = 1 + sums.size * self.between_classes
        explained = self.between_classes / spread * row_sums(sums.total**2) / self.within
        fit = (explained - sums.total.shape[1] * jnp.log(spread)) / (2 * self.temperature)
        log_prior = SIZE_POWER * gammaln(sums.size - sums.labelled + 1)
        return jnp.broadcast_to(fit + log_prior - self.penalty * (sums.size > 0), parent.shape)

    def contribution(self, sums: Sums) -> Array:
        size = sums.size[..., None]
        shrinkage = 1 / (1 + size * self.between_classes)
        return jnp.concatenate([1.0 * (size > 0), size * shrinkage, sums.total * shrinkage], -1)

    def group_term(self, group_stats: Array) -> Array:
        customers, weighted, spread = (
            group_stats[:, 0],
            group_stats[:, 2:],
            1 + self.between_groups * group_stats[:, 1],
        )
        explained = self.between_groups / spread * row_sums(weighted**2) / self.within
        fit = (explained - weighted.shape[1] * jnp.log(spread)) / (2 * self.temperature)
        return jnp.where(customers > 0, fit + jnp.log(self.concentration) + gammaln(customers), 0)

    def row_scores(self, x: Array, sums: Sums, parent: Array, group_stats: Array) -> Array:
        centre_variance = self.between_groups / (1 + self.between_groups * group_stats[:, 1])
        inherited = 1 / (1 + sums.size * self.between_classes)
        own, shared = self.between_classes * inherited, centre_variance[parent] * inherited
        mean = own[:, None] * sums.total + shared[:, None] * group_stats[parent, 2:]
        variance = 1 + own + shared * inherited
        distance = row_sums(x**2)[:, None] - 2 * matmul(x, mean.T) + row_sums(mean**2)[None]

        customers = jnp.where(group_stats[:, 0] > 0, group_stats[:, 0], self.concentration)
        opening = jnp.log(customers / (self.concentration + group_stats[:, 0].sum())) - self.penalty
        joining = SIZE_POWER * jnp.log(sums.size - sums.labelled + 1)
        peak = jnp.where(sums.size > 0, joining, opening[parent])
        peak -= x.shape[1] * jnp.log(variance) / (2 * self.temperature)
        return peak[None] - distance * (self.precision() / (2 * variance))[None]

    def precision(self) -> Array:
        return 1 / (self.within * self.temperature)

    def resampled(self, key: PRNGKeyArray, sums: Sums, parent: Array) -> tuple[Self, Array]:
        return self, parent
