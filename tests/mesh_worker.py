"""Fits for test_mesh.py, in processes of their own: JAX fixes its devices when it starts."""

import contextlib
import functools
import json
import re
import sys
from pathlib import Path

import jax
import numpy as np

import oneshot_jax
from benchmarks.scale import planted
from oneshot_jax import OneShotClassifier, hierarchy
from oneshot_jax.classifier import _placement
from oneshot_jax.classifier._fitting import tree
from oneshot_jax.classifier._moments import Moments

SWEEPS = 4
# Neither two nor four divides the features. Class c is in super-category c % 3.
X, Y = planted(classes=90, rows=6, features=301, groups=3)


def fitted(preset, mesh=None):
    return OneShotClassifier(preset, n_sweeps=SWEEPS).fit(X, Y, mesh=mesh)


def shares(mesh):
    """The largest part of the classes' means that a device holds, and its bytes in a sweep."""
    key, prior = jax.random.key(0), jax.tree.map(float, hierarchy.Prior.paper())
    start = key, Moments.of(X, Y, 90), prior, np.arange(90) % 3, 3
    state, stats, split = tree.padded_start(*start, mesh)
    held = [s.data.size / a.size for a in (state.mean, stats.mean) for s in a.addressable_shards]
    settings = (("sweeps", 1), ("learn_tree", True))
    sweep = _placement.call_on_mesh.lower(split, hierarchy.run, settings, key, state, stats, prior)
    memory = sweep.compile().memory_analysis()
    return max(held), memory.argument_size_in_bytes + memory.temp_size_in_bytes


def four_devices(folder):
    jax.config.update("jax_num_cpu_devices", 4)
    both = jax.make_mesh((2, 2), ("classes", "features"))
    fitted("paper", mesh=both).save(folder / "model")
    meshes = {
        "one": jax.sharding.Mesh(jax.devices()[:1], ["features"]),
        "both": _placement.checked_mesh(both),
    }
    print(json.dumps({name: shares(mesh) for name, mesh in meshes.items()}))


def launched(folder, *arguments):
    """Runs the manual's script, with few sweeps, and then a fit that is bad in one process."""
    manual = (Path(__file__).parents[1] / "docs/scale.md").read_text("utf-8")
    oneshot_jax.OneShotClassifier = functools.partial(OneShotClassifier, n_sweeps=SWEEPS)
    sys.argv[1:], names = arguments, {"__name__": "__main__"}
    with contextlib.chdir(folder):
        exec(re.search(r"# fit.py(.*?)```", manual, re.DOTALL)[1], names)
    try:
        OneShotClassifier().fit(X * (np.nan if names["rank"] else 1), Y, mesh=names["mesh"])
    except ValueError as error:
        print(error)


if __name__ == "__main__":
    # A few sweeps do not repay the time spent optimising them.
    jax.config.update("jax_disable_most_optimizations", True)
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
