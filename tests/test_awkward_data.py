"""Data that are ordinary but untidy need no settings, and what is wrong with them is said."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from oneshot_jax import OneShotClassifier, UncalibratedFitWarning
from oneshot_jax.classifier._fitting.columns import column_bounds, column_units

only_default = pytest.mark.parametrize("fitted", ["default"], indirect=True)


def accuracy(model, digits, units=1):
    known = digits.y_test < 7
    return model.score(digits.x_test[known] * units, digits.y_test[known])


def bounds_of(x, y):
    return column_bounds(x, y, np.stack([x.min(0), x.max(0)]))


@only_default
def test_columns_may_have_any_units(fitted, digits):
    scores = []
    for seed in (0, 1):
        units = 10 ** np.random.default_rng(seed).uniform(-6, 6, 64)
        scores.append(accuracy(clone(fitted).fit(digits.x * units, digits.y), digits, units))
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    assert min(scores) > accuracy(fitted, digits) - 0.03


@only_default
def test_a_price_does_not_drown_columns_of_zeros_and_ones(fitted, digits):
    def features(x):
        price = np.random.default_rng(0).lognormal(6, 1, len(x))
        return np.column_stack([price, x[:, 1:] > 8])

    model = clone(fitted).fit(features(digits.x), digits.y)
    known = digits.y_test < 7
    assert model.score(features(digits.x_test[known]), digits.y_test[known]) > 0.85


def test_pixels_keep_their_one_unit(digits):
    assert column_units(digits.x, digits.y) == 1


@only_default
def test_an_absurd_cell_is_pointed_out_and_does_no_harm(fitted, digits):
    x = pd.DataFrame(digits.x, columns=[f"pixel {i}" for i in range(64)], copy=True)
    x.loc[3, "pixel 20"] = 1e12
    with pytest.warns(UserWarning, match="'pixel 20' has the value 1e.12, .* between 0 and 16"):
        model = clone(fitted).fit(x, digits.y)
    test = pd.DataFrame(digits.x_test, columns=x.columns)[digits.y_test < 7]
    assert model.score(test, digits.y_test[digits.y_test < 7]) > accuracy(fitted, digits) - 0.01
    # It was learned at the bound, and is forgotten at the bound.
    model.forget(x[3:4], digits.y[3:4])


@only_default
def test_an_absurd_cell_in_a_later_example_is_pointed_out(model, digits):
    with pytest.warns(UserWarning, match="column 0 has the value -9999"):
        model.partial_fit([[-9999, *digits.x[0, 1:]]], [8])


@pytest.mark.parametrize("seed", range(20))
def test_only_the_column_with_an_absurd_cell_is_mended(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(12, 300), rng.integers(1, 12)
    y = np.arange(rows) % 3
    x = (rng.standard_t(6, (rows, columns)) + y[:, None]) * 10 ** rng.uniform(-8, 8, columns)
    assert not bounds_of(x, y).is_spoilt.any()
    row, column = rng.integers(rows), rng.integers(columns)
    spoilt = x.copy()
    spoilt[row, column] = rng.choice([-1e6, 1e6]) * np.abs(x).max()
    mended = bounds_of(spoilt, y).mended(spoilt)
    assert np.argwhere(mended != spoilt).tolist() == [[row, column]]
    assert x[:, column].min() <= mended[row, column] <= x[:, column].max()


def test_a_value_that_is_typical_of_a_rare_class_is_not_absurd():
    y = np.repeat([0, 1, 2], [300, 300, 4])
    x = np.random.default_rng(0).normal(size=(len(y), 3))
    x[y == 2, 0] += 1e6
    assert not bounds_of(x, y).is_spoilt.any()


@only_default
def test_a_few_wrong_labels_cost_little(fitted, digits):
    y = digits.y.copy()
    y[::20] = np.roll(y[::20], 1)
    assert np.mean(y != digits.y) > 0.03
    assert accuracy(clone(fitted).fit(digits.x, y), digits) > accuracy(fitted, digits) - 0.02


@only_default
def test_copies_of_an_example_teach_what_the_example_does(fitted, digits):
    example = digits.x_pool[digits.y_pool == 8][:1]
    copies = example + np.random.default_rng(0).normal(0, 0.05, (6, 64))
    once = copy.copy(fitted).partial_fit(example, [8]).predict_proba(digits.x_test)
    often = copy.copy(fitted).partial_fit(copies, [8] * 6).predict_proba(digits.x_test)
    np.testing.assert_allclose(often, once, atol=0.05)


@only_default
def test_foreign_rows_stay_novel_as_the_model_grows(model, digits):
    noise = np.random.default_rng(0).uniform(0, 16, (50, 64))
    model.partial_fit(digits.x_pool[:7], 100 + np.arange(7))
    assert np.mean(model.novelty_proba(noise) > 0.5) > 0.9
    assert np.mean(model.novelty_proba(digits.x_test[digits.y_test < 7]) > 0.5) < 0.1


def test_a_fit_on_one_example_a_class_says_so_and_still_flags_foreign_rows(digits):
    with pytest.warns(UncalibratedFitWarning, match="too few examples to calibrate on"):
        model = OneShotClassifier().fit(digits.x[:7], digits.y[:7])
    assert not model.calibrated_
    noise = np.random.default_rng(0).uniform(0, 16, (50, 64))
    assert np.mean(model.novelty_proba(noise) > 0.5) > 0.85
    assert np.mean(model.novelty_proba(digits.x_test[digits.y_test < 7]) > 0.5) < 0.1


def test_only_the_default_is_calibrated(fitted):
    assert fitted.calibrated_ == (fitted.preset == "default")
