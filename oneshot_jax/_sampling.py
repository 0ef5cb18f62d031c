"""Runs the Gibbs kernels for the classifier: picks a start, pads, and makes room for groups."""

import math
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.exceptions import ConvergenceWarning

from . import hierarchy
from ._moments import Moments
from ._padding import pad, padded_size
from ._progress import progress

_SWEEPS_PER_CHUNK = 10
_GRID = 2.0**12
# Ward's method gives chains a more probable start than k-means, but holds all pairs of classes.
_MOST_CLASSES_FOR_WARD = 4000


def _rounded(moments: Moments) -> Moments:
    """Without the last digits, which depend on the data's units and would fork the chain."""
    fraction, exponent = np.frexp(np.where(moments.scatter < 1e-12, 0, moments.scatter))
    scatter = np.ldexp(np.round(fraction * _GRID) / _GRID, exponent)
    return Moments(moments.size, np.round(moments.mean * _GRID) / _GRID, scatter)


def starting_tree(means: np.ndarray, seed: int) -> np.ndarray:
    """More groups than are likely: chains merge readily, and singletons make sweeps quadratic."""
    groups = math.ceil(5 * math.sqrt(len(means)))
    if groups >= len(means):
        return np.arange(len(means))
    if len(means) <= _MOST_CLASSES_FOR_WARD:
        return AgglomerativeClustering(groups).fit_predict(means)
    with warnings.catch_warnings():
        # Classes with equal means leave fewer clusters than were asked for, which does no harm.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(groups, random_state=seed).fit_predict(means)


def run_with_room(
    key: jax.Array,
    state: hierarchy.State,
    stats: hierarchy.ClassStats,
    prior: hierarchy.Prior,
    sweeps: int,
    learn_tree: bool,
) -> hierarchy.State:
    """Run in chunks. One that runs out of slots is run again, with the same key and more slots."""
    chunk = math.gcd(sweeps, _SWEEPS_PER_CHUNK)
    with progress("Sampling the hierarchy", sweeps) as advance:
        for chunk_key in jax.random.split(key, sweeps // chunk):
            while True:
                after, info = hierarchy.run(
                    chunk_key, state, stats, prior, chunk, learn_tree=learn_tree
                )
                if not np.any(np.asarray(info.overflow)):
                    break
                state = hierarchy.grow(state, min(2 * len(state.groups.mean), len(state.parent)))
            state = after
            advance(chunk)
    return state


def sample_state(
    moments: Moments, prior: hierarchy.Prior, tree: np.ndarray | None, sweeps: int, seed: int
) -> hierarchy.State:
    """The last state of a chain, without padding, and with groups in the order of their classes."""
    moments, classes = _rounded(moments), len(moments.size)
    start = starting_tree(moments.mean, seed) if tree is None else tree
    room = padded_size(classes)
    slots = min(room, padded_size(math.ceil(1.25 * (start.max() + 1))))
    stats = hierarchy.ClassStats(*(jnp.asarray(pad(value, room), float) for value in moments))
    prior = jax.tree.map(float, prior)

    init_key, run_key = jax.random.split(jax.random.key(seed))
    state = hierarchy.init(init_key, stats, prior, pad(start, room), slots)
    state = jax.device_get(run_with_room(run_key, state, stats, prior, sweeps, tree is None))

    parent, used = pd.factorize(state.parent[:classes])
    order = np.concatenate([used, np.setdiff1d(range(min(classes, len(state.groups.mean))), used)])
    groups = hierarchy.Groups(*(value[order] if value.ndim else value for value in state.groups))
    state = state._replace(
        parent=parent, mean=state.mean[:classes], precision=state.precision[:classes], groups=groups
    )
    return jax.device_put(state)
