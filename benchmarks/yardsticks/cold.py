"""The yardstick for starting from nothing: a pile of unlabelled rows, and very few labels.

The last third of every class is the test set, which no method sees before it predicts. The pile
holds a random quarter to all of the rest of each class, so it is unbalanced.

- `given`: four fifths of the classes have `shots` labels each. The others are in the pile only.
- `asked`: nothing is labelled, and the method may ask for `per_class` times as many labels as there
  are classes. A class that was never found counts as wrong. The peers ask at random.
- `rounds`: the same, but the labels come in four equal rounds, and each may use those before it.
  The peer is margin sampling with logistic regression, once after a first round at random and
  once after the project's own first round.

    python -m benchmarks.yardsticks.cold [given1 | given5 | asked | rounds] [SET ...]

The SETs are those of vectors.py.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy.special import softmax
from sklearn.semi_supervised import LabelSpreading

from benchmarks.yardsticks import vectors
from benchmarks.yardsticks.vectors import Figures, unit
from oneshot_jax import OneShotClassifier

SEEDS, ROUNDS = (0, 1), 4
PARTS = ("given1", "given5", "asked", "rounds")

# From labelled rows, their labels, the pile and the test rows, to the test rows' probabilities.
Method: TypeAlias = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
# From the pile, the positions of the rows that have been labelled, their labels and a number, to
# the positions of that many more to label.
Ask: TypeAlias = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


def split(
    x: np.ndarray, y: np.ndarray, seed: int, shots: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Labelled rows, the pile and the test set, each as (rows, labels)."""
    rng = np.random.default_rng(seed)
    classes, y = np.unique(y, return_inverse=True)
    y = rng.permutation(len(classes))[y]
    known = len(classes) - max(1, len(classes) // 5) if shots else len(classes)
    train, pile, test = [], [], []
    for c in range(len(classes)):
        rows = rng.permutation(np.flatnonzero(y == c))
        cut = len(rows) * 2 // 3
        if c < known:
            train += list(rows[:shots])
            test += list(rows[cut:])
        pile += list(rows[shots:cut][: int(np.ceil((cut - shots) * rng.uniform(0.25, 1)))])
    return [(x[rows], y[rows]) for rows in (train, rng.permutation(pile), test)]


def centred(x: np.ndarray, pile: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
    mean = np.r_[x, pile].mean(0)
    return [unit(rows - mean) for rows in (x, pile, test)]


def nearest_centroid(x: np.ndarray, weights: np.ndarray, test: np.ndarray) -> np.ndarray:
    return softmax(20 * test @ unit(weights.T @ x).T, 1)


def simpleshot(x: np.ndarray, y: np.ndarray, pile: np.ndarray, test: np.ndarray) -> np.ndarray:
    x, _, test = centred(x, pile, test)
    return nearest_centroid(x, np.eye(y.max() + 1)[y], test)


def logistic(x: np.ndarray, y: np.ndarray, pile: np.ndarray, test: np.ndarray) -> np.ndarray:
    x, _, test = centred(x, pile, test)
    return vectors.logistic_regression().fit(x, y).predict_proba(test)


def label_spreading(x: np.ndarray, y: np.ndarray, pile: np.ndarray, test: np.ndarray) -> np.ndarray:
    x, pile, test = centred(x, pile, test)
    model = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.8, max_iter=60)
    model.fit(np.r_[x, pile], np.r_[y, np.full(len(pile), -1)])
    return nearest_centroid(np.r_[x, pile], model.label_distributions_, test)


PEERS = (simpleshot, logistic, label_spreading)


def project(x: np.ndarray, y: np.ndarray, pile: np.ndarray, test: np.ndarray) -> np.ndarray:
    return OneShotClassifier().fit(x, y, unlabelled=pile).predict_proba(test)


def at_random(pile: np.ndarray, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The next rows, since the pile is shuffled."""
    return np.delete(np.arange(len(pile)), rows)[:count]


def by_suggest(pile: np.ndarray, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    model = OneShotClassifier()
    if len(rows):
        model.fit(pile[rows], labels, unlabelled=pile)
    return model.suggest(pile, count, asked=pile[rows])


def by_margin(first: Ask) -> Ask:
    def ask(pile: np.ndarray, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
        if len(set(labels)) < 2:
            return first(pile, rows, labels, count)
        others = np.delete(np.arange(len(pile)), rows)
        ranked = np.sort(logistic(pile[rows], labels, pile[others], pile[others]), 1)
        return others[np.argsort(ranked[:, -1] - ranked[:, -2])[:count]]

    return ask


def figures(proba: np.ndarray, right: np.ndarray) -> Figures:
    return {"accuracy": right.mean(), "ece": vectors.calibration_error(proba.max(1), right)}


def given(method: Method, name: str, shots: int = 1) -> Figures:
    runs = []
    for seed in SEEDS:
        train, (pile, _), (test, truth) = split(*vectors.load(name), seed, shots)
        proba = method(*train, pile, test)
        runs.append(figures(proba, proba.argmax(1) == truth))
    return vectors.mean_of(runs)


def asked(
    method: Method, name: str, per_class: int = 2, ask: Ask = at_random, rounds: int = 1
) -> Figures:
    runs = []
    for seed in SEEDS:
        _, (pile, answers), (test, truth) = split(*vectors.load(name), seed, 0)
        rows = np.zeros(0, int)
        for batch in np.array_split(np.arange(per_class * (truth.max() + 1)), rounds):
            rows = np.append(rows, ask(pile, rows, answers[rows], len(batch)))
        found, y = np.unique(answers[rows], return_inverse=True)
        proba = method(pile[rows], y, np.delete(pile, rows, 0), test)
        runs.append(figures(proba, found[proba.argmax(1)] == truth))
    return vectors.mean_of(runs)


def show(part: str, names: Sequence[str]) -> None:
    print(part)
    if part.startswith("given"):
        vectors.show((*PEERS, project), names, functools.partial(given, shots=int(part[-1])))
    elif part == "asked":
        vectors.show(PEERS, names, asked)
        vectors.show([project], names, functools.partial(asked, ask=by_suggest))
    else:
        asks = by_margin(at_random), by_margin(by_suggest), by_suggest
        for method, ask in zip((logistic, logistic, project), asks, strict=True):
            vectors.show([method], names, functools.partial(asked, ask=ask, rounds=ROUNDS))


def main() -> None:
    names = [word for word in sys.argv[1:] if word not in PARTS]
    for part in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
        show(part, names or vectors.SETS)


if __name__ == "__main__":
    main()
