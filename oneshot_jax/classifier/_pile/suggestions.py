"""Which rows of a pile are most worth labelling: those that best stand for the others."""

import numpy as np

from .._answers import map_scores
from .._fitted import FittedClassifier
from .._labels import labels_at
from .graph import Graph, neighbour_graph, without_copies
from .seeding import spread_from_model, spread_from_rows
from .space import normalised, own_space, sampled
from .spreading import Spread

# Every pair of this many rows is compared. A larger pile is sampled.
_MOST_ROWS = 2**13
# On the unit sphere, one row stands for another by their cosine to this power.
_SHARPNESS = 5
# A row is averaged with its neighbours this often, and has this weight beside them.
_SMOOTHINGS, _OWN_WEIGHT = 2, 0.3
# A row's need of a label is its doubt, plus these for any row and for the row least reached.
_LEAST_NEED, _NEED_UNREACHED = 0.1, 0.5
# A class's mean is nearer to its rows than a label would be, so it counts for less.
_MEAN_STANDS_FOR = 0.9
# If the rows that were asked about show this share of the classes, they stand in for the model.
# They are the better guide, since a model is too sure of the rows that it has taken from the pile.
_CLASSES_SHOWN = 0.8


def suggested(
    fitted: FittedClassifier | None,
    pile: np.ndarray,
    count: int,
    asked: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Positions in the pile, the best first. Copies of those, and of `asked` rows, come last."""
    if min(count, len(pile)) == 0:
        return np.zeros(0, int)
    asked = asked[sampled(len(asked), _MOST_ROWS, 1, rng)]
    used = sampled(len(pile), _MOST_ROWS, 1 if fitted is None else len(fitted.classes), rng)
    if fitted is None:
        z = own_space(np.concatenate([asked, pile[used]]), np.zeros(0, int), rng)
        z, used = without_copies(z, len(asked), used)
        graph, means, need = neighbour_graph(z), 0, np.ones(len(used))
    else:
        best = map_scores(fitted, asked, lambda scores, _: scores.argmax(1)).astype(int)
        labels = labels_at(fitted.classes, best)
        if len(np.unique(best)) >= _CLASSES_SHOWN * len(fitted.classes):
            found, means = spread_from_rows(asked, labels, pile, used, rng), 0
        else:
            found = spread_from_model(fitted, asked, labels, pile, used, rng)
            means = int(np.count_nonzero(fitted.prototypes.moments.size))
        z, used, graph, need = found.z, found.used, found.graph, _need(found.spread)

    z = _smoothed(z, graph)
    seeds, rows = np.split(z, [len(z) - len(used)])
    covered = _similarity(seeds, rows)
    covered[:means] *= _MEAN_STANDS_FOR
    chosen = used[_cover(_similarity(rows, rows), need, covered.max(0, initial=0), count)]
    others = rng.permutation(np.setdiff1d(np.arange(len(pile)), chosen))
    return np.append(chosen, others)[:count]


def _need(spread: Spread) -> np.ndarray:
    """High between two classes, and where no class's labels reach, as in a missing class."""
    rank = np.argsort(np.argsort(-spread.reach)) / max(len(spread.reach), 1)
    return _LEAST_NEED + 1 - spread.margin + _NEED_UNREACHED * rank


def _smoothed(z: np.ndarray, graph: Graph) -> np.ndarray:
    """Rows of one cluster draw together, so that one of them stands for it."""
    total = _OWN_WEIGHT + graph.weights.sum(1)[:, None]
    for _ in range(_SMOOTHINGS):
        z = normalised((_OWN_WEIGHT * z + graph.weights @ z) / total)
    return z


def _similarity(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    cosine = a @ b.T
    cosine += (1 - (a**2).sum(1, keepdims=True)) / 2
    cosine += (1 - (b**2).sum(1)) / 2
    return np.power(np.maximum(cosine, 0, out=cosine), _SHARPNESS, out=cosine)


def _cover(similarity: np.ndarray, need: np.ndarray, covered: np.ndarray, count: int) -> np.ndarray:
    """Greedy facility location. A row's gain can only fall, so few are worked out again."""
    need, chosen = need.astype(similarity.dtype), list[int]()
    gain = np.array([np.maximum(row - covered, 0) @ need for row in similarity])
    while len(chosen) < min(count, len(need)):
        best = int(gain.argmax())
        gain[best] = np.maximum(similarity[best] - covered, 0) @ need
        if gain.argmax() == best:
            chosen.append(best)
            covered, gain[best] = np.maximum(covered, similarity[best]), -1
    return np.array(chosen, int)
