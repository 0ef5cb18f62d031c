"""`discover`, and unlabelled rows in `partial_fit`. Piles have one size, to compile once."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score

from oneshot_jax import OneShotClassifier, plots
from oneshot_jax.classifier._discovery import chain
from oneshot_jax.classifier._discovery.chain import Draws
from oneshot_jax.classifier._discovery.consensus import consensus
from oneshot_jax.classifier._discovery.kernels import Overflow

ROWS = 160
# Classes 0 to 5 are known, in two families. 6 is new in the first, and 7 and 8 make a third.
FAMILY = np.array([0, 0, 0, 1, 1, 1, 0, 2, 2])
NAMES = np.array(["a", "b", "c", "d", "e", "new 1"])


def planted(y, seed):
    rng = np.random.default_rng(0)
    centres = 2 * rng.normal(size=(3, 64))[FAMILY] + 1.5 * rng.normal(size=(9, 64))
    return centres[y] + np.random.default_rng(seed).normal(size=(len(y), 64))


@pytest.fixture(scope="module", params=["default", "paper"])
def known(request):
    y = np.arange(420) % 6
    return OneShotClassifier(request.param).fit(planted(y, 1), NAMES[y])


def test_planted_classes_are_found_placed_and_can_be_learned(known):
    y = np.sort(np.append(np.arange(ROWS - 7) % 9, [6] * 4 + [7] * 2 + [0]))
    x, before = planted(y, 2), known.predict_log_proba(planted(y, 3))
    found = known.discover(x)
    np.testing.assert_array_equal(known.predict_log_proba(planted(y, 3)), before)

    # They are numbered from the largest, and skip a name that is taken.
    assert found.labels.tolist() == np.append(NAMES, ["new 2", "new 3", "new 4"])[y].tolist()
    np.testing.assert_array_equal(found.is_new, y > 5)
    assert found.probability.min() > 0.9
    assert repr(found) == "<Discovery: 57 of 160 rows in 3 new classes>"
    assert {label: set(y[rows]) for label, rows in found.typical.items()} == {
        f"new {c - 4}": {c} for c in (6, 7, 8)
    }
    tree = found.super_categories
    assert tree["new 2"] == known.super_categories_["a"]
    if known.preset == "default":
        assert tree["new 3"] == tree["new 4"] not in known.super_categories_.values()

    grown = copy.copy(known).partial_fit(x[y > 5], found.labels[y > 5], super_categories=tree)
    assert grown.predict(planted(y, 3)).tolist() == found.labels.tolist()
    assert tree.items() <= grown.super_categories_.items()


def test_known_rows_open_nothing_and_merged_classes_keep_their_name(known):
    y = np.arange(ROWS) % 6
    model = copy.copy(known).relabel(dict(zip(NAMES.tolist(), [5, 5, 7, 1, 2, 3], strict=True)))
    found = model.discover(planted(y, 2))
    assert found.labels.tolist() == np.array([5, 5, 7, 1, 2, 3])[y].tolist()
    assert (found.is_new.any(), found.super_categories, found.typical) == (False, {}, {})
    assert set(model.discover(planted(y + 1, 2)).labels[y == 5]) == {8}


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_with_no_labelled_rows_every_class_is_new(preset):
    y, model = np.arange(ROWS) % 9, OneShotClassifier(preset)
    found = model.discover(planted(y, 2))
    assert adjusted_rand_score(y, found.labels) == 1
    assert found.is_new.all()
    assert not hasattr(model, "n_features_in_")
    if preset == "default":
        groups = [found.super_categories[label] for label in found.labels.tolist()]
        assert adjusted_rand_score(FAMILY[y], groups) == 1
        assert model.discover(np.ones((ROWS, 64))).labels.tolist() == [0] * ROWS


def test_a_seed_gives_one_answer_and_granularity_orders_the_counts(digits):
    x = digits.x_test[:ROWS]
    coarse, again, fine = (OneShotClassifier().discover(x, granularity=g) for g in (0.5, 0.5, 2))
    np.testing.assert_array_equal(coarse.probability, again.probability)
    assert 1 < len(coarse.typical) < len(fine.typical)


def test_running_out_of_slots_grows_them_and_repeats_the_sweep(monkeypatch):
    sizes = []

    def sweep(key, model, pile, partition, exact, groups):
        sizes.append((len(partition.parent), len(pile.known.size), groups))
        sums = pile.known._replace(size=np.eye(sizes[-1][0])[0] * ROWS)
        full = Overflow(sizes[-1][0] < 100, groups < 20)
        return model, partition._replace(label=0 * partition.label), sums, full

    monkeypatch.setattr(chain, "sweep", sweep)
    OneShotClassifier().discover(planted(np.arange(ROWS) % 9, 2), n_sweeps=8)
    assert sizes[3:] == [(48, 48, 8), (96, 96, 8), (192, 192, 8), (192, 192, 16)] + 5 * [
        (192, 192, 32)
    ]


@given(seed=st.integers(0, 10**6), known=st.integers(0, 3))
def test_the_consensus_ignores_how_draws_number_their_new_classes(seed, known):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(known + 3), [5] * known + [9, 7, 5])
    names = [np.append(np.arange(known), known + rng.permutation(8)) for _ in range(10)]
    labels = np.array([name[truth] for name in names])
    labels[[2, 9], -1] = labels[[2, 9], 0]
    found = consensus(Draws(labels, np.zeros_like(labels)), known, 1)
    np.testing.assert_array_equal(found.label, truth)
    assert found.probability.tolist() == [1] * (len(truth) - 1) + [0.8]


def test_rows_that_are_given_other_classes_leave_no_class_empty():
    labels = np.tile([0, 1, 1, 1, 2, 3, 3], (4, 1))
    found = consensus(Draws(labels, 0 * labels), 1, 1, lambda _: np.array([0, 0, 1, 1, 3, 3, 3]))
    assert found.label.tolist() == [0, 0, 2, 2, 1, 1, 1]
    assert found.probability.tolist() == [1, 0, 1, 1, 0, 1, 1]
    assert len(found.parent) == 2


def test_unlabelled_rows_sharpen_only_the_small_classes_given(digits):
    model = OneShotClassifier().fit(digits.x, digits.y)
    new, is_new = [7, 8, 9], digits.y_test > 6
    examples = [digits.x_pool[digits.y_pool == digit][0] for digit in new]
    plain = copy.copy(model).partial_fit(examples, new)
    sharp = copy.copy(model).partial_fit(examples, new, unlabelled=digits.x_pool)
    assert sharp.class_count_[:7].tolist() == model.class_count_.tolist()
    assert sharp.class_count_[7:].min() > 5
    assert sharp.class_count_[7:].mean() > 20
    before, after = (m.score(digits.x_test[is_new], digits.y_test[is_new]) for m in (plain, sharp))
    assert after > before + 0.05
    with pytest.raises(ValueError, match="features"):
        model.partial_fit(examples, new, unlabelled=digits.x_pool[:, :5])
    assert len(model.classes_) == 7


def test_bad_arguments_are_named(known):
    x = planted(np.zeros(4, int), 0)
    for options, message in (
        ({"granularity": 0}, "positive"),
        ({"granularity": np.nan}, "positive"),
        ({"n_sweeps": 1}, "n_sweeps"),
    ):
        with pytest.raises(ValueError, match=message):
            known.discover(x, **options)
    for rows, message in ((x[:, :3], "features"), (x * np.nan, "NaN"), (x[:0], "0 sample")):
        with pytest.raises(ValueError, match=message):
            known.discover(rows)
    with pytest.raises(ValueError, match="no granularity"):
        OneShotClassifier("paper").discover(x, granularity=2)


def test_the_picture_has_each_new_class_with_its_typical_images(known):
    x = planted(np.arange(ROWS) % 9, 2)
    found, texts = known.discover(x), pd.Series([r"$\oops$"] * ROWS, np.arange(ROWS) + 5)
    ax = plots.discovery(known, found, images=x.reshape(-1, 8, 8))
    shown = {image.images[0].get_array().tobytes() for image in ax.child_axes}
    assert shown == {x[row].tobytes() for rows in found.typical.values() for row in rows[:6]}
    ax = plots.discovery(known, found, texts=texts, most=2)
    ax.figure.canvas.draw()
    assert sum(r"$\oops$" in text.get_text() for text in ax.texts) == 2
    assert ax.get_title() == "The 2 largest of 3 new classes"
    with pytest.raises(ValueError, match="160 rows were sorted, but 3"):
        plots.discovery(known, found, texts=texts[:3])
    pyplot.close("all")
