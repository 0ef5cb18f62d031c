"""Geweke (2004): alternating a sweep with fresh data must leave the prior as it is.

The chains are independent and start from exact draws, so their ends are compared with other exact
draws by two-sample tests. This runs in float64, where small alphas' draws do not underflow.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats as sps

from benchmarks.generative import PRIORS, draw_states, draw_stats, summaries
from oneshot_jax import hierarchy
from oneshot_jax.hierarchy import _levels

COUNTS, FEATURES, CHAINS, SWEEPS = [1, 2, 4, 1], 2, 4000, 25

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("float64")]


def smallest_p_value(prior, **options):
    """The least p-value over the summaries, with Bonferroni's correction."""
    rng = np.random.default_rng(0)
    start, exact = (draw_states(rng, prior, len(COUNTS), FEATURES, n) for n in (CHAINS, 3 * CHAINS))
    sweep = jax.jit(jax.vmap(lambda k, s, d: hierarchy.step(k, s, d, prior, **options)))
    state = jax.tree.map(jnp.asarray, start)
    for keys in jax.random.split(jax.random.key(0), (SWEEPS, CHAINS)):
        state, _ = sweep(keys, state, draw_stats(rng, state, COUNTS))
    assert np.all(state.mean != start.mean)
    ends, exact = summaries(state), summaries(exact)
    p = {
        name: sps.ks_2samp(1.0 * ends[name], 1.0 * exact[name], method="asymp").pvalue
        for name in ends
    }
    worst = min(p, key=p.get)
    return p[worst] * len(p), worst


@pytest.mark.parametrize("thorough", [False, True])
@pytest.mark.parametrize("name", PRIORS)
def test_sweeps_preserve_the_joint_distribution(name, thorough):
    p, summary = smallest_p_value(PRIORS[name], thorough=thorough)
    assert p > 1e-3, summary


def test_a_wrong_class_conditional_is_caught(break_level_one):
    break_level_one()
    assert smallest_p_value(PRIORS["default"], learn_tree=False)[0] < 1e-6


def test_a_wrong_alpha_conditional_is_caught(monkeypatch):
    right = _levels._metropolis_alpha
    monkeypatch.setattr(
        _levels, "_metropolis_alpha", lambda key, a, size, rate: right(key, a, size - 0.5, rate)
    )
    assert smallest_p_value(PRIORS["paper"], learn_tree=False)[0] < 1e-6
