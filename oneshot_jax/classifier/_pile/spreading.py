"""Label spreading (Zhou et al. 2004), and the rows that it reaches well enough to learn from."""

from typing import NamedTuple

import numpy as np

from .._labels import folds_by_class
from .._probabilities import softmax
from .graph import Graph

# A label's mass walks this many steps on average: one for every few rows that a class has, within
# limits. The walks are followed for a multiple of that.
_ROWS_A_STEP, _SHORTEST_WALK, _LONGEST_WALK, _WALKS_FOLLOWED = 3, 10, 50, 2
# Each class's mass is divided by its total plus this share of the median total. The division keeps
# central labels from taking every row, and the addition keeps an absent class from taking its part.
_PRIOR_MASS = 0.3
# A class is isolated if its labels have less than the first share of the usual number of mutual
# neighbours in the pile. The pile is foreign if all the labels together have less than the second.
_ISOLATED, _FOREIGN = 0.3, 0.4
_FOLDS = 3
# How often a row of a labelled class is better reached than a row of another.
_REACH_AUROC = 0.87


class Spread(NamedTuple):
    """What reaches each row of the pile."""

    best: np.ndarray
    reach: np.ndarray
    """The share of the best class's mass that the row holds."""
    margin: np.ndarray
    """The best class's probability less the runner-up's."""

    def holds(self, share: float) -> np.ndarray:
        """Marks the fewest rows that hold this share of the mass.

        Rows of classes that have no label hold little of it, however many they are.
        """
        order = np.argsort(-self.reach, kind="stable")
        before = np.cumsum(self.reach[order], dtype=float) - self.reach[order]
        reached = np.zeros(len(order), bool)
        reached[order] = before < share * self.reach.sum(dtype=float)
        return reached


def _mass(graph: Graph, y: np.ndarray, is_source: np.ndarray) -> np.ndarray:
    """Rows by classes. The graph's first rows have the classes `y`, and the others are the pile."""
    rows, classes = len(graph.near), y.max() + 1
    walk = np.clip((rows - len(y)) / classes / _ROWS_A_STEP, _SHORTEST_WALK, _LONGEST_WALK)
    sources, mass = (np.flatnonzero(is_source), y[is_source]), np.zeros((rows, classes), np.float32)
    mass[sources] = source = 1 / np.bincount(y[is_source])[y[is_source]]
    for _ in range(int(_WALKS_FOLLOWED * walk)):
        mass = graph.weights @ mass
        mass *= 1 - 1 / walk
        mass[sources] += source / walk
    totals = mass[len(y) :].sum(0)
    return np.divide(mass, totals + _PRIOR_MASS * np.median(totals) + 1e-30, out=mass)


def spread_labels(graph: Graph, y: np.ndarray, log_prior: np.ndarray) -> Spread:
    """`log_prior` is the pile's rows by classes: what their distances from the classes say."""
    mass = _mass(graph, y, y >= 0)[len(y) :]
    relative = mass / (mass.max(1, keepdims=True) + 1e-30)
    chances = softmax(2 * np.log(relative + 1e-4) + log_prior, 1)
    best = np.arange(len(mass)), chances.argmax(1)
    probability, chances[best] = chances[best], 0
    return Spread(best[1], mass[best], probability - chances.max(1))


def stray_share(
    graph: Graph, y: np.ndarray, is_example: np.ndarray, rng: np.random.Generator
) -> tuple[float, int]:
    """The share of the pile in classes that have no label, and how many labels that rests on.

    Without such rows, a label that is held out is as well reached as a typical row of the pile.
    """
    fold, ranks = np.full(len(y), -1), list[float]()
    fold[is_example] = folds_by_class(y[is_example], _FOLDS, rng)
    for number in np.unique(fold[fold >= 0]):
        labels, pile = np.split(_mass(graph, y, fold != number).max(1), [len(y)])
        ranks += list(np.searchsorted(np.sort(pile), labels[fold == number]) / len(pile))
    excess = np.mean(ranks) - 0.5 if ranks else 0
    return float(np.clip(excess / (_REACH_AUROC - 0.5), 0, 1)), len(ranks)


def is_in_pile(graph: Graph, y: np.ndarray, is_example: np.ndarray) -> np.ndarray:
    """Whether each class's labels mingle with the pile, as they would if drawn from it.

    Some classes are isolated by chance, so they are ruled out only if far too many are.
    """
    labels, pile = np.split((graph.is_mutual() & (graph.near >= len(y))).sum(1), [len(y)])
    usual, size = pile.mean(), np.bincount(y, is_example)
    is_foreign = labels.mean() < _FOREIGN * usual
    if is_foreign or not is_example.any():
        return np.full(len(size), not is_foreign)
    is_isolated = np.bincount(y, labels * is_example) < _ISOLATED * usual * size
    each = min(int(np.median(size[size > 0])), len(pile))
    stand_ins = pile[: len(pile) // each * each].reshape(each, -1).mean(0)
    by_chance = np.count_nonzero(size) * np.mean(stand_ins < _ISOLATED * usual)
    return ~is_isolated | (is_isolated.sum() <= by_chance + 3 * np.sqrt(by_chance))
