"""Models that a release saved give the answers that it gave. The files in `saved/` never change.

Version 1 was written by commit 0c2b99b, and version 2 by commit 31e03da.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from oneshot_jax import hierarchy, load
from oneshot_jax.cli import app

SAVED = Path(__file__).parent / "saved"


def sample(name):
    return load(SAVED / f"{name}.oneshot"), json.loads((SAVED / f"{name}.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ["v1-default", "v1-paper", "v1-cold", "v2-default"])
def test_a_classifier_opens_and_learns_a_class(name):
    model, expected = sample(name)
    rows = pd.DataFrame(expected["rows"], columns=model.feature_names_in_)
    model.partial_fit(rows[:1], ["added after loading"])
    assert model.super_categories_ == expected["super_categories"]
    np.testing.assert_allclose(model.predict_proba(rows), expected["proba"], atol=1e-4)
    np.testing.assert_allclose(model.novelty_proba(rows), expected["novelty"], atol=1e-4)


def check_answers(model, rows, expected):
    assert model.classes_.tolist() == expected["classes"]
    assert model.class_count_.tolist() == expected["counts"]
    assert list(model.super_categories_.values()) == expected["groups"]
    np.testing.assert_allclose(model.decision_function(rows), expected["scores"], 1e-4, 1e-3)
    np.testing.assert_allclose(model.novelty_score(rows), expected["novelty"], 1e-4, 1e-3)


@pytest.mark.parametrize(
    "name", ["v2-edited", "v2-many-classes", "v2-cold", "v2-paper", "v2-plug-in", "v3-edited"]
)
def test_a_classifier_answers_as_it_did_before_and_after_edits_and_another_save(name, tmp_path):
    model, expected = sample(name)
    rows = np.array(expected["rows"])
    check_answers(model, rows, expected["as_saved"])
    assert isinstance(model.state_, hierarchy.State)
    assert (model.n_features_in_, model.encoder_) == (rows.shape[1], None)

    first, second, third = model.classes_.tolist()[:3]
    new = "added after loading" if isinstance(first, str) else 1000
    model.partial_fit(rows[:2], [new, third]).relabel({first: second}).save(tmp_path / "again")
    for edited in (model, load(tmp_path / "again")):
        check_answers(edited, rows, expected["edited"])


@pytest.mark.slow
def test_a_classifier_of_texts_answers_through_its_encoder():
    _, expected = sample("v2-texts")
    texts = [word for row in expected for word in ("--text", row["text"])]
    run = CliRunner().invoke(app, ["predict", str(SAVED / "v2-texts.oneshot"), "--json", *texts])
    assert json.loads(run.stdout) == [pytest.approx(row, abs=2e-4) for row in expected]


@pytest.mark.parametrize("name", ["v1-table", "v1-table-sampled", "v2-table", "v2-table-paper"])
def test_a_table_model_answers_as_it_did(name):
    model, expected = sample(name)
    np.testing.assert_allclose(model.edge_probabilities_, expected["edges"], atol=1e-5)
    answer = model.predict_proba(expected["rows"], "country")
    np.testing.assert_allclose(answer, expected["proba"], atol=1e-4)
    filled = model.impute(pd.DataFrame(expected["rows"]).assign(day=None))
    assert filled.astype(str).to_numpy().tolist() == expected["filled"]


def test_a_table_model_with_numbers_and_dates_answers_as_it_did():
    model, expected = sample("v4-table-numbers")
    rows = pd.DataFrame(expected["rows"]).astype({"day": "datetime64[s]"})
    np.testing.assert_allclose(model.edge_probabilities_, expected["edges"], atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(rows, "city"), expected["proba"], atol=1e-4)
    quantiles = model.predict_quantiles(rows, "price")
    np.testing.assert_allclose(quantiles, expected["quantiles"], rtol=1e-3)
    assert model.impute(rows).map(str).to_numpy().tolist() == expected["filled"]
