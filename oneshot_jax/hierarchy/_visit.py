"""A Gibbs move for a few classes in turn, with level 2 integrated out.

A small group's level 2 owes much to each member, and so holds it in place when all classes move at
once. This move has no such pull. It also opens and closes groups.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from .._core import draw_gumbel, draw_uniform, log1p, row_of, row_sums, subkeys, sum_log_beta
from ._state import Hyper, State, group_sizes, group_sums, take_groups


def num_visits(classes: int, features: int) -> int:
    """How many classes a sweep visits. With many features, a visit costs much and seldom moves."""
    return min(classes, 48, max(2**18 // features, 4))


def _log_join(
    hyper: Hyper,
    mean: Array,
    precision: Array,
    size: Array,
    total: Array,
    weighted: Array,
    alpha: Array,
) -> Float[Array, " slots"]:
    """log p(a class's level 1 | level 1 of each slot's members), less what all slots share.

    `total` and `weighted` sum the members' precisions, and their precisions times their means.
    """
    # The posterior variance of the group's mean, times nu.
    group_variance = hyper.nu / (hyper.tau0 + hyper.nu * total)
    # The variance of the class's mean, in units of 1 / (nu * precision).
    variance = 1 + precision * group_variance
    squares = (mean - weighted * group_variance) ** 2 / variance * hyper.nu * precision

    shape = hyper.a0 + size[:, None] * alpha
    odds = precision / (hyper.a0 / alpha * hyper.scale[None] + total)
    beta_prime = alpha * jnp.log(odds) - (shape + alpha) * log1p(odds)
    return row_sums(beta_prime - (jnp.log(variance) + squares) / 2) - sum_log_beta(
        shape, alpha, odds.shape[1]
    )


def visit_classes(
    key: PRNGKeyArray,
    state: State,
    movable: Bool[Array, " classes"] | None = None,
    log_prior: Callable[[Array, Array, int], Array] | None = None,
) -> tuple[State, Bool[Array, ""]]:
    """Resample some classes' parents given level 1, with level 2's means and precisions summed out.

    They must be redrawn afterwards. Where each group has its own alpha, that of a new group is an
    auxiliary draw from the prior (Neal 2000, algorithm 8). Also returns whether slots ran out.

    Parameters
    ----------
    movable
        The classes among which to choose at random; by default, all.
    log_prior
        From `parent`, a class and a number of slots, to its log prior on each. An empty one stands
        for a new group. By default this is the Chinese restaurant over classes.
    """
    order_key, choice_key, alpha_key = subkeys(key, 3)
    hyper, slots = state.hyper, len(state.groups.mean)
    movable = state.parent >= 0 if movable is None else movable
    priority = movable * draw_uniform(order_key, state.mean[:, 0])
    priority, visited = lax.top_k(priority, num_visits(*state.mean.shape))
    # The row after the slots stays empty, and stands for a new group. XLA's CPU backend does not
    # vectorise an odd number of values, so there may be one more.
    slot = jnp.arange(slots + 2 - slots % 2)
    roomy = state._replace(groups=take_groups(state.groups, slot % slots))
    noise = draw_gumbel(choice_key, jnp.zeros((len(visited), len(slot))))

    def visit(carry: tuple[Array, ...], turn: tuple[Array, ...]) -> tuple[tuple[Array, ...], Array]:
        (parent, size, total, weighted, alpha), (c, is_real, noise) = carry, turn
        old, precision, mean = parent[c], row_of(state.precision, c), row_of(state.mean, c)
        size = size - (slot == old)
        # Rounding must leave neither a trace in an empty slot nor a negative sum.
        was_in, used = (slot == old)[:, None], size[:, None] > 0
        total = used * jnp.maximum(total - was_in * precision[None], 0)
        weighted = used * (weighted - was_in * (precision * mean)[None])
        alone = size[old] == 0
        if alpha.ndim:
            fresh = -jnp.log(draw_uniform(alpha_key, precision, c)) / hyper.alpha0
            alpha = alpha.at[slots].set(jnp.where(alone, alpha[old], fresh))

        fit = _log_join(hyper, mean[None], precision[None], size, total, weighted, alpha)
        seats = jnp.where(size > 0, size, hyper.concentration)
        log_weight = jnp.log(seats) if log_prior is None else log_prior(parent, c, len(slot))
        fit = jnp.where((size > 0) | (slot == slots), fit - fit[slots] + log_weight, -jnp.inf)
        choice, free = jnp.argmax(fit + noise), jnp.where(alone, old, jnp.argmin(size))
        full = is_real & (choice == slots) & (free == slots)
        stays = full | ~is_real
        new = jnp.where(stays, old, jnp.where(choice == slots, free, choice)).astype(parent.dtype)
        if alpha.ndim:
            alpha = alpha.at[new].set(alpha[jnp.where(stays, old, choice)])
        now_in = (slot == new)[:, None]
        total += now_in * precision[None]
        weighted += now_in * (precision * mean)[None]
        return (parent.at[c].set(new), size + (slot == new), total, weighted, alpha), full

    sums = (group_sums(roomy, v) for v in (state.precision, state.precision * state.mean))
    start = (state.parent, group_sizes(roomy), *sums, roomy.groups.alpha)
    (parent, *_, alpha), full = lax.scan(visit, start, (visited, priority > 0, noise))
    groups = state.groups._replace(alpha=alpha[:slots] if alpha.ndim else alpha)
    return state._replace(parent=parent, groups=groups), full.any()
