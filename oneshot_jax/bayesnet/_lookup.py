"""Counts by key, for NumPy and JAX: cuckoo hashing, so that a look-up reads two places at most.

A key is two 32-bit words, which JAX has without 64-bit mode.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, UInt32

# Tables of up to 26,000 entries share one shape, so `log_predictive` compiles once for them.
_LEAST_SLOTS = 1 << 16
_SLOTS_PER_ENTRY = 2.5
_EVICTIONS = 300

Key = tuple[Array, Array]


class Lookup(NamedTuple):
    keys: UInt32[Array, "2 slots"]
    counts: Float[Array, "2 slots"]


def multipliers(fields: int) -> UInt32[np.ndarray, "2 fields"]:
    """A tuple's key is its dot product with these, which overflows."""
    numbers = np.arange(1, 2 * fields + 1, dtype=np.uint32).reshape(fields, 2).T
    return _scrambled(_scrambled(numbers)) | np.uint32(1)


def build_lookup(keys: UInt32[np.ndarray, "2 entries"], counts: np.ndarray) -> Lookup:
    entries = keys.shape[1]
    slots = max(_LEAST_SLOTS, 1 << int(entries * _SLOTS_PER_ENTRY).bit_length())
    while (owner := _owners(np.stack(_homes(keys, slots)), slots)) is None:
        slots *= 2
    # An empty slot's owner is -1, which takes the column of zeros.
    filled = (np.pad(array, ((0, 0), (0, 1)))[:, owner] for array in (keys, counts))
    return Lookup._make(map(np.ascontiguousarray, filled))


def find(lookup: Lookup, key: Key) -> tuple[Array, Array]:
    """Both counts under each key, or zeros."""
    where = lookup.keys.__array_namespace__().where

    def read(array: Array, slot: Array) -> Array:
        return array.take(slot, mode="clip")

    first, second = _homes(key, lookup.keys.shape[1])
    slot = where(read(lookup.keys[0], first) == key[0], first, second)
    found = (read(lookup.keys[0], slot) == key[0]) & (read(lookup.keys[1], slot) == key[1])
    return found * read(lookup.counts[0], slot), found * read(lookup.counts[1], slot)


def _scrambled(word: Any) -> Any:
    for odd in (0x9E3779B1, 0x85EBCA6B):
        word = (word ^ word >> 16) * np.uint32(odd)
    return word ^ word >> 15


def _homes(key: Any, slots: int) -> list[Any]:
    return [(_scrambled(word) & slots - 1).astype(np.int32) for word in (key[1], key[0] + key[1])]


def _owners(homes: np.ndarray, slots: int) -> np.ndarray | None:
    """Each slot's entry, or None if they do not fit. Whoever is displaced tries its other home."""
    owner = np.full(slots, -1, np.int32)
    waiting = np.arange(homes.shape[1], dtype=np.int32)
    side = np.zeros(homes.shape[1], np.int8)
    for _ in range(_EVICTIONS):
        if len(waiting) == 0:
            return owner
        home = homes[side[waiting], waiting]
        earlier = owner[home]
        owner[home] = waiting
        displaced = np.where(owner[home] == waiting, earlier, waiting)
        waiting = displaced[displaced >= 0]
        side[waiting] ^= 1
    return None
