"""Two published one-example tasks: the paper's on MNIST, and the 20 Omniglot runs.

python -m benchmarks.one_example
"""

import copy
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics import roc_auc_score

from benchmarks import data
from oneshot_jax import OneShotClassifier


def mnist_auroc(seed: int, examples: int = 10, **settings: Any) -> float:
    """The mean over digits left out, and over single examples of each, ranked by the posterior."""
    (x, y), (x_test, y_test) = data.mnist("train", 100, seed), data.mnist("test", 100, seed)
    areas = []
    for digit in range(10):
        model = OneShotClassifier(**settings).fit(x[y != digit], y[y != digit])
        for example in x[y == digit][:examples]:
            scores = copy.copy(model).partial_fit([example], [digit]).decision_function(x_test)
            # The log odds rank as the posterior does, and do not round to one.
            log_odds = scores[:, digit] - logsumexp(np.delete(scores, digit, 1), 1)
            areas.append(roc_auc_score(y_test == digit, log_odds))
    return float(np.mean(areas))


def omniglot_accuracy() -> float:
    """Twenty-way accuracy on new alphabets, after a fit to the 964 background characters."""
    glyphs = data.yardstick().glyphs
    with np.load(data.FOLDER / "images/omniglot_background.npz") as file:
        model = OneShotClassifier().fit(glyphs(file["images"]), file["labels"])
    background, right = model.classes_, []
    new = background.max() + 1 + np.arange(20)
    with np.load(data.FOLDER / "images/omniglot_runs.npz") as file:
        for train, test, truth in zip(
            *(file[k] for k in ("train_images", "test_images", "test_labels")), strict=True
        ):
            run = copy.copy(model).partial_fit(glyphs(train), new).remove_classes(background)
            right.append(run.predict(glyphs(test)) == new[truth])
    return float(np.mean(right))


def main() -> None:
    print(f"Omniglot runs: {omniglot_accuracy():.1%}", flush=True)
    for settings in (
        {"preset": "paper"},
        {"preset": "paper", "predictive": "plug_in"},
        {},
    ):
        areas = [mnist_auroc(seed, **settings) for seed in range(3)]
        print(
            f"{OneShotClassifier(**settings)!r:60} AUROC {np.mean(areas):.3f} {np.round(areas, 3)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
