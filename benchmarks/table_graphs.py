"""The sampler against the exact sum, and ALARM's skeleton beside pyAgrum's.

uv run --group benchmarks python -m benchmarks.table_graphs
"""

import itertools
import time
from collections.abc import Iterable

import numpy as np
import pandas as pd

from oneshot_jax import TableModel

from . import data


def sampler_error(table: pd.DataFrame, preset: str) -> float:
    """The largest error in an edge's probability."""
    exact, sampled = (TableModel(preset, method=m).fit(table) for m in ("exact", "sample"))
    return float((exact.edge_probabilities_ - sampled.edge_probabilities_).abs().max(axis=None))


def skeleton(model: TableModel) -> list[tuple[str, str]]:
    edges = model.edge_probabilities_
    return [
        (edges.index[i], edges.index[j]) for i, j in np.argwhere(edges + edges.T.to_numpy() > 0.5)
    ]


def wrong_pairs(edges: Iterable[tuple[str, str]]) -> int:
    return len(set(map(frozenset, edges)) ^ set(map(frozenset, data.alarm_edges())))


def main() -> None:
    import pyagrum

    alarm = data.table("alarm_1000")
    for run in ("with compilation", "again"):
        start = time.perf_counter()
        model = TableModel().fit(alarm)
        print(
            f"ours {run}: {wrong_pairs(skeleton(model))} wrong, {time.perf_counter() - start:.1f} s"
        )
    searches = ("useGreedyHillClimbing", "useLocalSearchWithTabuList")
    scores = ("useScoreBDeu", "useScoreBIC", "useScoreAIC", "useScoreK2")
    for settings in (*itertools.product(searches, scores), ("useMIIC",)):
        start, learner = time.perf_counter(), pyagrum.BNLearner(alarm)
        for setting in settings:
            getattr(learner, setting)()
        arcs = [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]
        print(f"pyAgrum {settings}: {wrong_pairs(arcs)} wrong, {time.perf_counter() - start:.2f} s")

    twelves = {f"ALARM {i} to {i + 11}": alarm.iloc[:, i : i + 12] for i in (0, 12)}
    for name, table in {"wals": data.table("wals"), **twelves}.items():
        errors = {preset: round(sampler_error(table, preset), 3) for preset in ("default", "paper")}
        print(f"Sampler's error on {name}: {errors}")


if __name__ == "__main__":
    main()
