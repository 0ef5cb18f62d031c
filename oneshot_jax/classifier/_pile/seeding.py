"""Spreads classes over a pile: from labelled rows, or from a fitted model."""

from typing import NamedTuple

import numpy as np

from .._answers import map_scores
from .._fitted import FittedClassifier
from .._labels import positions
from .._moments import Moments
from .._probabilities import log_softmax
from .graph import Graph, neighbour_graph, originals, without_copies
from .space import model_space, own_space
from .spreading import Spread, spread_labels

# How much a row's cosine with a class's mean counts beside the graph: this for each label of a
# typical class, up to a limit.
_COSINE_WEIGHT, _MOST_COSINE_WEIGHT = 1.0, 20.0


class Seeded(NamedTuple):
    """The graph's rows are the seeds, and then those of the pile that repeat no earlier one."""

    classes: np.ndarray
    y: np.ndarray
    """The seeds' positions among the classes."""
    z: np.ndarray
    graph: Graph
    used: np.ndarray
    """The positions in the pile of the rows after the seeds."""
    spread: Spread


def spread_from_rows(
    x: np.ndarray, labels: np.ndarray, pile: np.ndarray, used: np.ndarray, rng: np.random.Generator
) -> Seeded:
    """The labelled rows are the seeds, for the rows of the pile at the positions `used`."""
    classes, y = np.unique(labels, return_inverse=True)
    z, used = without_copies(own_space(np.concatenate([x, pile[used]]), y, rng), len(y), used)
    size, mean, _ = Moments.of(z[: len(y)], y, len(classes))
    mean = mean.astype(z.dtype)
    closeness = z[len(y) :] @ mean.T - (mean**2).sum(1) / 2
    closeness *= min(_COSINE_WEIGHT * np.median(size), _MOST_COSINE_WEIGHT)
    graph = neighbour_graph(z)
    return Seeded(classes, y, z, graph, used, spread_labels(graph, y, closeness))


def spread_from_model(
    fitted: FittedClassifier,
    x: np.ndarray,
    labels: np.ndarray,
    pile: np.ndarray,
    used: np.ndarray,
    rng: np.random.Generator,
) -> Seeded:
    """A model keeps no rows, so its prototypes' means are seeds, and after them the rows `x`."""
    has_rows, prototypes = fitted.class_counts > 0, fitted.prototypes
    classes = fitted.classes[has_rows]
    y = np.append(*map(positions(classes), (prototypes.label[prototypes.moments.size > 0], labels)))
    seeds, rows = np.split(model_space(fitted, np.concatenate([x, pile[used]]), rng), [len(y)])
    # The mean of a class with one row is that row.
    is_seed = (originals(seeds) == np.arange(len(y))) | (np.arange(len(y)) < len(y) - len(x))
    z, used = without_copies(np.concatenate([seeds[is_seed], rows]), is_seed.sum(), used)
    log_proba = map_scores(
        fitted, pile[used], lambda s, _: log_softmax(s[:, has_rows], 1).astype(z.dtype)
    ).reshape(len(used), len(classes))
    graph, y = neighbour_graph(z), y[is_seed]
    return Seeded(classes, y, z, graph, used, spread_labels(graph, y, log_proba))
