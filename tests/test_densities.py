"""The kernels' densities, beside SciPy's on the rows themselves."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats as sps
from scipy.spatial.distance import pdist
from scipy.special import gammaln

from benchmarks.generative import draw_state
from oneshot_jax import hierarchy
from oneshot_jax.hierarchy import Exponential, Gamma, Prior, _marginal, _one_shot
from oneshot_jax.hierarchy._places import Places

PRIORS = {
    "default": Prior(a0=Gamma(5.0, 2.0), alpha=Gamma(6.0, 1.0), scale=Gamma(3.0, 2.0)),
    "paper": Prior.paper()._replace(alpha=Exponential(Gamma(5.0, 50.0))),
}
Y = np.array([0, 1, 1, 2, 2, 2, 3])


@pytest.fixture(params=PRIORS)
def case(request, float64):
    rng, prior = np.random.default_rng(1), PRIORS[request.param]
    state = draw_state(rng, prior, 4, 3, parent=np.array([0, 1, 0, 0]))
    x = rng.normal(state.mean[Y], state.precision[Y] ** -0.5)
    return jax.tree.map(jnp.asarray, state), hierarchy.class_stats(x, Y, 4), prior, x


def log_evidence(x, m, t, alpha, nu, floor):
    """log p(rows | level 2), by the textbook Normal-Gamma formula."""
    n = len(x)
    rate = alpha / t + n * (x.var(0) + floor + nu / (nu + n) * (x.mean(0) - m) ** 2) / 2
    gammas = gammaln(alpha + n / 2) - gammaln(alpha) + alpha * np.log(alpha / t)
    return np.sum(
        gammas
        - (alpha + n / 2) * np.log(rate)
        + np.log(nu / (nu + n)) / 2
        - n * np.log(2 * np.pi) / 2
    )


def level2(groups, k):
    return [np.asarray(value[k] if value.ndim else value) for value in groups]


def test_log_joint(case):
    state, stats, prior, x = case
    parent, mean, precision, (m, t, alpha), hyper = jax.device_get(state)
    own = alpha[parent] if alpha.ndim else alpha
    terms = [
        sps.norm.logpdf(x, mean[Y], precision[Y] ** -0.5) - prior.variance_floor * precision[Y] / 2,
        sps.norm.logpdf(mean, m[parent], (hyper.nu * precision) ** -0.5),
        sps.gamma.logpdf(precision, own, scale=t[parent] / own),
        sps.norm.logpdf(m[:2], 0, hyper.tau0**-0.5),
        sps.invgamma.logpdf(t[:2], hyper.a0, scale=hyper.a0 * hyper.scale),
        np.log(np.array([hyper.concentration, 1, 2]) / (hyper.concentration + np.arange(1, 4))),
    ]
    learned = [(value, getattr(prior, name, None)) for name, value in hyper._asdict().items()]
    if alpha.ndim:
        terms.append(sps.expon.logpdf(alpha[:2], scale=1 / hyper.alpha0))
    learned.append((hyper.alpha0, prior.alpha.rate) if alpha.ndim else (alpha, prior.alpha))
    terms += [
        sps.gamma.logpdf(v, p.shape, scale=1 / p.rate) for v, p in learned if isinstance(p, Gamma)
    ]
    expected = sum(map(np.sum, terms))
    assert hierarchy.log_joint(state, stats, prior) == pytest.approx(expected)
    assert hierarchy.log_joint(hierarchy.grow(state, 9), stats, prior) == pytest.approx(expected)


def test_the_predictive_is_a_ratio_of_evidences(case):
    state, stats, prior, x = case
    row, nu = x[:1] + 0.3, float(state.hyper.nu)
    found = hierarchy.log_predictive(state, stats, prior._replace(variance_floor=0.0), row)[0]
    for c in range(4):
        rest = *level2(state.groups, state.parent[c]), nu, 0.0
        rows = x[np.equal(Y, c)]
        assert found[c] == pytest.approx(
            log_evidence(np.r_[rows, row], *rest) - log_evidence(rows, *rest)
        )


def test_the_plug_in_for_one_example_is_that_of_section_5(case):
    state, stats, prior, x = case
    (m, t, alpha), nu = level2(state.groups, 0), float(state.hyper.nu)
    mean = (nu * m + x[0]) / (nu + 1)
    precision = (alpha + 0.5) / (alpha / t + nu / (1 + nu) * (x[0] - m) ** 2 / 2)
    found = hierarchy.log_predictive(
        state, stats, prior._replace(variance_floor=0.0), x, plug_in=True
    )
    np.testing.assert_allclose(found[:, 0], sps.norm.logpdf(x, mean, precision**-0.5).sum(1))


def test_a_new_class_takes_its_most_probable_parent(case):
    state, _, prior, _ = case
    frozen = _one_shot.freeze(state, prior.variance_floor, 2)
    rng, y = np.random.default_rng(0), np.repeat(np.arange(60), np.tile([1, 3], 30))
    x = np.asarray(frozen.groups.mean)[y % 3] + rng.normal(size=(len(y), 3)) * (1 + y[:, None] % 5)

    def score(rows, k):
        rest = np.asarray(frozen.nu[k]), prior.variance_floor
        return frozen.log_share[k] + log_evidence(rows, *level2(frozen.groups, k), *rest)

    expected = [np.argmax([score(x[y == c], k) for k in range(3)]) for c in range(60)]
    assert len(set(expected)) > 1
    assert (
        _one_shot.most_probable_parent(frozen, hierarchy.class_stats(x, y, 60)).tolist() == expected
    )


@pytest.mark.parametrize("rows", [1, 100_000])
def test_float32_tells_close_groups_apart_at_46875_features(rows):
    rng, prior = np.random.default_rng(0), Prior(alpha=30.0, variance_floor=0.0)
    state = jax.tree.map(
        jnp.asarray, draw_state(rng, prior._replace(a0=9.0, scale=1.0, nu=1.0, tau0=1.0), 2, 46_875)
    )
    m, t, _ = level2(state.groups, 0)
    groups = state.groups._replace(
        mean=jnp.stack([m, m + 0.01]), precision=jnp.stack([t, t * 1.001])
    )
    stats = hierarchy.ClassStats(
        jnp.array([1.0 * rows]), state.mean[:1], (rows - 1) / state.precision[:1]
    )
    evidence = _marginal.class_evidence(stats, state.hyper.nu, 0.0)
    found = _marginal.log_marginal(evidence, groups, state.hyper, jnp.arange(2)[:, None])[:, 0]

    mean, scatter, m, t = (np.asarray(a, float) for a in (*stats[1:], *groups[:2]))
    rate = 30 / t + scatter / 2 + rows / (1 + rows) * (mean - m) ** 2 / 2
    exact = (30 * np.log(30 / t) - (30 + rows / 2) * np.log(rate)).sum(1)
    assert float(found[1] - found[0]) == pytest.approx(exact[1] - exact[0], abs=0.2)


def test_compact_places_keep_their_distances_though_two_classes_coincide():
    points = np.random.default_rng(0).normal(size=(6, 4000)).astype(np.float32)
    points[1], points[5], unit = points[0], 0, jnp.ones((1, 2000))
    compact = Places(jnp.asarray(points), unit, unit, jnp.ones(())).compact()
    assert compact.shape == (6, 6)
    # Squared distances are about 8,000, and the ridge adds a ten-thousandth of that.
    np.testing.assert_allclose(pdist(compact, "sqeuclidean"), pdist(points, "sqeuclidean"), atol=1)
