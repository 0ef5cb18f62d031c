"""The sampler: a starting state, one sweep, and a run of sweeps."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from .._core import subkeys
from ._collapsed import update_without_classes, update_without_means
from ._levels import update_alpha, update_classes, update_groups, update_hyper
from ._marginal import class_evidence
from ._places import places_of
from ._prior import Exponential, Gamma, Prior
from ._reassign import reassign
from ._split_merge import split_merge
from ._state import ABSENT, ClassStats, Groups, Hyper, Info, State, group_sizes, group_sums
from ._visit import visit_classes

# Where a learned alpha or a0 starts: precisions then lie within about a third of their parent's.
_STARTING_SHAPE = 10.0


def _start(prior: Gamma | ArrayLike, guess: ArrayLike) -> Array:
    guess = jnp.asarray(guess, float)
    return guess if isinstance(prior, Gamma) else jnp.full_like(guess, prior)


def init(
    key: PRNGKeyArray,
    stats: ClassStats,
    prior: Prior,
    parent: ArrayLike | None = None,
    slots: int | None = None,
) -> State:
    """A starting state: moment estimates of levels 3 and 2, and a draw of level 1.

    Level 1 is drawn from its conditional given those estimates, as in `step`.

    Parameters
    ----------
    key
        A JAX random key.
    stats
        The classes' statistics, from `class_stats`.
    prior
        Says which constants are fixed, and which are learned.
    parent
        The starting tree: a slot for each class, below `slots`. By default, one group.
    slots
        Room for super-categories; static under `jit`. The default, one for each class, cannot
        run out, but makes a sweep quadratic in the classes. With fewer, watch `Info.overflow`.

    Examples
    --------
    >>> from oneshot_jax.hierarchy import class_stats
    >>> stats = class_stats(jnp.array([[-1.1], [-0.9], [0.9], [1.1]]), jnp.array([0, 0, 1, 1]), 2)
    >>> init(jax.random.key(0), stats, Prior(), parent=[0, 1]).parent.tolist()
    [0, 1]
    """
    classes = len(stats.count)
    slots = classes if slots is None else slots
    if parent is None:
        parent = np.zeros(classes, int)
    if not isinstance(parent, jax.core.Tracer) and np.max(np.asarray(parent)) >= slots:
        raise ValueError(f"parent names a slot beyond the {slots} that there are.")
    return _init(key, stats, prior, jnp.asarray(parent, int), slots)


@functools.partial(jax.jit, static_argnames="slots")
def _init(key: PRNGKeyArray, stats: ClassStats, prior: Prior, parent: Array, slots: int) -> State:
    features, present = stats.mean.shape[1], stats.count > 0

    # One imagined row of variance one keeps this defined when no class has a second row.
    freedom = jnp.maximum(stats.count - 1, 0)[:, None]
    pooled = (stats.scatter.sum(0) + 1) / (freedom.sum() + 1)
    variance = (stats.scatter + _STARTING_SHAPE * pooled[None]) / (freedom + _STARTING_SHAPE)
    precision = 1 / (variance + prior.variance_floor)
    # The classes' spread is divided evenly between the two levels, whatever the tree.
    spread = jnp.mean(stats.mean**2, where=present[:, None]) + 1e-3
    relative = jnp.mean(precision * stats.mean**2, where=present[:, None]) + 1e-3
    hyper = Hyper(
        nu=_start(prior.nu, 2 / relative),
        tau0=_start(prior.tau0, 2 / spread),
        a0=_start(prior.a0, _STARTING_SHAPE),
        scale=_start(prior.scale, 1 / (pooled + prior.variance_floor)),
        alpha0=_start(
            prior.alpha.rate if isinstance(prior.alpha, Exponential) else 1.0, 1 / _STARTING_SHAPE
        ),
        concentration=_start(prior.concentration, 1.0),
    )
    empty = jnp.zeros((slots, features))
    if isinstance(prior.alpha, Exponential):
        alpha = empty + 1 / hyper.alpha0
    else:
        alpha = _start(prior.alpha, _STARTING_SHAPE)
    parent = jnp.where(present, parent, ABSENT)
    state = State(parent, stats.mean, precision, Groups(empty, empty, alpha), hyper)

    size, total = group_sizes(state)[:, None], group_sums(state, precision)
    groups = Groups(
        hyper.nu * group_sums(state, precision * stats.mean) / (hyper.tau0 + hyper.nu * total),
        jnp.where(size > 0, total / jnp.maximum(size, 1), 1),
        alpha,
    )
    return update_classes(key, state._replace(groups=groups), stats, prior, present)


def step(
    key: PRNGKeyArray,
    state: State,
    stats: ClassStats,
    prior: Prior,
    *,
    learn_tree: bool = True,
    thorough: bool = False,
) -> tuple[State, Info]:
    """One sweep over the tree and all three levels. Its cost does not depend on the rows.

    The sweep leaves the posterior of `log_joint` invariant. Given its group's mean m and precision
    t, a class with n rows, mean xbar and scatter S is drawn, for each feature, from::

        squares   = S + n floor + nu n / (nu + n) (xbar - m)^2
        precision ~ Gamma(alpha + n / 2, alpha / t + squares / 2)
        mean      ~ Normal((nu m + n xbar) / (nu + n), 1 / ((nu + n) precision))

    Salakhutdinov et al. (2010), section 4. Their tree move, which holds level 2 fixed and draws
    new groups from the prior, does not mix in high dimensions; three others take its place.

    Parameters
    ----------
    key, stats, prior
        As for `init`.
    state
        From `init`, or from an earlier sweep.
    learn_tree
        If false, `state.parent` stays as it is. Static under `jit`.
    thorough
        Also move level 3 and the alphas with the levels below integrated out. That pays
        when you want their posterior, and not just one state. Static under `jit`.

    Examples
    --------
    >>> from oneshot_jax import hierarchy
    >>> x = jnp.array([[-1.1], [-0.9], [0.9], [1.1]])
    >>> stats, prior = hierarchy.class_stats(x, jnp.array([0, 0, 1, 1]), 2), hierarchy.Prior()
    >>> state = hierarchy.init(jax.random.key(0), stats, prior)
    >>> state, info = jax.jit(hierarchy.step)(jax.random.key(1), state, stats, prior)
    >>> state.parent.shape, bool(info.overflow)
    ((2,), False)
    """
    keys = iter(subkeys(key, 9))
    moved, overflow = jnp.zeros(len(state.parent), bool), jnp.array(False)
    stale_groups, stale = jnp.zeros(len(state.groups.mean), bool), moved

    # The order matters: what a move integrates out is redrawn before anything else reads it.
    if learn_tree:
        before = state
        state, overflow = visit_classes(next(keys), state)
        moved = state.parent != before.parent
        stale_groups = group_sums(state, 1.0 * moved) + group_sums(before, 1.0 * moved) > 0
    state = update_groups(next(keys), state, stale_groups)
    state, acceptance = update_alpha(next(keys), state, prior)
    state = update_hyper(next(keys), state, prior)
    if thorough:
        state = update_without_means(next(keys), state, stats, prior)
        state, all_stale = update_without_classes(next(keys), state, stats, prior)
        stale |= all_stale
    if learn_tree:
        evidence = class_evidence(stats, state.hyper.nu, prior.variance_floor)
        places = places_of(state, evidence, stats.count)
        regrouped, touched, full = split_merge(next(keys), state, evidence, places)
        state = reassign(next(keys), regrouped, evidence, places)
        touched |= state.parent != regrouped.parent
        moved, stale, overflow = moved | touched, stale | touched, overflow | full
    state = update_classes(next(keys), state, stats, prior, stale)

    num_groups = jnp.sum(group_sizes(state) > 0)
    return state, Info(num_groups, jnp.sum(moved), acceptance, overflow)


@functools.partial(jax.jit, static_argnames=("sweeps", "learn_tree"))
def run(
    key: PRNGKeyArray,
    state: State,
    stats: ClassStats,
    prior: Prior,
    sweeps: int,
    *,
    learn_tree: bool = True,
) -> tuple[State, Info]:
    """Many sweeps as one compiled scan: the last state, and an `Info` of arrays by sweep.

    For several chains, `vmap` over `key` and `state`.

    Parameters
    ----------
    key, state, stats, prior, learn_tree
        As for `step`.
    sweeps
        How many to make. Static under `jit`.

    Examples
    --------
    >>> from oneshot_jax.hierarchy import class_stats
    >>> stats = class_stats(jnp.array([[-1.1], [-0.9], [0.9], [1.1]]), jnp.array([0, 0, 1, 1]), 2)
    >>> state = init(jax.random.key(0), stats, Prior(), parent=[0, 1])
    >>> state, info = run(jax.random.key(1), state, stats, Prior(), 3, learn_tree=False)
    >>> info.num_groups.tolist()
    [2, 2, 2]
    """

    def sweep(state: State, key: PRNGKeyArray) -> tuple[State, Info]:
        return step(key, state, stats, prior, learn_tree=learn_tree)

    return lax.scan(sweep, state, jax.random.split(key, sweeps))
