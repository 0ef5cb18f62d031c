import copy
import os
from types import SimpleNamespace

import jax
import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits

from benchmarks import data
from oneshot_jax import OneShotClassifier, TableModel

# These halve the time spent compiling. XLA aborts on a flag that it does not know.
_QUICK_FLAGS = "--xla_backend_optimization_level=1"
if jax.__version_info__[:2] == (0, 10):
    _QUICK_FLAGS += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", _QUICK_FLAGS)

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


@pytest.fixture
def float64():
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", before)


@pytest.fixture(scope="session")
def real_data():
    if not data.FOLDER.is_dir():
        pytest.skip(f"needs the data sets in {data.FOLDER}; see docs/benchmarks.md")
    return data


@pytest.fixture
def compilations(caplog):
    """A function that lists the kernels lowered so far in this test."""
    with jax.log_compiles():
        yield lambda: [m.split()[1] for m in caplog.messages if m.startswith("Compiling ")]


@pytest.fixture(scope="session")
def digits():
    """Training rows of the digits below 7, a pool of rows of all digits, and test rows."""
    x, y = load_digits(return_X_y=True)
    train = (np.arange(len(y)) < 600) & (y < 7)
    return SimpleNamespace(
        x=x[train],
        y=y[train],
        x_pool=x[600:1200],
        y_pool=y[600:1200],
        x_test=x[1200:],
        y_test=y[1200:],
    )


@pytest.fixture(scope="session", params=["default", "paper"])
def fitted(request, digits):
    """Shared, so never edited: use `model` for that."""
    return OneShotClassifier(request.param).fit(digits.x, digits.y)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


@pytest.fixture(scope="session")
def people():
    """Country fixes language, hair goes loosely with eyes, and nothing else is related."""
    rng = np.random.default_rng(0)
    languages = {
        "Brazil": "Portuguese",
        "Portugal": "Portuguese",
        "Spain": "Spanish",
        "Chile": "Spanish",
        "Peru": "Spanish",
        "France": "French",
        "Austria": "German",
        "Germany": "German",
    }
    country, fair = rng.choice(list(languages), 160), rng.random(160) < 0.4
    return pd.DataFrame(
        {
            "country": country,
            "language": [languages[name] for name in country],
            "hair": np.where(fair, "fair", rng.choice(["black", "brown"], 160)),
            "eyes": np.where(fair ^ (rng.random(160) < 0.2), "blue", "brown"),
        },
        dtype=object,
    )


@pytest.fixture(scope="session")
def net(people):
    """Shared, so never edited."""
    return TableModel().fit(people)
