"""Tasks that `against_release` runs, each in a new process, under either version of the package.

Each imports what it needs itself, since imports are part of what is timed, and prints its figures.
"""

import importlib
import json
import sys
import time
from typing import Any


def digits() -> dict[str, float]:
    from sklearn.datasets import load_digits

    from oneshot_jax import OneShotClassifier

    x, y = load_digits(return_X_y=True)
    OneShotClassifier().fit(x[y < 9], y[y < 9]).partial_fit(x[y == 9][:1], [9]).predict(x)
    return {}


def table(path: str) -> dict[str, float]:
    import pandas as pd

    from oneshot_jax import TableModel

    frame = pd.read_csv(path)
    TableModel().fit(frame).impute(frame)
    return {}


def command(*arguments: str) -> dict[str, float]:
    from oneshot_jax.cli import app

    app(list(arguments), standalone_mode=False)
    return {}


def _benchmark(module: str) -> Any:
    try:
        return importlib.import_module(f"oneshot_jax.experiments._benchmark.{module}")
    except ModuleNotFoundError:
        return importlib.import_module(f"oneshot_jax._benchmark.{module}")


def sweeps() -> dict[str, float]:
    import jax

    workloads, timing = _benchmark("workloads"), _benchmark("timing")
    found = {}
    for workload in (workloads.sweeps(2400, 384, True), workloads.discovery(2048, 100, 384)):
        (record,) = timing.measured(
            workload._replace(numpy=None), {"CPU": jax.devices()[0]}, {"CPU": 1}
        )
        found[f"{workload.name}, ms"] = 1000 * record["steady_seconds"]
    return found


def mixing() -> dict[str, float]:
    """Effective samples of the number of groups, on data whose tree stays in doubt."""
    import jax
    import numpy as np
    from numpyro.diagnostics import effective_sample_size
    from sklearn.datasets import load_digits

    from oneshot_jax import hierarchy

    x, y = load_digits(return_X_y=True)
    problems = {
        "digits": (hierarchy.class_stats((x - x.mean(0)) / x.var(0).mean() ** 0.5, y, 10), 10),
        "100 x 8": (_benchmark("workloads").planted_stats(100, 8), 48),
    }
    found, prior = {}, hierarchy.Prior()
    for name, (stats, slots) in problems.items():
        state, groups, seconds = (
            hierarchy.init(jax.random.key(0), stats, prior, None, slots),
            [],
            [],
        )
        for key in jax.random.split(jax.random.key(1), 41):
            start = time.perf_counter()
            state, info = jax.block_until_ready(hierarchy.run(key, state, stats, prior, 1000))
            seconds.append(time.perf_counter() - start)
            groups.append(np.asarray(info.num_groups, float))
        effective = effective_sample_size(np.concatenate(groups[1:])[None])
        found[f"Effective samples a second, {name}"] = float(effective) / sum(seconds[1:])
    return found


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
