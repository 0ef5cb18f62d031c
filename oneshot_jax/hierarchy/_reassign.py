"""A move that offers every class another super-category at once."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .._core import draw_choice, draw_uniform, matmul, row_sums, subkeys, uniform_pair
from ._marginal import Evidence, log_marginal
from ._places import Places
from ._state import State, group_sums, leaders

# A group that seems x nats worse than the best is proposed in proportion to (1 + x / 12)^-6. With
# such a tail, an error in the estimate cannot bar a move that is much for the better.
_TAIL_NATS, _TAIL_POWER = 12.0, 6


def reassign(key: PRNGKeyArray, state: State, evidence: Evidence, places: Places) -> State:
    """Resample the classes' parents given level 2, with level 1 integrated out.

    A leader drawn from each group stays, so none opens or closes. The prior then has the factor
    Gamma(n) / n for a group of n classes, which is the integral of (g v)^(n - 1) exp(-g) over g > 0
    and 0 < v < 1. Given g and v, the other classes are independent. Each takes a Metropolis step to
    a group that `places` suggests. Level 1 must be redrawn for the classes that move.
    """
    weight_key, choice_key, accept_key = subkeys(key, 3)
    old, slot = state.parent, jnp.arange(len(state.groups.mean))[None]
    priority, waiting = uniform_pair(weight_key, evidence.weight[:, 0])
    is_leader, highest = leaders(state, priority)
    # A sum of n exponentials is a draw of g, and the highest of n uniforms is a draw of v.
    log_weight = jnp.log(group_sums(state, -jnp.log(waiting)) * highest)

    centres = places.of_groups(state.groups)
    guess = matmul(places.of_classes, centres.T) + (log_weight - row_sums(centres**2) / 2)[None]
    offer = _offers(guess)
    others = jnp.where(slot == old[:, None], 0, offer)
    new = draw_choice(choice_key, others, len(old)).astype(old.dtype)

    both = jnp.stack([old, new])
    fit = log_marginal(evidence, state.groups, state.hyper, both) + log_weight[both]
    # The chance of proposing either group is its offer over the sum of all but the other's.
    rest = jnp.where(slot[None] == both[..., None], 0, offer[None]).sum(2)
    fit -= jnp.log(jnp.take_along_axis(offer.T, both, 0) * rest)
    accepted = jnp.log(draw_uniform(accept_key, priority)) < fit[1] - fit[0]
    moves = accepted & ~is_leader & (old >= 0) & (rest[0] > 0)
    return state._replace(parent=jnp.where(moves, new, old))


def _offers(guess: Float[Array, "classes slots"]) -> Float[Array, "classes slots"]:
    """Weights for proposing each slot. Only an empty one has none."""
    offer = (1 + (guess.max(1, keepdims=True) - guess) / _TAIL_NATS) ** -_TAIL_POWER
    return jnp.where(guess > -jnp.inf, jnp.maximum(offer, 1e-15), 0)
