"""`to_jax` and the pure functions give the estimator's answers, under JAX's transformations."""

import jax
import numpy as np
import pytest

from oneshot_jax import OneShotClassifier, metric


def test_the_functions_give_the_estimators_answers_after_edits(model, digits):
    x, new = digits.x_test[:40], digits.x_pool[digits.y_pool == 8][:1]
    before = model.to_jax()
    model.partial_fit(new, [8], classes=range(10)).relabel({1: 2}).set_params(novelty_prior=0.3)
    params = model.to_jax()
    assert metric.log_proba(before, x).shape == (40, 7)
    for function, method in (
        (metric.log_proba, model.predict_log_proba),
        (metric.scores, model.decision_function),
        (metric.novelty_score, model.novelty_score),
    ):
        np.testing.assert_allclose(jax.jit(function)(params, x), method(x), 1e-4, 1e-3)
    slope = jax.grad(lambda x: metric.log_proba(params, x)[0] + metric.novelty_score(params, x))
    assert np.isfinite(slope(x[0])).all()


def test_rows_may_have_any_leading_axes(fitted, digits):
    params, x = fitted.to_jax(), digits.x_test[:6]
    expected = metric.log_proba(params, x)
    mapped = jax.vmap(metric.log_proba, (None, 0))(params, x)
    for found in (mapped, metric.log_proba(params, x.reshape(2, 3, -1)).reshape(6, -1)):
        np.testing.assert_allclose(found, expected, 1e-4, 1e-3)
    with pytest.raises(ValueError, match="takes 64 features"):
        metric.log_proba(params, x[:, 1:])


def test_gradients_match_differences(fitted, digits, float64):
    params, x = fitted.to_jax(), digits.x_test[0]
    step = 1e-4 * np.random.default_rng(0).normal(size=64)

    @jax.jit
    def answer(x):
        return metric.log_proba(params, x)[3] + metric.novelty_score(params, x)

    difference = float(answer(x + step) - answer(x - step)) / 2
    assert float(jax.grad(answer)(x) @ step) == pytest.approx(difference, rel=1e-3)


def test_an_exported_model_takes_any_number_of_rows(fitted, digits):
    params = fitted.to_jax()
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 64"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: metric.log_proba(params, x)))(rows)
    x = digits.x_test[:3].astype(np.float32)
    np.testing.assert_allclose(exported.call(x), fitted.predict_log_proba(x), 1e-4, 1e-3)


def test_features_that_float32_cannot_hold_are_warned_of(digits):
    model = OneShotClassifier(n_sweeps=1).fit(digits.x[:7] + 1e9, digits.y[:7])
    with pytest.warns(UserWarning, match="too extreme for float32"):
        model.to_jax()
