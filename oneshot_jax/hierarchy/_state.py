"""The sufficient statistics that a sweep reads, and the state that it updates."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

ABSENT = -1


class ClassStats(NamedTuple):
    """All that the model needs of the rows. A class with a count of zero is padding."""

    count: Float[Array, " classes"]  # type: ignore[assignment]  # hides tuple.count
    mean: Float[Array, "classes features"]
    scatter: Float[Array, "classes features"]
    """The sum of squared differences from the class's mean."""


class Groups(NamedTuple):
    """Level 2: a row for each slot. Slots that no class uses hold arbitrary finite values."""

    mean: Float[Array, "slots features"]
    precision: Float[Array, "slots features"]
    alpha: Float[Array, "slots features"] | Float[Array, ""]


class Hyper(NamedTuple):
    """Level 3, named as in `Prior`. `alpha0` is used only under an `Exponential`."""

    nu: Float[Array, ""]
    tau0: Float[Array, ""]
    a0: Float[Array, ""]
    scale: Float[Array, " features"]
    alpha0: Float[Array, ""]
    concentration: Float[Array, ""]


class State(NamedTuple):
    """One draw of the tree and of all three levels."""

    parent: Int[Array, " classes"]
    """The slot of each class's super-category; -1 for a class without rows."""
    mean: Float[Array, "classes features"]
    precision: Float[Array, "classes features"]
    groups: Groups
    hyper: Hyper


class Info(NamedTuple):
    """What happened in a sweep."""

    num_groups: Int[Array, "*sweeps"]
    moved: Int[Array, "*sweeps"]
    """Classes that a tree move touched."""
    alpha_acceptance: Float[Array, "*sweeps"]
    """Of the paper's Metropolis step; one for a shared alpha, which is slice-sampled."""
    overflow: Bool[Array, "*sweeps"]
    """A move chose to open a group and found no free slot: `grow` the state and run again."""


def class_stats(x: ArrayLike, y: ArrayLike, num_classes: int) -> ClassStats:
    """Each class's count, mean and scatter, which are all that the model needs of the rows.

    For each feature, a class's scatter is the sum over its rows of (x - mean)^2.

    Parameters
    ----------
    x
        Rows by features.
    y
        The class of each row, from 0 to `num_classes` - 1.
    num_classes
        Static under `jit`.

    Examples
    --------
    >>> stats = class_stats(jnp.array([[1.0], [3.0], [7.0]]), jnp.array([0, 0, 1]), 2)
    >>> stats.mean.tolist(), stats.scatter.tolist()
    ([[2.0], [7.0]], [[2.0], [0.0]])
    """
    x, y = jnp.asarray(x, float), jnp.asarray(y)
    count = jax.ops.segment_sum(jnp.ones(len(x)), y, num_classes)
    mean = jax.ops.segment_sum(x, y, num_classes) / jnp.maximum(count, 1)[:, None]
    return ClassStats(count, mean, jax.ops.segment_sum((x - mean[y]) ** 2, y, num_classes))


def membership(state: State) -> Float[Array, "slots classes"]:
    """One where a class is in a slot, and zero elsewhere."""
    return jax.nn.one_hot(state.parent, len(state.groups.mean), axis=0, dtype=state.mean.dtype)


def group_sums(state: State, values: Float[Array, " classes ..."]) -> Float[Array, " slots ..."]:
    """The sum of each slot's classes' values."""
    return jax.ops.segment_sum(values, state.parent, len(state.groups.mean))


def group_sizes(state: State) -> Float[Array, " slots"]:
    """How many classes each slot has."""
    return group_sums(state, jnp.ones(len(state.parent), state.mean.dtype))


def leaders(
    state: State, priority: Float[Array, " classes"]
) -> tuple[Bool[Array, " classes"], Float[Array, " slots"]]:
    """Which class has the highest priority in its group, and that priority; zero if it is empty."""
    highest = jax.ops.segment_max(priority, state.parent, len(state.groups.mean)).clip(0)
    return priority == highest[state.parent], highest


def rows_of(groups: Groups, index: ArrayLike) -> list[Array]:
    """Level 2 at an `index` of any shape. A shared alpha has no rows, and is passed on."""
    return [value[index] if value.ndim else value for value in groups]


def take_groups(groups: Groups, index: ArrayLike) -> Groups:
    """The same for a list of slots."""
    return Groups(*rows_of(groups, index))


def grow(state: State, slots: int) -> State:
    """The same draw with room for more super-categories.

    Empty slots do not enter the model, so `log_joint` is unchanged.

    Parameters
    ----------
    state
        Usually one whose sweep reported `Info.overflow`.
    slots
        The new number of slots, which may not be less than the present one.

    Examples
    --------
    >>> from oneshot_jax.hierarchy import Prior, init
    >>> stats = class_stats(jnp.array([[-1.1], [-0.9], [0.9], [1.1]]), jnp.array([0, 0, 1, 1]), 2)
    >>> grow(init(jax.random.key(0), stats, Prior()), 4).groups.mean.shape
    (4, 1)
    """
    extra = slots - len(state.groups.mean)
    if extra < 0:
        raise ValueError(f"The state already has {len(state.groups.mean)} slots, not {slots}.")
    rows = jnp.pad(jnp.arange(len(state.groups.mean)), (0, extra))
    return state._replace(groups=take_groups(state.groups, rows))
