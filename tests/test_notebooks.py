"""Each notebook runs in a small form, and shows what it says. test_reproduce.py runs the third."""

import importlib.util
import json
import sys
from pathlib import Path
from unittest.mock import Mock

import jupytext
import numpy as np
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from matplotlib import pyplot
from PIL import Image
from sklearn.datasets import load_sample_images
from typer.testing import CliRunner

from oneshot_jax import load
from oneshot_jax.cli import app
from oneshot_jax.experiments import _runs

FOLDER = Path(__file__).parents[1] / "notebooks"


def cells(pattern, form):
    read = {path.stem: jupytext.read(path, fmt=form).cells for path in FOLDER.glob(pattern)}
    return {
        name: [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in found]
        for name, found in read.items()
    }


def test_the_notebooks_match_their_text_and_all_are_run():
    found = cells("*.ipynb", "ipynb")
    assert found == cells("text/*.py", "py:percent"), "Run ./dev notebooks"
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_*.py"))
    assert [name for name in found if f'notebook("{name}"' not in tests] == []


def test_each_set_up_cell_installs_an_upload_where_the_package_is_missing(monkeypatch):
    colab = Mock(**{"files.upload.return_value": {"my project.zip": b""}})
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    for found in cells("*.ipynb", "ipynb").values():
        (source,) = (source for _, source, tags in found if tags == ["set-up"])
        names = {"get_ipython": Mock()}
        exec(TransformerManager().transform_cell(source), names)
        magic, line = names["get_ipython"]().run_line_magic.call_args.args
        assert (magic, line.endswith(' @ $SOURCE"')) == ("pip", True)
        assert names["SOURCE"] == (Path.cwd() / "my project.zip").as_uri()


def test_the_quick_start(notebook):
    novelty = notebook("1_quick_start")["novelty"].to_numpy()
    assert novelty[8:].min() > 3 * novelty[:8].max()


@pytest.mark.slow
def test_your_own_data(notebook):
    names = notebook("2_your_own_data")
    assert len(names["answers"]) == 10
    assert (names["found"].label == names["pile"].map(names["truth"])).mean() > 0.9
    assert load("mine.oneshot").predict("Can I get a loan to buy a house?").tolist() == ["mortgage"]


@pytest.mark.slow
def test_your_own_photographs(notebook, monkeypatch, tmp_path):
    for number, photo in enumerate(load_sample_images().images):
        for shift in range(3):
            Image.fromarray(photo[:, 40 * shift :]).save(tmp_path / f"{number}{shift}.JPG")
    typed = iter(["one", "other", "", ""])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    labels = notebook("2_your_own_data", PILE=str(tmp_path), EACH_ROUND=2)["found"].label
    assert (labels[:3].nunique(), labels[3:].nunique(), labels.nunique()) == (1, 1, 2)


def test_discovery(notebook):
    names = notebook("4_discovery")
    assert set(names["names"].values()) >= {7, 8, 9}
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.85


def test_tables(notebook):
    names = notebook("5_tables")
    assert names["language"]["Randerian"] > 0.9 > 0.5 > names["hair"]["red"]
    found = names["suspects"].set_index("value")["suggestion"].to_dict()
    assert found == {"French": None, "balck": "black"}
    assert names["suspects"]["reason"].str.contains("unless country").sum() == 1
    assert names["right"][names["sure"] > 0.9].all()


@pytest.mark.slow
# ArviZ 0.23 draws its traces through a call that matplotlib has deprecated.
@pytest.mark.filterwarnings("ignore:Passing a dict or None as alias_mapping")
def test_numpyro_nuts_and_arviz(notebook):
    gibbs, nuts = notebook("6_numpyro_nuts_arviz", DRAWS=300)["draws"].values()
    # At least a hundred effective draws each make this about four standard errors.
    gap = np.abs(gibbs["mean"].mean(0) - nuts["mean"].mean(0))
    assert np.all(gap < 0.5 * gibbs["mean"].std(0))


@pytest.mark.slow
def test_the_benchmark_reports_every_measure_and_says_what_it_ran_on(notebook, monkeypatch):
    results = notebook("7_cpu_against_accelerator", QUICK=True)["results"]
    kinds = {kernel["workload"].split(",")[0] for kernel in results["kernels"]}
    assert kinds >= {
        "Sweep",
        "Prediction",
        "Discovery sweep",
        "Texture features",
        "Bayes net sweep",
    }
    for kernel in results["kernels"]:
        measures = "compile_seconds", "steady_seconds", "peak_bytes", "bandwidth_share"
        assert min(kernel[measure] for measure in measures) > 0
    assert results["kernels"][0]["numpy_seconds"] > 0
    assert {row["sampler"] for row in results["samplers"]} == {"Gibbs", "NUTS"}
    text = Path("speeds/tables.txt").read_text("utf-8")
    assert ("No accelerator was found" in text) == (len(_runs.present_devices()) == 1)
    assert pyplot.imread("speeds/speed.png").std() > 0

    # The command, given these results with a stand-in for an accelerator.
    twice = {
        part: [row | {"device": name} for row in results[part] for name in ("CPU", "Card")]
        for part in ("kernels", "samplers")
    }
    both = results | twice | {"accelerator": "Card", "bytes_per_second": {"CPU": 1e9, "Card": 1e9}}
    monkeypatch.setattr(_runs, "compare", lambda *_: both)
    assert json.loads(CliRunner().invoke(app, ["benchmark", "--json"]).stdout) == both
    text = Path("oneshot-benchmark/tables.txt").read_text("utf-8")
    assert text.startswith("Card against the CPU")
    assert text.count("x CPU") == 1


@pytest.mark.slow
def test_your_own_encoder(notebook):
    names = notebook("8_your_own_encoder", SYMBOLS=64, EPOCHS=40)
    assert names["accuracy"]["Trained encoder"] > names["accuracy"]["Pixels"] + 0.1
    assert np.mean(names["losses"][-50:]) < np.mean(names["losses"][:10]) / 2
