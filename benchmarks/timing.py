"""Measurement shared by the benchmarks."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable


def median_seconds(tasks: dict[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Each task's median time after a warm-up. They take turns, so that load affects all alike."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(repeats + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def cold_seconds(module: str, *arguments: str) -> float:
    """The time of a benchmark in a process of its own, with imports and compilation."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
    return time.perf_counter() - start
