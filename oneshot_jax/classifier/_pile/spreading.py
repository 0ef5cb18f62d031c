"""Label spreading (Zhou et al. 2004), and the rows that it reaches well enough to learn from."""

from typing import NamedTuple

import numpy as np

from .._probabilities import softmax
from .graph import Graph

# A label's mass walks this many steps on average: one for every few rows that a class has, within
# limits. The walks are followed for a multiple of that.
_ROWS_A_STEP, _SHORTEST_WALK, _LONGEST_WALK, _WALKS_FOLLOWED = 3, 10, 50, 2
# Each class's mass is divided by its total plus this share of the median total. The division keeps
# central labels from taking every row, and the addition keeps an absent class from taking its part.
_PRIOR_MASS = 0.3
# A class takes no rows if its labels have less than this share of the usual number of mutual
# neighbours in the pile. All classes together count for this many labels in that average.
_LEAST_SUPPORT, _PRIOR_LABELS = 0.3, 2
# No class takes any if all the labels together have less than this share.
_LEAST_SUPPORT_IN_ALL = 0.4


class Spread(NamedTuple):
    """What reaches each row of the pile."""

    best: np.ndarray
    reach: np.ndarray
    """The share of the best class's mass that the row holds."""
    margin: np.ndarray
    """The best class's probability less the runner-up's."""
    is_supported: np.ndarray
    """For each class, whether its labels mingle with the pile, as they would if drawn from it."""

    def holds(self, share: float) -> np.ndarray:
        """Marks the fewest rows that hold this share of the mass.

        Rows of classes that have no label hold little of it, however many they are.
        """
        order = np.argsort(-self.reach, kind="stable")
        before = np.cumsum(self.reach[order], dtype=float) - self.reach[order]
        reached = np.zeros(len(order), bool)
        reached[order] = before < share * self.reach.sum(dtype=float)
        return reached


def spread_labels(graph: Graph, y: np.ndarray, log_prior: np.ndarray) -> Spread:
    """The graph's first rows have the classes `y`, and the others are the pile.

    `log_prior` is the pile's rows by classes. It is what their distances from the classes say.
    """
    (rows, classes), labelled = log_prior.shape, (np.arange(len(y)), y)
    walk = np.clip(rows / classes / _ROWS_A_STEP, _SHORTEST_WALK, _LONGEST_WALK)
    source, mass = 1 / np.bincount(y)[y], np.zeros((len(graph.near), classes), np.float32)
    mass[labelled] = source
    for _ in range(int(_WALKS_FOLLOWED * walk)):
        mass = graph.weights @ mass
        mass *= 1 - 1 / walk
        mass[labelled] += source / walk
    mass = mass[len(y) :]
    totals = mass.sum(0)
    mass /= totals + _PRIOR_MASS * np.median(totals) + 1e-30

    relative = mass / (mass.max(1, keepdims=True) + 1e-30)
    chances = softmax(2 * np.log(relative + 1e-4) + log_prior, 1)
    best = np.arange(rows), chances.argmax(1)
    probability, chances[best] = chances[best], 0
    return Spread(best[1], mass[best], probability - chances.max(1), _is_supported(graph, y))


def _is_supported(graph: Graph, y: np.ndarray) -> np.ndarray:
    is_mutual, labels = graph.is_mutual(), len(y)
    found = (is_mutual[:labels] & (graph.near[:labels] >= labels)).sum(1)
    usual = is_mutual[labels:].sum() / len(graph.near)
    each = found / max(usual, 1e-12)
    total = np.bincount(y, each) + _PRIOR_LABELS * each.mean()
    support = total / (np.bincount(y) + _PRIOR_LABELS)
    return (support > _LEAST_SUPPORT) & (each.mean() > _LEAST_SUPPORT_IN_ALL)
