"""The yardstick for the vector model: new classes arrive in a classifier that is already in use.

Classes are shuffled: 60% are familiar (two thirds of their rows train), 20% are new (one row each),
and 20% are never shown. The last third of every class is the test set. Figures are means over
seeds.

    python -m benchmarks.yardsticks.vectors [SET ...]

A SET is a name from CHOOSING_SETS or FURTHER_SETS, or the path of an .npz file with `features` and
`labels`.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, ndimage, optimize
from scipy.special import log_softmax, logsumexp
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from benchmarks import data
from oneshot_jax import OneShotClassifier

SETS = ("banking77_minilm", "cifar100_dinov2", "msrc_dinov2", "mnist", "omniglot")
CHOOSING_SETS = (*SETS, "hwu64_minilm")
FURTHER_SETS = ("flavia_measured", "flavia_standardised")
SEEDS = (0, 1, 2)

Figures: TypeAlias = dict[str, float]
# For each test row: the log probability of each class, and a score that rises with novelty.
Answers: TypeAlias = tuple[np.ndarray, np.ndarray]


def glyphs(images: np.ndarray) -> np.ndarray:
    """Omniglot images as 28x28 vectors, centred on their ink and blurred by one pixel."""
    rows = []
    for image in images / 255.0:
        small = np.pad(image, (3, 4)).reshape(28, 4, 28, 4).mean((1, 3))
        centred = ndimage.shift(small, 13.5 - np.array(ndimage.center_of_mass(small)), order=1)
        rows.append(ndimage.gaussian_filter(centred, 1.0).ravel())
    return np.array(rows)


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "mnist":
        return data.mnist("test", 150)
    if name == "omniglot":
        with np.load(data.path("images/omniglot_background.npz")) as file:
            rows = file["labels"] < 150
            return glyphs(file["images"][rows]), file["labels"][rows]
    if name == "flavia_standardised":
        x, y = data.embeddings("flavia_measured")
        return scale(x), y
    return data.embeddings(name)


class Task(NamedTuple):
    """Labels count up from 0: familiar classes first, then new ones, then those never shown."""

    x: np.ndarray
    y: np.ndarray
    x_new: np.ndarray
    y_new: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def split(x: np.ndarray, y: np.ndarray, seed: int, shots: int = 1) -> Task:
    rng = np.random.default_rng(seed)
    classes, y = np.unique(y, return_inverse=True)
    y = rng.permutation(len(classes))[y]
    familiar = len(classes) * 6 // 10
    known = familiar + max(2, len(classes) // 5)
    train, new, test = [], [], []
    for c in range(len(classes)):
        rows = rng.permutation(np.flatnonzero(y == c))
        cut = len(rows) * 2 // 3
        test += list(rows[cut:])
        if c < familiar:
            train += list(rows[:cut])
        elif c < known:
            new += list(rows[:shots])
    return Task(x[train], y[train], x[new], y[new], x[test], y[test])


def calibration_error(probability: np.ndarray, happened: np.ndarray) -> float:
    """Expected calibration error over ten bins of equal width."""
    gaps = np.bincount(np.minimum(probability * 10, 9).astype(int), probability - happened)
    return float(np.abs(gaps).sum() / len(happened))


def figures(task: Task, log_proba: np.ndarray, novelty: np.ndarray) -> Figures:
    y, known = task.y_test, task.y_test <= task.y_new.max()
    right = log_proba.argmax(1) == y
    old, new = right[y <= task.y.max()].mean(), right[known & (y > task.y.max())].mean()
    confidence = np.exp(log_proba.max(1))[known]
    return {
        "familiar": old,
        "new": new,
        "harmonic": 2 * old * new / (old + new),
        "log_loss": -log_proba[known, y[known]].mean(),
        "ece": calibration_error(confidence, right[known]),
        "novelty_auroc": roc_auc_score(~known, novelty),
    }


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def centred(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean = task.x.mean(0)
    return (
        unit(np.r_[task.x, task.x_new] - mean),
        np.r_[task.y, task.y_new],
        unit(task.x_test - mean),
    )


def cosines(task: Task) -> np.ndarray:
    x, y, test = centred(task)
    return test @ unit(np.array([x[y == c].mean(0) for c in range(y.max() + 1)])).T


def whitened_cosines(task: Task) -> np.ndarray:
    residual = (
        task.x - np.array([task.x[task.y == c].mean(0) for c in range(task.y.max() + 1)])[task.y]
    )
    variances, axes = np.linalg.eigh(residual.T @ residual)
    w = axes / np.sqrt(variances + 3 * variances.mean())
    return cosines(task._replace(x=task.x @ w, x_new=task.x_new @ w, x_test=task.x_test @ w))


def logistic_regression(**settings: Any) -> LogisticRegression:
    # The same penalty, under whichever name this scikit-learn gives it.
    strength = {"alpha": 0.1} if "alpha" in LogisticRegression().get_params() else {"C": 10}
    return LogisticRegression(**strength, max_iter=300, **settings)


def logistic(task: Task) -> Answers:
    x, y, test = centred(task)
    model = logistic_regression(class_weight="balanced").fit(x, y)
    log_proba = model.predict_log_proba(test)
    return log_proba, -log_proba.max(1)


def simpleshot(task: Task) -> Answers:
    """Nearest centroid by cosine. It gives no probabilities: ignore its log loss and ECE."""
    scores = cosines(task)
    return log_softmax(scores, 1), -scores.max(1)


def simpleshot_tuned(task: Task, cosines: Callable[[Task], np.ndarray] = cosines) -> Answers:
    """SimpleShot with a scale and an offset for new classes, fitted on the familiar classes."""

    def adjust(p: np.ndarray, t: Task, scores: np.ndarray) -> np.ndarray:
        is_new = np.arange(scores.shape[1]) > t.y.max()
        return 20 * scores * np.exp(p[0] + p[1] * is_new) + p[2] * is_new

    trials = [(t, cosines(t)) for t in (split(task.x, task.y, seed) for seed in range(10, 18))]

    def loss(p: np.ndarray) -> float:
        losses = []
        for t, scores in trials:
            known = t.y_test < scores.shape[1]
            losses.append(-log_softmax(adjust(p, t, scores), 1)[known, t.y_test[known]].mean())
        return float(np.mean(losses))

    scores = adjust(optimize.minimize(loss, np.zeros(3)).x, task, cosines(task))
    return log_softmax(scores, 1), -logsumexp(scores, 1)


def whitened_tuned(task: Task) -> Answers:
    """The strongest cheap peer that we know: tuned SimpleShot after within-class whitening."""
    return simpleshot_tuned(task, whitened_cosines)


PEERS = (logistic, simpleshot, simpleshot_tuned, whitened_tuned)


def plda_scores(task: Task) -> np.ndarray:
    """PLDA's log likelihood ratios (Ioffe 2006), for each feature, with shrunken covariances."""
    x, y, test = centred(task)
    size = np.bincount(y)[:, None]
    means = np.array([x[y == c].mean(0) for c in range(len(size))])
    within = ledoit_wolf((x - means[y])[: len(task.y)], assume_centered=True)[0]
    between, axes = linalg.eigh(ledoit_wolf(means[: task.y.max() + 1])[0], within)
    means, test = ((rows - x.mean(0)) @ axes for rows in (means, test))
    gain = size * between / (size * between + 1)
    centre, variance = gain * means, 1 + gain / size
    known = test**2 @ (1 / variance).T - 2 * test @ (centre / variance).T
    known += (centre**2 / variance + np.log(variance)).sum(1)
    unseen = (test**2 / (1 + between) + np.log1p(between)).sum(1, keepdims=True)
    return (unseen - known) / (2 * x.shape[1])


def plda(task: Task) -> Answers:
    """Probabilistic linear discriminant analysis, tuned as `simpleshot_tuned` is."""
    return simpleshot_tuned(task, plda_scores)


def project(task: Task, tree: dict[int, int] | None = None) -> Answers:
    model = OneShotClassifier(random_state=0).fit(task.x, task.y, tree)
    model.partial_fit(task.x_new, task.y_new)
    return model.predict_log_proba(task.x_test), model.novelty_score(task.x_test)


def one_group(task: Task) -> Answers:
    """The project with all classes in one super-category, which shows what the tree adds."""
    return project(task, dict.fromkeys(task.y.tolist(), 0))


def mean_of(runs: Sequence[Figures]) -> Figures:
    return {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}


def measure(method: Callable[[Task], Answers], name: str) -> Figures:
    x, y = load(name)
    return mean_of([figures(task, *method(task)) for task in (split(x, y, seed) for seed in SEEDS)])


def show(
    methods: Sequence[Callable[..., Any]],
    names: Iterable[str],
    measure: Callable[[Any, str], Figures] = measure,
) -> None:
    for name in names:
        for method in methods:
            row = "  ".join(f"{key} {value:.3f}" for key, value in measure(method, name).items())
            print(f"{name:17} {method.__name__:18}{row}", flush=True)


def main() -> None:
    show((*PEERS, plda, one_group, project), sys.argv[1:] or (*CHOOSING_SETS, *FURTHER_SETS))


if __name__ == "__main__":
    main()
