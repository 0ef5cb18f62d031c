"""One sweep: every row, some splits and merges, every new class, and the model's parameters.

Rows move in a fixed number of batches, and so do classes. A batch is taken out, and its members
draw their places independently, given all that is left. That ignores their effect on each other,
which is slight, and a Metropolis step on the whole batch corrects for it.
"""

import functools
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.nn import softmax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from ...._core import draw_choice, draw_uniform, free_slots, subkeys
from .partition import (
    Model,
    Observations,
    Overflow,
    Partition,
    Sums,
    class_sums,
    group_statistics,
    log_placements,
    log_slot_share,
    log_terms,
    upper_terms,
)
from .split_merge import split_merge

M = TypeVar("M", bound=Model)
BATCHES, _ROUNDS = 12, 3


def _batches(key: PRNGKeyArray, items: int) -> tuple[Int[Array, "batches size"], Array]:
    """The items in random batches, filled up with numbers beyond the last; and a key for each."""
    order_key, batch_key = subkeys(key, 2)
    count = min(BATCHES, items)
    order = jnp.argsort(draw_uniform(order_key, jnp.zeros(items + -items % count)))
    return order.reshape(count, -1), jnp.stack(subkeys(batch_key, count))


def _accepted(
    key: PRNGKeyArray,
    change: Float[Array, " terms"],
    scores: Float[Array, "batch options"],
    old: Int[Array, " batch"],
    new: Int[Array, " batch"],
    moves: Bool[Array, " batch"],
) -> Bool[Array, ""]:
    """Whether a batch's independent draws from `scores` stand, given the `change` in each term."""
    each = jnp.arange(len(scores))
    expected = jnp.sum(scores[each, new] - scores[each, old], where=moves)
    return jnp.log(draw_uniform(key, expected)) < change.sum() - expected


def reassign_rows(
    key: PRNGKeyArray,
    model: Model,
    data: Observations,
    partition: Partition,
    groups: int,
    exact: ArrayLike,
) -> tuple[Partition, Array]:
    """Draw each row's class: one that exists, or a new one under any super-category (Eq. 5).

    Also returns whether a row chose a new class and found no slot.
    """
    slots = len(partition.parent)

    def move(before: Any, batch: tuple[Array, Array]) -> tuple[Any, Array]:
        (label, parent), sums, terms = before
        rows, (choice_key, accept_key) = batch[0], subkeys(batch[1], 2)
        x, old = data.x[rows], jnp.where(rows < data.rows, label[rows], -1)
        lasts = sums.size > jax.ops.segment_sum(jnp.ones(len(rows)), old, slots)
        # No draw could bring back a class of several rows that are all in the batch, so they stay.
        moves = (rows < data.rows) & ((old < 0) | lasts[old] | (sums.size[old] == 1))
        rest = sums.plus(Sums.by_label(x, jnp.where(moves, old, -1), slots), -1).tidied()

        # One more class for each super-category is empty, and stands for a new class there.
        group_stats = group_statistics(model, rest, parent, groups)
        homes = jnp.append(parent, jnp.arange(groups))
        scores = model.row_scores(x, rest.padded(groups), homes, group_stats)
        scores += jnp.append(jnp.where(lasts, 0, -jnp.inf), log_slot_share(group_stats))[None]
        choice = draw_choice(choice_key, softmax(scores, 1), len(scores))
        opens = moves & (choice >= slots)
        free = free_slots(opens, rest.size > 0)
        # An argmax, in a form that XLA's CPU backend vectorises.
        is_best = scores[:, :slots] == scores[:, :slots].max(1, keepdims=True)
        best = jnp.where(is_best, jnp.arange(slots)[None], 0).max(1)
        new = jnp.where(opens, jnp.where(free < slots, free, best), choice)
        new = jnp.where(moves, new, old).astype(label.dtype)

        sums = rest.plus(Sums.by_label(x, jnp.where(moves, new, -1), slots))
        moved = parent.at[jnp.where(opens, free, slots)].set(homes[choice], mode="drop")
        after = (
            Partition(label.at[rows].set(new, mode="drop"), moved),
            sums,
            log_terms(model, sums, moved, groups),
        )
        was = jnp.where(lasts[old], old, slots + parent[old])
        stands = _accepted(accept_key, after[2] - terms, scores, was, choice, moves) | waived
        after = jax.tree.map(functools.partial(jnp.where, stands), after, before)
        return after, jnp.any(opens & (free == slots))

    sums, waived = class_sums(data, partition.label), jnp.logical_not(exact)
    start: Any = partition, sums, log_terms(model, sums, partition.parent, groups)
    (partition, *_), full = lax.scan(move, start, _batches(key, len(data.x)))
    return partition, full.any()


def reassign_classes(
    key: PRNGKeyArray, model: Model, sums: Sums, parent: Array, groups: int
) -> Array:
    """Draw each new class's super-category. Known classes keep theirs."""
    is_new, contribution = (sums.size > 0) & (sums.labelled == 0), model.contribution(sums)

    def move(parent: Array, batch: tuple[Array, Array]) -> tuple[Array, None]:
        slots, (choice_key, accept_key) = batch[0], subkeys(batch[1], 2)
        moves, members, old = is_new[slots] & (slots < len(parent)), sums.take(slots), parent[slots]
        target = jnp.where(moves, slots, len(parent))
        rest = jax.ops.segment_sum(contribution, parent.at[target].set(-1, mode="drop"), groups)
        scores = jax.vmap(lambda one: log_placements(model, rest, one, jnp.arange(groups)))(members)
        new = draw_choice(choice_key, softmax(scores, 1), len(scores)).astype(parent.dtype)

        def terms(homes: Array) -> Array:
            added = jax.ops.segment_sum(contribution[slots], jnp.where(moves, homes, -1), groups)
            own = jnp.where(moves, model.class_term(members, homes), 0)
            return jnp.append(own, upper_terms(model, rest + added))

        stands = _accepted(accept_key, terms(new) - terms(old), scores, old, new, moves)
        return parent.at[target].set(jnp.where(stands, new, old), mode="drop"), None

    return lax.scan(move, parent, _batches(key, len(parent)))[0]


@functools.partial(jax.jit, static_argnames="groups")
def sweep(
    key: PRNGKeyArray,
    model: M,
    data: Observations,
    partition: Partition,
    exact: ArrayLike,
    groups: int,
) -> tuple[M, Partition, Sums, Overflow]:
    """Salakhutdinov et al. (2010), section 4, with splits and merges of classes added.

    Parameters
    ----------
    exact
        If false, every batch of rows is accepted. A warm-up needs that, since so many rows move.
    groups
        The number of slots for super-categories.
    """
    rows_key, split_key, classes_key, model_key = subkeys(key, 4)
    partition, no_slot_for_row = reassign_rows(rows_key, model, data, partition, groups, exact)
    partition, no_slot_for_split = lax.scan(
        lambda partition, key: split_merge(key, model, data, partition, groups),
        partition,
        jnp.stack(subkeys(split_key, _ROUNDS)),
    )
    sums = class_sums(data, partition.label)
    parent = reassign_classes(classes_key, model, sums, partition.parent, groups)
    model, parent = model.resampled(model_key, sums, parent)
    no_empty_group = jnp.all(jax.ops.segment_sum(sums.size, parent, groups) > 0)
    overflow = Overflow(no_slot_for_row | no_slot_for_split.any(), no_empty_group)
    return model, partition._replace(parent=parent), sums, overflow
