"""The kernels to time, on made-up data."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from ... import bayesnet, hierarchy
from ..._core import pad, padded_size
from ...classifier import (
    Moments,
    Partition,
    TemperedModel,
    as_observations,
    default_constants,
    sweep,
    unlimited_extent,
)
from ...features import SIDE, energies
from ...metric import (
    CLASS,
    GROUP,
    POOLED,
    Classes,
    Embedding,
    Metric,
    MetricHead,
    Params,
    answers,
    predictives,
)
from .numpy_sweep import Sampler

SWEEPS, PRIOR = 10, hierarchy.Prior()
_PAPER_SIZE = (24, 46_875)
_SIZES = ((24, 384), (240, 384), (2400, 384), (24, 3840), _PAPER_SIZE)


class Workload(NamedTuple):
    """One call of `kernel`, or of `numpy`, does what `name` says `steps` times."""

    name: str
    kernel: Callable[..., Any]
    arguments: tuple[Any, ...]
    steps: int = 1
    numpy: Callable[[], Any] | None = None


def workloads(quick: bool) -> Iterator[Workload]:
    """Each is made when it is asked for, so that only one is in memory."""
    for size in _SIZES[:1] if quick else _SIZES:
        yield sweeps(*size, learn_tree=True)
    yield sweeps(*_SIZES[0] if quick else _PAPER_SIZE, learn_tree=False)
    rows, classes, features = (128, 24, 64) if quick else (2048, 100, 384)
    yield metric_prediction(rows, classes, features)
    yield paper_prediction(rows, classes, features)
    yield discovery(rows, classes, features)
    yield textures(*(2, 16) if quick else (32, SIDE))
    yield graph_sweeps(6 if quick else 32)


def planted_tree(classes: int) -> np.ndarray:
    return np.arange(classes) % math.isqrt(classes)


def planted_stats(classes: int, features: int, rows: int = 25) -> hierarchy.ClassStats:
    """The statistics of classes under `planted_tree`, with `rows` rows each."""
    rng, parent = np.random.default_rng(0), planted_tree(classes)
    groups = (parent.max() + 1, features)
    variance = rng.lognormal(-0.7, 0.3, groups)[parent] * rng.lognormal(0, 0.5, (classes, features))
    mean = rng.normal(0, 0.5, groups)[parent] + rng.normal(0, 0.5, variance.shape)
    scatter = variance * rng.chisquare(rows - 1, variance.shape)
    return jax.device_put(hierarchy.ClassStats._make([np.full(classes, 1.0 * rows), mean, scatter]))


def _planted_state(classes: int, features: int) -> tuple[hierarchy.State, hierarchy.ClassStats]:
    stats, parent = planted_stats(classes, features), planted_tree(classes)
    slots = padded_size(math.ceil(1.25 * (parent.max() + 1)))
    return hierarchy.init(jax.random.key(0), stats, PRIOR, parent, slots), stats


def _rows(count: int, mean: Any) -> np.ndarray:
    """Rows of each class in turn."""
    centres = np.asarray(mean)[np.arange(count) % len(mean)]
    return np.random.default_rng(1).normal(centres, 0.7).astype(np.float32)


def sweeps(classes: int, features: int, learn_tree: bool) -> Workload:
    state, stats = _planted_state(classes, features)
    peer = Sampler(state, stats, float(PRIOR.variance_floor))
    step = peer.sweep if learn_tree else peer.update_parameters

    def in_numpy() -> None:
        for _ in range(SWEEPS):
            step()

    return Workload(
        f"{'Sweep' if learn_tree else 'Parameter updates'}, {classes:,} x {features:,}",
        functools.partial(hierarchy.run, sweeps=SWEEPS, learn_tree=learn_tree),
        (jax.random.key(1), state, stats, PRIOR),
        SWEEPS,
        in_numpy,
    )


def metric_prediction(rows: int, classes: int, features: int) -> Workload:
    """The kernel that `predict` runs, from raw rows to the odds of classes and of novelty."""
    # A fit to about a hundred classes gives each class and group a component of this rank.
    rng, parent, rank = np.random.default_rng(0), planted_tree(classes), 8
    count, mean, scatter = planted_stats(classes, features)
    groups = parent.max() + 1
    member = np.vstack([np.eye(groups)[:, parent], np.eye(classes), np.zeros(classes)])
    metric = [
        np.repeat([GROUP, CLASS, POOLED], [groups, classes, 1]),
        member.sum(1),
        member @ np.asarray(mean),
        np.linalg.qr(rng.normal(size=(len(member), features, rank))).Q.mT,
        *rng.lognormal(0, 0.3, (2, len(member), rank + 1)),
        *np.array([0.5, 1, 1]),
    ]
    known = [
        count,
        mean,
        np.sum(scatter, 1),
        parent,
        groups + np.arange(classes),
        np.zeros(classes),
    ]
    constants, zeros, one = default_constants(features), np.zeros(features), np.array(1.0)
    parts, predictive = predictives(Metric._make(metric), constants, Classes._make(known))
    head = MetricHead(
        Embedding(zeros, np.eye(features), one, one * math.sqrt(features)),
        unlimited_extent(features)._replace(axes=metric[3][0] / 2),
        constants,
        parts,
        predictive,
        Metric._make(metric),
    )
    arguments = Params._make([zeros, one, head, count > 0, None, one]), _rows(rows, mean)
    return Workload(f"Prediction, {rows:,} rows, {classes} x {features}", answers, arguments)


def paper_prediction(rows: int, classes: int, features: int) -> Workload:
    state, stats = _planted_state(classes, features)
    arguments = state, stats, PRIOR, _rows(rows, stats.mean)
    name = f"Student-t prediction, {rows:,} rows, {classes} x {features}"
    return Workload(name, hierarchy.log_predictive, arguments)


def discovery(rows: int, classes: int, features: int) -> Workload:
    """Half of the classes are known, and the chain is at the planted partition."""
    parent, slots = planted_tree(classes), padded_size(2 * classes)
    stats = jax.device_get(planted_stats(classes, features))
    data = as_observations(
        _rows(rows, stats.mean), Moments(*stats).take(np.arange(classes // 2)), slots
    )
    label = pad(np.arange(rows) % classes + 1, len(data.x)) - 1
    model = TemperedModel._make(np.array([0.5, 0.5, 0.5, 8, 20, 1]))
    partition = Partition._make([label, pad(parent, slots)])
    return Workload(
        f"Discovery sweep, {rows:,} rows, {classes} x {features}",
        functools.partial(sweep, groups=padded_size(int(parent.max()) + 5)),
        (jax.random.key(0), model, data, partition, True),
    )


def textures(images: int, side: int) -> Workload:
    pixels = np.random.default_rng(0).integers(256, size=(images, side, side, 3), dtype=np.uint8)
    return Workload(f"Texture features, {images} images", energies, (pixels,))


def graph_sweeps(columns: int) -> Workload:
    """Four tempered chains, on a table in which each column is mostly a sum of two earlier ones."""
    rng, values = np.random.default_rng(0), 3
    codes = rng.integers(values, size=(1000, columns))
    for child in range(2, columns):
        follows = rng.random(len(codes)) < 0.8
        codes[follows, child] = codes[follows][:, rng.permutation(child)[:2]].sum(1) % values
    scores = bayesnet.family_scores(codes, [values] * columns, bayesnet.Prior.grid(), max_parents=2)
    keys = jax.random.split(jax.random.key(0), 4)
    state = jax.jit(jax.vmap(bayesnet.init, (0, None)))(keys, scores)
    run = jax.vmap(functools.partial(bayesnet.run, sweeps=SWEEPS), (0, 0, None))
    return Workload(f"Bayes net sweep, {columns} columns", run, (keys, state, scores), SWEEPS)
