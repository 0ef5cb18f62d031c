"""A fit that is split over devices, or over processes, gives the model that one device does."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from oneshot_jax import OneShotClassifier, load

from .mesh_worker import X, Y, fitted


@pytest.fixture
def start():
    """A function that starts a worker. None outlives the test."""
    workers = []

    def started(*arguments):
        cache = {"JAX_COMPILATION_CACHE_DIR": jax.config.jax_compilation_cache_dir}
        worker = subprocess.Popen(
            [sys.executable, "-m", "tests.mesh_worker", *map(str, arguments)],
            cwd=Path(__file__).parents[1],
            env=os.environ | cache | {"JAX_PLATFORMS": "cpu"},
            stdout=subprocess.PIPE,
            text=True,
        )
        workers.append(worker)
        return worker

    yield started
    for worker in workers:
        worker.kill()
        worker.communicate()


def output_of(worker):
    output, _ = worker.communicate(timeout=600)
    assert worker.returncode == 0
    return output


def assert_same_model(found, expected):
    assert found.super_categories_ == expected.super_categories_
    np.testing.assert_array_equal(found.class_count_, expected.class_count_)
    # A random number does not depend on its device, so the chains differ only by rounding.
    for ours, theirs in zip(*map(jax.tree.leaves, (found.state_, expected.state_)), strict=True):
        assert np.isclose(ours, theirs, rtol=1e-2, atol=1e-3).mean() > 0.99
    between = (X[:90] + X[91:181]) / 2
    np.testing.assert_allclose(
        found.predict_proba(between), expected.predict_proba(between), atol=1e-2
    )


@pytest.mark.slow
def test_four_devices_agree_with_one_and_each_holds_its_share(start, tmp_path):
    found = json.loads(output_of(start("four_devices", tmp_path)))
    assert_same_model(load(tmp_path / "model"), fitted("paper"))
    (_, whole_bytes), (held, own_bytes) = found["one"], found["both"]
    assert held == 1 / 4
    # Level 2 has no rows for classes, so only the features' axis splits it.
    assert own_bytes < 0.4 * whole_bytes


@pytest.mark.slow
def test_two_processes_agree_with_one_and_share_their_errors(start, tmp_path):
    # The second process has no rows of the first ten classes.
    for rank, own in enumerate((slice(460), slice(460, None))):
        np.savez(tmp_path / f"rows-{rank}.npz", features=X[own], labels=Y[own])
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    first, second = map(output_of, [start("launched", tmp_path, address, 2, r) for r in (0, 1)])
    assert "Process 1 could not go on" in first
    assert "NaN" in second
    models = [load(tmp_path / f"model-{rank}.oneshot") for rank in (0, 1)]
    np.testing.assert_array_equal(*(model.predict_proba(X) for model in models))
    assert_same_model(models[0], fitted("default"))


def test_a_list_of_devices_is_not_a_mesh():
    with pytest.raises(TypeError, match=r"must be a jax\.sharding\.Mesh"):
        OneShotClassifier().fit(X, Y, mesh=jax.devices())
