"""Threads that share a model, and processes that share its file, lose no edit."""

import copy
import dataclasses
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from oneshot_jax import load
from oneshot_jax._core import locked
from oneshot_jax.classifier import _estimator
from oneshot_jax.cli import app
from oneshot_jax.table import _estimator as table_estimator

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def eager_threads():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.filterwarnings("ignore::oneshot_jax.OutgrownFitWarning")
@pytest.mark.usefixtures("eager_threads")
def test_threads_lose_no_edit_and_readers_get_right_labels():
    model, done = load(SAVED / "v2-paper.oneshot"), threading.Event()
    fitted = _estimator.classifier_record(model)
    origin, unit = fitted.predictor.scaling
    rows, row = origin + unit * fitted.prototypes.moments.mean, np.full((1, 6), 99.0)
    assert model.predict(rows).tolist() == list(range(6))

    def edit(label):
        # These labels sort first, so each edit moves the columns of the known classes.
        model.partial_fit(np.tile(row, (3, 1)), [label, label, label - 100])
        model.forget(row, [label]).remove_classes(label - 100).relabel({label: label - 200})

    def read():
        while not done.is_set():
            for reader in (model, pickle.loads(pickle.dumps(model))):
                assert reader.predict(rows).tolist() == list(range(6))

    with ThreadPoolExecutor(5) as pool:
        reading = pool.submit(read)
        try:
            list(pool.map(edit, range(-40, 0)))
        finally:
            done.set()
        reading.result()
    assert model.classes_.tolist() == [*range(-240, -200), *range(6)]
    assert model.class_count_[:40].tolist() == [1] * 40


def test_rows_are_checked_against_the_fit_that_scores_them(monkeypatch):
    model, other = load(SAVED / "v2-paper.oneshot"), load(SAVED / "v1-cold.oneshot")
    validate, expected = _estimator.validate_data, model.predict(np.ones((1, 6)))

    def after_another_fit(*args, **kwargs):
        model._adopt(_estimator.classifier_record(other), None)
        return validate(*args, **kwargs)

    monkeypatch.setattr(_estimator, "validate_data", after_another_fit)
    assert model.predict(np.ones((1, 6))) == expected


def test_threads_lose_no_row_of_a_table(monkeypatch):
    model, meeting = load(SAVED / "v2-table.oneshot"), threading.Barrier(4)
    before = table_estimator.table_record(model)

    def fit_table(cells, *_):
        # Without a lock, all four threads would have read the record by the time that they meet.
        try:
            meeting.wait(0.1)
        except threading.BrokenBarrierError:
            return dataclasses.replace(before, cells=cells)
        return before

    monkeypatch.setattr(table_estimator, "fit_table", fit_table)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.partial_fit, [{"country": name} for name in "WXYZ"]))
    for same in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert set("WXYZ") < set(table_estimator.table_record(same).cells.values[1])


def test_the_lock_of_a_file_admits_one_thread_at_a_time_and_leaves_nothing(tmp_path):
    path = tmp_path / ("long" * 63)
    path.write_text("0")
    (tmp_path / "link").symlink_to(path)

    def count(name):
        with locked(tmp_path / name), locked(path):
            path.write_text(str(int(path.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, [path.name, "link"] * 50))
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("100", 2)


def test_commands_in_several_processes_lose_no_edit(tmp_path):
    path, rows = tmp_path / "model", tmp_path / "rows.npz"
    shutil.copy(SAVED / "v2-paper.oneshot", path)
    np.savez(rows, features=np.ones((1, 6)))
    start = [sys.executable, "-c", "from oneshot_jax.cli import app; app()"]
    with locked(path):
        others = [
            subprocess.Popen([*start, *arguments], stderr=subprocess.PIPE, text=True)
            for arguments in (["add", path, rows, "--label", "7"], ["rename", path, "0", "8"])
        ]
        # Both have started, and neither has loaded the model that is about to change.
        assert all(other.stderr.readline().startswith("Waiting") for other in others)
        assert CliRunner().invoke(app, ["remove", str(path), "1"]).exit_code == 0
    assert all("Saved" in other.communicate()[1] for other in others)
    assert load(path).classes_.tolist() == [2, 3, 4, 5, 7, 8]
    assert sorted(tmp_path.iterdir()) == [path, rows]
