"""Proposals that split or merge many groups of items at once.

Each proposal belongs to a pair of anchors, which are drawn without regard to the partition (Jain
and Neal 2004). Its *block* is the one or two groups that hold them. Blocks do not overlap, so each
can be accepted or refused on its own.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.nn import log_sigmoid
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from .linalg import matmul, row_sums
from .random import GOLDEN, draw_choice, draw_uniform, subkeys, uniform_pair

# Steps of 2-means before a split is proposed: Jain and Neal's launch state.
_LAUNCH_STEPS = 2
# No item is allocated with longer odds than these, so that any split can be undone by a merge.
_MAX_LOG_ODDS = 6.0
# This share of splits takes one anchor alone, which is how a small group opens or closes.
_ALONE = 0.25


class Blocks(NamedTuple):
    anchors: Int[Array, "2 blocks"]
    slots: Int[Array, "2 blocks"]
    """The anchors' groups. A block that is not in use has a slot beyond the last."""
    of_item: Int[Array, " items"]
    """Each item's block, or the number of blocks if it has none."""


class Regrouping(NamedTuple):
    """A block has two parts, numbered `2 * block` and one more. A merged block uses the first."""

    part: Int[Array, "2 items"]
    """Each item's part now, and as proposed. An item without a block is beyond the last."""
    log_ratio: Float[Array, " blocks"]
    """The log probability of proposing the way back, less that of the way there."""


def draw_blocks(
    key: PRNGKeyArray,
    label: Int[Array, " items"],
    slots: int,
    places: Float[Array, "items features"],
    eligible: Bool[Array, "2 items"],
    count: int,
    most_compared: float = math.inf,
) -> Blocks:
    """Up to `count` blocks, whose first and second anchors are `eligible` and tend to be near.

    The first is the nearest to the second of up to `most_compared` items. A pair is dropped if an
    earlier one has an anchor in its block. Every group that a proposal makes holds one of its
    anchors, so the same pairs would be kept afterwards.
    """
    second_key, reach_key = subkeys(key, 2)
    pairs, item = 2 * count, jnp.arange(len(label))[None]
    second = draw_choice(second_key, 1.0 * eligible[1:], pairs)
    # The nearest of a random share of the items, which is more often large than small.
    total, (reach, shift) = eligible[0].sum(), uniform_pair(reach_key, jnp.zeros((pairs, 1)))
    # The first pair is never dropped. It is more often far apart, as a good split's anchors are.
    reach = jnp.where(jnp.arange(pairs)[:, None] == 0, jnp.minimum(2 * reach, 1), reach**2)
    share = jnp.minimum(total, most_compared) ** (1 - reach) / total
    # Multiples of the golden ratio spread the items round a circle, on which the share is an arc.
    turn = (item.astype(jnp.uint32) * jnp.uint32(GOLDEN) / 2.0**32 + shift) % 1
    distance = row_sums(places**2)[None] - 2 * matmul(places[second], places.T)
    distance = jnp.where(turn < share, distance, 1e30 * turn)
    first = jnp.where(eligible[:1] & (item != second[:, None]), distance, jnp.inf).argmin(1)

    anchors = jnp.stack([first, second])
    slot, order = label[anchors], jnp.arange(pairs)
    meets = (slot[:, None, :, None] == slot[None, :, None, :]).any((0, 1))
    kept = ~(meets & (order[None] < order[:, None])).any(1)
    kept &= (first != second) & eligible[0, first] & eligible[1, second]
    number = jnp.where(kept, _count_before(kept), count)
    anchors, slot = (
        jnp.full((2, count), fill, value.dtype).at[:, number].set(value, mode="drop")
        for value, fill in ((anchors, len(label)), (slot, slots))
    )
    inside = (label[:, None] == slot[:1]) | (label[:, None] == slot[1:])
    return Blocks(anchors, slot, jnp.where(inside, jnp.arange(count)[None], count).min(1))


def _count_before(flags: Bool[Array, " items"]) -> Int[Array, " items"]:
    return jnp.cumsum(flags) - flags


def free_slots(wanted: Bool[Array, " items"], used: Bool[Array, " slots"]) -> Int[Array, " items"]:
    """A free slot for each item that wants one, or the number of slots if none is left."""
    matches = ~used[None] & (_count_before(~used)[None] == _count_before(wanted)[:, None])
    return jnp.where(matches, jnp.arange(len(used))[None], len(used)).min(1)


def _log_odds(
    blocks: Blocks, places: Array, weight: Float[Array, " items"], free: Array, is_second: Array
) -> Float[Array, " items"]:
    """Of each item's going with its second anchor, whatever the block's present split."""
    block, parts = blocks.of_item, blocks.anchors.size

    def two_means(step: Array, odds: Array) -> Array:
        part = 2 * block + jnp.where(free, odds > 0, is_second)
        is_anchor = is_second | (blocks.anchors[0, block] == jnp.arange(len(block)))
        share = jnp.where((step > 0) | is_anchor, weight, 0)
        total = jax.ops.segment_sum(share[:, None] * places, part, parts)
        means = total / jax.ops.segment_sum(share, part, parts).clip(1)[:, None]
        first, second = means[::2][block], means[1::2][block]
        return row_sums((second - first) * (places - (first + second) / 2))

    return lax.fori_loop(0, 1 + _LAUNCH_STEPS, two_means, jnp.zeros_like(weight))


def regroup(
    key: PRNGKeyArray,
    label: Int[Array, " items"],
    blocks: Blocks,
    places: Float[Array, "items features"],
    movable: Bool[Array, " items"],
    weight: Float[Array, " items"],
) -> Regrouping:
    """Proposes to split each block of one group, and to merge each block of two.

    Parameters
    ----------
    places
        Scaled so that half a squared distance is about a difference in log likelihood.
    movable
        The other items stay with the first anchor.
    weight
        Of each item in a group's mean.
    """
    item_key, block_key = subkeys(key, 2)
    block, count, item = blocks.of_item, blocks.slots.shape[1], jnp.arange(len(label))
    is_second = item == blocks.anchors[1, block]
    free = movable & ~is_second & (item != blocks.anchors[0, block])
    kind, sharpness = uniform_pair(block_key, jnp.zeros(count))
    # Sharp odds propose good splits. Soft ones let groups merge that 2-means would cut otherwise.
    odds = 2 * sharpness[block] ** 4 * _log_odds(blocks, places, weight, free, is_second)
    odds = odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)

    splits = blocks.slots[0] == blocks.slots[1]
    now, coin = label != blocks.slots[0, block], draw_uniform(item_key, odds)
    by_coin = coin < jax.nn.sigmoid(odds)
    drawn = is_second | (free & jnp.where(kind[block] < _ALONE, kind[block] < _ALONE / 2, by_coin))

    side = jnp.where(splits[block], drawn, now)
    terms = jnp.stack([log_sigmoid(jnp.where(side, odds, -odds)), side, ~side], 1)
    sums = jax.ops.segment_sum(jnp.where(free[:, None], terms, 0), block, count)
    alone = _ALONE * jnp.mean(sums[:, 1:] == 0, 1, dtype=sums.dtype)
    log_split = jnp.logaddexp(jnp.log(alone), sums[:, 0] + math.log(1 - _ALONE))
    part = 2 * block[None] + jnp.stack([now, drawn & splits[block]])
    return Regrouping(part, jnp.where(splits, -log_split, log_split))
