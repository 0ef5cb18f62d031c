"""Geweke (2004): alternating a sweep with fresh data must leave the prior as it is.

The chains are independent and start from exact draws, so their ends are compared with other exact
draws by two-sample tests. This runs in float64, where small alphas' draws do not underflow.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats as sps

from oneshot_jax import hierarchy
from oneshot_jax.hierarchy import Exponential, Gamma, Prior, _levels
from tests.generative import draw_states, draw_stats

COUNTS, FEATURES, CHAINS, SWEEPS = [1, 2, 4, 1], 2, 4000, 25
# Tighter than the presets, whose prior draws leave the range of floats. No floor: it is
# not part of the generative model.
PRIORS = {
    "default": Prior(
        nu=Gamma(4.0, 4.0),
        tau0=Gamma(4.0, 4.0),
        a0=Gamma(6.0, 1.5),
        scale=Gamma(4.0, 3.0),
        alpha=Gamma(6.0, 1.5),
        variance_floor=0.0,
    ),
    "paper": Prior.paper()._replace(
        tau0=Gamma(4.0, 4.0), a0=3.0, alpha=Exponential(Gamma(10.0, 200.0)), variance_floor=0.0
    ),
}

pytestmark = pytest.mark.usefixtures("float64")


def summaries(state):
    state = jax.tree.map(np.asarray, state)
    chain = np.arange(len(state.parent))
    found = {
        "groups": np.array([len(set(parent)) for parent in state.parent]),
        "together": state.parent[:, 0] == state.parent[:, 2],
        **{
            name: value.reshape(len(chain), -1)[:, 0]
            for name, value in state.hyper._asdict().items()
        },
    }
    for c in (0, 2):
        m, t, alpha = (v[chain, state.parent[:, c], 0] if v.ndim > 1 else v for v in state.groups)
        mean, precision = state.mean[:, c, 0], state.precision[:, c, 0]
        found |= {
            f"mean {c}": mean,
            f"precision {c}": precision,
            f"m {c}": m,
            f"t {c}": t,
            f"alpha {c}": alpha,
            f"mean about m {c}": (mean - m) ** 2 * precision * state.hyper.nu,
            f"precision about t {c}": np.log(precision / t) ** 2 * alpha,
            f"m about zero {c}": m**2 * state.hyper.tau0,
            f"t about scale {c}": np.log(t / state.hyper.scale[:, 0]) ** 2 * state.hyper.a0,
        }
    return found


def smallest_p_value(prior, learn_tree=True):
    """The least p-value over the summaries, with Bonferroni's correction."""
    rng = np.random.default_rng(0)
    start, exact = (draw_states(rng, prior, len(COUNTS), FEATURES, n) for n in (CHAINS, 3 * CHAINS))
    sweep = jax.jit(jax.vmap(lambda k, s, d: hierarchy.step(k, s, d, prior, learn_tree=learn_tree)))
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


@pytest.mark.parametrize("name", PRIORS)
def test_sweeps_preserve_the_joint_distribution(name):
    p, summary = smallest_p_value(PRIORS[name])
    assert p > 1e-3, summary


def test_a_wrong_class_conditional_is_caught(monkeypatch):
    right = _levels.class_posterior

    def wrong(*args):
        posterior = right(*args)
        return posterior._replace(shape=posterior.shape + 0.5)

    monkeypatch.setattr(_levels, "class_posterior", wrong)
    assert smallest_p_value(PRIORS["default"], learn_tree=False)[0] < 1e-6


def test_a_wrong_alpha_conditional_is_caught(monkeypatch):
    right = _levels._metropolis_alpha
    monkeypatch.setattr(
        _levels, "_metropolis_alpha", lambda key, a, size, rate: right(key, a, size - 0.5, rate)
    )
    assert smallest_p_value(PRIORS["paper"], learn_tree=False)[0] < 1e-6
