import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.extend.random import threefry_2x32
from scipy import special, stats

from oneshot_jax._core import draw_gamma, draw_normal, log1p, log_beta
from oneshot_jax._core.random import threefry
from oneshot_jax.hierarchy._proposal import _gamma_like

KEY, DRAWS = jax.random.key(0), 200_000
SHAPES = [0.05, 0.3, 0.999, 1.0, 2.5, 30.0, 1000.0, 1e5]
gamma = jax.jit(draw_gamma)


@given(st.lists(st.integers(0, 2**32 - 1), min_size=4, max_size=4))
def test_threefry_gives_the_bits_that_jax_does(words):
    words = jnp.array(np.array(words, np.uint32))
    ours = threefry(words[:2], words[2], words[3])
    np.testing.assert_array_equal(ours, threefry_2x32(words[:2], words[2:]))


def test_normal_draws_are_normal_and_uncorrelated():
    draws = np.asarray(draw_normal(KEY, jnp.zeros(DRAWS)))
    assert stats.kstest(draws, "norm").pvalue > 1e-3
    assert stats.pearsonr(draws[1:], draws[:-1]).pvalue > 1e-3


def gamma_p_value(draws, shape):
    """Draws raised to the smallest float are spread evenly over the mass below it."""
    tiny, levels = np.finfo(draws.dtype).tiny, stats.gamma.cdf(np.asarray(draws, float), shape)
    levels *= np.where(draws <= tiny, np.random.default_rng(0).random(len(draws)), 1)
    return stats.kstest(levels, "uniform").pvalue


@pytest.mark.parametrize("shape", SHAPES)
def test_gamma_passes_a_ks_test(shape):
    assert gamma_p_value(gamma(KEY, jnp.full(DRAWS, shape)), shape) > 1e-3


@pytest.mark.usefixtures("float64")
def test_gamma_passes_in_float64_with_mixed_shapes():
    draws = gamma(KEY, jnp.array(SHAPES)[:, None], jnp.zeros((len(SHAPES), DRAWS)))
    assert draws.dtype == jnp.float64
    assert min(map(gamma_p_value, draws, SHAPES)) > 1e-3 / len(SHAPES)


@pytest.mark.parametrize("shape", [0.3, 1.0, 30.0])
def test_keeping_rejected_values_leaves_the_distribution_invariant(shape):
    current = jnp.asarray(np.random.default_rng(0).gamma(shape, size=DRAWS))
    draws = gamma(KEY, jnp.full(DRAWS, shape), current)
    assert 0 < np.mean(draws == current) < 0.06
    assert gamma_p_value(draws, shape) > 1e-3


def test_the_ks_test_catches_a_gamma_that_never_rejects():
    normal = np.random.default_rng(0).normal(size=DRAWS)
    assert gamma_p_value(np.abs(2 / 3 * (1 + normal / 6**0.5) ** 3), 1.0) < 1e-6


def test_gamma_passes_nan_on_and_does_not_hang():
    assert np.isnan(gamma(KEY, jnp.array([jnp.nan, 2.0]))).tolist() == [True, False]


@pytest.mark.parametrize("shape", [0.2, 1.0, 40.0])
def test_the_split_merge_proposal_has_the_density_that_it_reports(shape):
    shapes, grid = jnp.full(DRAWS, shape), np.linspace(-25, 5, DRAWS)
    draws, _ = _gamma_like(KEY, shapes, shapes[:0])
    _, log_density = _gamma_like(KEY, shapes, jnp.exp(grid))
    cdf = np.cumsum(np.exp(np.asarray(log_density, float))) * (grid[1] - grid[0])
    assert stats.kstest(np.log(draws), lambda x: np.interp(x, grid, cdf)).pvalue > 1e-3


@given(st.floats(-4, 6), st.floats(-4, 6))
def test_log_beta_is_accurate_in_float32(log_a, log_b):
    a, b = np.float32(10**log_a), np.float32(10**log_b)
    exact = special.betaln(float(a), float(b))
    assert log_beta(jnp.array(a), jnp.array(b)) == pytest.approx(exact, rel=2e-6, abs=1e-5)


def test_log1p_keeps_small_arguments_under_jit():
    x = np.concatenate([np.geomspace(1e-12, 1e6, 200), -np.geomspace(1e-12, 0.9, 200)], dtype="f")
    np.testing.assert_allclose(jax.jit(log1p)(x), np.log1p(x.astype(float)), rtol=5e-7)
