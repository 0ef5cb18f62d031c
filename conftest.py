"""Settings for the tests and the doctests."""

import contextlib
import gc
import os

import jax
import matplotlib
import pytest
from hypothesis import settings

from tests import shapes

# These halve the time spent compiling. XLA aborts on a flag that it does not know.
_QUICK_FLAGS = "--xla_backend_optimization_level=1"
if jax.__version_info__[:2] == (0, 10):
    _QUICK_FLAGS += " --xla_cpu_use_fusion_emitters=false --xla_llvm_disable_expensive_passes=true"
    _QUICK_FLAGS += " --xla_cpu_parallel_codegen_split_count=1"
os.environ.setdefault("XLA_FLAGS", _QUICK_FLAGS)

# JAX's caches hold millions of objects, which each full collection would walk through.
gc.set_threshold(20_000, 20, 20)
shapes.check_on_import()
matplotlib.use("agg")
jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _share_compiled_kernels(tmp_path_factory, worker_id):
    """Compiling is most of the tests' time, so the workers of one run share the results."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent
    jax.config.update("jax_compilation_cache_dir", str(folder / "kernels"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.3)


@pytest.fixture(autouse=True)
def _let_numpyro_broadcast(request):
    """Silent rank promotion is an error in our kernels, but NumPyro's distributions rely on it."""
    uses_numpyro = "numpyro" in request.node.nodeid
    with jax.numpy_rank_promotion("allow") if uses_numpyro else contextlib.nullcontext():
        yield


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers finish together."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path not in slow, item.path.parent.name != "tests"))
