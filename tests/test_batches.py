"""Rows that are streamed give the model that rows in memory do."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import log_loss

from oneshot_jax import OneShotClassifier
from oneshot_jax.classifier import classifier_record
from oneshot_jax.classifier._fitting import sample
from oneshot_jax.classifier._moments import Moments
from oneshot_jax.classifier._stream import Stream

SIZES = st.lists(st.integers(1, 30), min_size=1, max_size=8)


def in_batches(x, y, size):
    return [(x[i : i + size], y[i : i + size]) for i in range(0, len(y), size)]


def shuffled_rows(sizes):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(50, [1, 7, 0], (len(y), 3)), y


@given(sizes=SIZES, batch=st.integers(1, 40))
def test_the_statistics_are_those_of_the_standardised_rows(sizes, batch):
    x, y = shuffled_rows([2, *sizes])
    scaling, moments = Stream(lambda: in_batches(x, y, batch)).standardised()
    standard = (x - x.mean(0)) / np.sqrt(x.var(0).mean())
    np.testing.assert_allclose(scaling.apply(x), standard, atol=1e-12)
    for found, expected in zip(moments, Moments.of(standard, y, y.max() + 1), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-11)


@given(sizes=SIZES, batch=st.integers(1, 40), most=st.integers(1, 100))
def test_a_sample_is_as_large_and_even_as_it_can_be_whatever_the_batches(sizes, batch, most):
    x, y = shuffled_rows(sizes)
    stream = Stream(lambda: in_batches(x, y, batch))
    keys = stream.sampled_keys(most, 2, seed=0)
    rows, classes = stream.take(keys, np.asarray)
    positions = np.sort(np.argsort(y, kind="stable")[keys])
    np.testing.assert_array_equal(rows, x[positions])
    quota = max(q for q in range(2, 31) if q == 2 or np.minimum(sizes, q).sum() <= most)
    np.testing.assert_array_equal(np.bincount(classes), np.minimum(sizes, quota))


def test_batches_give_the_model_that_fit_does(fitted, digits):
    passes = []

    def read():
        passes.append(1)
        yield digits.x[:0], []
        yield from in_batches(digits.x, digits.y, 37)

    streamed = clone(fitted).fit_batches(read)
    assert len(passes) == {"default": 4, "paper": 2}[fitted.preset]
    assert streamed.super_categories_ == fitted.super_categories_
    np.testing.assert_allclose(
        streamed.predict_proba(digits.x_test), fitted.predict_proba(digits.x_test), atol=1e-4
    )


def test_a_sample_calibrates_while_every_row_counts(digits, monkeypatch):
    known = digits.y_test < 7
    whole = OneShotClassifier().fit(digits.x, digits.y)
    monkeypatch.setattr(sample, "_MOST_ROWS", len(digits.y) * 3 // 4)
    sampled = OneShotClassifier().fit(digits.x, digits.y)
    ours, reference = (
        log_loss(digits.y_test[known], m.predict_proba(digits.x_test[known]))
        for m in (sampled, whole)
    )
    assert reference != ours < 1.25 * reference
    means = Moments.of(classifier_record(sampled).predictor.embed(digits.x), digits.y, 7).mean
    np.testing.assert_allclose(classifier_record(sampled).prototypes.moments.mean, means, atol=1e-9)


def test_memory_does_not_grow_with_the_rows():
    def peak(batches):
        def read():
            rng = np.random.default_rng(0)
            return ((rng.random((500, 64)), np.arange(500) % 7) for _ in range(batches))

        tracemalloc.start()
        stream = Stream(read)
        stream.take(stream.sampled_keys(700, 4, 0), stream.standardised()[0].apply)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(100) < 1.2 * peak(10)


def test_files_read_in_chunks_keep_their_names(digits, tmp_path):
    table = (
        pd.DataFrame(digits.x).add_prefix("pixel ").assign(label=np.char.mod("digit %d", digits.y))
    )
    table.sort_values("label").to_csv(tmp_path / "rows.csv", index=False)

    def read():
        with pd.read_csv(tmp_path / "rows.csv", chunksize=50) as chunks:
            yield from ((chunk.drop(columns="label"), chunk["label"]) for chunk in chunks)

    model = OneShotClassifier("paper").fit_batches(read)
    assert model.feature_names_in_.tolist() == table.columns[:-1].tolist()
    assert model.score(table.drop(columns="label"), table["label"]) > 0.9
    assert not hasattr(model.fit(digits.x, digits.y), "feature_names_in_")


EYE, ONCE = np.eye(2), [(np.eye(2), [0, 1])]


def changing(*later):
    passes = iter([ONCE, later])
    return lambda: next(passes)


@pytest.mark.parametrize(
    ("cause", "batches"),
    [
        ("read only once", lambda: iter(ONCE)),
        ("batch 0 is not", lambda: ONCE[0]),
        ("no rows", list),
        ("batch 1: .*NaN", lambda: [*ONCE, (EYE * np.nan, [0, 1])]),
        ("batch 1: .*3 features.*expecting 2", lambda: [*ONCE, (np.eye(3), [0, 1, 2])]),
        ("batch 1: .*inconsistent numbers", lambda: [*ONCE, (EYE, [0])]),
        ("mix text and numbers", lambda: [*ONCE, (EYE, ["a", "b"])]),
        ("batches changed", changing),
        ("batches changed", lambda: changing((EYE, [0, 0]))),
        ("batches changed", lambda: changing((EYE, [0, 5]))),
    ],
)
def test_wrong_batches_are_named_and_change_nothing(model, cause, batches):
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match=cause):
        model.fit_batches(batches())
    assert pickle.dumps(model) == before
