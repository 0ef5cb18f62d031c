"""Learns the default predictor on top of a sampled tree."""

import functools
from typing import NamedTuple, cast

import jax
import numpy as np

from ..._core import padded_size, product
from ...metric import Constants
from .._metric_predictor import MetricPredictor, embed_rows
from .._packed_axes import packed, unpacked
from .calibration import calibrate, uncalibrated_constants
from .components import FEWEST_ROWS, MOST_CLASSES_WITH_AXES, measure, split_gain, usual_split_gain
from .extent import fit_extent
from .sample import Sample
from .trials import Fold, make_folds, make_trials, validation_set
from .tuning import best_regularisation
from .whitening import Regularisation, Whitening

_FEWEST_ROWS_TO_CALIBRATE = 24


def _too_few_to_calibrate(size: np.ndarray) -> bool:
    base = size[size >= FEWEST_ROWS]
    # Classes that can barely spare a test row say too little about how smaller ones compare.
    all_small = size.min() < FEWEST_ROWS == size.max()
    return bool(all_small or len(base) < 2 or base.sum() < _FEWEST_ROWS_TO_CALIBRATE)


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
    if not _too_few_to_calibrate(size):
        _, regularisation = _folds_and_regularisation(labelled, y, rng)
    return product(rows, whitening.axes / np.sqrt(whitening.variances + regularisation.ridge))


def _folds_and_regularisation(
    rows: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> tuple[list[Fold], Regularisation]:
    folds = make_folds(rows, y, np.flatnonzero(np.bincount(y) >= FEWEST_ROWS), rng)
    return folds, best_regularisation([validation_set(fold, rows, y, rng) for fold in folds])


def fit_metric(
    sample: Sample, parent: np.ndarray, rng: np.random.Generator, tuning: Tuning | None = None
) -> tuple[MetricPredictor, Tuning]:
    """The embedding, the components and their constants, for classes with these parents.

    The `tuning` of a fit to much the same rows saves most of the time.
    """
    rows, y, basis = sample.rows, sample.y, sample.basis
    size = np.bincount(y)
    uncalibrated = _too_few_to_calibrate(size) if tuning is None else tuning.uncalibrated
    # With nothing to calibrate, every class may shape the groups that new ones are placed in.
    is_base = (size >= FEWEST_ROWS) | uncalibrated
    base, groups = np.flatnonzero(is_base), parent.max() + 1
    group, own = np.where(is_base, parent, -1), np.full(len(parent), -1)
    if not uncalibrated and len(base) <= MOST_CLASSES_WITH_AXES:
        own[base] = groups + np.arange(len(base))
    room = padded_size(int(max(groups, own.max() + 1)) + 1)

    whitening = Whitening.fit(rows, y)
    if tuning is None and uncalibrated:
        constants = uncalibrated_constants(rows.shape[1])
        tuning = Tuning(whitening.default_regularisation(), constants, uncalibrated)
    elif tuning is None:
        folds, regularisation = _folds_and_regularisation(rows, y, rng)
        trials = make_trials(folds, rows, y, regularisation, group, own, room, rng)
        tuning = Tuning(regularisation, calibrate(trials, len(base)), uncalibrated)
    regularisation, constants, _ = tuning
    embedding, metric, _ = measure(rows, y, whitening, regularisation, group, own, room)

    gain = (
        usual_split_gain(rows.shape[1])
        if uncalibrated
        else split_gain(functools.partial(embed_rows, embedding), rows, y, rng)
    )
    length = np.sqrt(embedding.epsilon * (1 + 1 / regularisation.epsilon)) / embedding.radius
    extent, axes = fit_extent(rows, y, embedding, rng), packed(metric)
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
        is_base,
        own,
        *map(np.array, (uncalibrated, regularisation.on_sphere, length, gain, 1.0)),
    )
    return predictor, tuning
