"""The paper's model: the Normal-Gamma hierarchy under the nested Chinese restaurant process.

Salakhutdinov et al. (2010), section 3.1. Both restaurants seat rows, and share one concentration.
Level 1 is integrated out, and levels 2 and 3 are sampled.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, PRNGKeyArray

from ...._core import (
    draw_gamma,
    draw_normal,
    draw_uniform,
    log1p,
    log_beta,
    row_sums,
    slice_log_ratio,
    subkeys,
    sum_log_beta,
)
from ....hierarchy import (
    ABSENT,
    ClassStats,
    Gamma,
    Groups,
    Hyper,
    Prior,
    State,
    class_posterior,
    representable,
    take_groups,
    update_alpha,
    update_classes,
    update_groups,
    update_hyper,
    visit_classes,
)
from .partition import Sums

# Of rows by classes by features, no more than this many are held at once.
_MOST_TERMS = 2**25


def as_stats(sums: Sums) -> ClassStats:
    return ClassStats(
        sums.size, sums.mean(), jnp.maximum(sums.squares - sums.total * sums.mean(), 0)
    )


class NestedModel(NamedTuple):
    """A `partition.Model` whose super-categories have one statistic, their number of rows.

    Empty slots hold draws from the prior.
    """

    groups: Groups
    hyper: Hyper
    prior: Prior

    @property
    def concentration(self) -> Array:
        return self.hyper.concentration

    def class_term(self, sums: Sums, parent: Array) -> Array:
        parents, nu, features = take_groups(self.groups, parent), self.hyper.nu, sums.total.shape[1]
        size, half = sums.size, sums.size[:, None] / 2
        rate = class_posterior(as_stats(sums), parents, nu, self.prior.variance_floor).rate
        powers = parents.alpha * jnp.log(rate * parents.precision / parents.alpha)
        fit = -row_sums(powers + half * jnp.log(rate)) - sum_log_beta(parents.alpha, half, features)
        fit += features * (gammaln(size / 2) - log1p(size / nu) / 2)
        return jnp.where(size > 0, fit + jnp.log(self.concentration) + gammaln(size), 0)

    def contribution(self, sums: Sums) -> Array:
        return sums.size[..., None]

    def group_term(self, group_stats: Array) -> Array:
        rows = group_stats[:, 0]
        return jnp.where(
            rows > 0, jnp.log(self.concentration) + log_beta(self.concentration, rows), 0
        )

    def row_scores(self, x: Array, sums: Sums, parent: Array, group_stats: Array) -> Array:
        floor = self.prior.variance_floor
        centre, strength, shape, rate = class_posterior(
            as_stats(sums), take_groups(self.groups, parent), self.hyper.nu, floor
        )
        # A Student-t, but the row also brings its share of the variance floor.
        inverse_width = strength / ((strength + 1) * (2 * rate + floor))
        peak = row_sums(jnp.log(inverse_width) / 2 - shape * log1p(floor / (2 * rate)))
        peak -= sum_log_beta(shape, jnp.array(0.5), centre.shape[1])

        def row_misfit(row: Array) -> Array:
            return row_sums((shape + 0.5) * log1p(inverse_width * (row[None] - centre) ** 2))

        misfit = jax.lax.map(row_misfit, x, batch_size=max(1, _MOST_TERMS // centre.size))
        rows, concentration = group_stats[parent, 0], self.concentration
        upper = jnp.where(rows > 0, rows, concentration)
        lower = jnp.where(sums.size > 0, sums.size, concentration) / (rows + concentration)
        return (peak + jnp.log(upper * lower))[None] - misfit

    def precision(self) -> Array:
        return self.hyper.scale

    def resampled(self, key: PRNGKeyArray, sums: Sums, parent: Array) -> tuple[Self, Array]:
        keys, stats, slots = subkeys(key, 7), as_stats(sums), len(self.groups.mean)
        present = sums.size > 0

        def log_prior(parent: Array, c: Array, rows: int) -> Array:
            others = jax.ops.segment_sum(sums.size.at[c].set(0), parent, rows)[:, None]
            return self.group_term(others + sums.size[c]) - self.group_term(others)

        state = State(jnp.where(present, parent, ABSENT), stats.mean, stats.mean, *self[:2])
        state = update_classes(keys[0], state, stats, self.prior, present)
        # In many dimensions a draw from the prior never fits, so this is what opens a group.
        state, _ = visit_classes(keys[1], state, present & (sums.labelled == 0), log_prior)
        state = update_groups(keys[2], state, jnp.ones(slots, bool))
        state, _ = update_alpha(keys[3], state, self.prior)
        state = update_hyper(keys[4], state, self.prior._replace(concentration=1.0))

        parent = jnp.maximum(state.parent, 0)
        rows = jax.ops.segment_sum(sums.size, parent, slots)
        hyper = state.hyper._replace(concentration=self._concentration(keys[5], present, rows))
        groups = _with_prior_draws(keys[6], state.groups, hyper, rows[:, None] == 0)
        return self._replace(groups=groups, hyper=hyper), parent

    def grown(self, key: PRNGKeyArray, slots: int) -> Self:
        """The same draw with room for `slots` super-categories."""
        index, had = jnp.arange(slots), len(self.groups.mean)
        groups = take_groups(self.groups, index % had)
        return self._replace(
            groups=_with_prior_draws(key, groups, self.hyper, index[:, None] >= had)
        )

    def _concentration(self, key: PRNGKeyArray, present: Array, rows: Array) -> Array:
        prior = self.prior.concentration
        if not isinstance(prior, Gamma):
            return self.concentration
        restaurants = jnp.append(rows, rows.sum())
        tables = present.sum() + jnp.sum(rows > 0)

        def log_density(step: Array) -> Array:
            value = self.concentration * jnp.exp(step)
            log_prior = jnp.sum(log_beta(value, restaurants), where=restaurants > 0)
            return log_prior + (prior.shape + tables) * step - prior.rate * value

        here = log_density(jnp.zeros(()))
        step = slice_log_ratio(key, lambda step: log_density(step) - here)
        return self.concentration * jnp.exp(step)


def _with_prior_draws(key: PRNGKeyArray, groups: Groups, hyper: Hyper, empty: Array) -> Groups:
    mean_key, precision_key, alpha_key = subkeys(key, 3)
    inverse = draw_gamma(precision_key, hyper.a0, jnp.zeros_like(groups.mean))
    drawn = Groups(
        draw_normal(mean_key, groups.mean) / jnp.sqrt(hyper.tau0),
        representable(hyper.a0 * hyper.scale[None] / inverse),
        -jnp.log(draw_uniform(alpha_key, groups.alpha)) / hyper.alpha0,
    )
    return Groups(*(
        jnp.where(empty, new, old) if old.ndim else old
        for new, old in zip(drawn, groups, strict=True)
    ))  # fmt: skip
