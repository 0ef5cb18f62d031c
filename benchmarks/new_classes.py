"""New classes arrive in a classifier that is in use: the default beside its peers.

python -m benchmarks.new_classes [SET ...]
"""

import copy
import sys
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.yardsticks import vectors
from benchmarks.yardsticks.vectors import calibration_error
from oneshot_jax import OneShotClassifier

EXAMPLES = (1, 2, 5, 50)


def novelty_error(model: OneShotClassifier, task: vectors.Task) -> float:
    unseen = ~np.isin(task.y_test, model.classes_)
    probability = model.set_params(novelty_prior=unseen.mean()).novelty_proba(task.x_test)
    return calibration_error(probability, unseen)


def our_figures(x: np.ndarray, y: np.ndarray, seed: int) -> list[dict[str, Any]]:
    """A row for each number of examples. A class gives at most two thirds of its rows."""
    rows = []
    task = vectors.split(x, y, seed)
    fitted = OneShotClassifier().fit(task.x, task.y)
    before = novelty_error(fitted, task)
    for examples in EXAMPLES:
        task = vectors.split(x, y, seed, examples)
        # Examples past the first two thirds would be test rows.
        tested = {row.tobytes() for row in task.x_test}
        keep = [examples < 50 or row.tobytes() not in tested for row in task.x_new]
        model = copy.copy(fitted).partial_fit(task.x_new[keep], task.y_new[keep])
        figures = vectors.figures(
            task, model.predict_log_proba(task.x_test), model.novelty_score(task.x_test)
        )
        errors = {"novelty_ece_before": before, "novelty_ece": novelty_error(model, task)}
        rows.append({"method": f"ours, {examples} examples", **figures, **errors})
    return rows


def main() -> None:
    for name in sys.argv[1:] or vectors.CHOOSING_SETS:
        (x, y), rows = vectors.load(name), []
        for seed in vectors.SEEDS:
            task = vectors.split(x, y, seed)
            rows += [
                {"method": peer.__name__, **vectors.figures(task, *peer(task))}
                for peer in vectors.PEERS
            ]
            rows += our_figures(x, y, seed)
        means = pd.DataFrame(rows).groupby("method", sort=False).mean()
        print(name, means.to_string(float_format="%.3f", na_rep=""), sep="\n", flush=True)


if __name__ == "__main__":
    main()
