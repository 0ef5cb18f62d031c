"""Updates of the three levels of parameters, given the tree."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import lax
from jax.flatten_util import ravel_pytree
from jax.scipy.special import gammaln
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from .._core import (
    deviance,
    draw_gamma,
    draw_normal,
    draw_uniform,
    gamma_peak,
    log1p,
    matmul,
    row_sums,
    slice_log_ratio,
    stirling_error,
    subkeys,
)
from ._density import class_posterior
from ._prior import Exponential, Gamma, Prior
from ._state import ClassStats, State, group_sizes, group_sums, take_groups

# The paper's t: the shape of the Gamma that proposes alpha.
ALPHA_PROPOSAL_SHAPE = 3.0


def update_classes(
    key: PRNGKeyArray, state: State, stats: ClassStats, prior: Prior, stale: Bool[Array, " classes"]
) -> State:
    """Level 1, for all classes and features at once.

    `stale` marks the classes whose level 2 changed while their level 1 was integrated out.
    """
    precision_key, mean_key = subkeys(key, 2)
    parents = take_groups(state.groups, state.parent)
    centre, strength, shape, rate = class_posterior(
        stats, parents, state.hyper.nu, prior.variance_floor
    )
    present = stats.count[:, None] > 0
    current = jnp.where(stale[:, None] & present, 0, state.precision * rate)
    precision = draw_gamma(precision_key, jnp.where(present, shape, 1), current) / rate
    precision = jnp.where(present, representable(precision), 1)
    mean = centre + draw_normal(mean_key, centre) * lax.rsqrt(strength * precision)
    return state._replace(mean=mean, precision=precision)


def update_groups(key: PRNGKeyArray, state: State, stale: Bool[Array, " slots"]) -> State:
    """The means and precisions of level 2, for all slots and features at once.

    `stale` marks the slots whose members changed while their level 2 was integrated out.
    """
    precision_key, mean_key = subkeys(key, 2)
    groups, hyper = state.groups, state.hyper
    size, total = group_sizes(state)[:, None], group_sums(state, state.precision)

    certainty = hyper.tau0 + hyper.nu * total
    mean = hyper.nu * group_sums(state, state.precision * state.mean) / certainty
    mean += draw_normal(mean_key, mean) * lax.rsqrt(certainty)

    rate = hyper.a0 * hyper.scale[None] + groups.alpha * total
    current = jnp.where(stale[:, None] & (size > 0), 0, rate / groups.precision)
    precision = rate / draw_gamma(precision_key, hyper.a0 + size * groups.alpha, current)
    precision = jnp.where(size > 0, representable(precision), 1)
    return state._replace(groups=groups._replace(mean=mean, precision=precision))


def update_alpha(key: PRNGKeyArray, state: State, prior: Prior) -> tuple[State, Float[Array, ""]]:
    """Alpha, and the share of its proposals that were accepted."""
    alpha, present, acceptance = state.groups.alpha, 1.0 * (state.parent >= 0), jnp.ones(())
    misfit = deviance(state.precision / state.groups.precision[state.parent])
    if isinstance(prior.alpha, Exponential):
        size = group_sizes(state)[:, None]
        rate = state.hyper.alpha0 + group_sums(state, misfit)
        alpha, accepted = _metropolis_alpha(key, alpha, size, rate)
        acceptance = jnp.mean(accepted, where=size > 0, dtype=alpha.dtype)
    elif isinstance(prior.alpha, Gamma):
        total = matmul(present, row_sums(misfit))
        alpha = _slice_shape(key, alpha, prior.alpha, present.sum() * misfit.shape[1], total)
    return state._replace(groups=state.groups._replace(alpha=alpha)), acceptance


def update_hyper(key: PRNGKeyArray, state: State, prior: Prior) -> State:
    """The parts of level 3 that the prior learns."""
    conjugate_key, a0_key, concentration_key = subkeys(key, 3)
    groups, hyper = state.groups, state.hyper
    present, used = 1.0 * (state.parent >= 0), 1.0 * (group_sizes(state) > 0)
    num_classes, num_groups, features = present.sum(), used.sum(), state.mean.shape[1]

    # Each of these has a Gamma conditional: its prior, and what is added to its shape and rate.
    spread = row_sums(state.precision * (state.mean - groups.mean[state.parent]) ** 2)
    conjugate = {
        "nu": (prior.nu, num_classes * features / 2, matmul(present, spread) / 2),
        "tau0": (prior.tau0, num_groups * features / 2, matmul(used, (groups.mean**2).sum(1)) / 2),
    }
    if isinstance(prior.alpha, Exponential):
        total = matmul(used, groups.alpha.sum(1))
        conjugate["alpha0"] = (prior.alpha.rate, num_groups * features, total)

    variance = matmul(used, 1 / groups.precision) / num_groups
    if isinstance(prior.a0, Gamma):
        if isinstance(prior.scale, Gamma):
            centre = 1 / variance
            summed_out = _scale_summed_out(hyper.a0 * num_groups, variance, prior.scale)
        else:
            centre, summed_out = hyper.scale, jnp.zeros_like
        misfit = matmul(used, row_sums(deviance(centre[None] / groups.precision)))
        a0 = _slice_shape(a0_key, hyper.a0, prior.a0, num_groups * features, misfit, summed_out)
        hyper = hyper._replace(a0=a0)
    weight = hyper.a0 * num_groups
    conjugate["scale"] = (prior.scale, jnp.full(features, weight), weight * variance)
    hyper = hyper._replace(**_conjugate_draws(conjugate_key, conjugate))
    if isinstance(prior.concentration, Gamma):
        concentration = _slice_concentration(
            concentration_key, hyper.concentration, prior.concentration, num_groups, num_classes
        )
        hyper = hyper._replace(concentration=concentration)
    return state._replace(hyper=hyper)


def _conjugate_draws(
    key: PRNGKeyArray, parts: dict[str, tuple[Any, Array, Array]]
) -> dict[str, Array]:
    """Draws of those parts that are learned, in one array so that one sampler is compiled."""
    learned = {name: part for name, part in parts.items() if isinstance(part[0], Gamma)}
    if not learned:
        return {}
    shapes, unravel = ravel_pytree({name: p.shape + more for name, (p, more, _) in learned.items()})
    # An even number of draws, because XLA's CPU backend does not vectorise an odd one.
    even = jnp.pad(shapes, (0, len(shapes) % 2), constant_values=1)
    draws = unravel(draw_gamma(key, even)[: len(shapes)])
    return {name: draws[name] / (p.rate + more) for name, (p, _, more) in learned.items()}


def representable(precision: Array) -> Array:
    """Shapes near zero draw precisions whose products and ratios would leave the dtype's range."""
    limit = float(jnp.finfo(precision.dtype).max) ** 0.4
    return jnp.clip(precision, 1 / limit, limit)


def _metropolis_alpha(
    key: PRNGKeyArray, alpha: Array, size: Array, rate: Array
) -> tuple[Array, Array]:
    """The Metropolis step of the paper's section 4, with the conditional derived from Eq. 3.

    It is p(alpha) ~ (alpha^alpha e^-alpha / Gamma(alpha))^size exp(-alpha * rate).
    """
    proposal_key, accept_key = subkeys(key, 2)
    shape = jnp.array(ALPHA_PROPOSAL_SHAPE, alpha.dtype)
    factor = draw_gamma(proposal_key, shape, jnp.zeros_like(alpha)) / shape
    proposal = alpha * factor
    target = size * (gamma_peak(proposal) - gamma_peak(alpha)) - rate * (proposal - alpha)
    hastings = jnp.log(factor) + shape * (deviance(factor) - deviance(1 / factor))
    accepted = jnp.log(draw_uniform(accept_key, alpha)) < target + hastings
    return jnp.where(accepted, proposal, alpha), accepted


def _peak_change(shape: Array, step: Array) -> Array:
    """gamma_peak(shape * exp(step)) - gamma_peak(shape), without the cancellation."""
    return step / 2 + stirling_error(shape) - stirling_error(shape * jnp.exp(step))


def _slice_shape(
    key: PRNGKeyArray,
    shape: Array,
    prior: Gamma,
    count: Array,
    misfit: Array,
    extra: Callable[[Array], Array] = jnp.zeros_like,
) -> Array:
    """The shape shared by `count` Gamma draws whose deviances from their means sum to `misfit`."""

    def log_ratio(step: Array) -> Array:
        linear = prior.shape * step - (prior.rate + misfit) * shape * jnp.expm1(step)
        return count * _peak_change(shape, step) + linear + extra(step)

    return shape * jnp.exp(slice_log_ratio(key, log_ratio))


def _scale_summed_out(weight: Array, variance: Array, prior: Gamma) -> Callable[[Array], Array]:
    """What integrating over the scale adds to a0's log density, for a step in log a0.

    `weight` is a0 times the number of groups. Given the scale, a0 could not move while there is
    one group, and a stale a0 can bar every split.
    """

    def shrinkage(weight: Array) -> Array:
        logs = log1p(prior.shape / weight) - log1p(prior.rate / (weight * variance))
        return (prior.shape + weight) * logs

    def log_ratio(step: Array) -> Array:
        shape_step = log1p(weight * jnp.expm1(step) / (prior.shape + weight))
        peak = len(variance) * _peak_change(prior.shape + weight, shape_step)
        return jnp.sum(shrinkage(weight * jnp.exp(step)) - shrinkage(weight)) - peak

    return log_ratio


def _slice_concentration(
    key: PRNGKeyArray, current: Array, prior: Gamma, num_groups: Array, num_classes: Array
) -> Array:
    def log_density(step: Array) -> Array:
        value = current * jnp.exp(step)
        seating = gammaln(value) - gammaln(value + num_classes)
        return seating + (prior.shape + num_groups) * step - prior.rate * value

    here = log_density(jnp.zeros(()))
    return current * jnp.exp(slice_log_ratio(key, lambda step: log_density(step) - here))
