"""Learning from piles and names, awkward piles, wrong labels, sets of labels, and a pile's cost.

    python -m benchmarks.piles banking | awkward | labels | large [SET ...]

The SETs are those of yardsticks/vectors.py.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import data
from benchmarks.timing import peak_gigabytes
from benchmarks.yardsticks import cold, vectors
from benchmarks.yardsticks.vectors import Figures
from oneshot_jax import OneShotClassifier
from oneshot_jax.features import TextEncoder, encode_text

# For each set, rows of the same encoder or size that are about something else.
FOREIGN = {
    "banking77_minilm": "hwu64_minilm",
    "hwu64_minilm": "banking77_minilm",
    "cifar100_dinov2": "msrc_dinov2",
    "msrc_dinov2": "cifar100_dinov2",
    "mnist": "omniglot",
    "omniglot": "mnist",
}


def banking() -> None:
    """The official test set, from a few random training texts of each class."""
    train, test = (pd.read_csv(data.path(f"text/banking77_{p}.csv")) for p in ("train", "test"))
    x, x_test = encode_text(train.text), encode_text(test.text)
    for shots, names, has_pile in [
        (1, 0, 0),
        (1, 1, 0),
        (1, 1, 1),
        (5, 0, 0),
        (5, 1, 0),
        (5, 1, 1),
    ]:
        runs = []
        for seed in vectors.SEEDS:
            rows = train.groupby("category").sample(shots, random_state=seed).index
            model = OneShotClassifier(encoder=TextEncoder(), names=None if names else False)
            pile = np.delete(x, rows, 0) if has_pile else None
            model.fit(x[rows], train.category[rows], unlabelled=pile)
            proba = model.predict_proba(x_test)
            runs.append(cold.figures(proba, model.classes_[proba.argmax(1)] == test.category))
        mean, each = vectors.mean_of(runs), [round(float(run["accuracy"]), 3) for run in runs]
        print(
            f"texts {shots}  names {names}  pile {has_pile}  accuracy {mean['accuracy']:.3f} "
            f"{each}  ece {mean['ece']:.3f}",
            flush=True,
        )


def awkward(name: str, shots: int) -> Figures:
    """What each pile adds to a fit without one. Novelty is that of the classes with no label."""
    x, y = vectors.load(name)
    train, (pile, classes), (test, truth) = cold.split(x, y, 0, shots)
    rng = np.random.default_rng(0)
    # Half of the pile's rows of those classes are kept back, to test on.
    is_novel = (classes > truth.max()) & (rng.random(len(pile)) < 0.5)
    novel, pile, classes = pile[is_novel], pile[~is_novel], classes[~is_novel]
    piles = {"usual": pile, "half_absent": pile[classes % 2 == 0]}
    if name in FOREIGN:
        foreign = rng.permutation(vectors.load(FOREIGN[name])[0])[: len(pile)]
        piles |= {"foreign": foreign, "half_foreign": np.r_[pile, foreign]}

    def measure(pile: np.ndarray | None) -> np.ndarray:
        model = OneShotClassifier().fit(*train, unlabelled=pile)
        scores = model.novelty_score(np.r_[test, novel])
        auroc = roc_auc_score(np.arange(len(scores)) >= len(test), scores)
        return np.array([model.score(test, truth), auroc])

    without = measure(None)
    return {
        kind + suffix: rise
        for kind, rows in piles.items()
        for suffix, rise in zip(("", "_auroc"), measure(rows) - without, strict=True)
    }


def labels(_: object, name: str) -> Figures:
    """Planted wrong labels among as many top suspects; and the coverage of 90% sets."""
    x, y = vectors.load(name)
    rng, y = np.random.default_rng(0), np.unique(y, return_inverse=True)[1]
    wrong, spoilt = rng.permutation(len(y))[: len(y) // 20], y.copy()
    spoilt[wrong] = (y[wrong] + rng.integers(1, y.max() + 1, len(wrong))) % (y.max() + 1)
    ranked = OneShotClassifier().suspects(x, spoilt, threshold=0).row

    runs = []
    for task in (vectors.split(x, y, seed) for seed in vectors.SEEDS):
        model = OneShotClassifier().fit(task.x, task.y).partial_fit(task.x_new, task.y_new)
        known = task.y_test <= task.y_new.max()
        sets, truth = model.predict_set(task.x_test[known]), task.y_test[known]
        holds = sets[np.arange(len(truth)), truth]
        new = holds[truth > task.y.max()]
        runs.append({"coverage": holds.mean(), "of_new": new.mean(), "size": sets.sum(1).mean()})
    return {"found": np.isin(ranked[: len(wrong)], wrong).mean()} | vectors.mean_of(runs)


def large(rows: int) -> None:
    """From cold: 100 planted classes of 384 features, with two labels for each of 80."""
    rng = np.random.default_rng(0)
    centres = 0.25 * (rng.normal(size=(10, 384))[np.arange(100) % 10] + rng.normal(size=(100, 384)))
    y = np.r_[np.arange(80).repeat(2), rng.integers(100, size=rows)]
    x = rng.standard_normal((len(y), 384), np.float32)
    x += centres.astype(np.float32)[y]
    start = time.perf_counter()
    model = OneShotClassifier().fit(x[:160], y[:160], unlabelled=x[160:])
    fitted = time.perf_counter()
    model.suggest(x[160:], 200)
    print(
        f"{rows:,} rows: fit {fitted - start:.0f} s, suggest {time.perf_counter() - fitted:.0f} s, "
        f"{peak_gigabytes():.2f} GB at peak, accuracy {model.score(x[y < 80], y[y < 80]):.3f}"
    )


def main() -> None:
    part, *names = sys.argv[1:]
    if part == "banking":
        banking()
    elif part == "large":
        large(int(names[0]) if names else 100_000)
    elif part == "labels":
        vectors.show(
            [OneShotClassifier], names or (*vectors.CHOOSING_SETS, "flavia_measured"), labels
        )
    else:
        for shots in (1, 5):
            print(f"given {shots} a class")
            vectors.show([awkward], names or vectors.SETS, lambda f, name, s=shots: f(name, s))


if __name__ == "__main__":
    main()
