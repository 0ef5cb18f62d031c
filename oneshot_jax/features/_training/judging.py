"""How well an encoder's vectors serve rows and classes that it has not been trained on."""

from typing import NamedTuple

import numpy as np

from ...classifier import Moments, log_softmax, ranks_in_class, whitened_by_default
from .episodes import unit_rows

_TEMPERATURES, _DRAWS = np.geomspace(2, 128, 13), 8
# Each round encodes about this many of the rows that are not held out, and some of each class.
_ROWS, _FEWEST_A_CLASS = 1024, 4


class Verdict(NamedTuple):
    loss: float
    """The mean of two log losses: of unseen rows, and of unseen classes from one example."""
    accuracy: float
    """Of the unseen rows, among all classes."""


def watched_rows(y: np.ndarray, is_held: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows whose vectors give the tree, the head and the verdict."""
    rank = ranks_in_class(y, rng.random(len(y)) + is_held)
    quota = max(_FEWEST_A_CLASS, _ROWS // (y.max() + 1))
    is_new = np.bincount(y, ~is_held)[y] == 0
    return np.flatnonzero(np.where(is_new, rank < max(quota, 20), is_held | (rank < quota)))


def verdict(x: np.ndarray, y: np.ndarray, is_held: np.ndarray) -> Verdict:
    """By nearest means, at their best temperature. The same rows always get the same trial."""
    z, classes = unit_rows(whitened_by_default(x, y, ~is_held)), y.max() + 1
    seen = Moments.of(z[~is_held], y[~is_held], classes)
    is_new = seen.size[y] == 0
    asked = is_held & ~is_new
    familiar = np.where(seen.size > 0, z @ unit_rows(seen.mean).T, -np.inf)
    losses = [_least_loss(familiar[asked], y[asked])]
    accuracy = np.mean(familiar[asked].argmax(1) == y[asked])

    if is_new.any():
        # As a new class will, it meets the familiar ones too. Each has one example.
        rng, trials = np.random.default_rng(0), []
        for _ in range(_DRAWS):
            order = np.lexsort((rng.random(len(y)), y))
            examples = order[np.searchsorted(y[order], np.arange(classes))]
            rows = np.setdiff1d(np.flatnonzero(is_new), examples)
            trials.append((z[rows] @ z[examples].T, y[rows]))
        losses.append(_least_loss(*map(np.concatenate, zip(*trials, strict=True))))
    return Verdict(float(np.mean(losses)), float(accuracy))


def _least_loss(cosines: np.ndarray, y: np.ndarray) -> float:
    scores, truth = cosines.astype(np.float32), (np.arange(len(y)), y)
    return min(-log_softmax(np.float32(t) * scores, 1)[truth].mean() for t in _TEMPERATURES)
