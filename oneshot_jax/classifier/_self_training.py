"""Self-training: small classes take the unlabelled rows that are probably theirs."""

import numpy as np

from ._answers import map_scores
from ._fitted import FittedClassifier
from ._labels import positions
from ._probabilities import expit, softmax

_ROWS_THAT_SUFFICE, _ROUNDS = 10, 3
# A class of one example is seldom sure of any row, so it takes one at this probability.
_LEAST_PROBABILITY = 0.25


def self_trained(
    fitted: FittedClassifier, labels: np.ndarray, x: np.ndarray, prior_odds: float
) -> FittedClassifier:
    """With some rows of `x` given to the small classes among `labels`. Each round chooses anew."""
    classes, grown = fitted.classes, fitted
    small = (positions(labels)(classes) >= 0) & (fitted.class_counts < _ROWS_THAT_SUFFICE)

    def pseudo_labels(scores: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        best, chance = scores.argmax(1), softmax(scores, 1).max(1) * expit(-prior_odds - unseen)
        return np.where(small[best] & (chance > _LEAST_PROBABILITY), best, -1)

    for _ in range(_ROUNDS):
        owner = map_scores(grown, x, pseudo_labels)
        taken = owner >= 0
        grown = fitted.with_rows(x[taken], classes[owner[taken]]) if taken.any() else fitted
    return grown
