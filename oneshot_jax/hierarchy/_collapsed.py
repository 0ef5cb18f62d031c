"""Moves of the upper levels with those below integrated out.

Where the data say little about a level, it copies the one above and so holds that one in place.
These moves free the parameters that a plain sweep mixes worst. What they integrate out is redrawn.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, PRNGKeyArray

from . import _random
from ._prior import Exponential, Gamma, Prior
from ._special import log1p, log_beta, log_gamma_of_log, matmul
from ._state import ClassStats, Groups, Hyper, State, membership, take

_ALPHA_ROUNDS = 3


def _unit(count: Array) -> Array:
    """Narrows the slice sampler's window to suit a parameter that `count` values inform."""
    return jnp.minimum(1, 4 * lax.rsqrt(count))


def _prior_change(prior: Gamma, value: Array, step: Array) -> Array:
    return prior.shape * step - prior.rate * value * jnp.expm1(step)


def update_without_means(key: PRNGKeyArray, state: State, stats: ClassStats, prior: Prior) -> State:
    """Nu and tau0 given the precisions alone, then the groups' means. Level 1's are left stale."""
    member, count, weighted = membership(state), stats.count, state.precision * stats.mean
    used, features = member.max(1, keepdims=True), stats.mean.shape[1]

    def about_groups(nu: Array) -> tuple[Array, Array, Array]:
        # A class's observed mean has this precision about its group's, over the class's precision.
        weight = nu * count / (nu + count)
        total = matmul(member * weight[None], state.precision)
        return weight, total, matmul(member * weight[None], weighted)

    def log_terms(hyper: Hyper) -> tuple[Array, Array]:
        (weight, total, pull), tau0 = about_groups(hyper.nu), hyper.tau0
        centre = pull / (tau0 + total)
        squares = (state.precision * (stats.mean - centre[state.parent]) ** 2).sum(1)
        classes = features * jnp.log(jnp.where(count > 0, weight, 1)) - weight * squares
        return classes / 2, -used * (log1p(total / tau0) + tau0 * centre**2) / 2

    def sliced(key: PRNGKeyArray, hyper: Hyper, name: str, informants: Array) -> Hyper:
        given, value, unit = getattr(prior, name), getattr(hyper, name), _unit(informants)
        if not isinstance(given, Gamma):
            return hyper
        here = log_terms(hyper)

        def moved(step: Array) -> Hyper:
            return hyper._replace(**{name: value * jnp.exp(unit * step)})

        def log_ratio(step: Array) -> Array:
            changes = jax.tree.map(lambda a, b: jnp.sum(a - b), log_terms(moved(step)), here)
            return sum(changes) + _prior_change(given, value, unit * step)

        return moved(_random.slice_log_ratio(key, log_ratio))

    nu_key, tau0_key, mean_key = jax.random.split(key, 3)
    hyper = sliced(nu_key, state.hyper, "nu", member.sum() * features)
    hyper = sliced(tau0_key, hyper, "tau0", used.sum() * features)
    _, total, pull = about_groups(hyper.nu)
    certainty = hyper.tau0 + total
    mean = pull / certainty + _random.normal(mean_key, pull) * lax.rsqrt(certainty)
    return state._replace(groups=state.groups._replace(mean=mean), hyper=hyper)


def update_without_classes(
    key: PRNGKeyArray, state: State, stats: ClassStats, prior: Prior
) -> tuple[State, Bool[Array, " classes"]]:
    """The paper's alphas and the groups' precisions, and which classes' level 1 is now stale."""
    if not isinstance(prior.alpha, Exponential):
        return state, jnp.zeros(len(state.parent), bool)
    member, hyper, count = membership(state), state.hyper, jnp.maximum(stats.count, 1)[:, None]
    gap = stats.mean - state.groups.mean[state.parent]
    half_squares = (stats.scatter + count * prior.variance_floor) / 2
    half_squares += hyper.nu * count / (hyper.nu + count) * gap**2 / 2
    half_squares = jnp.maximum(half_squares, jnp.finfo(gap.dtype).tiny ** 0.5)

    def log_likelihood(groups: Groups) -> Array:
        _, precision, alpha = take(groups, state.parent)
        rate = alpha / precision
        terms = alpha * log1p(half_squares / rate) + count / 2 * log1p(rate / half_squares)
        return -matmul(member, terms + log_beta(alpha, count / 2))

    def log_density(groups: Groups) -> Array:
        above = log_gamma_of_log(hyper.scale[None] / groups.precision, hyper.a0)
        return log_likelihood(groups) + above + jnp.log(groups.alpha) - hyper.alpha0 * groups.alpha

    def metropolis(
        carry: tuple[Groups, Array], key: PRNGKeyArray
    ) -> tuple[tuple[Groups, Array], None]:
        (groups, density), keys = carry, jax.random.split(key, 3)
        alpha = groups.alpha * jnp.exp(1.5 * _random.normal(keys[0], density))
        # Both alphas set the width, so that the proposal is symmetric.
        width = lax.rsqrt(hyper.a0 + member.sum(1, keepdims=True) * jnp.sqrt(alpha * groups.alpha))
        precision = groups.precision * jnp.exp(width * _random.normal(keys[1], density))
        proposal = Groups(groups.mean, precision, alpha)
        proposed = log_density(proposal)
        accept = jnp.log(_random.uniform(keys[2], density)) < proposed - density
        kept = jax.tree.map(
            lambda new, old: jnp.where(accept, new, old), (proposal, proposed), carry
        )
        return kept, None

    walk_key, slice_key = jax.random.split(key)
    start = state.groups, log_density(state.groups)
    (groups, _), _ = lax.scan(metropolis, start, jax.random.split(walk_key, _ALPHA_ROUNDS))

    if isinstance(given := prior.alpha.rate, Gamma):
        # Alpha0 and all the alphas move together, which leaves the alphas' prior as it is.
        here, unit = log_likelihood(groups), _unit(member.max(1).sum() * gap.shape[1])

        def log_ratio(step: Array) -> Array:
            there = log_likelihood(groups._replace(alpha=groups.alpha * jnp.exp(-unit * step)))
            return jnp.sum(there - here) + _prior_change(given, hyper.alpha0, unit * step)

        factor = jnp.exp(unit * _random.slice_log_ratio(slice_key, log_ratio))
        groups = groups._replace(alpha=groups.alpha / factor)
        hyper = hyper._replace(alpha0=hyper.alpha0 * factor)
    return state._replace(groups=groups, hyper=hyper), jnp.ones(len(state.parent), bool)
