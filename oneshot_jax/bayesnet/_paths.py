"""Which nodes of a graph lead to which, in a number of steps that does not depend on the graph.

Sets of nodes are bit masks, in words of 32 bits.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

WORD = 32


def bits(places: Int[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Each place in a word as a set of one."""
    return jnp.uint32(1) << places.astype(jnp.uint32)


def union(sets: Array, axis: int) -> Array:
    return lax.reduce(sets, np.uint32(0), lax.bitwise_or, (axis,))


def packed(flags: Bool[Array, "sets nodes"]) -> UInt32[Array, "sets words"]:
    words = jnp.pad(flags, ((0, 0), (0, -flags.shape[1] % WORD))).reshape(len(flags), -1, WORD)
    return union(jnp.where(words, bits(jnp.arange(WORD))[None, None], 0), 2)


def as_words(lists: Int[Array, "*sets depth"], nodes: int) -> UInt32[Array, " words *sets"]:
    """Lists of nodes as sets. The number `nodes` stands for none."""
    word = jnp.arange(-(-nodes // WORD)).reshape(-1, *[1] * lists.ndim)
    is_in_word = (lists[None] < nodes) & (lists[None] // WORD == word)
    return union(jnp.where(is_in_word, bits(lists % WORD)[None], 0), lists.ndim)


def _closure(parents: UInt32[Array, " nodes"]) -> UInt32[Array, " nodes"]:
    """Each node's ancestors, with itself. Every step doubles the length of the paths."""
    reach = parents | bits(jnp.arange(len(parents)))
    for _ in range((len(parents) - 2).bit_length()):
        reach = _through(reach, reach[None])[0]
    return reach


def descendants(
    parents: UInt32[Array, " nodes"], starts: UInt32[Array, " starts"]
) -> UInt32[Array, " starts"]:
    """Each start's descendants, with itself, in a graph that fits in one word."""
    is_below = _closure(parents)[None] & starts[:, None] != 0
    return union(jnp.where(is_below, bits(jnp.arange(len(parents)))[None], 0), 1)


def nearest_members(
    parents: Int[Array, "columns depth"],
    order: Int[Array, " columns"],
    place: Int[Array, " columns"],
) -> UInt32[Array, " columns+1"]:
    """For each node, the members that lead to it by way of no other. A member has just itself.

    The members are the first `WORD` nodes of `order`, and `place` is its inverse. The other nodes
    are bypassed a word at a time, as in Warshall's algorithm. The last entry is for no parent.
    """
    reach = as_words(jnp.append(place, len(order))[parents[order[WORD:]]], len(order))
    reach = jnp.pad(reach, ((0, 0), (0, -len(order) % WORD)))

    def bypass(reach: Array, word: Array) -> tuple[Array, None]:
        own = lax.dynamic_slice_in_dim(reach, (word - 1) * WORD, WORD, 1)
        return reach | _through(reach[word], _through(_closure(own[word]), own)), None

    reach, _ = lax.scan(bypass, reach, jnp.arange(1, len(reach)))
    return jnp.append(jnp.append(bits(jnp.arange(WORD)), reach[0])[place], jnp.uint32(0))


def _through(
    sets: UInt32[Array, " sets"], onward: UInt32[Array, "words nodes"]
) -> UInt32[Array, "words sets"]:
    """For each set, the union of what its nodes have in `onward`."""
    has = sets[:, None] & bits(jnp.arange(onward.shape[1]))[None] != 0
    return union(jnp.where(has[None], onward[:, None], 0), 2)
