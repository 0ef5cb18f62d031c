"""Numbers and dates in a table: fills, quantiles, draws, known edges and scikit-learn."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks import table_intervals
from benchmarks.yardsticks import mixed
from oneshot_jax import UNSEEN, ColumnWarning, TableModel, diagnose, load
from oneshot_jax.table import _scales


@pytest.fixture(scope="module")
def homes():
    rng = np.random.default_rng(0)
    city, area = rng.integers(12, size=300), rng.integers(30, 200, 300)
    price = np.exp(rng.normal(7, 0.6, 12)[city] + 0.05 * rng.normal(size=300)) * area
    table = pd.DataFrame({"city": [f"city {c}" for c in city], "area": area})
    return table.assign(price=price.round(2), beds=1 + (area + rng.normal(0, 15, 300)) // 45)


@pytest.fixture(scope="module")
def model(homes):
    return TableModel().fit(homes)


def test_one_row_teaches_a_new_citys_prices(model):
    asked = {"city": "Randeria", "area": 150}
    low, _, high = model.predict_quantiles(asked, "price").iloc[0]
    assert high / low > 4
    taught = pickle.loads(pickle.dumps(model))
    taught.partial_fit({"city": "Randeria", "area": 50, "price": 50 * 2000.0})
    low, middle, high = taught.predict_quantiles(asked, "price").iloc[0]
    assert middle == pytest.approx(150 * 2000, rel=0.05)
    assert 1.1 < high / low < 1.5


@pytest.mark.parametrize("price", [1.0, 200.0, 5000.0])
def test_a_citys_only_row_is_believed_however_dear(price):
    rng = np.random.default_rng(0)
    city = rng.integers(12, size=200)
    prices = rng.normal(100, 10, 12)[city] + 2 * rng.normal(size=200)
    table = pd.DataFrame({"city": [*map(str, city), "new"], "price": [*prices, price]})
    found = TableModel().fit(table).predict_quantiles({"city": "new"}, "price", 0.5)
    assert found[0.5].item() == pytest.approx(price, abs=2, rel=0.02)


def test_numbers_tell_a_category(model, homes):
    level = (homes.price / homes.area).groupby(homes.city).median()
    answer = model.predict_proba({"area": 100, "price": 100 * level.max()}, "city")
    assert answer[level.idxmax()].item() > 0.9


def test_a_numbers_probabilities_are_of_intervals_or_of_its_few_values(model):
    assert model.column_kinds_ == {"city": "discrete"} | dict.fromkeys(
        ["area", "price", "beds"], "number"
    )
    answer = model.predict_proba({"beds": 1}, "area").iloc[0]
    assert 35 in answer.idxmax()
    assert (answer.sum(), answer.index[-1]) == (pytest.approx(1), UNSEEN)
    answer = model.predict_proba({"area": 112}, "beds").iloc[0]
    assert (answer.sum(), answer.idxmax(), answer.min() > 0) == (pytest.approx(1), 3, True)


def test_an_answer_depends_on_its_own_row_alone(model, homes):
    gappy = homes[:30].mask(np.random.default_rng(0).random((30, 4)) < 0.4)
    pd.testing.assert_frame_equal(model.impute(gappy)[20:], model.impute(gappy[20:]))


def test_the_evidence_tells_codes_from_measurements():
    rng = np.random.default_rng(0)
    shop, size = rng.integers(40, size=600), rng.normal(size=600)
    table = pd.DataFrame(
        {"size": size, "stars": np.round(5 + 2 * size + 0.4 * rng.normal(size=600))}
    )
    table = table.assign(zip=10_000 + 37 * shop, region=rng.permutation(40)[shop] % 8)
    table["town"] = [f"town {code}" for code in rng.permutation(40)[shop] // 2]
    kinds = TableModel().fit(table).column_kinds_
    assert [name for name in table if kinds[name] == "number"] == ["size", "stars"]


def test_fills_keep_to_their_columns():
    rng = np.random.default_rng(0)
    size = rng.normal(size=300)
    table = pd.DataFrame({
        "size": size.round(1).astype(np.float32),
        "count": pd.array(rng.poisson(np.exp(2 + size)), "Int64"),
        "weight": 25.0 * np.ceil(np.exp(size + rng.normal(size=300)) * 10),
        "dose": np.exp(3 * size + rng.normal(size=300)),
    })  # fmt: skip
    gappy = table.mask(rng.random(table.shape) < 0.2)
    model = TableModel().fit(gappy)
    extreme = pd.DataFrame({"size": [-50.0, 50.0]}).reindex(columns=table.columns)
    assert model.impute(gappy).dtypes.tolist() == table.dtypes.tolist()
    for found in model.impute(gappy), model.sample(2000), model.impute(extreme):
        found = found.astype(float)
        assert found.notna().all(axis=None)
        np.testing.assert_allclose(found["size"], found["size"].round(1), atol=1e-6)
        assert (found["count"] % 1 == 0).all()
        assert (found.weight % 25 == 0).all()
        assert found["count"].min() >= 0 < found[["weight", "dose"]].min(axis=None)


@given(
    st.lists(st.integers(-(10**6), 10**6), min_size=3, max_size=60, unique=True),
    st.integers(0, 4),
    st.integers(0, 200),
)
def test_every_scale_gives_back_the_values_that_it_was_made_from(digits, decimals, pile):
    values = np.sort(np.round(np.array(digits) / 10**decimals, decimals))
    counts = np.append(1 + pile, np.ones(len(values) - 1, int))
    grid = _scales.grid_of(values, counts, None)
    for scale, _ in _scales.candidate_scales(values, counts, grid, True):
        low, score, high = scale.cell(values)
        assert ((low < score) & (score < high)).all()
        np.testing.assert_array_equal(scale.value(score), values)


@pytest.mark.parametrize("decimals", [0, 15])
def test_a_pile_at_zero_is_filled_and_drawn_as_zero(decimals):
    rng = np.random.default_rng(0)
    income = rng.normal(size=600)
    owes = income + 0.5 * rng.normal(size=600) > 0.3
    debt = (owes * np.exp(6 + 0.5 * income + 0.3 * rng.normal(size=600))).round(decimals)
    model = TableModel().fit(pd.DataFrame({"income": income, "debt": debt}))
    found = model.predict_quantiles(pd.DataFrame({"income": [-1.5, 1.5]}), "debt", [0.1, 0.5, 0.9])
    assert found.iloc[0].tolist() == [0, 0, 0]
    assert found.iloc[1, 1] == pytest.approx(np.exp(6.75), rel=0.15)
    assert (model.sample(4000).debt == 0).mean() == pytest.approx(1 - owes.mean(), abs=0.05)


@pytest.mark.parametrize("absurd", [1e9, -1e300, np.inf])
def test_one_absurd_cell_changes_little(homes, absurd):
    spoilt, asked = homes.copy(), homes[1:60].assign(price=np.nan)
    spoilt.loc[0, "price"] = absurd
    if np.isinf(absurd):
        with pytest.warns(ColumnWarning, match=r"infinities.*\['price'\]"):
            model = TableModel().fit(spoilt)
    else:
        model = TableModel().fit(spoilt)
    assert np.abs(np.log(model.impute(asked).price / homes.price[1:60])).mean() < 0.07
    assert model.impute(spoilt).price[0] == absurd


def test_constant_lone_and_empty_columns_work(homes):
    table = homes[:60].assign(constant=2.5, lone=[7.0] + [None] * 59, empty=np.nan)
    table.loc[3, ["constant", "price"]] = None
    model = TableModel().fit(table)
    for found in model.impute(table), model.sample(5), *model.imputations(table, 1):
        assert (found.constant == 2.5).all()
        assert (found.lone == 7).all()
        assert found.isna().any().tolist() == [name == "empty" for name in table]
    with pytest.raises(ValueError, match="'lone' needs two different finite values"):
        TableModel(column_kinds={"lone": "number"}).fit(table)


def test_bad_questions_name_their_cause(model):
    with pytest.raises(ValueError, match=r"'area'.*needs numbers, not 'big'"):
        model.predict_quantiles(pd.DataFrame({"area": [1, "big"]}), "price")
    with pytest.raises(ValueError, match="'city' does not hold numbers"):
        model.predict_quantiles({}, "city")
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.predict_quantiles({}, "price", [5, 95])
    with pytest.raises(ValueError, match="n == 0"):
        model.sample(0)


@pytest.fixture(scope="module")
def weather():
    rng, day = np.random.default_rng(0), pd.date_range("2020-01-01", "2021-12-31")
    low = 8 - 8 * np.cos(2 * np.pi * day.day_of_year / 365) + 3 * rng.normal(size=len(day))
    table = pd.DataFrame({"day": day, "low": np.round(low, 1)})
    table["high"] = (table.low + rng.exponential(2, len(day))).round(1)
    return table.assign(visits=rng.poisson(np.where(day.day_of_week >= 5, 300, 100)))


def test_dates_have_seasons_and_weekdays_and_maxima_stay_above_minima(weather, tmp_path):
    TableModel().fit(weather).save(tmp_path / "model")
    model = load(tmp_path / "model")
    later = pd.DataFrame({"day": pd.to_datetime(["2022-01-15", "2022-07-13"])})
    filled = model.impute(later.reindex(columns=weather.columns))
    assert filled.low.tolist() == pytest.approx([0.3, 15.8], abs=1.5)
    assert filled.visits.tolist() == pytest.approx([300, 100], rel=0.1)
    drawn = model.sample(3000)
    assert (drawn.high >= drawn.low).all()
    assert (drawn.day == drawn.day.dt.normalize()).all()
    assert model.impute({"day": later.day[0], "low": 25.0, "high": None}).high.item() >= 25
    assert later.day[0] in model.predict_proba({}, "day").columns[-2]


def test_dates_that_repeat_keep_their_seasons(weather):
    model = TableModel().fit(weather[["day", "low"]].sample(3000, replace=True, random_state=0))
    asked = pd.DataFrame({"day": pd.to_datetime(["2022-01-15", "2022-07-13"]), "low": np.nan})
    assert model.impute(asked).low.tolist() == pytest.approx([0.3, 15.8], abs=2)


def test_a_short_column_is_filled_between_its_values_unless_they_are_codes():
    line = pd.DataFrame({"x": range(1, 11), "y": [2, 4, 6, 8, None, 12, 14, 16, 18, 20]})
    assert TableModel().fit(line).impute(line).y[4] == 10
    codes = pd.DataFrame({"city": list("aabbccda")})
    codes["zip"] = codes.city.map({"a": 10001, "b": 94105, "c": 60601, "d": 30301})
    codes.loc[7, "zip"] = None
    assert TableModel().fit(codes).impute(codes).zip[7] == 10001


def test_a_key_fixes_its_price_to_the_cent():
    rng = np.random.default_rng(0)
    product, quantity = rng.integers(60, size=400), rng.integers(1, 9, 400)
    price = np.exp(rng.normal(3, 1, 60)).round(2)[product]
    table = pd.DataFrame({"product": [f"p{p}" for p in product], "price": price})
    table = table.assign(quantity=quantity, total=(price * quantity).round(2))
    gappy = table.mask(rng.random(table.shape) < 0.15)
    asked = gappy.price.isna() & gappy["product"].notna()
    assert (TableModel().fit(gappy).impute(gappy).price == price)[asked].mean() > 0.75


START = datetime.datetime(2021, 3, 1)


@pytest.mark.parametrize(
    "moments",
    [
        pd.date_range(START, periods=90, freq="h", tz="Europe/Paris"),
        pd.date_range(START, periods=90, freq="2D", tz="Europe/Paris"),
        pd.date_range(START, periods=90, freq="MS"),
        pd.date_range(START, periods=90, freq="B"),
        pd.date_range(START, periods=90, freq="7D").date,
        pd.date_range(START, periods=90, freq="15min").time,
        pd.timedelta_range("1h", periods=90, freq="90s"),
    ],
    ids=range(7),
)
def test_a_gap_among_dates_or_times_gets_one_of_their_own_kind(moments, tmp_path):
    table = pd.DataFrame({"when": moments, "reading": np.arange(90) * 2.5})
    gappy = table.assign(when=table.when.mask(table.index == 40))
    TableModel().fit(gappy).save(tmp_path / "model")
    model = load(tmp_path / "model")
    pd.testing.assert_frame_equal(model.impute(gappy), table)
    assert model.predict_proba({"reading": 100}, "when").sum(axis=None) == pytest.approx(1)


def test_times_have_hours():
    rng = np.random.default_rng(0)
    when = START + pd.to_timedelta(rng.integers(60 * 24 * 200, size=400), "min")
    load = 50 + 20 * np.cos(2 * np.pi * (when.hour + when.minute / 60 - 18) / 24)
    table = pd.DataFrame({"when": when, "load": load + rng.normal(size=400)})
    table["shift"] = np.where((when.hour >= 7) & (when.hour < 19), "day", "night")
    asked = pd.DataFrame({"when": pd.to_datetime(["2021-05-05 06:00", "2021-05-05 18:00"])})
    filled = TableModel().fit(table).impute(asked.reindex(columns=table.columns))
    assert filled.load.tolist() == pytest.approx([30, 70], abs=2)
    assert filled["shift"].tolist() == ["night", "day"]


@pytest.mark.parametrize("with_numbers", [False, True])
def test_an_empty_rows_fills_agree(with_numbers):
    cities = ["Lima"] * 40 + ["Tokyo", "Osaka", "Kyoto"] * 25
    table = pd.DataFrame({"city": cities})
    table["country"] = np.where(table.city == "Lima", "Peru", "Japan")
    if with_numbers:
        level = table.city.map({"Lima": 0, "Tokyo": 10, "Osaka": 20, "Kyoto": 30})
        table["level"] = level + np.random.default_rng(0).normal(size=115)
    model = TableModel().fit(table)
    assert model.predict_proba({}, "city").idxmax(axis=1).item() == "Lima"
    filled, confidence = model.impute(dict.fromkeys(table), return_confidence=True)
    assert (filled.country.item(), filled.city.item() == "Lima") == ("Japan", False)
    assert confidence.city.item() == pytest.approx(25 / 115, abs=0.04)
    if with_numbers:
        assert abs(filled.level.item() - level[table.city == filled.city.item()].mean()) < 2


def test_samples_are_like_the_table_and_follow_the_seed(model, homes):
    drawn = model.sample(3000)
    assert drawn.dtypes.tolist() == homes.dtypes.tolist()
    assert drawn.area.corr(drawn.beds) == pytest.approx(homes.area.corr(homes.beds), abs=0.03)
    levels = [(t.price / t.area).groupby(t.city).median() for t in (drawn, homes)]
    np.testing.assert_allclose(*levels, rtol=0.05)
    assert model.sample(5).equals(model.sample(5))
    assert not model.sample(5).equals(model.sample(5, random_state=1))


def test_imputations_differ_only_in_the_gaps(model, homes):
    gappy = homes[:40].mask(np.random.default_rng(0).random((40, 4)) < 0.3)
    first, second = model.imputations(gappy, 2)
    for each in first, second:
        pd.testing.assert_frame_equal(each.mask(gappy.isna()), gappy)
        assert each.notna().all(axis=None)
    assert (first.price != second.price).equals(gappy.price.isna())


def test_it_is_a_step_of_a_pipeline(homes):
    rows = homes.drop(columns="price").mask(np.random.default_rng(0).random((300, 3)) < 0.05)
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["city"]), remainder="passthrough"
    )
    steps = make_pipeline(TableModel(), encoder, LinearRegression()).set_output(transform="pandas")
    target = np.log(homes.price)
    assert clone(steps).fit(rows, target).score(rows[["beds", "city", "area"]], target) > 0.85
    model = steps.fit(rows, target)[0]
    assert model.get_feature_names_out().tolist() == ["city", "area", "beds"]
    with pytest.raises(ValueError, match=r"lacks the columns \['beds'\]"):
        model.transform(rows[["city", "area"]])
    unnamed = TableModel().set_output(transform="pandas").fit_transform(rows.iloc[:, 1:].to_numpy())
    assert (unnamed.columns.tolist(), unnamed.isna().sum(axis=None).sum()) == (["x0", "x1"], 0)


def test_a_saved_model_gives_the_same_answers(homes, tmp_path):
    gappy = homes.mask(np.random.default_rng(0).random(homes.shape) < 0.1)
    model = TableModel(required_edges=[("city", "price")]).fit(gappy)
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert again.get_params() == model.get_params()
    pd.testing.assert_frame_equal(again.impute(gappy), model.impute(gappy))
    pd.testing.assert_frame_equal(again.imputations(gappy, 1)[0], model.imputations(gappy, 1)[0])
    assert "rows that agree" in str(diagnose(again))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "numbers", "categories"),
    [("penguins", 0.491, 0.146), ("cars", 0.270, 0.223), ("gapminder", 0.493, 0.439)],
)
def test_fills_beat_the_forests_recorded_errors(real_data, name, numbers, categories):
    found = mixed.measure(mixed.project, name)
    assert found["number_error"] < numbers
    assert found["category_error"] < categories


@pytest.mark.slow
def test_intervals_cover(real_data):
    # About 500 cells give a standard error of 0.013.
    assert table_intervals.coverage("penguins") == pytest.approx(0.9, abs=0.04)


@pytest.mark.slow
def test_imputations_remove_the_bias_of_gaps_that_depend_on_the_outcome():
    table = table_intervals.simulated(np.random.default_rng(0), "outcome", 3000)
    slope, half_width = table_intervals.pooled_slope(TableModel().fit(table).imputations(table, 10))
    plain, _ = table_intervals.slope_of(table.dropna())
    assert (
        abs(slope - table_intervals.SLOPE) < 1.5 * half_width < abs(plain - table_intervals.SLOPE)
    )
