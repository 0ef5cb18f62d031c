"""Runs the discovery kernels: pads, warms up, makes room, and keeps the draws."""

import math
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from ..._core import pad, padded_size, progress, seeded_keys
from .._moments import Moments
from .kernels import Observations, Partition, Sums, sweep

_SPARE_GROUPS = 4


class DiscoveryOptions(NamedTuple):
    """See `OneShotClassifier.discover`."""

    granularity: float
    new_groups: bool
    sweeps: int
    seed: int


class Schedule(Protocol):
    """How a preset starts its model, and changes it while the chain warms up."""

    def start(self, key: jax.Array, data: Observations, parent: np.ndarray, groups: int) -> Any: ...

    def warmed(self, model: Any, sums: Sums, share: float) -> Any:
        """The model for the next sweep, once this `share` of the warm-up is done."""

    def grown(self, key: jax.Array, model: Any, groups: int) -> Any:
        """The same model with more slots for super-categories."""


class Draws(NamedTuple):
    """Each row's class and super-category in each kept sweep. Known ones have the first numbers."""

    label: np.ndarray
    group: np.ndarray


def as_observations(x: np.ndarray, known: Moments, slots: int) -> Observations:
    size, mean, scatter = known
    total = size[:, None] * mean
    sums = (size, size, total, scatter + total * mean)
    return Observations(
        jnp.asarray(pad(x, padded_size(len(x))), float),
        jnp.asarray(len(x)),
        Sums(*(jnp.asarray(pad(value, slots), float) for value in sums)),
    )


def sample(
    schedule: Schedule, x: np.ndarray, known: Moments, parent: np.ndarray, options: DiscoveryOptions
) -> Draws:
    """The second half of a chain over the rows `x`, beside classes with these parents."""
    _, new_groups, sweeps, seed = options
    start_key, *keys = seeded_keys(seed, sweeps + 1)
    slots = padded_size(len(parent) + min(len(x), math.ceil(3 * math.sqrt(len(x)))))
    groups = len(np.unique(parent))
    groups = padded_size(groups + _SPARE_GROUPS) if new_groups else max(groups, 1)
    data = as_observations(x, known, slots)
    # The first sweep places the rows. If there is no known class, they begin as one class.
    label = pad(np.full(len(x), len(parent) == 0, int), len(data.x)) - 1
    partition = jax.device_put(Partition._make([label, pad(parent, slots)]))
    model = schedule.start(start_key, data, parent, groups)

    warm_up, kept = sweeps // 2, []
    with progress("Discovering classes", sweeps) as advance:
        for number, key in enumerate(keys):
            while True:
                exact = number >= warm_up
                moved, after, sums, overflow = sweep(key, model, data, partition, exact, groups)
                # A chain begins with too many classes, so running out says little until later.
                settled = number >= warm_up * 3 // 4
                if settled and overflow.classes:
                    slots = padded_size(2 * slots)
                    data = as_observations(x, known, slots)
                    partition = partition._replace(parent=jnp.resize(partition.parent, (slots,)))
                elif settled and overflow.groups and new_groups:
                    groups = padded_size(2 * groups)
                    model = schedule.grown(jax.random.fold_in(start_key, groups), model, groups)
                else:
                    break
            model, partition, sums = moved, after, jax.device_get(sums)
            if number < warm_up:
                model = schedule.warmed(model, sums, (number + 1) / warm_up)
            else:
                label = np.asarray(partition.label)[: len(x)]
                kept.append((label, np.asarray(partition.parent)[label]))
            advance(1)
    return Draws(*map(np.stack, zip(*kept, strict=True)))
