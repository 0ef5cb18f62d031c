"""What `TableModel` answers."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from benchmarks.errors import hidden
from oneshot_jax import UNSEEN, TableModel, load
from oneshot_jax.bayesnet import Prior
from oneshot_jax.table import _chains, _conditional, _particles, table_record
from tests import all_graphs

RANDERIAN = {"country": "Randeria", "language": "Randerian", "hair": "fair", "eyes": "blue"}


@pytest.mark.parametrize("preset", ["paper", "standard", "grid"])
@pytest.mark.parametrize("given", [{0: 2, 1: 0, 3: 1}, {0: 1}])
def test_predictions_equal_brute_force(preset, given):
    sizes = [3, 2, 3, 2]
    codes = all_graphs.related_codes(3, 14, sizes)
    model = TableModel(preset).fit(
        pd.DataFrame({j: pd.Categorical(codes[:, j], range(k)) for j, k in enumerate(sizes)})
    )
    prior = getattr(Prior, preset)()
    expected = all_graphs.prediction(codes, sizes, prior, given, 2)
    np.testing.assert_allclose(model.predict_proba(given, 2).iloc[0], expected, atol=1e-6)
    assert model.log_evidence_ == pytest.approx(all_graphs.posterior(codes, sizes, prior)[0])


def test_one_code_for_unseen_values_equals_declaring_them_all(people):
    table = pd.concat([people[:30], pd.DataFrame([RANDERIAN, RANDERIAN | {"country": "Zembla"}])])
    declared = table.astype("category")
    for name in table:
        spare = max(1, (table[name].value_counts() == 1).sum())
        declared[name] = declared[name].cat.add_categories([f"spare {i}" for i in range(spare)])
    for column in ("country", "language"):
        answer, expected = (
            TableModel("paper").fit(t).predict_proba({"hair": "fair"}, column).iloc[0]
            for t in (table, declared)
        )
        assert answer.index[-1] is UNSEEN
        assert answer[UNSEEN] == pytest.approx(expected.filter(like="spare").sum(), abs=1e-6)


@pytest.mark.parametrize(
    ("preset", "least", "most"), [("default", 0.9, 1), ("paper", 0.9, 1), ("standard", 0, 0.4)]
)
def test_one_randerian_teaches_a_language_but_not_a_hair_colour(people, preset, least, most):
    model = TableModel(preset).fit(people).partial_fit(RANDERIAN)
    second = pd.DataFrame({"country": ["Randeria"]})
    assert least < model.predict_proba(second, "language")["Randerian"].item() < most
    assert model.predict_proba(second, "hair")["fair"].item() < 0.5


def test_the_relations_are_found(net):
    edges = net.edge_probabilities_
    either = edges + edges.T.to_numpy()
    assert min(edges.loc["country", "language"], either.loc["hair", "eyes"]) > 0.9
    assert net.determinism_.round().to_dict() == {"country": 0, "language": 1, "hair": 0, "eyes": 0}
    assert not hasattr(net, "log_evidence_")


def test_unrelated_columns_are_not_linked(net, people):
    def false_link(model):
        either = model.edge_probabilities_ + model.edge_probabilities_.T.to_numpy()
        return either.loc[["country", "language"], ["hair", "eyes"]].max(axis=None)

    def drawn(seed, rows=640):
        rng = np.random.default_rng(seed)
        origins, looks = (people.sample(rows, replace=True, random_state=rng) for _ in range(2))
        return origins.assign(hair=looks["hair"].to_numpy(), eyes=looks["eyes"].to_numpy())

    # About one drawn table in ten shows a link by chance, and so one median of five in a hundred.
    assert np.median([false_link(TableModel().fit(drawn(seed))) for seed in range(5)]) < 0.2
    # In `people` the pairs are exactly independent, so a link gains no fit and pays Occam's factor,
    # about rows^(-1/2) for each parameter. With eight countries, twice the rows at least halve it.
    assert false_link(TableModel().fit(pd.concat([people] * 2))) < false_link(net) / 2 < 0.15


def test_the_sampler_can_be_forced_and_agrees(net, people):
    sampled = TableModel(method="sample").fit(people)
    assert (net.method_, sampled.method_) == ("exact", "sample")
    np.testing.assert_allclose(sampled.edge_probabilities_, net.edge_probabilities_, atol=0.03)
    for model in (net, sampled):
        assert model.predict_proba({"language": "French"}, "country")["France"].item() > 0.9


def test_chains_that_disagree_warn(people):
    with pytest.warns(ConvergenceWarning, match="chains disagree"):
        TableModel("paper", method="sample", n_sweeps=1).fit(people[:6])


def test_chains_stop_once_they_agree_unless_their_length_is_given(people, monkeypatch):
    def sweeps(**settings):
        calls.clear()
        TableModel(method="sample", **settings).fit(people)
        return len(calls) * _chains._CHUNK

    calls, advance = [], _chains._advance
    monkeypatch.setattr(_chains, "_advance", lambda *a: calls.append(1) or advance(*a))
    assert 500 < sweeps() < sweeps(n_sweeps=2000) == 2000
    monkeypatch.setattr(_chains, "_SETTLED", 0.0)
    assert sweeps() == 2000


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_wide_table_with_gaps_keeps_its_relation_and_shows_its_wrong_cell():
    table = pd.DataFrame(np.random.default_rng(0).integers(3, size=(150, 52)))
    table[51] = table[50]
    table.loc[7, 51] = (table.loc[7, 50] + 1) % 3
    table = table.astype(object)
    table.loc[7, 3] = table.loc[8, 50] = table.loc[9, 51] = None
    model = TableModel(max_parents=1, n_sweeps=50).fit(table)
    edges, fitted = model.edge_probabilities_, table_record(model)
    assert edges.loc[50, 51] + edges.loc[51, 50] > 0.99
    assert np.bincount(fitted.posterior.child).max() < 52
    found = model.suspects(table)
    assert set(zip(found.row, found.column, strict=True)) == {(7, 50), (7, 51)}


def test_particles_agree_with_enumeration_along_a_deterministic_chain():
    rng = np.random.default_rng(0)
    first = rng.integers(60, size=600)
    table = pd.DataFrame(
        {
            "a": first,
            "b": first // 2,
            "c": first // 3,
            "d": (first + rng.integers(9, size=600)) // 9,
        }
    )
    fitted = table_record(TableModel().fit(table.astype(str)))
    frame = pd.DataFrame({"c": ["3", "11", None, "new"], "d": [None, "4", "2", "1"]})
    rows = fitted.labelled(fitted.encoded(frame))
    for column in (0, 1):
        exact = _conditional._enumerated(fitted.net, rows, column, None, exact=False)
        # 512 particles give each of a few equally likely values an error of about 0.025.
        np.testing.assert_allclose(
            _particles.estimate(fitted.net, rows, column, None), exact, atol=0.08
        )


def test_a_rows_answer_does_not_depend_on_its_batch(net, people):
    rows = hidden(people[:25], 0.5)
    rows.index = list("ab") * 12 + ["c"]
    together = net.predict_proba(rows, "country")
    alone = pd.concat([net.predict_proba(rows.iloc[[i]], "country") for i in range(len(rows))])
    pd.testing.assert_frame_equal(together, alone, atol=1e-6)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    pd.testing.assert_frame_equal(together, net.predict_proba(rows.iloc[:, :0:-1], "country"))


@settings(max_examples=8)
@given(seed=st.integers(0, 999), preset=st.sampled_from(["default", "paper"]))
def test_renaming_values_and_reordering_rows_change_nothing(people, seed, preset):
    table, rng = people.sample(30, random_state=seed), np.random.default_rng(seed)
    values = np.unique(table.to_numpy())
    names = dict(zip(values, map(str, rng.permutation(len(values))), strict=True))
    first = TableModel(preset).fit(table)
    second = TableModel(preset, random_state=seed).fit(
        table.map(names.get).sample(frac=1, random_state=0)
    )
    np.testing.assert_allclose(first.edge_probabilities_, second.edge_probabilities_, atol=1e-9)
    answer = first.predict_proba(table[["language"]], "country").rename(columns=names)
    other = second.predict_proba(table[["language"]].map(names.get), "country")
    pd.testing.assert_frame_equal(answer, other[answer.columns], atol=1e-6)


def test_partial_fit_equals_a_fit_to_all_the_rows(people):
    table = hidden(people)
    grown = TableModel().partial_fit(table[100:]).partial_fit(table[:100])
    whole = TableModel().fit(table)
    pd.testing.assert_frame_equal(grown.edge_probabilities_, whole.edge_probabilities_)
    pd.testing.assert_frame_equal(grown.impute(table), whole.impute(table))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_impute_fills_gaps_and_keeps_the_rest(people, dtype):
    table = hidden(people, 0.2).astype(dtype).set_axis([7, 3] * 80)
    before, model = table.copy(), TableModel().fit(table)
    filled, confidence = model.impute(table, return_confidence=True)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(filled.mask(table.isna().to_numpy()), table)
    assert filled.notna().all(axis=None)
    assert (confidence.to_numpy()[table.notna()] == 1).all()
    asked = (table.language.isna() & table.country.notna()).to_numpy()
    assert filled.language[asked].tolist() == people.language[asked].tolist()
    assert confidence.language[asked].min() > 0.9 > confidence.hair[table.hair.isna()].max()
    assert model.edge_probabilities_.loc["country", "language"] > 0.9


def test_impute_widens_only_a_dtype_that_cannot_hold_the_value(people):
    table = people.assign(
        zip=people.country.map(lambda c: f"0{len(c)}"), code=people.country.str.len()
    )
    table = table[["country", "language", "zip", "code"]]
    rows = pd.DataFrame(
        {
            "country": ["Peru", "Spain"],
            "language": pd.Categorical([None, None], ["French"]),
            "zip": np.nan,
            "code": pd.array([None, 5], "Int64"),
        }
    )
    filled = TableModel().fit(table).impute(rows)
    assert filled.iloc[0].tolist() == ["Peru", "Spanish", "04", 4]
    assert filled.dtypes.astype(str).tolist()[1:] == ["category", "object", "Int64"]


def test_suspects_finds_a_swap_and_typos_and_nothing_else(net, people):
    assert net.suspects(people).empty
    dirty, french = people.copy(), np.flatnonzero(people.country == "France")
    black, chile = np.argmax(people.hair == "black"), np.argmax(people.country == "Chile")
    errors = {
        (chile, "language"): "German",
        (french[0], "country"): "Frnace",
        (black, "hair"): "blak",
    }
    for (row, column), value in errors.items():
        dirty.loc[row, column] = value
    dirty.index = dirty.index[::-1]
    for model in (net, TableModel().fit(dirty)):
        found = model.suspects(dirty)
        assert found.columns.tolist() == [
            "row",
            "column",
            "value",
            "suggestion",
            "probability",
            "reason",
        ]
        assert {(f.row, f.column): f.value for f in found.itertuples()} == errors
        assert all(f.suggestion == people.loc[f.row, f.column] for f in found.itertuples())
        assert found.probability.between(0.9, 1).all()
        assert model.suspects(dirty, threshold=1).empty


def test_a_model_clones_pickles_and_saves(people, tmp_path):
    day, table = pd.Timestamp("2020-02-29 12:00"), hidden(people[["country", "language"]])
    table[3] = pd.cut(np.arange(160) % 7, 2)
    table["=when", 1] = pd.Series([day, day.date(), day.time(), 2**70, True] * 32)
    model = TableModel(column_kinds={3: "discrete"}).fit(table)
    answer = model.predict_proba(table, ("=when", 1))
    model.save(tmp_path / "model")
    for other in (
        load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(table),
    ):
        assert other.get_params() == model.get_params()
        pd.testing.assert_frame_equal(other.predict_proba(table, ("=when", 1)), answer)
        pd.testing.assert_frame_equal(other.impute(table), model.impute(table))
    grown = [m.partial_fit(table[:3]) for m in (load(tmp_path / "model"), copy.deepcopy(model))]
    pd.testing.assert_frame_equal(*(m.edge_probabilities_ for m in grown))


def test_one_seed_gives_one_answer_under_any_hash_seed(people, tmp_path):
    hidden(people[["country", "language"]]).to_pickle(tmp_path / "table")
    script = (
        "import sys, pandas, oneshot_jax; table = pandas.read_pickle(sys.argv[1]);"
        "print(oneshot_jax.TableModel().fit(table).predict_proba(table, 'country').to_csv())"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script, tmp_path / "table"],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "12"
    }
    assert len(outputs) == 1
