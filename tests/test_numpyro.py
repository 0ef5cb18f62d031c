"""The NumPyro models and kernels, and the Gibbs sampler against NUTS and against the truth."""

import functools

import jax
import numpy as np
import optax
import pytest
from numpyro.infer import MCMC, SVI, Predictive, Trace_ELBO, autoguide
from numpyro.infer.util import log_density
from scipy import stats as sps

from benchmarks import against_nuts, calibration
from benchmarks.generative import PRIORS, draw_state, draw_stats
from oneshot_jax import bayesnet, hierarchy
from oneshot_jax.bayesnet._distributions import TableCoordinates
from oneshot_jax.diagnostics import _nuts as nuts
from oneshot_jax.diagnostics import _report
from tests import all_graphs

KEY, COUNTS, TREE = jax.random.key(0), [1, 2, 30, 8], np.array([3, 0, 3, 1])
SIZES = [3, 2, 4, 2]


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("name", PRIORS)
def test_the_hierarchys_log_joint_equals_numpyros(name):
    rng, prior = np.random.default_rng(0), against_nuts.PRIORS[name]
    for tree in (TREE, TREE * 0, TREE[::-1]):
        state, other = (draw_state(rng, PRIORS[name], 4, 3, tree) for _ in range(2))
        fixed = {
            k: v + 0 * getattr(state.hyper, k)
            for k in state.hyper._fields
            if isinstance(v := getattr(prior, k, None), float)
        }
        state, stats = (
            state._replace(hyper=state.hyper._replace(**fixed)),
            draw_stats(rng, other, COUNTS),
        )
        sites = hierarchy.site_values(state, prior)
        theirs, _ = log_density(hierarchy.numpyro_model, (stats, prior, tree), {}, sites)
        assert float(jax.jit(hierarchy.log_joint)(state, stats, prior)) == pytest.approx(
            float(theirs), rel=1e-8
        )


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("prior", [bayesnet.Prior.paper(), bayesnet.Prior.grid()])
def test_the_nets_log_joint_equals_numpyros(prior):
    codes = all_graphs.related_codes(0, 40, SIZES)
    scores = bayesnet.family_scores(codes, SIZES, prior)
    for graph in np.asarray(bayesnet.init(KEY, scores, rungs=4).graphs):
        args = codes, SIZES, prior, scores.parents[range(4), graph]
        theirs, _ = log_density(bayesnet.numpyro_model, args, {"collapsed": True}, {})
        assert float(bayesnet.log_joint(graph, scores)) == pytest.approx(float(theirs), rel=1e-10)


@pytest.mark.usefixtures("float64")
def test_a_tables_coordinates_have_the_dirichlet_density():
    table = TableCoordinates(jax.numpy.array([1.0, 0.3]), np.array([[0, 5, 1]]))
    place = table.sample(KEY)
    for kind, each in enumerate([1.0, 0.3]):

        def row(place, kind=kind):
            return jax.numpy.exp(table.log_tables(place)[kind, 0])

        volume = np.linalg.slogdet(jax.jit(jax.jacfwd(row))(place)[:2, 0])[1]
        expected = sps.dirichlet.logpdf(np.array(row(place)), [each] * 3) + volume + np.log(0.5)
        assert table.log_by_type(place)[kind] == pytest.approx(expected)


@pytest.mark.usefixtures("unoptimised")
def test_the_hierarchys_prior_predictive_matches_an_independent_simulation():
    rng, prior = np.random.default_rng(0), PRIORS["default"]
    ours = [draw_stats(rng, draw_state(rng, prior, 4, 1, TREE), COUNTS) for _ in range(1000)]
    draw = Predictive(hierarchy.numpyro_model, num_samples=1000, parallel=True)
    theirs = jax.jit(lambda key: draw(key, ours[0], prior, TREE, observed=False))(KEY)["moments"]
    assert not theirs[:, 0, 0, 1].any()
    for index, field in enumerate(("mean", "scatter")):
        expected = [np.asarray(getattr(stats, field))[1, 0] for stats in ours]
        assert sps.ks_2samp(theirs[:, 1, 0, index], expected).pvalue > 1e-3


def test_the_nets_prior_predictive_mixes_the_types():
    draw = Predictive(bayesnet.numpyro_model, num_samples=4000, parallel=True)
    args = np.array([[0], [1]]), [2], bayesnet.Prior.paper(), [[]]
    counts = jax.jit(lambda key: draw(key, *args, observed=False))(KEY)["counts_0"]
    # Two rows differ with probability lambda / (2 lambda + 1).
    assert (
        sps.binomtest(int(np.sum(counts[:, 0, 0] == 1)), 4000, (1 / 3 + 0.01 / 1.02) / 2).pvalue
        > 1e-3
    )


def fitted_by_svi(model):
    guide = autoguide.AutoNormal(model)
    svi = SVI(model, guide, optax.adam(0.03), Trace_ELBO())
    return jax.jit(lambda: guide.median(svi.run(KEY, 1000, progress_bar=False).params))()


@pytest.mark.usefixtures("unoptimised")
@pytest.mark.slow
def test_svi_fits_both_models():
    rng = np.random.default_rng(0)
    stats = draw_stats(rng, draw_state(rng, PRIORS["default"], 4, 2, TREE), [500] * 4)
    found = fitted_by_svi(
        functools.partial(hierarchy.numpyro_model, stats, hierarchy.Prior(), TREE)
    )
    np.testing.assert_allclose(found["mean"], stats.mean, atol=0.25)

    codes = np.array([[i % 20, i % 20 // 7] for i in range(200)])
    args = codes, [20, 3], bayesnet.Prior.grid(), [[], [0]]
    found = fitted_by_svi(functools.partial(bayesnet.numpyro_model, *args, continuous=True))
    assert found["lambda_1"] < 0.02 < 1 < found["lambda_0"]


@pytest.mark.slow
def test_mcmc_runs_several_chains_that_learn_the_tree():
    rng, drawn_from = np.random.default_rng(0), hierarchy.Prior(10.0, 0.3, 8.0, 2.0, 20.0)
    stats = draw_stats(rng, draw_state(rng, drawn_from, 4, 30, [0, 1, 0, 1]), [20] * 4)
    settings = {"num_warmup": 100, "num_samples": 50, "num_chains": 3, "progress_bar": False}
    mcmc = MCMC(hierarchy.GibbsKernel(), chain_method="vectorized", **settings)
    mcmc.run(jax.random.PRNGKey(0), stats, hierarchy.Prior())
    draws = mcmc.get_samples(group_by_chain=True)
    assert draws["group_mean"].shape == (3, 50, 4, 30)
    np.testing.assert_allclose(draws["together"].mean(1)[:, 0], [[1, 0, 1, 0]] * 3, atol=0.1)
    assert len(set(draws["log_joint"][:, 0].tolist())) == 3


def test_mistakes_are_named():
    stats = hierarchy.class_stats(np.eye(2), [0, 1], 2)
    with pytest.raises(ValueError, match="a group for each class"):
        hierarchy.numpyro_model(stats, hierarchy.Prior(), [0, -1])
    with pytest.raises(ValueError, match="not a generative model"):
        bayesnet.numpyro_model(np.eye(2, dtype=int), [2, 2], bayesnet.Prior(), [[], []])
    with pytest.raises(ValueError, match="acyclic"):
        bayesnet.numpyro_model(np.eye(2, dtype=int), [2, 2], bayesnet.Prior.paper(), [[1], [0]])


@pytest.mark.slow
@pytest.mark.parametrize("name", PRIORS)
def test_gibbs_agrees_with_nuts_on_mnist_unless_it_is_broken(real_data, name, break_level_one):
    prior = against_nuts.PRIORS[name]
    reference = against_nuts.by_nuts(prior)
    table = nuts.compared(against_nuts.by_gibbs(prior).draws, reference.draws)
    assert reference.divergences == 0
    assert table.filter(like="r_hat").max(axis=None) < 1.01
    assert _report.agreement(table, 0, "").passed
    if name == "default":
        break_level_one()
        table = nuts.compared(against_nuts.by_gibbs(prior).draws, reference.draws)
        assert _report.agreement(table, 0, "").passed is False


def test_the_closed_form_agrees_with_nuts_when_the_type_is_in_doubt():
    codes = np.array([[0, 0]] * 4 + [[1, 1]] * 3 + [[2, 0], [2, 1], [2, 1]])
    table, divergences = nuts.compared_with_closed_form(codes, bayesnet.Prior.paper(), 0)
    assert divergences == 0
    assert table.r_hat_nuts.max() < 1.01
    assert table.z_mean.abs().max() < 3.5
    # The standard net's answer for the first cell, 5 / 6, is well outside that error.
    assert abs(table.mean_nuts[0] - 5 / 6) > 5 * table.mcse_mean_nuts[0]


@pytest.mark.slow
@pytest.mark.usefixtures("float64")
def test_simulation_based_calibration_gives_uniform_ranks():
    p_values = calibration.rank_tests(PRIORS["default"], problems=600, thin=10)
    assert p_values.min() * len(p_values) > 1e-3
