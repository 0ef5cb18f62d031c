"""An approximate posterior of level 2 given groups' rows, from which split-merge proposes.

The approximation decides how often a move is accepted, and never what the chain converges to.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .._core import deviance, draw_normal, log_normal, subkeys
from ._marginal import Evidence
from ._state import Groups, Hyper, rows_of

# How near to zero `_gamma_like` starts to bend its Gaussian, which keeps a draw positive.
_BEND = 0.002


class Members(NamedTuple):
    """Each class in two candidate groups: as the tree is, and as it is proposed."""

    evidence: Evidence
    group: Int[Array, "2 classes"]
    """`groups` for a class that takes no part."""
    groups: int

    def sums(self, values: Float[Array, "2 classes ..."]) -> Float[Array, "groups ..."]:
        # Flattening the first two axes would gather every class onto each device of a mesh.
        zeros = jnp.zeros((self.groups, *values.shape[2:]), values.dtype)
        return zeros.at[self.group].add(values, mode="drop")


class Estimate(NamedTuple):
    """For each candidate group and feature, a Gaussian mean and Gamma 1 / precision and alpha."""

    centre: Groups
    mean_precision: Array
    precision_shape: Array
    alpha_shape: Array


def _prior_estimate(current: Groups, hyper: Hyper, groups: int) -> Estimate:
    """Where refinement starts. Of `current`, only a shared alpha is read."""
    ones = jnp.ones((groups, len(hyper.scale)), hyper.scale.dtype)
    alpha = ones / hyper.alpha0 if current.alpha.ndim else current.alpha
    centre = Groups(0 * ones, ones * hyper.scale[None], alpha)
    return Estimate(centre, jnp.inf * ones, hyper.a0 * ones, jnp.ones_like(alpha))


def _digamma_gap(x: Array) -> Array:
    """log x - digamma(x), to within 2%."""
    return (3 * x + 1) / (x * (6 * x + 1))


def _sums(estimate: Estimate, members: Members, fit_alpha: bool) -> list[Array]:
    """What the members add to the slopes and curvatures of their groups."""
    half_count, weight, mean, half_scatter = (value[None] for value in members.evidence)
    centre, precision, alpha = rows_of(estimate.centre, members.group)
    mean_variance = (1 / estimate.mean_precision)[members.group]
    squares = half_scatter + weight * ((mean - centre) ** 2 + mean_variance) / 2
    # A class's expected precision over its group's. No other term then reads the group's rows.
    ratio = (alpha + half_count) / (alpha + precision * squares)
    curvature = alpha * ratio * (1 - alpha * ratio / (alpha + half_count))
    terms = [weight * ratio, weight * ratio * mean, alpha * (1 - ratio), curvature]
    if fit_alpha:
        gap = _digamma_gap(alpha) - _digamma_gap(alpha + half_count)
        trust = half_count / (alpha + half_count)
        terms += [alpha * gap, curvature * trust, deviance(ratio)]
    return [members.sums(term) for term in terms]


def refine(
    estimate: Estimate, members: Members, hyper: Hyper, steps: int, *, fit_alpha: bool = False
) -> Estimate:
    """Move the estimate toward the mode, matching the posterior's slope and curvature."""

    def step(_: int, estimate: Estimate) -> Estimate:
        precision, alpha = estimate.centre.precision, estimate.centre.alpha
        sums = _sums(estimate, members, fit_alpha)
        pull = hyper.a0 * hyper.scale[None] / precision
        certainty = hyper.tau0 + precision * sums[0]
        slope, shape = hyper.a0 - pull + sums[2], pull + sums[3]
        change = jnp.clip(1 + slope / shape, 0.2, 10)
        alpha_shape = estimate.alpha_shape
        if fit_alpha:
            # The second term is the freedom that fitting the precision uses up.
            alpha_shape = 1 + jnp.maximum(sums[4] - sums[5] / (2 * shape), 0)
            alpha = alpha_shape / (hyper.alpha0 + sums[6])
        centre = Groups(precision * sums[1] / certainty, precision / change, alpha)
        return Estimate(centre, certainty, shape * change, alpha_shape)

    return lax.fori_loop(0, steps, step, estimate)


def _gaussian(key: PRNGKeyArray, centre: Array, certainty: Array, start: int) -> Array:
    """Draws for the rows from `start`."""
    return centre[start:] + draw_normal(key, centre[start:]) * lax.rsqrt(certainty[start:])


def _gamma_like(key: PRNGKeyArray, shape: Array, current: Array) -> tuple[Array, Array]:
    """Ratios, first `current` and then near-Gamma draws of mean one; and their logs' density.

    A draw is Wilson and Hilferty's cube of a Gaussian, bent near zero to stay positive. Unlike a
    true Gamma draw it needs no rejection.
    """
    certainty = 9 * jnp.maximum(shape, 0.5)
    centre = 1 - 1 / certainty
    gaussian = _gaussian(key, centre, certainty, len(current))
    drawn = (gaussian + jnp.sqrt(gaussian**2 + 4 * _BEND)) / 2
    root = jnp.concatenate([jnp.exp(jnp.log(current) / 3), drawn])
    jacobian = jnp.log((root + _BEND / root) / 3)
    return root**3, log_normal(root - _BEND / root - centre, certainty) + jacobian


def propose(
    key: PRNGKeyArray, members: Members, current: Groups, hyper: Hyper
) -> tuple[Groups, Float[Array, "candidates features"]]:
    """Level 2 for each candidate: `current` for the first ones, and draws for the rest.

    Also returns the proposal's density there, on the scale of `log_group_prior`.
    """
    alpha_key, precision_key, mean_key = subkeys(key, 3)
    kept = len(current.mean)
    estimate, density = _prior_estimate(current, hyper, members.groups), jnp.zeros(())

    if current.alpha.ndim:
        estimate = refine(estimate, members, hyper, 5, fit_alpha=True)
        typical = estimate.centre.alpha
        ratio, density = _gamma_like(
            alpha_key, estimate.alpha_shape, current.alpha / typical[:kept]
        )
        estimate = estimate._replace(centre=estimate.centre._replace(alpha=typical * ratio))

    centre, certainty, shape, _ = refine(estimate, members, hyper, 3)
    ratio, log_ratio = _gamma_like(
        precision_key, shape, centre.precision[:kept] / current.precision
    )
    mean = jnp.concatenate([current.mean, _gaussian(mean_key, centre.mean, certainty, kept)])
    density += log_ratio + log_normal(mean - centre.mean, certainty)
    return Groups(mean, centre.precision / ratio, centre.alpha), density
