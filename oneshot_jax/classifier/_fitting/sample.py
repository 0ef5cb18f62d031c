"""The rows that the metric is learned from: mended, scaled, and in a few hundred features."""

from typing import NamedTuple

import jax
import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..._core import product
from .._bounds import Bounds
from .._moments import Moments
from .._scaling import Scaling
from .._stream import Stream
from .columns import column_bounds, column_units
from .components import FEWEST_ROWS

_MOST_ROWS = 2**16
_WIDEST, _PRINCIPAL, _REDUCED = 512, 256, 384
_SVD_ELEMENTS = 2**25


class Sample(NamedTuple):
    rows: np.ndarray
    y: np.ndarray
    bounds: Bounds
    scaling: Scaling
    basis: np.ndarray | None
    """From scaled features to those of `rows`, if there were too many."""
    moments: Moments
    """Of all the stream's rows, in all their scaled features."""


def metric_sample(stream: Stream, seed: int) -> tuple[Sample, np.random.Generator]:
    """The rows that give the metric and its calibration, and the generator to go on with."""
    rng = np.random.default_rng(seed)
    return scaled_sample(stream, stream.sampled_keys(_MOST_ROWS, FEWEST_ROWS + 1, seed), rng), rng


def scaled_sample(stream: Stream, keys: np.ndarray, rng: np.random.Generator) -> Sample:
    """The rows with these keys. It takes two passes, or three if they are wide."""
    is_wide, share = stream.features > _WIDEST, stream.processes.broadcast
    most = max(_SVD_ELEMENTS // stream.features, 512)
    x, y = stream.take(np.sort(rng.permutation(keys)[:most]) if is_wide else keys, np.asarray)
    bounds = column_bounds(x, y, stream.extremes)
    x = bounds.mended(x)
    scaling, moments = stream.standardised(bounds.mended, share(column_units(x, y)))
    x = scaling.apply(x)
    if not is_wide:
        return Sample(x, y, bounds, scaling, None, moments)
    basis = share(_basis(x, rng))
    placed = jax.device_put(basis)
    x, y = stream.take(keys, lambda x: product(scaling.apply(bounds.mended(x)), placed))
    return Sample(x, y, bounds, scaling, basis, moments)


def _basis(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The principal axes, and a random projection of all other directions.

    The projection keeps distances roughly right where classes added later may differ.
    """
    _, spread, axes = randomized_svd(x, _PRINCIPAL, n_iter=2, random_state=rng.integers(2**31))
    axes = axes[spread > 1e-6 * spread[0]].T
    rest = rng.standard_normal((x.shape[1], _REDUCED - axes.shape[1]))
    return np.hstack([axes, (rest - axes @ (axes.T @ rest)) / np.sqrt(rest.shape[1])])
