"""Metropolis-Hastings moves that split a class in two, or merge a new class into another.

All the proposals are made at once, for different classes. Two of them may change one
super-category, so they are judged in turn, which reads no rows. Labelled rows stay with the first
anchor, which may be a known class in place of a row.
"""

from typing import Any

import jax.numpy as jnp
from jax import lax
from jax.nn import logsumexp
from jaxtyping import Array, PRNGKeyArray

from ...._core import draw_blocks, draw_gumbel, draw_uniform, free_slots, regroup, subkeys
from .partition import (
    Model,
    Observations,
    Partition,
    Sums,
    class_sums,
    group_statistics,
    log_placements,
)

_MOST_BLOCKS = 20
# An anchor's partner is the nearest of at most this many others, or most pairs would share a class.
_CANDIDATES = 128


def split_merge(
    key: PRNGKeyArray, model: Model, data: Observations, partition: Partition, groups: int
) -> tuple[Partition, Array]:
    """Also returns whether slots ran out."""
    block_key, side_key, home_key, accept_key = subkeys(key, 4)
    (label, parent), known, rows = partition, data.known, len(data.x)
    slots, sums = len(parent), class_sums(data, label)
    count = min(max(slots // 3, 2), _MOST_BLOCKS)

    # Each known class is one more item, which never moves.
    items = jnp.append(label, jnp.where(known.size > 0, jnp.arange(slots), -1))
    places = jnp.concatenate([data.x, known.mean()]) * jnp.sqrt(model.precision()).reshape(1, -1)
    is_row = jnp.arange(len(items)) < data.rows
    eligible = jnp.stack([items >= 0, is_row])
    blocks = draw_blocks(block_key, items, slots, places, eligible, count, _CANDIDATES)
    weight = jnp.append(jnp.ones(rows), known.size)
    part, log_ratio = regroup(side_key, items, blocks, places, is_row, weight)

    (kept, other), block = blocks.slots, blocks.of_item[:rows]
    splitting, leaves = kept == other, part.max(0)[:rows] % 2 == 1
    allowed = (kept < slots) & (splitting | (sums.labelled[other] == 0))
    second = Sums.by_label(data.x, jnp.where(leaves, block, -1), count)
    first = sums.take(kept).plus(second, -1.0 * splitting)

    def judge(group_stats: Array, move: Any) -> tuple[Array, Any]:
        first, second, (home, away), splitting, allowed, has_slot, threshold, noise = move
        whole = first.plus(second)
        one, two, both = map(model.contribution, (first, second, whole))
        without = group_stats.at[home].add(-jnp.where(splitting, both, one))
        without = without.at[away].add(-jnp.where(splitting, 0, two))
        merged, apart = (log_placements(model, without, s, home[None])[0] for s in (whole, first))
        # The second part's parent is drawn from its conditional, so the ratio sums over parents.
        with_first = without.at[home].add(one)
        placements = log_placements(model, with_first, second, jnp.arange(groups))
        away = jnp.argmax(placements - placements.max() + noise).astype(home.dtype)
        for_split = apart - merged + logsumexp(placements)

        chosen = allowed & (threshold < jnp.where(splitting, for_split, -for_split))
        after = jnp.where(splitting, with_first.at[away].add(two), without.at[home].add(both))
        done = chosen & has_slot
        return jnp.where(done, after, group_stats), (done, away, chosen & ~has_slot)

    target = jnp.where(splitting, free_slots(splitting & allowed, sums.size > 0), kept)
    threshold = jnp.log(draw_uniform(accept_key, log_ratio)) - log_ratio
    noise = draw_gumbel(home_key, jnp.zeros((count, groups)))
    moves = first, second, parent[blocks.slots.T], splitting, allowed, target < slots
    start = group_statistics(model, sums, parent, groups)
    _, (done, away, full) = lax.scan(judge, start, (*moves, threshold, noise))
    label = jnp.where(leaves & (block < count) & done[block], target[block], label)
    parent = parent.at[jnp.where(done & splitting, target, slots)].set(away, mode="drop")
    return Partition(label.astype(partition.label.dtype), parent), full.any()
