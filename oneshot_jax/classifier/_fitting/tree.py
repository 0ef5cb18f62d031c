"""Runs the Gibbs kernels for the classifier: picks a start, pads, and makes room for groups."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import pandas as pd

from ... import hierarchy
from ..._core import pad, padded_size, progress, seeded_keys
from ...hierarchy import take_groups
from .._clusters import clustered
from .._moments import Moments
from .._placement import OnDevice, OnMesh
from .._processes import ProcessGroup
from .settling import MOST_SWEEPS, has_settled

_SWEEPS_PER_CHUNK = 10
_GRID = 2.0**12
# From this many features, or classes times features, the sweeps cost far more than compiling them.
_MANY_FEATURES, _MANY_MEANS = 2**14, 2**20
# Up to this many sweeps times classes times features, they cost less than optimising them.
_LITTLE_WORK = 2**21
_FEW_SLOTS = 4
# A sweep holds a few numbers for each pair of a class and a group.
_MOST_PAIRS = 40_000_000
# Ward's method gives chains a more probable start than k-means, but holds all pairs of classes.
_MOST_CLASSES_FOR_WARD, _KMEANS_STEPS = 4000, 20


def rounded(moments: Moments) -> Moments:
    """Without the last digits, which depend on the data's units and would fork the chain."""
    fraction, exponent = np.frexp(np.where(moments.scatter < 1e-12, 0, moments.scatter))
    scatter = np.ldexp(np.round(fraction * _GRID) / _GRID, exponent)
    return Moments(moments.size, np.round(moments.mean * _GRID) / _GRID, scatter)


def starting_tree(means: np.ndarray, seed: int) -> np.ndarray:
    """More groups than are likely: chains merge readily, and singletons make sweeps quadratic."""
    groups = min(math.ceil(5 * math.sqrt(len(means))), max(_MOST_PAIRS // len(means), 2))
    if groups >= len(means):
        return np.arange(len(means))
    if len(means) <= _MOST_CLASSES_FOR_WARD:
        from scipy.cluster.hierarchy import fcluster, ward

        return np.unique(fcluster(ward(means), groups, "maxclust"), return_inverse=True)[1]
    from sklearn.cluster import KMeans

    return clustered(
        KMeans(groups, max_iter=_KMEANS_STEPS, init="random", n_init=1, random_state=seed), means
    )


def with_room(
    run: Callable[[hierarchy.State], tuple[hierarchy.State, Any]], state: hierarchy.State
) -> tuple[hierarchy.State, Any]:
    """`run(state)`. If its record shows that slots ran out, it is run again with more of them."""
    while True:
        after, record = run(state)
        if not np.any(np.asarray(record.overflow)):
            return after, record
        state = hierarchy.grow(state, min(2 * len(state.groups.mean), len(state.parent)))


def _is_large(moments: Moments) -> bool:
    return moments.mean.shape[1] >= _MANY_FEATURES or moments.mean.size >= _MANY_MEANS


def _compacted(state: hierarchy.State) -> hierarchy.State:
    """The same draw in a few slots, if it needs no more."""
    used = np.unique(state.parent)
    slots = _FEW_SLOTS if len(used) < _FEW_SLOTS else padded_size(math.ceil(1.25 * len(used)))
    if 3 * slots > 2 * len(state.groups.mean):
        return state
    groups = take_groups(state.groups, np.resize(used, slots))
    parent: Any = np.searchsorted(used, state.parent).astype(state.parent.dtype)
    return state._replace(parent=parent, groups=groups)


def padded_start(
    key: jax.Array,
    moments: Moments,
    prior: hierarchy.Prior,
    tree: np.ndarray,
    groups: int,
    mesh: jax.sharding.Mesh | None = None,
    sweeps: int = MOST_SWEEPS,
) -> tuple[hierarchy.State, hierarchy.ClassStats, OnDevice | OnMesh]:
    """A state that begins at `tree`, with room for more than `groups`, and its stats."""
    # Each number of slots is compiled apart, so there are enough that they hardly ever run out.
    room, spare = (len(tree), 1.25) if _is_large(moments) else (padded_size(len(tree)), 2)
    slots, features = min(room, padded_size(math.ceil(spare * groups))), moments.mean.shape[1]
    is_brief = sweeps * room * features <= _LITTLE_WORK
    placement = OnDevice(is_brief) if mesh is None else OnMesh(mesh, room, features)
    dtype = jax.dtypes.canonicalize_dtype(float)
    stats = placement.put(hierarchy.ClassStats._make(pad(v.astype(dtype), room) for v in moments))
    state = placement.call(hierarchy.init, key, stats, prior, pad(tree, room), slots=slots)
    return state, stats, placement


def sample_state(
    moments: Moments,
    prior: hierarchy.Prior,
    tree: np.ndarray | None,
    sweeps: int | None,
    seed: int,
    mesh: jax.sharding.Mesh | None,
) -> hierarchy.State:
    """A chain's last state, on the host, unpadded, with groups in the order of their classes.

    Without a number of `sweeps`, the chain stops when its tree has settled.
    """
    moments = rounded(moments)
    start = (
        ProcessGroup.of(mesh).broadcast(starting_tree(moments.mean, seed)) if tree is None else tree
    )
    prior, classes = jax.tree.map(float, prior), len(start)
    most = sweeps or MOST_SWEEPS
    chunk, trees = math.gcd(most, _SWEEPS_PER_CHUNK), []
    init_key, *keys = seeded_keys(seed, 1 + most // chunk)
    state, stats, placement = padded_start(
        init_key, moments, prior, start, start.max() + 1, mesh, most
    )

    def run(key: jax.Array, state: hierarchy.State) -> Any:
        return placement.call(
            hierarchy.run, key, state, stats, prior, sweeps=chunk, learn_tree=tree is None
        )

    with progress("Sampling the hierarchy", most) as report:
        for key in keys:
            state, _ = with_room(functools.partial(run, key), state)
            trees.append(np.asarray(state.parent)[:classes])
            if sweeps is None and has_settled(trees):
                break
            state = _compacted(state) if _is_large(moments) else state
            report(chunk)
    state = placement.fetch(state)

    parent, used = pd.factorize(state.parent[:classes])
    order = np.concatenate([used, np.setdiff1d(range(min(classes, len(state.groups.mean))), used)])
    groups = take_groups(state.groups, order)
    return state._replace(
        parent=parent, mean=state.mean[:classes], precision=state.precision[:classes], groups=groups
    )
