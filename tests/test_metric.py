"""The metric's predictive beside dense matrices, quadrature and NUTS."""

import jax
import numpy as np
import pytest
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from scipy.special import expit, logsumexp, softmax
from scipy.stats import gamma, norm, ortho_group

from oneshot_jax import OneShotClassifier, metric
from oneshot_jax.classifier._fitting import calibration
from oneshot_jax.classifier._fitting import metric as fitting
from oneshot_jax.metric._components import CLASS, GROUP, POOLED, UNUSED
from oneshot_jax.metric._predictive import _steadied

FEATURES, RANK = 6, 2
LEVEL, SIZE = np.array([GROUP, GROUP, CLASS, CLASS, UNUSED, POOLED]), np.array([3.0, 1, 1, 1, 0, 0])
PRECISIONS = np.geomspace(1e-8, 1e3, 6000)


def scores(measured, constants, classes, x, odds=True):
    along = metric.along_axes(measured.axes, x)
    return metric.log_odds(*metric.predictives(measured, constants, classes), x, along, odds)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_those_of_dense_matrices_with_the_precision_summed_over_a_grid(seed):
    rng = np.random.default_rng(seed)
    axes = ortho_group.rvs(FEATURES, 6, random_state=rng)[:, :RANK]
    within, total = rng.lognormal(size=(2, 6, RANK + 1))
    mean_sum = SIZE[:, None] * rng.normal(size=(6, FEATURES))
    measured = metric.Metric(LEVEL, SIZE, mean_sum, axes, within, total, 0.7, 0.0, 0.0)
    k = metric.Constants(*rng.normal(0, 0.5, len(metric.Constants._fields)))
    means = rng.normal(size=(2, FEATURES))
    fields = [1.0, 20.0], means, [0.0, 90.0], [-1, 1], [-1, 2], [1.0, 0.0]
    classes, x = metric.Classes(*map(np.array, fields)), rng.normal(size=(4, FEATURES))
    power, alpha, softening = np.exp([k.scale, k.alpha, k.temperature])

    def dense(j, variances, trust):
        variances = 1 + expit(trust) * (variances[j] - 1)
        along = np.diag(variances[:-1] - variances[-1])
        return variances[-1] * np.eye(FEATURES) + axes[j].T @ along @ axes[j]

    def form(rows, centre, covariance):
        gap = np.atleast_2d(rows) - centre
        distance = np.sum(gap * np.linalg.solve(covariance, gap.T).T, 1)
        return distance, np.linalg.slogdet(covariance)[1]

    def by_component(size, mean):
        """The distances and log determinants of the class's mean and of x, and the noise."""
        found = []
        for j in range(6):
            share, signal = expit(k.group_share), 0.7 * np.exp(k.signal)
            unsure = 1 / (1 / (share * signal) + SIZE[j] / ((1 - share) * signal))
            centre = unsure * mean_sum[j] / ((1 - share) * signal)
            noise = dense(j, within, k.within_weight)
            spread = (unsure + (1 - share) * signal) * dense(j, total, k.between_weight)
            after = np.linalg.inv(np.linalg.inv(spread) + size * np.linalg.inv(noise))
            best = after @ (np.linalg.solve(spread, centre) + size * np.linalg.solve(noise, mean))
            (far,), volume = form(mean, centre, spread + noise / max(size, 1))
            found.append((far, volume, *form(x, best, noise + after), np.trace(noise)))
        return map(np.array, zip(*found, strict=True))

    def density(distance, volume, rows, squares):
        """For a class whose own `rows` have these `squares`."""

        def tempered(rows, squares):
            return power / 2 * (rows * FEATURES * np.log(PRECISIONS) - squares * PRECISIONS)

        posterior = softmax(
            gamma.logpdf(PRECISIONS, alpha, scale=1 / alpha)
            + np.log(PRECISIONS)
            + tempered(rows, squares)
        )
        return logsumexp(tempered(1, distance[:, None]), 1, posterior) / power - volume / 2

    levels = softmax([k.group_weight, k.class_weight, 0])
    seats = np.array([[3, 1, 0, 0, 0, 1], [0, 0, 1, 1, 0, 1]]) / [[5], [3]]
    _, _, distance, volume, _ = by_component(0, np.zeros(FEATURES))
    unseen = np.array([density(*one, 0, 0) for one in zip(distance, volume, strict=True)])
    background = levels @ [
        *(softening * logsumexp(unseen / softening, 0, s[:, None]) for s in seats),
        unseen[-1],
    ]
    expected = []
    for size, mean, scatter, group, own, added in zip(*classes, strict=True):
        far, mean_volume, distance, volume, noise = by_component(size, mean)
        inferred = seats * np.exp(-(far + mean_volume) / (2 * softening))
        member = inferred if added else np.eye(6)[[group, own]]
        weight = levels @ [*(member / member.sum(1, keepdims=True)), np.eye(6)[-1]]
        squares = scatter * FEATURES / (weight @ noise) + weight @ far
        odds = density(weight @ distance, weight @ volume, size, squares) - background
        scale = power * np.exp(k.few_scale / size + k.added_scale * added)
        expected.append(scale * odds + k.few_offset / size + k.added_offset * added)
    found = scores(measured, k, classes, x)
    np.testing.assert_allclose(found, np.transpose(expected), rtol=1e-6, atol=1e-7)


@pytest.fixture(scope="module")
def one_component():
    """A class of three rows, and NUTS's predictive density of four more, with its error."""
    within, total = np.array([[1.6, 0.4]]), np.array([[0.5, 1.5]])
    fields = [POOLED], [0.0], [[0.0, 0.0]], [[[1.0, 0.0]]], within, total, 2.0, 0.0, 0.0
    measured = metric.Metric(*map(np.array, fields))
    zeros = metric.Constants(*np.zeros(len(metric.Constants._fields)))
    k = zeros._replace(within_weight=30.0, between_weight=30.0, alpha=np.log(2))
    # Only the scatter's trace is kept, which loses nothing if it has the covariance's shape.
    rows = [1.0, -2.0] + 2 * np.array([[1, -1], [0, 1], [-1, 0]]) * np.sqrt(within)
    x = np.array([[1.0, -2], [0, 0], [4, -1], [-5, 2]])
    mcmc = MCMC(NUTS(metric.numpyro_model), num_warmup=500, num_samples=8000, progress_bar=False)
    mcmc.run(jax.random.key(0), rows, np.zeros(2), within[0], 2 * total[0], 2.0)
    draws = jax.device_get(mcmc.get_samples())
    spread = np.sqrt(within / draws["precision"][:, None, None])
    each = norm.pdf(x, draws["mean"][:, None], spread).prod(2)
    error = each.std(0) / np.sqrt(effective_sample_size(each[None]))
    fields = [3.0], [rows.mean(0)], [3 * rows.var(0).sum()], [-1], [-1], [0.0]
    return measured, k, metric.Classes(*map(np.array, fields)), x, each.mean(0), error


@pytest.mark.parametrize("is_gaussian", [False, True])
def test_the_predictive_is_that_of_the_numpyro_model_and_a_gaussian_is_not(
    one_component, is_gaussian
):
    measured, k, classes, x, sampled, error = one_component
    k = k._replace(alpha=calibration.GAUSSIAN_ALPHA) if is_gaussian else k
    density = np.exp(scores(measured, k, classes, x, odds=False)[:, 0]) / (2 * np.pi)
    assert np.all(np.abs(density - sampled) < 4 * error) != is_gaussian


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("seed", range(5))
def test_rows_that_scatter_too_little_count_as_fewer_and_too_much_as_a_longer_mean(seed):
    rng = np.random.default_rng(seed)
    unused = [np.ones(shape) for shape in (6, (6, FEATURES), (6, RANK, FEATURES), (6, 3), (6, 3))]
    measured = metric.Metric(LEVEL, *unused, 1.0, 1.0, 1.0)
    size, variance = np.array([1.0, 6, 6, 6, 6, 600]), np.array([0, 0, 0.3, 1, 2, 0.3])
    mean, none = 3 * rng.normal(size=(6, FEATURES)), np.full(6, -1)
    classes = metric.Classes(size, mean, variance * (size - 1) * FEATURES, none, none, size * 0)
    found = jax.device_get(_steadied(measured, classes))
    # Six rows give their own variance a weight of 0.2, so 0.3 is 0.3 / 0.86 of what is expected.
    np.testing.assert_allclose(found.size[:5], [1, 1, 6 / (1 + 5 * (1 - 0.3 / 0.86)), 6, 6])
    assert found.size[5] > 400
    np.testing.assert_allclose(found.mean[[0, 1, 3]], mean[[0, 1, 3]])
    gained = np.sum(found.mean[4] ** 2 - mean[4] ** 2)
    assert gained == pytest.approx((2 - 1.2) * FEATURES * 5 / 6, rel=1e-4)
    older = _steadied(measured._replace(narrow=0.0, sphere=0.0), classes)
    jax.tree.map(np.testing.assert_allclose, older, classes)


@pytest.mark.usefixtures("float64")
def test_a_class_is_placed_by_the_mean_with_which_it_predicts():
    rng = np.random.default_rng(0)
    axes = ortho_group.rvs(FEATURES, 6, random_state=rng)[:, :RANK]
    mean_sum = SIZE[:, None] * rng.normal(size=(6, FEATURES))
    variances = rng.lognormal(size=(2, 6, RANK + 1))
    measured = metric.Metric(LEVEL, SIZE, mean_sum, axes, *variances, 0.7, 1.0, 1.0)
    fields = [4.0], rng.normal(size=(1, FEATURES)), [60.0], [-1], [-1], [1.0]
    broad, k = metric.Classes(*map(np.array, fields)), calibration.default_constants(FEATURES)
    unsteadied = measured._replace(narrow=0.0, sphere=0.0)
    expected = metric.class_weights(unsteadied, k, _steadied(measured, broad))
    np.testing.assert_allclose(metric.class_weights(measured, k, broad), expected, atol=1e-9)


def test_classes_that_lie_very_far_apart_calibrate_to_numbers():
    y = np.arange(120) % 6
    x = 1e4 * np.eye(6)[y, :5] + np.random.default_rng(0).normal(size=(120, 5))
    model = OneShotClassifier(n_sweeps=1).fit(x, y)
    assert np.isfinite(model.to_jax().head.constants).all()
    assert model.score(x, y) == 1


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
