"""Measures the metric's components: each one's axes, and the variances along them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from ..._core import gram, matmul, unoptimised
from ...metric import CLASS, GROUP, POOLED, UNUSED, Embedding, Metric
from .._moments import Moments, Transform
from .whitening import Regularisation, Whitening

# A class needs this many rows to shape a component, and to be tested in calibration.
FEWEST_ROWS = 3
_FEWEST_ROWS_TO_CALIBRATE = 24
# With more classes than this, only super-categories have axes, since each set takes time to find.
MOST_CLASSES_WITH_AXES = 256
# The components share this many axes, so that a prediction's cost and a file's size stay level.
_AXES, _LEAST_RANK, _MOST_RANK = 768, 8, 48
# How many rows' worth of weight the pooled covariance has in a component's, and an isotropic one
# in the pooled.
_POOLED_ROWS, _ISOTROPIC_ROWS = 15, 10
# The variance between classes over that within them, when no class has a second row.
_ASSUMED_SIGNAL = 0.5
_MOST_TO_SPLIT = 128
# On embeddings and pixels, cutting a class in two gains each row one nat for this many features.
_FEATURES_A_NAT = 28


def too_few_to_calibrate(size: np.ndarray) -> bool:
    base = size[size >= FEWEST_ROWS]
    # Classes that can barely spare a test row say too little about how smaller ones compare.
    all_small = size.min() < FEWEST_ROWS == size.max()
    return bool(all_small or len(base) < 2 or base.sum() < _FEWEST_ROWS_TO_CALIBRATE)


@functools.partial(jax.jit, static_argnames="rank")
def _axes(
    scatter: jax.Array, pooled: jax.Array, total: jax.Array, freedom: float, rank: int
) -> list[jax.Array]:
    """A component's axes, and the within-class and total variances along them and elsewhere."""
    covariance = (scatter + _POOLED_ROWS * pooled) / (freedom + _POOLED_ROWS)
    rest = len(covariance) - rank
    variances, axes = jnp.linalg.eigh(covariance)
    axes = axes[:, rest:].T

    def with_rest(along: jax.Array, whole: jax.Array) -> jax.Array:
        return jnp.append(along, (jnp.trace(whole) - along.sum()) / rest).clip(1e-6)

    along = jnp.sum(matmul(axes, total) * axes, 1)
    return [axes, with_rest(variances[rest:], covariance), with_rest(along, total)]


def measure(
    x: np.ndarray,
    y: np.ndarray,
    whitening: Whitening,
    regularisation: Regularisation,
    group: np.ndarray,
    own: np.ndarray,
    room: int,
) -> tuple[Embedding, Metric, Moments]:
    """The embedding and the metric that these rows give, and the classes' embedded moments.

    Parameters
    ----------
    group, own
        Each class's component at the two finer levels, or -1 for none.
    room
        The number of components, with the pooled one and any padding.
    """
    rotated = whitening.rotated(x)
    embedding, weights = whitening.embedding(rotated, regularisation)
    rows = embedding.normalised(rotated * weights)
    size, mean, scatter = Moments.of(rows, y, len(group))
    features, freedom = rows.shape[1], len(rows) - len(group)

    overall = max(np.mean(rows**2), 1e-12)
    noise = scatter.sum() / max(freedom, 1) / features
    noise = (
        max(noise, 1e-4 * overall) if noise > 1e-12 * overall else overall / (1 + _ASSUMED_SIGNAL)
    )
    radius = np.array(noise**-0.5)
    rows, mean = rows * radius, mean * radius
    residual = rows - mean[y]
    signal = max(np.mean(mean**2) - np.mean(1 / size), 0.05 * np.mean(mean**2), 1e-3)

    identity = _ISOTROPIC_ROWS * np.eye(features)
    pooled = (np.asarray(gram(residual)) + identity) / (freedom + _ISOTROPIC_ROWS)
    total = np.asarray(gram(rows)) + overall / noise * identity
    both = jax.device_put((pooled, total * features / np.trace(total)))
    rank = min(max(_AXES // room, _LEAST_RANK), _MOST_RANK, features - 1)

    def axes_of(members: np.ndarray) -> list[jax.Array]:
        freedom = float(np.sum(size[members] - 1))
        return unoptimised(_axes, rank=rank)(gram(residual[members[y]]), *both, freedom)

    shared = axes_of(size < 0)
    components = []
    for k in range(room):
        members = (group == k) | (own == k)
        level = GROUP if np.any(group == k) else CLASS if members.any() else UNUSED
        axes = axes_of(members) if members.any() else shared
        components.append(
            (POOLED if k == room - 1 else level, members.sum(), mean[members].sum(0), *axes)
        )
    levels, *arrays = map(np.array, zip(*components, strict=True))
    metric = Metric._make(
        [
            levels,
            *(np.asarray(a, np.float32) for a in (*arrays, signal, 1, regularisation.on_sphere)),
        ]
    )
    return embedding._replace(radius=radius), metric, Moments(size, mean, scatter * radius**2)


def split_gain(embed: Transform, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> float:
    """The log likelihood that each row gains when a familiar class is cut in two at its best.

    Real classes are lumpy, so under a Gaussian they would always split once they are large enough.
    """
    gained, counted = 0.0, 0
    for label in rng.permutation(np.flatnonzero(np.bincount(y) >= FEWEST_ROWS))[:_MOST_TO_SPLIT]:
        rows = embed(x[rng.permutation(np.flatnonzero(y == label))[:_MOST_TO_SPLIT]])
        residual = rows - rows.mean(0)
        variances, axes = np.linalg.eigh(residual @ residual.T)
        before = np.cumsum(np.sort(axes[:, -1]))[:-1]
        size = np.arange(1, len(rows))
        explained = variances[-1] * np.max(before**2 * (1 / size + 1 / size[::-1]))
        # A second mean explains one row's worth of squares by chance.
        gained += (explained - np.sum(residual**2) / (len(rows) - 1)) / 2
        counted += len(rows)
    return gained / max(counted, 1)


def usual_split_gain(features: int) -> float:
    """What `split_gain` is about, for embeddings and pixels."""
    return features / _FEATURES_A_NAT
