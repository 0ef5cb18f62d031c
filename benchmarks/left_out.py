"""The default classifier's lead on each set, with its defaults chosen on the other sets alone.

    python -m benchmarks.left_out

Every candidate runs on every set. A set then gets the candidate that did best on the others, and
its calibration starts from the mean of the constants that were fitted to them.
"""

import contextlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from benchmarks.yardsticks import vectors
from benchmarks.yardsticks.vectors import Figures
from oneshot_jax import OneShotClassifier
from oneshot_jax.metric import Constants, MetricHead

# Each changes one default in `oneshot_jax.classifier._fitting`.
CANDIDATES: dict[str, dict[str, Any]] = {
    "as shipped": {},
    "more pooling": {"components._POOLED_ROWS": 100},
    "more axes": {"components._AXES": 1536},
    "more weight on new classes": {"calibration._NEW_SHARE": 0.4},
    "less shrinkage": {"calibration._SHRINKAGE": 0.03},
}
# The leads that we aim for: a share of the log loss, in the harmonic mean, and in novelty's AUROC.
AIMS = np.array([0.18, 0.04, 0.03])


class Run(NamedTuple):
    figures: Figures
    constants: np.ndarray
    trees: list[dict[int, int]]


def run(name: str, changes: dict[str, Any], start: np.ndarray | None, first: Run | None) -> Run:
    """One set's splits. No candidate changes the trees, so those of the `first` run are reused."""
    figures, constants, trees = [], [], []
    if start is not None:
        changes = changes | {"calibration.default_constants": lambda _: Constants(*start)}
    with contextlib.ExitStack() as patches:
        for path, value in changes.items():
            patches.enter_context(mock.patch(f"oneshot_jax.classifier._fitting.{path}", value))
        x, y = vectors.load(name)
        for index, task in enumerate(vectors.split(x, y, seed) for seed in vectors.SEEDS):
            model = OneShotClassifier().fit(task.x, task.y, first.trees[index] if first else None)
            trees.append(model.super_categories_)
            model.partial_fit(task.x_new, task.y_new)
            answers = model.predict_log_proba(task.x_test), model.novelty_score(task.x_test)
            figures.append(vectors.figures(task, *answers))
            head = model.to_jax().head
            assert isinstance(head, MetricHead)
            constants.append(np.array(head.constants))
    return Run(vectors.mean_of(figures), np.mean(constants, 0), trees)


def best_peers(name: str) -> Figures:
    peers = [vectors.measure(peer, name) for peer in vectors.PEERS]
    best = {"log_loss": min, "harmonic": max, "novelty_auroc": max}
    return {key: choose(peer[key] for peer in peers) for key, choose in best.items()}


def leads(ours: Figures, peers: Figures) -> np.ndarray:
    gaps = [ours[key] - peers[key] for key in ("harmonic", "novelty_auroc")]
    return np.array([1 - ours["log_loss"] / peers["log_loss"], *gaps])


def main() -> None:
    names = vectors.CHOOSING_SETS
    # A compiled function keeps the defaults that it first saw, so each run has its own process.
    with ProcessPoolExecutor(
        2, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        peers = dict(zip(names, pool.map(best_peers, names), strict=True))
        firsts = {name: pool.submit(run, name, {}, None, None) for name in names}
        runs = {
            (candidate, name): pool.submit(run, name, changes, None, first.result())
            if changes
            else first
            for name, first in firsts.items()
            for candidate, changes in CANDIDATES.items()
        }

        def weakest_lead(candidate: str, sets: list[str]) -> float:
            each = [leads(runs[candidate, name].result().figures, peers[name]) for name in sets]
            return np.min(np.mean(each, 0) / AIMS)

        chosen, finals = {}, {}
        for name in names:
            others = [other for other in names if other != name]
            best = chosen[name] = max(CANDIDATES, key=lambda c: weakest_lead(c, others))
            start = np.mean([runs[best, other].result().constants for other in others], 0)
            finals[name] = pool.submit(run, name, CANDIDATES[best], start, firsts[name].result())

    for name in names:
        print(name, "with", chosen[name])
        rows = {"best peers": peers[name], "left out": finals[name].result().figures}
        for method, figures in (rows | {"as shipped": firsts[name].result().figures}).items():
            print(f"  {method:12}", *(f"{key} {value:.3f} " for key, value in figures.items()))
    for method, results in {"left out": finals, "as shipped": firsts}.items():
        mean = np.mean([leads(results[name].result().figures, peers[name]) for name in names], 0)
        print(f"Mean leads, {method}: log loss {1 - mean[0]:.3f} of the peer's,", mean[1:].round(4))


if __name__ == "__main__":
    main()
