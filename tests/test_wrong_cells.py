"""`suspects` and `repair`: each kind of error, the rates, the reasons, and a rule's sums."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import table_repairs
from benchmarks.errors import injected, orders
from benchmarks.yardsticks import errors
from oneshot_jax import TableModel
from oneshot_jax.table._checking import _rules

pytestmark = pytest.mark.filterwarnings("ignore::oneshot_jax.table.ColumnWarning")


@pytest.fixture(scope="module")
def shop():
    return orders(1000, 40)


@pytest.fixture(scope="module")
def fitted(shop):
    return TableModel(max_parents=2).fit(shop)


def checked(table, threshold=0.9):
    return TableModel(max_parents=1).fit(table).suspects(table, threshold)


def cells(found):
    return {(each.row, each.column): each.suggestion for each in found.itertuples()}


def spoilt(shop):
    """A copy with one error of each kind, and for each its suggestion and words of its reason."""
    was, dirty = shop.iloc.__getitem__, shop.astype(object)
    elsewhere = shop[(shop.state != was(0).state) & (shop.state != was(10).state)].iloc[0]
    kinds = [
        ("state", elsewhere.state, was(0).state, "other rows with this "),
        ("city", was(1).city[:-1] + "x", was(1).city, "misspelt"),
        ("product", was(2)["product"][:5], was(2)["product"], "cut short"),
        ("city", f"{was(3).city} {was(3).state}", was(3).city, was(3).city),
        ("age", 4321, None, "run from 18 to 79"),
        ("age", was(5).age * 10, was(5).age, "decimal point"),
        ("age", -999, None, "filler"),
        ("date", "1900-01-01", None, "filler"),
        ("age", "forty", None, "hold numbers"),
        ("size", was(9)["size"].replace(" oz", ".0 ounces"), was(9)["size"], "written like"),
        ("zip", elsewhere.zip, None, "and this row has"),
        ("id", "ORD100011", None, "written like ORD-"),
        ("email", "nobody", None, "@example.com"),
        ("date", f"{pd.Timestamp(was(13).date):%d %b %Y}", was(13).date, "written like"),
        ("city", f"{was(14).city}, {was(14).state}", was(14).city, was(14).city),
    ]
    for row, (column, wrong, *_) in enumerate(kinds):
        dirty.loc[row, column] = wrong
    dirty.loc[14, "state"] = None
    return dirty, {(row, kind[0]): kind[2:] for row, kind in enumerate(kinds)}


@pytest.mark.parametrize("is_fitted_to_it", [False, True])
def test_each_kind_of_error_is_found_and_explained(shop, fitted, is_fitted_to_it):
    dirty, expected = spoilt(shop)
    found = (TableModel(max_parents=2).fit(dirty) if is_fitted_to_it else fitted).suspects(dirty)
    assert cells(found).keys() == expected.keys()
    for each in found.itertuples():
        suggestion, words = expected[each.row, each.column]
        # Several zips may share the city.
        assert each.suggestion == suggestion or each.column == "zip"
        assert words in each.reason


def test_a_clean_table_has_no_suspects(shop, fitted):
    assert fitted.suspects(shop).empty


def test_a_column_that_the_user_ignores_is_not_checked(shop):
    table = shop[["id", "zip"]][:100].replace("ORD-100007", "none")
    assert cells(checked(table)) == {(7, "id"): None}
    assert TableModel(column_kinds={"id": "ignored"}).fit(table).suspects(table).empty


def test_a_reason_counts_the_rows_that_it_cites(shop):
    table = shop[["zip", "city", "state"]].copy()
    right, others = table.city[0], (table.zip == table.zip[0]).sum() - 1
    table.loc[0, "city"] = table.city[table.state != table.state[0]].iloc[0]
    (found,) = checked(table).itertuples()
    assert found.reason == f"{others} other rows with this zip have {right}"


@pytest.mark.parametrize("rate", [0.001, 0.3])
@pytest.mark.parametrize("kind", ["typos", "swaps"])
@pytest.mark.parametrize("column", ["zip", "city"])
def test_rare_and_common_errors_in_a_key_and_what_it_fixes(column, kind, rate):
    clean = orders(2000, 40)[["zip", "city", "state", "age"]]
    dirty = clean.assign(**injected(clean[[column]], kind, rate, seed=1))
    is_wrong, found = dirty[column] != clean[column], checked(dirty)
    # A zip that is swapped within its state cannot be told from a wrong city.
    is_hidden = dirty.zip.map(dict(zip(clean.zip, clean.state, strict=True))) == clean.state
    plain = np.flatnonzero(is_wrong & ~(is_hidden & (column == "zip")))
    assert np.isin(plain, found.row[found.column == column]).mean() >= 0.9
    assert is_wrong[found.row].mean() >= 0.95


def test_common_errors_need_not_be_like_the_columns_other_cells():
    rng = np.random.default_rng(0)
    key, cities = rng.integers(60, size=2000), np.minimum(rng.geometric(0.2, 60), 12)
    is_wrong = rng.random(2000) < 0.3
    city = np.where(is_wrong, (cities[key] + rng.integers(1, 13, 2000)) % 13, cities[key])
    table = pd.DataFrame({"key": key, "city": np.array(list("ABCDEFGHIJKLM"))[city]}).astype(str)
    rows = checked(table).row
    assert is_wrong[rows].sum() > 0.95 * max(is_wrong.sum(), len(rows))


def test_a_number_is_judged_by_its_row_and_the_right_cell_is_blamed():
    rng = np.random.default_rng(0)
    size = (kind := rng.integers(2, size=400)) * 10 + rng.normal(20, 1, 400)
    table = pd.DataFrame({"kind": np.array(["small", "large"])[kind]})
    for name, factor in (("length", 1), ("width", 0.5), ("mass", 100)):
        table[name] = (factor * (size + rng.normal(0, 0.2, 400))).round(1)
    small, large = np.flatnonzero(kind == 0), np.flatnonzero(kind == 1)
    table.loc[small[0], "mass"] = table.mass[large[0]]
    table.loc[large[1], "kind"] = "small"
    found = checked(table)
    assert cells(found) == {(small[0], "mass"): None, (large[1], "kind"): "large"}
    low, high = found.set_index("column").reason["mass"].replace(",", "").split()[1:4:2]
    assert float(low) < 100 * size[small[0]] < float(high) < float(low) + 200


def test_true_values_that_only_look_odd_are_left():
    rng = np.random.default_rng(0)
    income, born = rng.lognormal(10, 1.2, 800).round(2), rng.choice(list("ABCDEFGH"), 800)
    debt = np.where(rng.random(800) < 0.6, 0, rng.lognormal(7, 1, 800).round())
    table = pd.DataFrame({
        "income": income,
        "log_income": np.log(income),
        "debt": debt,
        "fee": np.where((debt == 0) & (rng.random(800) < 0.75), 0, rng.integers(1, 2000, 800)),
        "born": born,
        "lives": np.where(rng.random(800) < 0.85, born, rng.choice(list("ABCDEFGH"), 800)),
        "sex": rng.choice(["male", "female"], 800, p=[0.93, 0.07]),
        "price": rng.choice([499, 749, 999, 1099, 1299], 800),
        "term": [f"{n} year{'s' * (n > 1)}" for n in rng.integers(1, 9, 800).tolist()],
        "floor": rng.choice(["1st", "2nd", "3rd", *(f"{n}th" for n in range(4, 21))], 800),
        "order": [f"A-{n}" for n in range(1, 801)],
    })  # fmt: skip
    assert checked(table).empty


def test_an_even_conflict_names_both_cells_and_mends_neither():
    table = pd.DataFrame({"code": list("ABCDEF") * 30, "name": list("uvwxyz") * 30})
    table.loc[0, "name"] = "v"
    found = checked(table)
    assert cells(found) == {(0, "code"): None, (0, "name"): None}
    assert found.reason.str.contains("is the wrong one").all()


def test_a_new_files_errors_do_not_vouch_for_each_other(shop, fitted):
    new = shop[shop.zip == shop.zip[0]].sample(100, replace=True, random_state=0)
    new = new.assign(id=None, state=shop.state[shop.state != shop.state[0]].iloc[0])
    assert cells(fitted.suspects(new)) == {(row, "state"): shop.state[0] for row in range(100)}


def test_reports_that_copy_each_other_are_put_to_the_vote():
    rng, rows = np.random.default_rng(0), []
    for trip in range(60):
        times = rng.integers(600, 1400, 4)
        for _ in range(20):
            is_off = rng.random(4) < [0.05, 0.3, 0.3, 0.3]
            rows.append([f"T{trip}", *(times + is_off * rng.choice([1, 1, 1, 2], 4)), *times])
    both = pd.DataFrame(rows).set_index(0).map(lambda t: f"{t // 60}h{t % 60:02}m").reset_index()
    dirty, clean = both[[0, 1, 2, 3, 4]].copy(), both[[0, 5, 6, 7, 8]].set_axis(range(5), axis=1)
    dirty.iloc[:, 1:] = dirty.iloc[:, 1:].mask(rng.random((1200, 4)) < 0.04, "see the board")
    repaired = TableModel(max_parents=1).fit(dirty).repair(dirty)
    assert (repaired != clean).sum(axis=None).sum() < 0.25 * (dirty != clean).sum().sum()
    assert ((repaired != clean) & (dirty == clean)).sum().sum() < 20


def test_repair_changes_only_the_suggested_cells_and_keeps_dtypes(shop, fitted):
    dirty = shop.astype({"state": "category"}).set_axis(shop.index[::-1] * 2)
    dirty.iloc[0, 3], dirty.iloc[1, 8] = dirty.city.iloc[0] + "x", dirty.total.iloc[1] * 100
    dirty.iloc[2, 11], dirty.iloc[3, 3] = -999, None
    expected, before = dirty.copy(), dirty.copy()
    expected.iloc[0, 3], expected.iloc[1, 8] = shop.city[0], shop.total[1]
    pd.testing.assert_frame_equal(fitted.repair(dirty), expected)
    pd.testing.assert_frame_equal(dirty, before)

    edited = fitted.suspects(dirty).query("column != 'city'")
    edited.loc[edited.column == "age", "suggestion"] = 30
    expected.iloc[0, 3], expected.iloc[2, 11] = dirty.iloc[0, 3], 30
    pd.testing.assert_frame_equal(fitted.repair(dirty, edited), expected)


def test_narrow_floats_and_decimals_are_numbers_and_stay_what_they_are():
    numbers = np.random.default_rng(0).normal(50, 3, (2, 200)).round(1)
    amounts = [decimal.Decimal(str(number)) for number in numbers[1]]
    clean = pd.DataFrame({"narrow": numbers[0].astype(np.float32), "exact": amounts})
    dirty = clean.copy()
    dirty.loc[0, "narrow"], dirty.loc[1, "exact"] = np.float32(numbers[0, 0] * 10), amounts[1] * 10
    model = TableModel().fit(dirty)
    assert not model.suspects(dirty).reason.str.contains("0000|9999").any()
    pd.testing.assert_frame_equal(model.repair(dirty), clean, check_exact=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": "Other"}, "not what suspects lists"),
        ({"row": 1000}, "not a position"),
        ({"column": "town"}, "Unknown columns"),
        ({"suggestion": "B"}, "two different suggestions"),
    ],
)
def test_repair_refuses_a_list_that_does_not_fit(shop, fitted, change, cause):
    entry = {"row": 0, "column": "city", "value": shop.city[0], "suggestion": "A"}
    with pytest.raises(ValueError, match=cause):
        fitted.repair(shop, pd.DataFrame([entry, entry | change]))


@pytest.mark.parametrize(("rate", "strength", "leaning"), [(5, 0, 5), (9, 3, 2), (2, 2, 4)])
def test_a_rules_verdict_is_that_of_drawing_its_rows_one_by_one(rate, strength, leaning):
    groups = [[0, 0, 0, 0, 1], [1, 1, 2], [2, 2, 0, 0, 1, 2], [1]]
    codes, key = np.concatenate(groups), np.repeat(np.arange(4), list(map(len, groups)))
    shares = np.bincount(codes) / len(codes)
    prior = np.zeros((len(_rules.RATES), len(_rules.STRENGTHS), len(_rules.LEANING)))
    prior[rate, strength, leaning] = 1
    rate, strength = _rules.RATES[rate], _rules.STRENGTHS[strength]
    leaning = _rules.LEANING[leaning]

    def urn(values, pseudo_counts):
        seen = np.eye(3)[values].cumsum(0) - np.eye(3)[values] + pseudo_counts
        return np.prod(seen[np.arange(len(values)), values] / seen.sum(1))

    def states(values, variety):
        bases = rate * shares / (1 - shares[:, None])
        np.fill_diagonal(bases, 1 - rate)
        lean = [(v in values) * shares[v] * urn(values, strength * bases[v]) for v in range(3)]
        return np.append(leaning * np.array(lean), (1 - leaning) * urn(values, variety * shares))

    joint = np.array([[states(g, v) for g in groups[:3]] for v in _rules._VARIETIES])
    weight = joint.sum(2).prod(1) / joint.sum(2).prod(1).sum()
    posterior = np.einsum("v,vgs->gs", weight, joint / joint.sum(2, keepdims=True))
    contradicted = posterior[key[:-1], :3].sum(1) - posterior[key[:-1], codes[:-1]]

    rule = _rules.Rule(key, codes, shares, np.ones(len(codes), bool))
    np.testing.assert_allclose(rule.posterior(prior).sum((1, 2, 3)), weight, rtol=1e-5)
    found = rule.verdict(_rules.Belief(prior, np.ones(5, bool)), np.zeros(len(codes), bool)).wrong
    # The verdict rests on 48 draws of the parameters, and adds the errors in mixed groups.
    assert (found[:-1] > contradicted - 0.02).all()
    assert (found[:-1] < contradicted + 0.02 + 0.15 * posterior[key[:-1], 3]).all()
    assert found[-1] == 0


DAYS = [datetime.date(1900, 1, 1), datetime.date(9999, 12, 31), datetime.date(2020, 2, 29)]
POOLS = [
    ["a", "ab", "abc", "abc de", "", " ", "é\U0001f600", "x" * 1500],
    [0, 0, 1, -1, -999, 2.5, 1e300, -1e-300, np.inf, 7, 70],
    ["12 oz", "12.0 oz.", "1 ounce", "$5", "-$5", "5%", "1,5", "1e5", "n/a", "01234"],
    [*DAYS, datetime.date(2020, 3, 1), "soon"],
    ["2020-01-02", "2020-01-13T10:00Z", "13/01/2020", "1900-01-01", "7:30"],
    [True, False, (1, 2), 3, "3"],
]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(POOLS), min_size=1, max_size=3), st.integers(1, 60), st.randoms())
def test_any_frame_gets_a_sound_list_and_a_repair_of_just_those_cells(pools, rows, random):
    def column(pool):
        usual = random.sample(pool, random.randint(1, 4))
        cells = [random.choice(random.choice([usual] * 9 + [pool, [None]])) for _ in range(rows)]
        return pd.Series([usual[0], *cells], dtype=object)

    table = pd.DataFrame(dict(enumerate(map(column, pools))))
    model = TableModel(max_parents=1, column_kinds=dict.fromkeys(table, "discrete")).fit(table)
    found, sure = model.suspects(table, 0.3), model.suspects(table)
    assert found.probability.between(0.3, 1).all()
    assert cells(sure).items() <= cells(found).items()
    assert len(cells(found)) == len(found)
    assert all(each.value == table.iat[each.row, each.column] for each in found.itertuples())
    assert not found.reason.str.contains("nan").any()
    changed = np.argwhere((model.repair(table) != table) & table.notna())
    assert set(map(tuple, changed)) == {at for at, new in cells(sure).items() if new is not None}


@pytest.mark.slow
def test_the_six_errors_among_the_penguins(real_data):
    path = real_data.FOLDER.parent / "cases/outliers.csv"
    if not path.exists():
        pytest.skip(f"needs {path}, which is not public")
    found = table_repairs.flagged(pd.read_csv(path))
    assert set(found.value) >= {"femle", 330000, -999, 183, 4.49, 2090}
    assert len(found) <= 9


@pytest.mark.slow
def test_real_errors_in_flights_are_repaired(real_data):
    real_data.path("tables/flights_dirty.csv")
    assert errors.repairs(errors.project_repairs, "flights")["f1"] >= 0.65
