"""Metropolis moves that split or merge many super-categories at once.

Level 1 is integrated out and level 2 is proposed afresh, so neither holds the classes in place.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Bool, PRNGKeyArray

from .._core import draw_blocks, draw_uniform, free_slots, regroup, row_sums, subkeys, uniform_pair
from ._density import log_group_prior
from ._marginal import Evidence, log_marginal
from ._places import Places
from ._proposal import Members, propose
from ._state import Groups, State, group_sizes, leaders, take_groups

_MOST_BLOCKS = 128


def num_blocks(slots: int) -> int:
    """How many proposals a sweep has room for."""
    return min(max(slots // 4, 2), _MOST_BLOCKS)


def split_merge(
    key: PRNGKeyArray, state: State, evidence: Evidence, places: Places
) -> tuple[State, Bool[Array, " classes"], Bool[Array, ""]]:
    """Returns the classes whose level 1 is stale too, and whether slots ran out.

    Anchors are drawn from a leader of each group and a random `share` of the other classes, so that
    a small group gets nearly as many proposals as a large one. Given those candidates, a group of n
    classes that holds p of them has the further factor p / (n share).
    """
    candidate_key, block_key, side_key, proposal_key, accept_key = subkeys(key, 5)
    parent, hyper, slots = state.parent, state.hyper, len(state.groups.mean)
    count, share, present = num_blocks(slots), min(1, slots / len(parent)), parent >= 0
    priority, coin = uniform_pair(candidate_key, evidence.weight[:, 0])
    candidate = present & (leaders(state, priority)[0] | (coin < share))
    eligible = jnp.stack([candidate, candidate])
    points = places.compact()
    blocks = draw_blocks(block_key, parent, slots, points, eligible, count)
    part, log_ratio = regroup(side_key, parent, blocks, points, present, jnp.ones_like(priority))

    # The blocks' present parts come first, and then the proposed ones.
    parts = 2 * count
    members = Members(
        evidence, jnp.where(part < parts, part.at[1].add(parts), 2 * parts), 2 * parts
    )
    current = take_groups(state.groups, blocks.slots.T.ravel())
    groups, log_proposal = propose(proposal_key, members, current, hyper)

    fit = log_marginal(evidence, groups, hyper, members.group)
    size, candidates = (
        members.sums(jnp.broadcast_to(flag[None], fit.shape).astype(fit.dtype))
        for flag in (present, candidate)
    )
    seating = gammaln(size) + jnp.log(hyper.concentration * candidates / (size * share))
    weight = seating + row_sums(log_group_prior(groups, hyper) - log_proposal)
    weight = jnp.where(size > 0, weight, 0).reshape(2, count, 2).sum(2)
    # Taking each class's difference first keeps the sum small enough for float32.
    log_ratio += weight[1] - weight[0] + jax.ops.segment_sum(fit[1] - fit[0], blocks.of_item, count)
    chosen = (jnp.log(draw_uniform(accept_key, log_ratio)) < log_ratio) & (blocks.slots[0] < slots)

    splits = chosen & (blocks.slots[0] == blocks.slots[1])
    free = free_slots(splits, group_sizes(state) > 0)
    full = splits & (free == slots)
    target = jnp.stack([blocks.slots[0], jnp.where(splits, free, blocks.slots[1])], 1)
    target = jnp.where((chosen & ~full)[:, None], target, slots).ravel()
    new = target.at[part[1]].get(mode="fill", fill_value=slots).astype(parent.dtype)
    written = (
        old.at[target].set(proposed[parts:], mode="drop") if old.ndim else old
        for old, proposed in zip(state.groups, groups, strict=True)
    )
    state = state._replace(parent=jnp.where(new < slots, new, parent), groups=Groups(*written))
    return state, new < slots, full.any()
