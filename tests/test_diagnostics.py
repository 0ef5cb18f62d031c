"""`to_arviz`, `diagnose` and its command. CI runs these under both generations of ArviZ."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

from benchmarks.errors import hidden
from oneshot_jax import OneShotClassifier, TableModel, diagnose, load
from oneshot_jax._core import imported_arviz
from oneshot_jax.classifier import classifier_record
from oneshot_jax.cli import app
from oneshot_jax.diagnostics import _classifier, _report
from oneshot_jax.diagnostics._measures import measures

LABELS = ["$a", "b", "c", "d", "e", "f"]


@pytest.fixture(scope="module")
def two_groups():
    rng, y = np.random.default_rng(0), np.arange(120) % 6
    centres = 3 * rng.normal(size=(2, 40))[np.arange(6) % 2] + rng.normal(size=(6, 40))
    x = pd.DataFrame(centres[y] + rng.normal(size=(120, 40))).add_prefix("f")
    return OneShotClassifier(predictive="student_t").fit(x, np.array(LABELS)[y])


def test_a_classifiers_draws_are_named_and_survive_saving(two_groups, tmp_path):
    two_groups.save(tmp_path / "model")
    edited = load(tmp_path / "model").remove_classes(["b"])
    data, again = (m.to_arviz(3, 30, thin=3, features=range(2, 10)) for m in (two_groups, edited))
    posterior = data["posterior"]
    assert posterior["mean"].sizes == {"chain": 3, "draw": 30, "class": 6, "feature": 8}
    assert posterior["scale"].dims == ("chain", "draw", "feature")
    assert posterior["class"].values.tolist() == LABELS
    assert posterior["feature"].values.tolist() == [f"f{i}" for i in range(2, 10)]
    assert posterior["together"].sel({"class": "$a", "other_class": "c"}).mean() > 0.9
    assert posterior["together"].sel({"class": "$a", "other_class": "b"}).mean() < 0.1
    observed = data["observed_data"]["sample_mean"]
    np.testing.assert_allclose(posterior["mean"].mean(("chain", "draw")), observed, atol=0.3)
    np.testing.assert_array_equal(posterior["log_joint"], again["posterior"]["log_joint"])
    assert len(imported_arviz().summary(data, var_names=["scale"])) == 8


def test_draws_that_would_not_fit_are_refused(two_groups):
    with pytest.raises(ValueError, match="Record fewer features"):
        two_groups.to_arviz(draws=10**6)
    with pytest.raises(ValueError, match="positions below 40"):
        two_groups.to_arviz(features=[40])


@pytest.mark.slow
def test_chains_that_agree_on_one_tree_pass(two_groups):
    found = diagnose(two_groups, draws=400)
    assert found.converged, found
    assert str(found).startswith("The fit converged.")
    assert [f.passed for f in found.findings] == [True, True, None, True, None]
    figure = found.plot()
    figure.canvas.draw()
    assert all(ax.has_data() for ax in figure.axes)
    pyplot.close(figure)


def test_chains_stuck_apart_are_flagged(two_groups, monkeypatch):
    data = two_groups.to_arviz(4, 50, thin=3, features=8)
    # As many groups as before, so that only the pairs tell.
    together = data["posterior"]["together"].values
    together[3] = together[3][:, [1, 0, 2, 3, 4, 5]][..., [1, 0, 2, 3, 4, 5]]
    monkeypatch.setattr(_classifier, "classifier_draws", lambda *args, **kwargs: data)
    found = _classifier.diagnose_classifier(classifier_record(two_groups), 4, 50, False, 0)
    assert not found.converged
    assert "stuck on different trees" in found.findings[0].text


def test_measures_of_draws_whose_answers_are_known():
    noise = np.random.default_rng(0).normal(size=(4, 1000))
    chain = np.arange(4)[:, None] + 0 * noise
    table = measures(np.stack([noise, noise + chain, 0 * noise, chain % 2], -1), errors=True)
    assert table.ess_bulk[0] == pytest.approx(4000, rel=0.15)
    assert table.mcse_mean[0] == pytest.approx(4000**-0.5, rel=0.15)
    assert (table.r_hat > _report.MOST_R_HAT).tolist() == [False, True, False, True]


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_a_table_models_draws_are_named_and_converge(people, method):
    model = TableModel(method=method).fit(people)
    edge = model.to_arviz()["posterior"]["edge"]
    assert edge.dims == ("chain", "draw", "parent", "child")
    assert edge["parent"].values.tolist() == people.columns.tolist()
    np.testing.assert_allclose(edge.mean(("chain", "draw")), model.edge_probabilities_, atol=0.07)
    assert diagnose(model).converged


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_command_says_whether_a_fit_converged(people, tmp_path):
    TableModel("paper").fit(hidden(people)).save(tmp_path / "good")
    TableModel("paper", method="sample", n_sweeps=1).fit(people[:6]).save(tmp_path / "short")

    def run(name, *options):
        return CliRunner().invoke(app, ["diagnose", str(tmp_path / name), *options])

    good = run("good", "--json", "-o", str(tmp_path / "good.png"))
    assert good.exit_code == 0, good.output
    findings = json.loads(good.stdout)["findings"]
    assert {f["topic"]: f["passed"] for f in findings}["NUTS"]
    assert pyplot.imread(tmp_path / "good.png").std() > 0
    pyplot.close("all")

    short = run("short", "--no-nuts")
    assert (short.exit_code, short.stdout.splitlines()[0]) == (1, "The fit did not converge.")
    assert run("good.png").exit_code == run("absent").exit_code == 2
