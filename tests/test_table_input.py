"""Tables as people have them, and tables that must be refused."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from oneshot_jax import UNSEEN, ColumnWarning, TableModel, load


def test_what_is_a_gap_and_what_is_a_value():
    cells = [None, np.nan, pd.NA, "None", "NA", "", 2, 2.0, np.int8(2), "01234", 1234, "UNSEEN"]
    table = pd.DataFrame({"cell": pd.Series(cells, dtype=object)})
    model = TableModel().fit(table)
    answer = model.predict_proba({}, "cell")
    assert answer.columns.tolist() == [2, 1234, "", "01234", "NA", "None", "UNSEEN", UNSEEN]
    assert list(map(repr, model.impute(table).cell)) == list(map(repr, [2, 2, 2, *cells[3:]]))


def test_whole_numbers_match_across_dtypes(people):
    model = TableModel().fit(people.assign(country=people.country.factorize()[0]))
    answers = [model.predict_proba({"country": two}, "language") for two in (2, 2.0)]
    pd.testing.assert_frame_equal(*answers)
    assert answers[0].max(axis=None) > 0.9


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_empty_and_constant_columns_and_rows_of_gaps(people, preset, dtype):
    table = people[["country", "language"]].assign(empty=None, constant="same")
    table = table.reindex(range(163)).astype(dtype)
    model = TableModel(preset).fit(table)
    filled, confidence = model.impute(table, return_confidence=True)
    assert filled["empty"].isna().all()
    assert confidence["empty"].isna().all()
    assert filled.drop(columns="empty").notna().all(axis=None)
    assert model.predict_proba(table[-1:], "empty").to_dict("list") == {UNSEEN: [1]}
    assert model.edge_probabilities_["empty"].sum() == 0
    assert model.predict_proba({"country": "Peru"}, "language")["Spanish"].item() > 0.9
    assert model.suspects(table).empty


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_one_column_one_row_and_no_rows_asked(people, method):
    model = TableModel(method=method, n_sweeps=50).fit(people[["hair"]][:1])
    assert model.edge_probabilities_.to_numpy().tolist() == [[0]]
    assert model.impute(pd.DataFrame({"hair": [None]})).hair.item() == people.hair[0]
    none = people[["hair"]][:0]
    assert model.predict_proba(none, "hair").shape == (0, 2)
    assert model.impute(none).shape == (0, 1)
    assert model.suspects(none).shape == (0, 6)


@pytest.mark.parametrize(("preset", "kind"), [("default", "number"), ("paper", "binned")])
def test_numbers_are_used_and_identifiers_set_aside(people, tmp_path, preset, kind):
    noise = np.random.default_rng(0).normal(size=160)
    table = people[["country", "language", "eyes"]].assign(
        height=160 + 20 * (people.eyes == "blue") + noise,
        name=[f"person {i}" for i in range(160)],
        serial=range(1000, 1160),
    )
    with pytest.warns(ColumnWarning) as notices:
        model = TableModel(preset).fit(table)
    *binned, ignored = (str(notice.message) for notice in notices)
    assert model.column_kinds_["height"] == kind
    assert ["binned: ['height']" in text for text in binned] == [True] * (kind == "binned")
    assert "ignored: ['name', 'serial']" in ignored
    model.partial_fit(table[:1].assign(name="one more", serial=1160)).save(tmp_path / "model")

    rows = pd.DataFrame({"eyes": ["brown", None], "height": [None, 1e9], "name": None})
    filled = load(tmp_path / "model").impute(rows)
    assert 155 < filled.height[0] < 165
    assert filled.loc[1].tolist() == ["blue", 1e9, None]
    assert 170 in model.predict_proba(rows, "height").columns[2:4].map(lambda b: 170 * (170 in b))
    with pytest.raises(ValueError, match=r"'name' was ignored.*column_kinds"):
        model.predict_proba(rows, "name")

    kinds = {"height": "discrete", "name": "discrete", "serial": "ignored", "eyes": "ignored"}
    overruled = TableModel(column_kinds=kinds).fit(table)
    assert overruled.predict_proba({}, "name")[UNSEEN].item() > 0.8


@pytest.mark.parametrize(
    "values",
    [[0] * 200 + [*range(30)], [*range(30)] + [99] * 200, [-np.inf, np.inf, 1], [5], [np.nan]],
)
def test_awkward_numbers_can_be_binned(values):
    table = pd.DataFrame({"x": values, "y": "same"})
    answer = TableModel(column_kinds={"x": "binned"}).fit(table).predict_proba({}, "x")
    assert answer.sum(axis=None) == pytest.approx(1)


@pytest.mark.slow
def test_an_identifier_beside_many_values_needs_little_memory():
    codes = np.random.default_rng(0).integers(500, size=(5000, 3))
    table = pd.DataFrame(codes).assign(id=range(5000)).astype("category")
    tracemalloc.start()
    answer = TableModel("paper").fit(table).predict_proba(table.iloc[:5, :1], 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answer.shape == (5, 500)
    # One dense table would have 500^3 x 5,000 cells.
    assert peak < 300e6


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), r"duplicate column names: \['a'\]"),
        (pd.DataFrame({"a": []}), "no rows"),
        (pd.DataFrame(index=range(3)), "no columns"),
        (pd.DataFrame({"a": [None]}), "only gaps"),
        (pd.DataFrame({"a": [[1], [2]]}), "'a' must hold single values"),
        (pd.DataFrame(np.zeros((2, 201))), "201 columns, and the limit is 200"),
        (pd.DataFrame(np.broadcast_to(0, (10**7, 6)), copy=False), "limit is 50,000,000 cells"),
        (pd.DataFrame({"id": range(99)}), "nothing to learn"),
    ],
)
def test_a_bad_table_is_named_and_leaves_the_model(people, table, cause):
    model = TableModel().fit(people)
    with pytest.raises(ValueError, match=cause):
        model.fit(table)
    assert model.determinism_.index.tolist() == people.columns.tolist()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"preset": "best"}, "preset must be one of"),
        ({"method": "guess"}, "method must be one of"),
        ({"method": "exact"}, "at most 14 columns"),
        ({"max_parents": -1}, "max_parents"),
        ({"n_chains": 1}, "n_chains"),
        ({"column_kinds": {"z": "binned"}}, r"Unknown columns \['z'\]"),
        ({"column_kinds": {0: "big"}}, "must be one of"),
        ({"column_kinds": {0: "binned"}}, "needs numbers, not 'a'"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        TableModel(**settings).fit(pd.DataFrame([["a"] * 15]))


@pytest.mark.parametrize("method", ["impute", "suspects", "partial_fit"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"contry": "Peru"}, r"Unknown columns \['contry'\]"),
        ({"hair": "green"}, r"'hair'.*category.*\['green'\]"),
        ({"country": 7}, "'country' held text"),
    ],
)
def test_bad_rows_are_named_and_leave_the_model(people, method, row, cause):
    model = TableModel().fit(people.astype({"hair": "category"}))
    before = model.predict_proba({}, "country")
    with pytest.raises(ValueError, match=cause):
        getattr(model, method)(row)
    pd.testing.assert_frame_equal(model.predict_proba({}, "country"), before)


def test_other_mistakes_are_named(net, people):
    with pytest.raises(NotFittedError):
        TableModel().impute(people)
    with pytest.raises(TypeError, match="DataFrame, not str"):
        TableModel().fit("people.csv")
    with pytest.raises(ValueError, match=r"Unknown columns \['age'\]"):
        net.predict_proba(people, "age")
    with pytest.raises(ValueError, match="threshold"):
        net.suspects(people, threshold=90)
