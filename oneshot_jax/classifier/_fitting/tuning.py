"""Chooses the embedding's ridge and epsilon, by the loss of nearest means on held-out rows."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._moments import Moments
from .._probabilities import log_softmax
from .whitening import EPSILONS, Regularisation, Whitening

_TEMPERATURES = np.geomspace(0.3, 300, 16)


class ValidationSet(NamedTuple):
    """Rotated rows on which to compare choices. Test labels number the training classes first."""

    whitening: Whitening
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def _losses(held: ValidationSet, regularisation: Regularisation) -> np.ndarray:
    """Nearest-mean log losses by temperature: with all of each class's rows, and with one."""
    embedding, weights = held.whitening.embedding(held.x, regularisation)
    x, test = (embedding.normalised(rows * weights) for rows in (held.x, held.x_test))
    moments = Moments.of(x, held.y, held.y.max() + 1)
    within = moments.scatter.sum(0) + 1e-12
    # The metric will whiten further, to about this degree.
    precision = 1 / (0.75 + 0.25 * within / within.mean())
    precision /= precision @ (x**2).mean(0) + 1e-12

    def loss(means: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scores = (test[rows] @ (means * precision).T - means**2 @ precision / 2).astype(np.float32)
        truth = np.arange(rows.sum()), held.y_test[rows]
        return np.array(
            [-log_softmax(np.float32(t) * scores, 1)[truth].mean() for t in _TEMPERATURES]
        )

    labels, first = np.unique(held.y_test, return_index=True)
    examples = np.zeros((labels[-1] + 1, x.shape[1]))
    examples[labels] = test[first]
    others = ~np.isin(np.arange(len(test)), first)
    one_shot = loss(examples, others) if others.any() else 0 * _TEMPERATURES
    return np.stack([loss(moments.mean, held.y_test < len(moments.mean)), one_shot])


def best_regularisation(sets: Sequence[ValidationSet]) -> Regularisation:
    """The ridge, and then the epsilon, with the least loss; small gains do not beat the default."""
    default = sets[0].whitening.default_regularisation()

    @functools.cache
    def cost(regularisation: Regularisation) -> float:
        loss = np.mean([_losses(held, regularisation) for held in sets], 0).min(1).sum()
        return (loss + 0.01) * (1 + 0.01 * np.abs(np.log(np.divide(regularisation, default))).sum())

    ridge = min(sets[0].whitening.ridges(), key=lambda ridge: cost(default._replace(ridge=ridge)))
    return min((Regularisation(ridge, epsilon) for epsilon in EPSILONS), key=cost)
