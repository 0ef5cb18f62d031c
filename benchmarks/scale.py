"""How a fit's time and memory grow. Each size has its own process, and all its rows in memory.

python -m benchmarks.scale [CLASSES ROWS FEATURES]
"""

import json
import subprocess
import sys
import time

import jax
import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import peak_gigabytes
from oneshot_jax import OneShotClassifier

GROUPS = 100
BASE = (1000, 20, 384)
TENFOLD = {"classes": (10_000, 20, 384), "rows": (1000, 200, 384), "features": (1000, 20, 3840)}


def planted(
    classes: int, rows: int, features: int, groups: int = GROUPS
) -> tuple[np.ndarray, np.ndarray]:
    """Rows in turn from each class. Class c is in super-category c % groups."""
    rng, parent = np.random.default_rng(0), np.arange(classes) % groups
    spread = rng.lognormal(0.5, 0.2, (groups, features))[parent]
    mean = rng.normal(0, 0.5, (groups, features))[parent] + rng.normal(0, 0.4, spread.shape)
    x = np.empty((rows, classes, features), np.float32)
    for block in x:
        block[:] = rng.normal(mean, spread)
    return x.reshape(-1, features), np.tile(np.arange(classes), rows)


def one_fit(classes: int, rows: int, features: int) -> dict[str, float]:
    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **_: compiling.append(seconds * ("backend_compile" in event))
    )
    x, y = planted(classes, rows + 1, features)
    start = time.perf_counter()
    model = OneShotClassifier().fit(x[classes:], y[classes:])
    seconds, gigabytes = time.perf_counter() - start, peak_gigabytes()
    return {
        "seconds": seconds,
        "seconds without compiling": seconds - sum(compiling),
        "GB": gigabytes,
        "groups": len(set(model.super_categories_.values())),
        "Rand index": adjusted_rand_score(y[:classes] % GROUPS, model.state_.parent),
        "accuracy": model.score(x[:1000], y[:1000]),
    }


def reported(size: tuple[int, int, int]) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.scale", *map(str, size)]
    found = json.loads(subprocess.check_output(command))
    print(" x ".join(map(str, size)), {name: round(v, 2) for name, v in found.items()}, flush=True)
    return found


def main() -> None:
    if len(sys.argv) > 1:
        print(json.dumps(one_fit(*map(int, sys.argv[1:]))))
        return
    base = reported(BASE)
    for name, size in TENFOLD.items():
        found = reported(size)
        ratios = {measure: round(found[measure] / base[measure], 1) for measure in list(base)[:3]}
        print(f"Ten times the {name}: {ratios}", flush=True)


if __name__ == "__main__":
    main()
