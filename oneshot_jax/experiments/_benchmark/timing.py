"""A workload's time and memory on each device, and each device's memory bandwidth."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from .launches import counts
from .workloads import Workload

# Far more than any cache holds.
_BANDWIDTH_ELEMENTS = 2**27


def median_seconds(tasks: dict[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Each task's median time after a warm-up. They take turns, so that load affects all alike."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(repeats + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def compiled(kernel: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The kernel for the device that holds the arguments, and the seconds that XLA took."""
    lowered, start = jax.jit(kernel).lower(*arguments), time.perf_counter()
    return lowered.compile(), time.perf_counter() - start


def bandwidth(device: Any) -> float:
    """Bytes read and written in a second, when a large array is changed in place."""
    array = jnp.ones(_BANDWIDTH_ELEMENTS, jnp.float32, device=device)
    negated = jax.jit(jnp.negative, donate_argnums=0)

    def change() -> None:
        nonlocal array
        for _ in range(4):
            array = negated(array)
        array.block_until_ready()

    return 4 * 2 * array.nbytes / median_seconds({"change": change})["change"]


def measured(
    workload: Workload, devices: dict[str, Any], bandwidths: dict[str, float]
) -> list[dict[str, Any]]:
    """A record for each device."""
    tasks: dict[str, Callable[[], object]] = {"NumPy": workload.numpy} if workload.numpy else {}
    costs = {}
    for name, device in devices.items():
        arguments = jax.device_put(workload.arguments, device)
        kernel, compiling = compiled(workload.kernel, *arguments)
        tasks[name], costs[name] = (
            _waiting(kernel, arguments),
            (compiling, kernel.memory_analysis(), counts(kernel.as_text())),
        )
    seconds = {name: total / workload.steps for name, total in median_seconds(tasks).items()}

    records = []
    for name, (compiling, memory, sequence) in costs.items():
        # No step can move less than this: every input read once, and every output written once.
        least_bytes = memory.argument_size_in_bytes + memory.output_size_in_bytes
        records.append(
            {
                "workload": workload.name,
                "device": name,
                "compile_seconds": compiling,
                "steady_seconds": seconds[name],
                "numpy_seconds": seconds.get("NumPy"),
                "speed_over_cpu": seconds["CPU"] / seconds[name] if "CPU" in devices else None,
                "peak_bytes": least_bytes + memory.temp_size_in_bytes,
                "bandwidth_share": least_bytes / seconds[name] / bandwidths[name],
            }
            | {what: total / workload.steps for what, total in sequence._asdict().items()}
        )
    return records


def _waiting(kernel: Callable[..., Any], arguments: Any) -> Callable[[], object]:
    return lambda: jax.block_until_ready(kernel(*arguments))
