"""A number's node against a closed form and NUTS, and the sampler of gaps against quadrature."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from scipy import stats

from oneshot_jax import TableModel, bayesnet
from oneshot_jax.table import _cloud, _factors, _regression, _scales, _views, table_record

PRECISION, OFFSET_PRECISION = np.array([0.1, 0.5, 2.0]), 0.4


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(40), rng.normal(size=(40, 2))])
    # The last group has one row.
    groups = np.append(rng.integers(3, size=39), 3)
    child = features @ [1, 2, 0] + np.array([-1, 0, 1, 3])[groups] + 0.5 * rng.normal(size=40)
    return features, groups, child


def summed(features, groups, child):
    terms, member = np.column_stack([features, child]), np.eye(4)[groups]
    return bayesnet.NumberStats(terms.T @ terms, member.T @ terms, member.sum(0), np.array(40.0))


def test_the_closed_form_is_the_dense_one(rows):
    features, groups, child = rows
    found = bayesnet.normal_gamma(summed(*rows), PRECISION, np.array(OFFSET_PRECISION), 2.0, 3.0)
    design = np.column_stack([features, np.eye(4)[groups]])
    prior = np.append(PRECISION, [OFFSET_PRECISION] * 4)
    scatter = 3 / 2 * (np.eye(40) + design / prior @ design.T)
    assert found.log_evidence == pytest.approx(stats.multivariate_t(None, scatter, 4).logpdf(child))
    covariance = np.linalg.inv(design.T @ design + np.diag(prior))
    np.testing.assert_allclose(np.r_[found.slopes, found.offsets], covariance @ design.T @ child)
    variances = np.r_[found.slope_variance, found.offset_variance]
    np.testing.assert_allclose(variances, np.diag(covariance))


def test_jax_gives_what_numpy_does_and_has_the_gradient(rows):
    def evidence(precision, xp):
        sums = bayesnet.NumberStats(*map(xp.asarray, summed(*rows)))
        return bayesnet.normal_gamma(sums, xp.asarray(PRECISION), precision).log_evidence

    compiled = jax.jit(jax.vmap(jax.value_and_grad(lambda p: evidence(p, jnp))))
    for point, value, slope in zip([0.2, 2.0], *compiled(jnp.array([0.2, 2.0])), strict=True):
        low, high = (evidence(np.array(point + step), np) for step in (-1e-5, 1e-5))
        assert (value, slope) == pytest.approx((low, (high - low) / 2e-5), rel=1e-3)
    ends = jnp.array([-jnp.inf, 0.5]), jnp.array([0.0, 2.0])
    found = jax.jit(bayesnet.log_student_mass, static_argnums=2)(*ends, 8)
    np.testing.assert_allclose(np.exp(found), np.diff(stats.t(8).cdf(ends), axis=0)[0], 1e-5)


@given(st.floats(-40, 40), st.floats(1e-9, 50), st.sampled_from([2, 4, 8, 30]))
def test_an_intervals_probability_is_scipys(low, width, freedom):
    near, far = sorted([abs(low), abs(low + width)])
    law = stats.t(freedom)
    mass = law.sf(near) - law.sf(far) if low * (low + width) > 0 else 1 - law.sf([near, far]).sum()
    found = bayesnet.log_student_mass(np.array(low), np.array(low + width), freedom)
    # Only a mass that is lost in rounding is approximate.
    assert found == pytest.approx(np.log(mass), abs=1e-3 if mass > 1e-12 else 0.1)


def nuts(*arguments, **settings):
    mcmc = MCMC(NUTS(bayesnet.number_model), num_warmup=300, num_samples=2000, progress_bar=False)
    mcmc.run(jax.random.key(0), *arguments, **settings)
    return {name: np.asarray(draws, float) for name, draws in mcmc.get_samples().items()}


@pytest.mark.slow
def test_the_closed_form_agrees_with_numpyro(rows):
    features, groups, child = rows
    arguments = jnp.asarray(features), groups, jnp.asarray(child), jnp.asarray(PRECISION)
    draws = nuts(*arguments, OFFSET_PRECISION)
    effects = np.hstack([draws["slopes"], draws["offsets"]])

    def largest_gap(offset_precision):
        found = bayesnet.normal_gamma(summed(*rows), PRECISION, np.array(offset_precision))
        mean = np.r_[found.slopes, found.offsets]
        variance = (
            np.r_[found.slope_variance, found.offset_variance] * found.rate / (found.shape - 1)
        )
        measured = np.column_stack([effects, (effects - mean) ** 2, draws["noise_precision"]])
        error = measured.std(0) / np.sqrt(effective_sample_size(measured[None]))
        return np.abs(
            (measured.mean(0) - np.r_[mean, variance, found.shape / found.rate]) / error
        ).max()

    assert largest_gap(OFFSET_PRECISION) < 4 < largest_gap(2 * OFFSET_PRECISION)


@pytest.mark.slow
def test_the_fit_with_heavy_tails_agrees_with_numpyro():
    rng = np.random.default_rng(1)
    groups = rng.integers(6, size=300)
    child = rng.normal(size=6)[groups] + 0.1 * rng.standard_t(2.5, 300)
    parent = _regression.Parent(_views.levels(6), groups.astype(float))
    cell = _scales.Cell(child - 1e-6, child, child + 1e-6)
    found = _regression.regress(cell, [parent], np.ones(300))
    assert found.freedom == 4
    draws = nuts(jnp.ones((300, 1)), groups, jnp.asarray(child), jnp.array([0.01]), 0.01, freedom=4)
    means, scale = draws["slopes"] + draws["offsets"], draws["noise_precision"] ** -0.5

    def largest_gap(estimate):
        return np.abs((estimate - means.mean(0)) / means.std(0)).max()

    plain = np.bincount(groups, child) / np.bincount(groups)
    assert largest_gap(found.base[0] + found.tables[0][0, :-1]) < 0.5 < largest_gap(plain)
    assert abs(np.exp(found.base[1] / 2) - scale.mean()) < scale.std()


@pytest.fixture(scope="module")
def chain():
    """A net in which kind leads to x, x to y, and both to z; and the exact answers for one row."""
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=400)
    x = kind + 0.6 * rng.normal(size=400)
    y = x + np.sin(x) + 0.4 * rng.normal(size=400)
    table = pd.DataFrame({"kind": pd.Categorical(kind), "x": x, "y": y})
    table["z"] = y - 0.7 * (kind == 1) + 0.3 * rng.normal(size=400)
    edges = [("kind", "x"), ("x", "y"), ("y", "z"), ("kind", "z")]
    model = TableModel(required_edges=edges, forbidden_edges=[("kind", "y"), ("x", "z")])
    fitted = table_record(model.fit(table))
    families = [fitted.families.families[index] for index in fitted.families.graphs[0]]
    scales, grid = fitted.scales, np.linspace(-6, 6, 601)

    def density(node, score, **places):
        regression = families[node].regression
        sums = regression.base[:, None, None, None]
        for parent, table in zip(families[node].parents, regression.tables, strict=True):
            sums = sums + fitted.forms[parent].views[0].read(table[:, :-1], places["kxy"[parent]])
        scale = np.sqrt(np.exp(sums[1]) + sums[2])
        return stats.t(regression.freedom, sums[0], scale).pdf(score)

    k, gx, gy = np.ix_(np.arange(3), grid, grid)
    px, py = (fitted.forms[j].views[0].place(scales[j].value(g)) for j, g in ((1, gx), (2, gy)))
    joint = (np.bincount(kind)[k] * density(1, gx, k=k) * density(2, gy, x=px)) * density(
        3, scales[3].score(2.5), k=k, y=py
    )
    joint /= joint.sum()
    return model, joint.sum((1, 2)), scales[1].value(grid), joint.sum((0, 2))


def gaps_to_quadrature(chain):
    """In standard errors: of the kinds' shares and of x's deciles, among independent draws."""
    model, kinds, grid, mass = chain
    rows = np.tile([np.nan, np.nan, np.nan, 2.5], (4000, 1))
    drawn = table_record(model).mixed_net.drawn(rows, np.random.default_rng(0))
    cuts = np.searchsorted(mass.cumsum(), [0.1, 0.5, 0.9])
    expected = np.r_[kinds, mass.cumsum()[cuts] - mass[cuts] / 2]
    seen = np.r_[
        np.bincount(drawn[:, 0].astype(int), minlength=3) / 4000,
        (drawn[:, 1:2] < grid[cuts]).mean(0),
    ]
    return np.abs(seen - expected) / np.sqrt(expected * (1 - expected) / 4000)


def test_answers_about_several_gaps_match_quadrature(chain):
    model, kinds, grid, mass = chain
    # About 500 of the 1,024 particles are effective, so a share's standard error is 0.02 at most.
    np.testing.assert_allclose(model.predict_proba({"z": 2.5}, "kind").iloc[0], kinds, atol=0.06)
    found = model.predict_quantiles({"z": 2.5}, "x", [0.1, 0.5, 0.9]).iloc[0]
    np.testing.assert_allclose(np.interp(found, grid, mass.cumsum()), [0.1, 0.5, 0.9], atol=0.06)


def test_draws_of_several_gaps_match_quadrature(chain):
    assert gaps_to_quadrature(chain).max() < 4


@pytest.mark.parametrize("method", ["_draw_number", "_draw_category"])
def test_a_sampler_that_forgets_its_steering_fails(chain, monkeypatch, method):
    right = getattr(_cloud.Cloud, method)
    monkeypatch.setattr(_cloud.Cloud, method, lambda *arguments: 0 * right(*arguments))
    assert gaps_to_quadrature(chain).max() > 4


def test_large_count_tables_give_what_small_ones_do(chain, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "shop": rng.choice(list("abc"), 200)})
    table["sign"] = np.where((table.x > 0) ^ (table.shop == "a"), "up", "down")
    model = TableModel(required_edges=[("x", "sign"), ("shop", "sign")]).fit(table)
    dense = model.predict_proba({"sign": "up", "x": 1.0}, "shop"), model.predict_proba({}, "sign")
    assert dense[0]["a"].item() < 0.1
    monkeypatch.setattr(_factors, "_DENSE_CELLS", 0)
    np.testing.assert_allclose(
        model.predict_proba({"sign": "up", "x": 1.0}, "shop"), dense[0], 1e-5
    )
    np.testing.assert_allclose(model.predict_proba({}, "sign"), dense[1], 1e-5)
