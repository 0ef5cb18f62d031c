"""The metric's products of features and coefficients, beside dense Gaussians."""

import jax
import numpy as np
import pytest
from oneshot_jax.metric._scores import CLASS, GROUP, POOLED, UNUSED
from scipy.special import expit, logsumexp, softmax
from scipy.stats import multivariate_normal, ortho_group

from oneshot_jax import OneShotClassifier
from oneshot_jax import metric as scores
from oneshot_jax.classifier._fitting import calibration
from oneshot_jax.classifier._fitting import metric as fitting

FEATURES, RANK = 6, 2
LEVEL, SIZE = np.array([GROUP, GROUP, CLASS, CLASS, UNUSED, POOLED]), np.array([3.0, 1, 1, 1, 0, 0])


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_those_of_dense_gaussians(seed):
    rng = np.random.default_rng(seed)
    axes = ortho_group.rvs(FEATURES, 6, random_state=rng)[:, :RANK]
    within, total = rng.lognormal(size=(2, 6, RANK + 1))
    metric = scores.Metric(
        LEVEL, SIZE, SIZE[:, None] * rng.normal(size=(6, FEATURES)), axes, within, total, 0.7
    )
    k = scores.Constants(*rng.normal(0, 0.5, len(scores.Constants._fields)))
    classes = scores.Classes(
        *map(np.array, ([1.0, 20.0], rng.normal(size=(2, FEATURES)), [-1, 1], [-1, 2], [1.0, 0.0]))
    )
    x = rng.normal(size=(4, FEATURES))

    def dense(j, variances, trust):
        variances = 1 + expit(trust) * (variances[j] - 1)
        return (
            variances[-1] * np.eye(FEATURES)
            + axes[j].T @ np.diag(variances[:-1] - variances[-1]) @ axes[j]
        )

    def densities(rows, size, mean):
        """By component: of the class's mean, and of the rows given that class."""
        of_mean, of_rows = [], []
        for j in range(6):
            share, signal = expit(k.group_share), 0.7 * np.exp(k.signal)
            doubt = 1 / (1 / (share * signal) + SIZE[j] / ((1 - share) * signal))
            centre = doubt * metric.mean_sum[j] / ((1 - share) * signal)
            noise = dense(j, within, k.within_weight)
            spread = (doubt + (1 - share) * signal) * dense(j, total, k.between_weight)
            after = np.linalg.inv(np.linalg.inv(spread) + size * np.linalg.inv(noise))
            best = after @ (np.linalg.solve(spread, centre) + size * np.linalg.solve(noise, mean))
            of_mean.append(multivariate_normal.logpdf(mean, centre, spread + noise / max(size, 1)))
            of_rows.append(multivariate_normal.logpdf(rows, best, noise + after))
        return np.array(of_mean), np.array(of_rows)

    levels, softening = softmax([k.group_weight, k.class_weight, 0]), np.exp(k.temperature)
    seats = np.array([[3, 1, 0, 0, 0, 1], [0, 0, 1, 1, 0, 1]]) / [[5], [3]]
    unseen = densities(x, 0, np.zeros(FEATURES))[1]
    background = levels @ [
        *(softening * logsumexp(unseen / softening, 0, s[:, None]) for s in seats),
        unseen[-1],
    ]
    expected = []
    for size, mean, group, own, added in zip(*classes, strict=True):
        of_mean, of_rows = densities(x, size, mean)
        member = seats * np.exp(of_mean / softening) if added else np.eye(6)[[group, own]]
        weight = levels @ [*(member / member.sum(1, keepdims=True)), np.eye(6)[-1]]
        scale = np.exp(k.scale + k.few_scale / size + k.added_scale * added)
        expected.append(
            scale * (weight @ of_rows - background) + k.few_offset / size + k.added_offset * added
        )

    found = scores.log_odds(
        scores.row_features(metric, k, x), scores.class_coefficients(metric, k, classes)
    )
    np.testing.assert_allclose(found, np.transpose(expected), rtol=1e-8)


def test_calibration_lowers_its_loss_and_moves_every_constant(digits, monkeypatch):
    seen, calibrate = {}, calibration.calibrate

    def recording(trials, *rest):
        seen.update(trials=trials, constants=calibrate(trials, *rest))
        return seen["constants"]

    monkeypatch.setattr(fitting, "calibrate", recording)
    OneShotClassifier().fit(digits.x, digits.y)
    for trial in seen["trials"]:
        # Every familiar class counts once, whatever its number of rows.
        tested = trial.y >= 0
        weights = np.bincount(trial.y[tested], trial.familiar_weight[tested], 7)
        np.testing.assert_allclose(weights[trial.familiar[trial.familiar >= 0]], 1)
    start, loss = calibration.default_constants(64), jax.jit(calibration.trial_loss)
    before, after = (
        np.mean([loss(k, trial) for trial in seen["trials"]]) for k in (start, seen["constants"])
    )
    assert after < 0.9 * before
    assert np.all(np.abs(np.subtract(seen["constants"], start)) > 1e-4)
