"""The time and memory of a whole process."""

import resource
import subprocess
import sys
import time


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def cold_seconds(module: str, *arguments: str) -> float:
    """The time of a benchmark in a process of its own, with imports and compilation."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
    return time.perf_counter() - start
