"""Learns the default predictor on top of a sampled tree."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import jax
import numpy as np

from ..._core import padded_size, product
from ...metric import Constants
from .._metric_predictor import MetricPredictor, embed_rows
from .._packed_axes import packed, unpacked
from .calibration import calibrate, uncalibrated_constants
from .components import (
    FEWEST_ROWS,
    MOST_CLASSES_WITH_AXES,
    measure,
    split_gain,
    too_few_to_calibrate,
    usual_split_gain,
)
from .extent import fit_extent
from .rehearsal import Rehearsal
from .sample import Sample
from .trials import Fold, make_folds, make_trials, rehearsed_folds, validation_set
from .tuning import best_regularisation
from .whitening import Regularisation, Whitening


class Tuning(NamedTuple):
    """What cross-validation chooses. With too few rows for it, these are defaults."""

    regularisation: Regularisation
    constants: Constants
    uncalibrated: bool


def whitened_by_labels(rows: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Centred rows, whitened as a fit to the first of them would. Those have the classes `y`."""
    labelled, size = rows[: len(y)], np.bincount(y)
    whitening = Whitening.fit(labelled, y)
    regularisation = whitening.default_regularisation()
    if not too_few_to_calibrate(size):
        regularisation = _regularisation(
            make_folds(labelled, y, np.flatnonzero(size >= FEWEST_ROWS), rng), labelled, y, rng
        )
    return product(rows, whitening.axes / np.sqrt(whitening.variances + regularisation.ridge))


def _regularisation(
    folds: list[Fold], rows: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> Regularisation:
    return best_regularisation([validation_set(fold, rows, y, rng) for fold in folds])


class _Levels(NamedTuple):
    """Each class's component at the two finer levels, or -1, and the number of components."""

    group: np.ndarray
    own: np.ndarray
    room: int

    @classmethod
    def of(cls, size: np.ndarray, parent: np.ndarray, uncalibrated: bool) -> "_Levels":
        # With nothing to calibrate, every class may shape the groups that new ones are placed in.
        is_base = (size >= FEWEST_ROWS) | uncalibrated
        groups, own = parent.max() + 1, np.full(len(parent), -1)
        if not uncalibrated and is_base.sum() <= MOST_CLASSES_WITH_AXES:
            own[is_base] = groups + np.arange(is_base.sum())
        room = padded_size(int(max(groups, own.max() + 1)) + 1)
        return cls(np.where(is_base, parent, -1), own, room)


def _cross_validated(
    folds: list[Fold], rows: np.ndarray, y: np.ndarray, parent: np.ndarray, rng: np.random.Generator
) -> Tuning:
    levels = _Levels.of(np.bincount(y), parent, False)
    regularisation = _regularisation(folds, rows, y, rng)
    trials = make_trials(folds, rows, y, regularisation, *levels, rng)
    return Tuning(regularisation, calibrate(trials, int(np.sum(levels.group >= 0))), False)


def rehearsed_tuning(
    rehearsal: Rehearsal, parents: Mapping[Any, int], rng: np.random.Generator
) -> Tuning:
    """From a scaled rehearsal, and each label's super-category in the fit that it stands for."""
    classes, y = np.unique(rehearsal.labels, return_inverse=True)
    parent = np.array([parents.get(label, 0) for label in classes.tolist()])
    folds = rehearsed_folds(rehearsal.x, y, rehearsal.is_unseen, rng)
    return _cross_validated(folds, rehearsal.x, y, parent, rng)


def fit_metric(
    sample: Sample,
    parent: np.ndarray,
    rng: np.random.Generator,
    tuning: Tuning | None = None,
    rehearsal: Rehearsal | None = None,
) -> tuple[MetricPredictor, Tuning]:
    """The embedding, the components and their constants, for classes with these parents.

    The `tuning` of a fit to much the same rows saves most of the time. A scaled `rehearsal` shows
    how far out new rows lie.
    """
    rows, y, basis = sample.rows, sample.y, sample.basis
    size, whitening = np.bincount(y), Whitening.fit(rows, y)
    if tuning is None and too_few_to_calibrate(size):
        constants = uncalibrated_constants(rows.shape[1])
        tuning = Tuning(whitening.default_regularisation(), constants, True)
    elif tuning is None:
        folds = make_folds(rows, y, np.flatnonzero(size >= FEWEST_ROWS), rng)
        tuning = _cross_validated(folds, rows, y, parent, rng)
    regularisation, constants, uncalibrated = tuning
    group, own, room = _Levels.of(size, parent, uncalibrated)
    embedding, metric, _ = measure(rows, y, whitening, regularisation, group, own, room)

    gain = (
        usual_split_gain(rows.shape[1])
        if uncalibrated
        else split_gain(functools.partial(embed_rows, embedding), rows, y, rng)
    )
    length = np.sqrt(embedding.epsilon * (1 + 1 / regularisation.epsilon)) / embedding.radius
    extent, axes = fit_extent(rows, y, embedding, rng, rehearsal), packed(metric)
    transform = embedding.transform if basis is None else basis @ embedding.transform
    predictor = MetricPredictor(
        sample.bounds,
        sample.scaling,
        # The scaling has centred the rows already.
        embedding._replace(origin=np.array(0.0), transform=transform.astype(np.float32)),
        extent,
        metric._replace(axes=cast(jax.Array, unpacked(axes, np.asarray(metric.level)))),
        axes,
        # Arrays, as after loading: some NumPy releases round scalars differently.
        jax.tree.map(np.asarray, constants),
        parent,
        group >= 0,
        own,
        *map(np.array, (uncalibrated, regularisation.on_sphere, length, gain, 1.0)),
    )
    return predictor, tuning
