"""Takes every measure on every device."""

import os
import platform
from collections.abc import Callable
from importlib import metadata
from typing import Any

import jax
from jax.extend.backend import backends
from numpyro.infer import NUTS

from ... import hierarchy
from .mixing import effective_rates
from .timing import bandwidth, measured
from .workloads import PRIOR, planted_stats, planted_tree, workloads


def present_devices() -> dict[str, Any]:
    """The CPU, unless JAX_PLATFORMS leaves it out, and JAX's default device if that is another."""
    default = jax.local_devices()[0]
    devices = {"CPU": jax.local_devices(backend="cpu")[0]} if "cpu" in backends() else {}
    return devices if default.platform == "cpu" else devices | {default.device_kind: default}


def compare(devices: dict[str, Any], quick: bool, say: Callable[[str], None]) -> dict[str, Any]:
    """The results that docs/benchmarks.md describes."""
    bandwidths, kernels = {name: bandwidth(device) for name, device in devices.items()}, []
    for workload in workloads(quick):
        say(f"Timing: {workload.name}")
        kernels += measured(workload, devices, bandwidths)

    (classes, features), draws = ((4, 4), 100) if quick else ((24, 384), 500)
    samplers = []
    for name, device in devices.items():
        say(f"Timing: Gibbs and NUTS on the {name}")
        with jax.default_device(device):
            arguments = planted_stats(classes, features), PRIOR, planted_tree(classes)
            samplers += [
                {"sampler": sampler, "device": name} | effective_rates(kernel, arguments, draws)
                for sampler, kernel in (
                    ("Gibbs", hierarchy.GibbsKernel()),
                    ("NUTS", NUTS(hierarchy.numpyro_model)),
                )
            ]
    return {
        "accelerator": next((name for name in devices if name != "CPU"), None),
        "cpu": f"{platform.machine()}, {os.cpu_count()} cores",
        "versions": {
            name: metadata.version(name) for name in ("oneshot-jax", "jax", "numpy", "numpyro")
        },
        "quick": quick,
        "compilation_cache": jax.config.values["jax_compilation_cache_dir"] is not None,
        "bytes_per_second": bandwidths,
        "kernels": kernels,
        "samplers_problem": f"{classes} x {features}",
        "samplers": samplers,
    }
