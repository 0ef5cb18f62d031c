"""As a new user would: from a wheel and from a git URL, elsewhere, with the real encoders."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import pandas as pd
import pytest
from matplotlib import pyplot

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def installed(folder, from_git):
    """A function that runs the command from a new environment, and returns what it prints."""
    # `uv run` says where uv is.
    uv = os.environ.get("UV") or shutil.which("uv") or pytest.skip("needs uv; use ./dev test")
    # The tests' own compiled kernels serve these runs too.
    cache = {"JAX_COMPILATION_CACHE_DIR": jax.config.jax_compilation_cache_dir}
    environment = os.environ | cache | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}

    def call(*arguments):
        done = subprocess.run(
            list(map(str, arguments)), cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    source = f"git+{ROOT.as_uri()}"
    if not from_git:
        call(uv, "build", "--wheel", "--out-dir", folder, ROOT)
        (source,) = folder.glob("*.whl")
    call(uv, "venv", "--python", sys.executable, "venv")
    call(uv, "pip", "install", "--python", "venv", source)
    return lambda *arguments: call(folder / "venv/bin/oneshot", *arguments)


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    return installed(tmp_path_factory.mktemp("wheel"), from_git=False)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    return installed(tmp_path_factory.mktemp("git"), from_git=True)


def rows(text):
    return pd.read_csv(io.StringIO(text), dtype={"suggestion": str}, keep_default_na=False)


def test_one_photograph_teaches_cows(real_data, from_wheel, tmp_path):
    images = real_data.path("images/msrc_v2")
    for name in ("bird", "car", "dog", "sheep", "tree"):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for path in sorted((images / name).iterdir())[::3][:8]:
            shutil.copy(path, tmp_path / "photos" / name)
    example, *cows = sorted((images / "cow").iterdir())[::3]
    from_wheel("fit", tmp_path / "photos", "-o", "animals")
    from_wheel("add", "animals", example, "--label", "cow")
    labels = rows(from_wheel("predict", "animals", *cows, images / "car" / "7_2_s.jpg")).label
    assert (labels[:-1] == "cow").mean() > 0.5
    assert labels.iloc[-1] == "car"


def test_one_message_teaches_an_intent(real_data, from_git, tmp_path):
    table = pd.read_csv(real_data.path("text/banking77_train.csv"))
    *familiar, new = table.category.unique()[:6]
    table[table.category.isin(familiar)].groupby("category").head(8).to_csv(
        tmp_path / "train.csv", index=False
    )
    example, *others = table.text[table.category == new][:21]
    pd.DataFrame({"text": others}).to_csv(tmp_path / "test.csv", index=False)
    from_git("fit", tmp_path / "train.csv", "-o", "intents")
    from_git("add", "intents", "--text", example, "--label", new)
    assert (rows(from_git("predict", "intents", tmp_path / "test.csv")).label == new).mean() > 0.5


def test_the_hospital_table_is_repaired(real_data, from_wheel):
    found = rows(from_wheel("table", "check", real_data.path("tables/hospital_dirty.csv")))
    dirty, clean = (real_data.table(f"hospital_{state}").fillna("") for state in ("dirty", "clean"))
    right = sum(clean.at[row - 2, column] == new for row, column, _, new, *_ in found.to_numpy())
    assert 2 * right / (len(found) + (dirty != clean).sum().sum()) >= 0.95


def test_the_demo_beats_its_baseline_and_draws(from_git, tmp_path):
    story = from_git("demo", "-o", tmp_path / "demo.png")
    ours, centroid = map(int, re.search(r"examples\D+(\d+)%\D+(\d+)%", story).groups())
    language, hair = map(int, re.search(r"Randerian\W+(\d+)%\D+(\d+)%", story).groups())
    assert ours > centroid
    assert language > 80 > 50 > hair
    assert pyplot.imread(tmp_path / "demo.png").std() > 0
