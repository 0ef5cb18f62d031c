"""Finds labelled rows whose labels are probably wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core import progress
from ._answers import Scorer, map_scores
from ._fitted import FittedClassifier
from ._fitting import held_out_scorers
from ._labels import check_known, folds_by_class, labels_at, positions
from ._probabilities import expit, log_softmax

_FOLDS = 5
# Rows that are a smaller share of a model's own are better judged by it, learned or not.
_LEAST_SHARE = 0.2
# Only this many of a row's scores are kept, beside its own label's.
_RIVALS = 32
# The share of wrong labels has a Beta prior with this mean, which counts for this many rows.
_USUAL_RATE, _PRIOR_ROWS = 0.02, 50
_RATES, _SCALES = np.geomspace(1e-4, 0.4, 40), np.geomspace(0.5, 2.5, 12)


class _Verdicts(NamedTuple):
    scores: np.ndarray
    """Each row's own label's score, and then its rivals' in descending order."""
    rival: np.ndarray
    """The best rival's position among the classes."""


def _verdicts(scorer: FittedClassifier | Scorer, x: np.ndarray, y: np.ndarray) -> _Verdicts:
    done = 0

    def summarise(scores: np.ndarray, _: np.ndarray) -> np.ndarray:
        nonlocal done
        own = np.arange(len(scores)), y[done : done + len(scores)]
        done += len(scores)
        mine, scores[own] = scores[own], -np.inf
        rivals = -np.sort(-scores, 1)[:, :_RIVALS]
        return np.column_stack([scores.argmax(1), mine, rivals])

    summary = map_scores(scorer, x, summarise)
    return _Verdicts(summary[:, 1:], summary[:, 0].astype(int))


def _cross_validated(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> _Verdicts:
    """A row that is alone in its class is never held out, and gets no rivals."""
    fold = folds_by_class(y, _FOLDS, rng)
    scores = np.full((len(y), 1 + min(y.max() + 1, _RIVALS)), -np.inf)
    scores[:, 0], rival = 0, np.zeros(len(y), int)
    held = [fold == number for number in np.unique(fold[fold >= 0])]
    with progress("Checking labels", len(held)) as advance:
        for rows, scorer in zip(held, held_out_scorers(x, y, held, rng), strict=True):
            scores[rows], rival[rows] = _verdicts(scorer, x[rows], y[rows])
            advance(1)
    return _Verdicts(scores, rival)


def _may_have_learned(fitted: FittedClassifier, x: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the model would judge these rows too kindly, and they can judge each other.

    The mean of g of a class's n rows has the variance 1/g - 1/n about the class's mean. That of g
    new rows has 1/g + 1/n.
    """
    whole = fitted.prototypes.moments
    given = fitted.prototypes.moments_of(fitted.predictor.embed, x, labels)
    rows = (given.size > 1) & (whole.size > 1)
    if len(np.unique(fitted.prototypes.label[rows])) < max(2, len(fitted.classes) / 2):
        return False
    # The rows of a pile hide which labels came with it, and a wrong one takes its neighbours along.
    if getattr(fitted.predictor, "trust", 1) < 1:
        return True
    whole, given = whole.take(rows), given.take(rows)
    if not _LEAST_SHARE < np.median(given.size / whole.size) <= 1:
        return False
    variance = whole.scatter.sum(1) / (whole.size - 1)
    gaps = given.size * ((given.mean - whole.mean) ** 2).sum(1)
    return bool(gaps.sum() < variance.sum())


def _wrong(scores: np.ndarray, classes: int, scales: np.ndarray) -> np.ndarray:
    """The posterior probability that each label was drawn at random from the other classes.

    The rate of such labels, and the scale of the scores, are those of greatest posterior density.
    """
    odds = np.log(_RATES) - np.log1p(-_RATES)
    prior = _PRIOR_ROWS * (_USUAL_RATE * odds + np.log1p(-_RATES))
    best, found = -np.inf, np.zeros(len(scores))
    for scale in scales:
        own = log_softmax(scale * scores, 1)[:, :1]
        other = np.log(np.maximum(-np.expm1(own), 1e-300) / (classes - 1))
        fit = (np.logaddexp(own, other + odds) + np.log1p(-_RATES)).sum(0) + prior
        if fit.max() > best:
            best, found = fit.max(), expit(other[:, 0] - own[:, 0] + odds[fit.argmax()])
    return found


def mislabels(
    fitted: FittedClassifier | None,
    x: np.ndarray,
    labels: np.ndarray,
    threshold: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """See `OneShotClassifier.suspects`. Rows are given by their positions."""
    if fitted is not None:
        check_known(labels, fitted.classes[fitted.class_counts > 0])
    if fitted is None or _may_have_learned(fitted, x, labels):
        classes, y = np.unique(labels, return_inverse=True)
        if len(classes) < 2 or len(classes) == len(y):
            raise ValueError("To check labels takes two classes, and two rows of some class.")
        verdicts, scales = _cross_validated(x, y, rng), _SCALES
    else:
        classes, scales = fitted.classes, np.ones(1)
        verdicts = _verdicts(fitted, x, positions(classes)(labels))
    probability = _wrong(verdicts.scores, max(len(classes), 2), scales)
    is_listed = (probability >= threshold) & np.isfinite(verdicts.scores[:, 1])
    # Probabilities that round to one are still told apart by the scores.
    order = np.lexsort((verdicts.scores[:, 0] - verdicts.scores[:, 1], -probability))
    rows = order[is_listed[order]]
    columns = {
        "row": rows,
        "label": labels[rows],
        "suggestion": labels_at(classes, verdicts.rival[rows]),
        "probability": probability[rows],
    }
    return pd.DataFrame(columns)
