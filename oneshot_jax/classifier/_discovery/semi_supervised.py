"""Discovery among the classes of a fitted model."""

import functools
import itertools

import numpy as np
import pandas as pd
import scipy

from ..._core import row_chunks
from .._answers import map_scores
from .._fitted import FittedClassifier
from .._labels import new_labels, positions, unused_numbers
from .._metric_predictor import MetricPredictor
from .._moments import Moments
from .._probabilities import expit, softmax
from .chain import DiscoveryOptions, Schedule, sample
from .consensus import consensus
from .result import Discovery, named
from .schedules import NestedSchedule, TemperedSchedule


def discover_semi_supervised(
    fitted: FittedClassifier, x: np.ndarray, options: DiscoveryOptions
) -> Discovery:
    """Sorts rows among the model's classes and new ones."""
    predictor, prototypes, tree = fitted.predictor, fitted.prototypes, fitted.super_categories()
    known_classes = prototypes.take(prototypes.moments.size > 0)
    parent, groups = pd.factorize(
        np.array([tree[name] for name in known_classes.label.tolist()], object)
    )
    rows = np.concatenate([predictor.embed(x[rows]).astype(np.float32) for rows in row_chunks(x)])
    schedule: Schedule
    if isinstance(predictor, MetricPredictor):
        schedule = _fitted_schedule(predictor, _expected_sizes(fitted, x), options.granularity)
        rows, known = _evened(predictor, rows, known_classes.moments)
    else:
        schedule, known = NestedSchedule.checked(fitted.prior, options), known_classes.moments
    draws = sample(schedule, rows, known, parent, options)
    reassign = functools.partial(_reassigned, fitted, x, known_classes.label)
    found = consensus(draws, len(parent), len(groups), reassign)

    new_groups = itertools.islice(unused_numbers([*fitted.group_names, *groups]), len(found.parent))
    labels = known_classes.label
    if len(found.parent):
        labels = np.concatenate([labels, new_labels(prototypes.label, len(found.parent))])
    return named(found, rows, labels, [*groups, *new_groups])


def _reassigned(
    fitted: FittedClassifier, x: np.ndarray, known: np.ndarray, found: np.ndarray
) -> np.ndarray:
    """Each row's class by the classifier's own predictive, once it has learned the new classes.

    Classes are positions among the `known` labels, and new ones follow on.
    """
    if not fitted.is_calibrated:
        return found
    labels, is_new = known, found >= len(known)
    if is_new.any():
        added = new_labels(fitted.prototypes.label, found.max() + 1 - len(known))
        labels = np.concatenate([known, added])
        fitted = fitted.with_rows(x[is_new], labels[found[is_new]])
    names, first, name = np.unique(labels, return_index=True, return_inverse=True)
    best = positions(names)(fitted.classes)[map_scores(fitted, x, lambda s, _: s.argmax(1))]
    # A merged class has several positions, so a row that keeps its label keeps its own.
    return np.where(name[found] == best, found, first[best])


def _expected_sizes(fitted: FittedClassifier, x: np.ndarray) -> np.ndarray:
    """How many of the rows the classifier gives to each known class."""

    def shares(scores: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        return expit(-unseen)[:, None] * softmax(scores, 1)

    return np.sum([map_scores(fitted, x[rows], shares).sum(0) for rows in row_chunks(x)], 0)


def _fitted_schedule(
    predictor: MetricPredictor, sizes: np.ndarray, granularity: float
) -> TemperedSchedule:
    # A class must open from a couple of rows, so the likelihood has the scale of such a class.
    constants = predictor.constants
    scale = constants.scale + constants.added_scale + constants.few_scale / 2
    return TemperedSchedule(
        group_share=float(expit(constants.group_share)),
        temperature=max(1, float(np.exp(-scale))),
        within=1,
        signal=float(predictor.metric.signal),
        split_gain=float(predictor.split_gain),
        # The geometric mean over rows, on which classes that have none of the rows have no effect.
        expected_size=np.exp(-scipy.special.entr(sizes).sum() / max(sizes.sum(), 1)),
        granularity=granularity,
    )


def _evened(
    predictor: MetricPredictor, rows: np.ndarray, known: Moments
) -> tuple[np.ndarray, Moments]:
    """Features scaled toward equal variance within classes, as far as calibration trusts that."""
    scatter, trust = known.scatter.sum(0) + 1e-12, expit(predictor.constants.within_weight)
    precision = 1 / (1 + trust * (scatter / scatter.mean() - 1))
    precision /= np.average(precision, weights=scatter)
    weight = np.sqrt(precision)
    evened = Moments(known.size, known.mean * weight, known.scatter * precision)
    return rows * weight.astype(np.float32), evened
