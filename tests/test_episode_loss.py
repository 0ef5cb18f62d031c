"""`metric.episode_loss` is the loss that the estimator itself would have on the episode."""

import copy

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oneshot_jax import OneShotClassifier, metric


@pytest.fixture(scope="module")
def episode(digits):
    """One, two and four examples of three new digits, and some queries of each."""
    rows = [np.flatnonzero(digits.y_pool == d)[:n] for d, n in ((7, 1), (8, 2), (9, 4))]
    rows, asked = np.concatenate(rows), np.flatnonzero(digits.y_test > 6)[:30]
    return digits.x_pool[rows], digits.y_pool[rows], digits.x_test[asked], digits.y_test[asked]


def estimators_loss(model, support, taught, query, asked):
    grown = copy.copy(model).partial_fit(support, taught).remove_classes(model.classes_)
    log_proba = grown.predict_log_proba(query)
    return -log_proba[np.arange(len(asked)), np.searchsorted(grown.classes_, asked)].mean()


def test_it_equals_the_estimators_loss_after_partial_fit(fitted, episode):
    found = metric.episode_loss(fitted.to_jax(), *episode)
    assert found == pytest.approx(estimators_loss(fitted, *episode), rel=2e-3)


def test_it_does_so_for_an_uncalibrated_model(digits, episode):
    model = OneShotClassifier().fit(digits.x[:14], digits.y[:14])
    assert not model.calibrated_
    found = metric.episode_loss(model.to_jax(), *episode)
    assert found == pytest.approx(estimators_loss(model, *episode), rel=2e-3)


@given(seed=st.integers(0, 10**6))
def test_order_numbering_and_padding_do_not_matter(fitted, episode, seed):
    (support, taught, query, asked), rng = episode, np.random.default_rng(seed)
    params, order, names = fitted.to_jax(), rng.permutation(len(taught)), rng.permutation(10) - 5
    padded = np.vstack([query, query[:2]]), names[np.append(asked, [0, 1])]
    found = metric.episode_loss(params, support[order], names[taught[order]], *padded)
    assert found == pytest.approx(float(metric.episode_loss(params, *episode)), rel=1e-4)


def test_gradients_match_finite_differences_under_vmap(fitted, episode):
    (support, taught, query, asked), params = episode, fitted.to_jax()
    rng = np.random.default_rng(0)
    # The paper's model is very steep in pixels that never vary.
    ways = [rng.normal(size=x.shape) * (query.std(0) > 2) for x in (support, query)]

    def loss(shift):
        moved = support + shift[0] * ways[0], query + shift[1] * ways[1]
        return metric.episode_loss(params, moved[0], taught, moved[1], asked)

    values, slopes = jax.vmap(jax.value_and_grad(loss))(0.02 * np.vstack([np.eye(2), -np.eye(2)]))
    np.testing.assert_allclose(
        slopes.mean(0), (values[:2] - values[2:]) / 0.04, rtol=0.03, atol=2e-4
    )
    assert np.abs(slopes).min() > 1e-3


def test_wrong_shapes_are_named(fitted, episode):
    support, taught, query, asked = episode
    with pytest.raises(ValueError, match="one label"):
        metric.episode_loss(fitted.to_jax(), support, taught[1:], query, asked)
    with pytest.raises(ValueError, match="takes 64 features"):
        metric.episode_loss(fitted.to_jax(), support[:, :9], taught, query, asked)
