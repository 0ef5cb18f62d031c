"""A command imports only what it needs."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import special

from oneshot_jax.classifier import _probabilities
from oneshot_jax.cli._deferring import defer_import


@pytest.mark.parametrize("first_use", ["a name", "a part"])
def test_a_deferred_package_runs_at_its_first_use(tmp_path, monkeypatch, capsys, first_use):
    name = f"deferred_until_{first_use[2:]}"
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").write_text("print('ran'); answer = 42")
    (tmp_path / name / "part.py").write_text("from . import answer")
    monkeypatch.syspath_prepend(tmp_path)
    defer_import(name)
    package = __import__(name)
    assert capsys.readouterr().out == ""
    used = package if first_use == "a name" else importlib.import_module(f"{name}.part")
    assert used.answer == package.answer == 42
    assert not hasattr(package, "question")
    assert capsys.readouterr().out == "ran\n"


def test_the_stand_ins_for_scipy_agree_with_it():
    scores = np.array([[-np.inf, -800, -30, 0.5], [900, 899, 0, -1e30]])
    np.testing.assert_allclose(_probabilities.expit(scores), special.expit(scores))
    for name in ("softmax", "log_softmax"):
        found, expected = (getattr(home, name)(scores, 1) for home in (_probabilities, special))
        np.testing.assert_allclose(found, expected)


@pytest.mark.slow
def test_predicting_a_text_imports_nothing_for_tables_demos_or_downloads(tmp_path, monkeypatch):
    from oneshot_jax import features

    features.encode_text("The encoder is downloaded here, if it has not been.")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", sys.modules["huggingface_hub.constants"].HF_HUB_CACHE)
    code = (
        "import sys; from oneshot_jax.cli import app; "
        "app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    model = Path(__file__).parent / "saved/v2-texts.oneshot"
    command = [sys.executable, "-c", code, "predict", model, "--text", "hello"]
    header, _, modules = subprocess.check_output(command, text=True).splitlines()
    assert header == "text,label,probability,novelty"
    unused = {"oneshot_jax.table", "sklearn.datasets", "huggingface_hub.file_download"}
    unused |= {"scipy.optimize", "scipy.stats.distributions"}
    assert unused & set(modules.split()) == set()
