"""A fitted classifier's answers about rows, worked out a chunk at a time."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._core import row_chunks, row_tile, tiles
from ..metric import Params, answers
from ._fitted import FittedClassifier
from ._labels import labels_at
from ._params import Predictor
from ._probabilities import expit, softmax

# From a chunk's scores by class, and its log Bayes factors for an unseen class, to its answers.
Summary: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]
# A sure row's one label exceeds any usual coverage, so the others may miss this much more often.
_MISSES_ALLOWED = 1.5


class Scorer(NamedTuple):
    """As much of a fitted record as answers need."""

    predictor: Predictor
    params: Params
    classes: np.ndarray


def map_scores(fitted: FittedClassifier | Scorer, x: np.ndarray, summary: Summary) -> np.ndarray:
    """The summaries of all rows in one array. No other array has a row for each of them."""
    classes, output = len(fitted.classes), np.empty(0)
    for chunk in row_chunks(x, most=1024):
        rows = fitted.predictor.scaling.apply(x[chunk])
        found = [answers(fitted.params, tile) for tile in tiles(rows, row_tile(*x.shape))]
        scores, unseen = (np.concatenate(part)[: len(rows)] for part in zip(*found, strict=True))
        scores, unseen = scores[:, :classes].astype(float), unseen.astype(float)
        if not np.isfinite(scores.max(1)).all() or np.isnan(unseen).any():
            raise ValueError("The model gives no numbers for these rows. Its file may be damaged.")
        result = summary(scores, unseen)
        if chunk.start == 0:
            output = np.empty((len(x), *result.shape[1:]), result.dtype)
        output[chunk] = result
    return output


def label_sets(scores: np.ndarray, coverage: float) -> np.ndarray:
    """Each row's most probable classes: as many as bring their total nearest to the aim."""
    aim = 1 - _MISSES_ALLOWED * (1 - coverage)
    order = np.argsort(-scores, 1, kind="stable")
    chances = np.take_along_axis(softmax(scores, 1), order, 1)
    is_in = (np.cumsum(chances, 1) - chances / 2 < aim) & (chances > 0)
    is_in[:, 0] = True
    return np.take_along_axis(is_in, np.argsort(order, 1), 1)


def explanations(fitted: FittedClassifier, x: np.ndarray, prior_odds: float) -> pd.DataFrame:
    """See `OneShotClassifier.explain`. `prior_odds` are the log odds of an unseen class."""

    def summarise(scores: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        # The added column is the runner-up of a model with one class.
        scores = np.pad(scores, ((0, 0), (0, 1)), constant_values=-np.inf)
        top = np.argsort(-scores, 1, kind="stable")[:, :2]
        chances = np.take_along_axis(softmax(scores, 1), top, 1)
        return np.column_stack([top, chances, expit(prior_odds + unseen)])

    summary = map_scores(fitted, x, summarise)
    best, second = summary[:, :2].T.astype(int)
    labels, tree = fitted.classes, fitted.super_categories()
    columns = {
        "label": labels_at(labels, best),
        "probability": summary[:, 2],
        "runner_up": labels_at(labels, second) if len(labels) > 1 else None,
        "runner_up_probability": summary[:, 3],
        "super_category": [tree[label] for label in labels_at(labels, best).tolist()],
        "examples": fitted.class_counts[best],
        "novelty": summary[:, 4],
    }
    return pd.DataFrame(columns)
