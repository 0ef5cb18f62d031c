"""Label spreading (Zhou et al. 2004), and the rows that it reaches well enough to learn from."""

from typing import NamedTuple

import numpy as np

from .._probabilities import softmax
from .graph import Graph

# At each step this share of a label's mass moves on to the neighbours.
_ONWARD, _STEPS = 0.9, 20
# Each class's mass is divided by its total plus this share of the median total. The division keeps
# central labels from taking every row, and the addition keeps an absent class from taking its part.
_PRIOR_MASS = 0.3
# A class takes no rows if its labels have less than this share of the usual number of mutual
# neighbours in the pile. All classes together count for this many labels in that average.
_LEAST_SUPPORT, _PRIOR_LABELS = 0.3, 2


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
    labelled = np.arange(len(y)), y
    source = (1 - _ONWARD) / np.bincount(y)[y]
    mass = np.zeros((len(graph.near), log_prior.shape[1]), np.float32)
    mass[labelled] = source / (1 - _ONWARD)
    for _ in range(_STEPS):
        mass = graph.weights @ mass
        mass *= _ONWARD
        mass[labelled] += source
    mass = mass[len(y) :]
    totals = mass.sum(0)
    mass /= totals + _PRIOR_MASS * np.median(totals) + 1e-30

    relative = mass / (mass.max(1, keepdims=True) + 1e-30)
    chances = softmax(2 * np.log(relative + 1e-4) + log_prior, 1)
    rows, best = np.arange(len(mass)), chances.argmax(1)
    probability = chances[rows, best]
    chances[rows, best] = 0
    return Spread(best, mass[rows, best], probability - chances.max(1), _is_supported(graph, y))


def _is_supported(graph: Graph, y: np.ndarray) -> np.ndarray:
    is_mutual, labels = graph.is_mutual(), len(y)
    found = (is_mutual[:labels] & (graph.near[:labels] >= labels)).sum(1)
    usual = is_mutual[labels:].sum() / len(graph.near)
    each = found / max(usual, 1e-12)
    total = np.bincount(y, each) + _PRIOR_LABELS * each.mean()
    return total / (np.bincount(y) + _PRIOR_LABELS) > _LEAST_SUPPORT
