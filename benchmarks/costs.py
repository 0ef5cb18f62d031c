"""The classifier's time and memory. Each measure of a cold start or a peak has its own process.

python -m benchmarks.costs
"""

import copy
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.timing import cold_seconds, peak_gigabytes
from benchmarks.yardsticks import vectors
from oneshot_jax import OneShotClassifier
from oneshot_jax.experiments._benchmark.timing import median_seconds


def cold_fit() -> None:
    OneShotClassifier().fit(*data.embeddings("banking77_minilm"))


def wide_fit() -> None:
    rng, y = np.random.default_rng(0), np.arange(600) % 24
    centres = rng.normal(size=(4, 46_875))[np.arange(24) % 4] + rng.normal(size=(24, 46_875))
    x = centres[y] + 3 * rng.normal(size=(600, 46_875))
    OneShotClassifier().fit(x, y).predict(x)


def adding_and_predicting() -> None:
    task = vectors.split(*vectors.load("banking77_minilm"), seed=0)
    model = OneShotClassifier().fit(task.x, task.y)
    task = task._replace(x_new=task.x_new[:1], y_new=task.y_new[:1])
    x, y, _ = vectors.centred(task)
    seconds = median_seconds(
        {
            "add": lambda: copy.copy(model).partial_fit(task.x_new, task.y_new),
            "refit": lambda: vectors.logistic_regression(class_weight="balanced").fit(x, y),
        },
        repeats=15,
    )
    add, refit = 1000 * seconds["add"], 1000 * seconds["refit"]
    print(f"Adding a class {add:.2f} ms, logistic regression {refit:.0f} ms: {refit / add:.0f} x")

    model.predict(task.x_test)
    for rows in (2_000, 200_000):
        batch = np.resize(task.x_test, (rows, task.x.shape[1]))
        tracemalloc.start()
        output = model.predict_proba(batch)
        extra = tracemalloc.get_traced_memory()[1] - output.nbytes
        tracemalloc.stop()
        print(f"Predicting {rows:,} rows: {extra / 1e6:.0f} MB of NumPy arrays beyond the output")


def one_row_and_a_file() -> None:
    x, y = data.embeddings("banking77_minilm")
    kept = np.isin(y, np.unique(y)[:25])
    model = OneShotClassifier().fit(x[kept], y[kept])
    peer = vectors.logistic_regression().fit(x[kept], y[kept])
    calls = {"ours": lambda: model.predict_proba(x[:1]), "peer": lambda: peer.predict_proba(x[:1])}
    ours, theirs = (1000 * seconds for seconds in median_seconds(calls, repeats=500).values())
    print(f"One row {ours:.2f} ms, logistic regression {theirs:.2f} ms: {ours / theirs:.1f} x")
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.oneshot"))
        print(f"A saved model of 25 classes: {path.stat().st_size / 1e6:.2f} MB")


def main() -> None:
    if len(sys.argv) > 1:
        {"cold_fit": cold_fit, "wide_fit": wide_fit}[sys.argv[1]]()
        print(f"{sys.argv[1]}: {peak_gigabytes():.2f} GB at peak, ", end="")
        return
    for name in ("cold_fit", "wide_fit"):
        print(f"{cold_seconds('costs', name):.0f} s with imports and compilation", flush=True)
    adding_and_predicting()
    one_row_and_a_file()


if __name__ == "__main__":
    main()
