import jax
import pytest
from hypothesis import settings

from benchmarks import data

jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")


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
