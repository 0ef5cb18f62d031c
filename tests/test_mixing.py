"""Chains find planted trees from either end, and are never held back by a lack of slots."""

import functools

import jax
import numpy as np
import pytest

from benchmarks.generative import draw_state, draw_stats, partition
from oneshot_jax import hierarchy
from oneshot_jax.classifier._fitting.tree import with_room
from oneshot_jax.hierarchy import Prior

pytestmark = pytest.mark.slow

TREE, COUNTS, FEATURES = np.repeat(np.arange(3), 4), [1, 1, 20, 50] * 2 + [1, 2, 5, 20], 300
KEY = jax.random.key(0)
# The prior that is sampled, and the values from which the data are drawn. Alphas near zero,
# which the paper's prior allows, would draw rows beyond the range of floats.
CASES = {
    "default": (Prior(), Prior(nu=2.0, tau0=3.0, a0=8.0, scale=2.0, alpha=20.0)),
    "paper": (Prior.paper(), Prior.paper()._replace(tau0=0.2, alpha=20.0)),
}


def planted(name, seed):
    rng = np.random.default_rng(seed)
    return draw_stats(rng, draw_state(rng, CASES[name][1], len(TREE), FEATURES, TREE), COUNTS)


@pytest.mark.parametrize("name", CASES)
def test_chains_from_one_group_and_from_singletons_find_the_planted_tree(name):
    prior = CASES[name][0]

    def chain(key, start, stats):
        init_key, run_key = jax.random.split(key)
        return hierarchy.run(
            run_key, hierarchy.init(init_key, stats, prior, start), stats, prior, 200
        )

    chains = jax.jit(jax.vmap(chain, (0, 0, None)))
    starts = np.array([0 * TREE, np.arange(len(TREE))])
    for seed in range(3):
        ends, info = chains(jax.random.split(jax.random.key(seed)), starts, planted(name, seed))
        assert [partition(parent) for parent in ends.parent] == [partition(TREE)] * 2
        assert not info.overflow.any()
    if name == "paper":
        # The paper reports about 0.6 for t = 3.
        assert 0.5 < info.alpha_acceptance.mean() < 0.7


@pytest.mark.usefixtures("unoptimised")
def test_running_out_of_slots_is_reported_and_mended():
    stats, prior = planted("default", 0), Prior()
    start = hierarchy.init(KEY, stats, prior, slots=2)
    _, info = hierarchy.run(KEY, start, stats, prior, 40, learn_tree=True)
    assert info.overflow.any()
    state = start
    for key in jax.random.split(KEY, 10):
        run = functools.partial(hierarchy.run, key, stats=stats, prior=prior, sweeps=10)
        state, info = with_room(functools.partial(run, learn_tree=True), state)
        assert not info.overflow.any()
    assert partition(state.parent) == partition(TREE)
    with pytest.raises(ValueError, match="already has 2 slots"):
        hierarchy.grow(start, 1)
    with pytest.raises(ValueError, match="beyond the 2"):
        hierarchy.init(KEY, stats, prior, TREE, slots=2)
