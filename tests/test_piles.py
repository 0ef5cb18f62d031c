"""Learning from a pile, choosing what to label, sets of labels, and wrong labels."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from benchmarks.yardsticks import cold, vectors
from oneshot_jax import OneShotClassifier, load, metric
from oneshot_jax.classifier import _mislabels, classifier_record
from oneshot_jax.classifier._answers import label_sets
from oneshot_jax.classifier._pile import claimed_in_fit, graph, spreading, suggestions

quick = settings(max_examples=25, deadline=None, derandomize=True)


def blobs(sizes, seed=0, spread=0.5):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    return rng.normal(size=(len(sizes), 64))[y] + spread * rng.normal(size=(len(y), 64)), y


def firsts(y):
    return np.unique(y, return_index=True)[1]


def claims(x, y, pile):
    return claimed_in_fit(x, y, pile, np.random.default_rng(0))


@quick
@given(st.integers(1, 300), st.integers(0, 99))
def test_neighbours_are_the_nearest_rows(count, seed):
    z = np.random.default_rng(seed).normal(size=(count, 64)).astype(np.float32) / 8
    found, distance = graph.neighbour_graph(z), cdist(z, z) + np.diag([np.inf] * count)
    expected = np.sort(distance, 1)[:, : min(8, count - 1)]
    np.testing.assert_allclose(np.take_along_axis(distance, found.near, 1), expected, rtol=1e-5)
    np.testing.assert_allclose(found.weights.toarray(), found.weights.toarray().T, atol=1e-6)


def test_spreading_reaches_the_closed_form(monkeypatch):
    monkeypatch.setattr(spreading, "_WALKS_FOLLOWED", 20)
    x, y = blobs([20, 20, 20], spread=2)
    order = np.r_[firsts(y), np.delete(np.arange(60), firsts(y))]
    joined = graph.neighbour_graph(vectors.unit(x[order]).astype(np.float32))
    mass = np.linalg.solve(np.eye(60) - 0.9 * joined.weights.toarray(), np.eye(60, 3))[3:]
    mass /= mass.sum(0) + 0.3 * np.median(mass.sum(0))
    found = spreading.spread_labels(joined, np.arange(3), np.zeros((57, 3)))
    assert found.best.tolist() == mass.argmax(1).tolist()
    np.testing.assert_allclose(found.reach, mass.max(1), rtol=1e-4)


@quick
@given(st.integers(0, 99))
def test_the_lazy_cover_is_the_greedy_one(seed):
    rng = np.random.default_rng(seed)
    similarity, need, covered = rng.random((30, 30)), rng.random(30), rng.random(30) / 2
    for row in suggestions._cover(similarity, need, covered, 6):
        assert row == (np.maximum(similarity, covered) @ need).argmax()
        covered = np.maximum(covered, similarity[row])


def test_classes_take_their_own_rows_from_an_unbalanced_pile_and_no_others():
    x, y = blobs([100, 12, 40, 30, 60])
    shown = firsts(y)[:3]
    pile = np.r_[x, x[50:51].repeat(40, 0)]
    found = claims(x[shown], y[shown], pile)
    assert found.rows.max() < len(x)
    assert not np.isin(shown, found.rows).any()
    assert found.labels.tolist() == y[found.rows].tolist()
    assert (np.bincount(found.labels) > [50, 6, 20]).all()


@pytest.mark.parametrize("strays", [0, 0.5])
def test_the_share_of_rows_without_a_class_is_estimated(strays):
    x, y = blobs([40] * 40, spread=1.2)
    shown = np.flatnonzero((np.arange(len(y)) % 40 < 5) & (y < 40 * (1 - strays)))
    z = vectors.unit(np.r_[x[shown], np.delete(x, shown, 0)]).astype(np.float32)
    found = spreading.stray_share(
        graph.neighbour_graph(z), y[shown], shown >= 0, np.random.default_rng(0)
    )
    # A mean of 100 ranks has a standard error of 0.03, which is 0.08 of the share.
    assert found == (pytest.approx(strays, abs=0.24), len(shown))


def test_classes_that_the_pile_lacks_take_none_of_it():
    x, y = blobs([30] * 30)
    shown = np.arange(len(y)) % 30 < 3
    found = claims(x[shown], y[shown], x[~shown & (y < 18)])
    assert 15 <= len(set(found.labels)) <= found.labels.max() + 1 <= 18


def test_a_pile_of_foreign_rows_teaches_nothing_and_says_so(digits):
    foreign = np.random.default_rng(0).uniform(0, 16, (300, 64))
    with pytest.warns(UserWarning, match="Nothing was learned from the unlabelled"):
        found = claims(digits.x, digits.y, foreign)
    assert (len(found.rows), found.trust(digits.y)) == (0, 1)


@pytest.fixture(scope="module")
def from_pile(digits):
    rows = firsts(digits.y)
    return OneShotClassifier().fit(digits.x[rows], digits.y[rows], unlabelled=digits.x_pool)


def test_a_pile_adds_accuracy_and_calibration_and_costs_no_novelty(digits, from_pile):
    rows, known = firsts(digits.y), digits.y_test < 7
    alone = OneShotClassifier().fit(digits.x[rows], digits.y[rows])
    assert (alone.calibrated_, from_pile.calibrated_) == (False, True)
    x, y = digits.x_test[known], digits.y_test[known]
    assert from_pile.score(x, y) > alone.score(x, y) + 0.05
    proba = from_pile.predict_proba(x)
    assert cold.figures(proba, proba.argmax(1) == y)["ece"] < 0.1
    before, after = (
        roc_auc_score(~known, m.novelty_score(digits.x_test)) for m in (alone, from_pile)
    )
    assert after > before


def test_a_piles_softer_scores_are_saved_and_exported(digits, from_pile, tmp_path):
    assert classifier_record(from_pile).predictor.trust == pytest.approx(1 / 2.1)
    from_pile.save(tmp_path / "model")
    x, again = digits.x_test[:20], load(tmp_path / "model")
    np.testing.assert_array_equal(again.decision_function(x), from_pile.decision_function(x))
    exported = metric.log_proba(from_pile.to_jax(), x)
    np.testing.assert_allclose(exported, from_pile.predict_log_proba(x), atol=1e-3)


def test_odd_piles_work_or_are_refused(digits, model):
    rows, example = firsts(digits.y), digits.x_pool[digits.y_pool == 8][:1]
    x, y = digits.x[rows], digits.y[rows]
    for pile in ([], x[:0], x, example):
        assert OneShotClassifier().fit(x, y, unlabelled=pile).class_count_.sum() <= 8
    for pile in ([], example, example.repeat(20, 0)):
        assert copy.copy(model).partial_fit(example, [8], unlabelled=pile).class_count_[-1] == 1
    for pile, cause in ((x[:, :5], "5 features"), (x * np.nan, "NaN")):
        with pytest.raises(ValueError, match=f"In the unlabelled rows.*{cause}"):
            model.fit(x, y, unlabelled=pile)
    assert model.class_count_.sum() == len(digits.y)


def test_suggestions_find_every_class_and_skip_near_duplicates():
    x, y = blobs([90, 40, 20, 15, 12, 12])
    near = x[0] + 0.02 * np.random.default_rng(1).normal(size=(60, 64))
    pile, y = np.r_[x, near, x[[95] * 40]], np.r_[y, [0] * 60, [1] * 40]
    rows = OneShotClassifier().suggest(pile, 12)
    assert set(y[rows[:7]]) == set(range(6))
    assert np.sort(cdist(pile[rows], pile[rows]), 1)[:, 1].min() > 1
    assert not np.isin(OneShotClassifier().suggest(pile, 100, asked=pile[rows]), rows).any()


def test_a_fitted_model_asks_about_the_classes_that_it_lacks(digits, fitted):
    classes = digits.y_pool[fitted.suggest(digits.x_pool, 10)]
    assert {7, 8, 9} <= set(classes)
    assert np.mean(classes > 6) > np.mean(digits.y_pool > 6) + 0.1


@quick
@given(st.integers(0, 12), st.integers(0, 15), st.booleans(), st.booleans())
def test_any_number_can_be_suggested_from_any_pile(digits, fitted, size, n, same, is_fitted):
    pile = digits.x_pool[np.arange(size) * (not same)]
    model = fitted if is_fitted else OneShotClassifier()
    rows = model.suggest(pile, n, asked=pile[:1]).tolist()
    assert len(set(rows)) == len(rows) == min(n, size)
    assert set(rows) <= set(range(size))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m, x: m.suggest(x, -1), "n == -1"),
        (lambda m, x: m.suggest(x[:, :5], 1), "5 features"),
        (lambda m, x: m.predict_set(x, 90), "coverage must lie between 0 and 1"),
        (lambda m, x: m.suspects(x, [77] * len(x)), r"not among the classes: \[77\]"),
        (lambda m, x: OneShotClassifier().suspects(x, [1] * len(x)), "two classes"),
    ],
)
def test_bad_arguments_are_named(digits, fitted, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(fitted, digits.x_test[:9])


@quick
@given(st.integers(0, 99), st.floats(0, 1))
def test_a_set_is_the_best_classes_whose_total_is_nearest_the_aim(seed, coverage):
    chances = np.random.default_rng(seed).dirichlet([0.5] * 6, 20)
    sets = label_sets(np.log(chances), coverage)
    aim = 1 - 1.5 * (1 - coverage)
    totals = np.cumsum(-np.sort(-chances, 1), 1)
    nearest = np.abs(totals - aim).min(1)
    np.testing.assert_allclose(np.abs((chances * sets).sum(1) - aim), nearest, atol=1e-9)


def test_the_chance_of_a_wrong_label_is_calibrated_on_its_own_model():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.05] * 10, 20_000) + 1e-12
    truth = (chances.cumsum(1) > rng.random((20_000, 1))).argmax(1)
    is_wrong = rng.random(20_000) < 0.1
    label = np.where(is_wrong, (truth + rng.integers(1, 10, 20_000)) % 10, truth)
    own_first = np.take_along_axis(chances, (label[:, None] + np.arange(10)) % 10, 1)
    # Scores that are too sure are put right as well.
    found = _mislabels._wrong(1.5 * np.log(own_first), 10, _mislabels._SCALES)
    assert vectors.calibration_error(found, is_wrong) < 0.015


def spoilt(y, count):
    wrong = np.random.default_rng(0).permutation(len(y))[:count]
    return wrong, np.where(np.isin(np.arange(len(y)), wrong), (y + 3) % 7, y)


def test_wrong_labels_are_found_among_new_rows_by_their_index(digits):
    model, known = OneShotClassifier().fit(digits.x, digits.y), digits.y_test < 7
    x, (wrong, y) = digits.x_test[known], spoilt(digits.y_test[known], 20)
    found = model.suspects(pd.DataFrame(x, index=np.arange(len(x)) + 1000), y, threshold=0)
    assert found.columns.tolist() == ["row", "label", "suggestion", "probability"]
    assert found.probability.is_monotonic_decreasing
    assert np.isin(found.row[:20] - 1000, wrong).mean() > 0.5
    assert all(model.suspects(digits.x[[i]], digits.y[[i]]).empty for i in range(5))


def test_wrong_labels_are_found_among_the_rows_that_were_learned(digits):
    wrong, y = spoilt(digits.y, 20)
    model = OneShotClassifier().fit(digits.x, y)
    found = model.suspects(digits.x, y)
    assert len(set(found.row) ^ set(wrong)) <= 2
    assert (found.suggestion == digits.y[found.row]).mean() >= 0.9
    record, new = classifier_record(model), digits.y_pool < 7
    assert _mislabels._may_have_learned(record, digits.x[::2], y[::2])
    assert not _mislabels._may_have_learned(
        record, digits.x_pool[new][::2], digits.y_pool[new][::2]
    )


@pytest.mark.slow
def test_one_label_a_class_beats_label_spreading_by_four_points(real_data):
    train, (pile, _), (test, truth) = cold.split(*vectors.load("mnist"), 0, 1)
    ours, peer = (method(*train, pile, test) for method in (cold.project, cold.label_spreading))
    assert np.mean(ours.argmax(1) == truth) > np.mean(peer.argmax(1) == truth) + 0.04
