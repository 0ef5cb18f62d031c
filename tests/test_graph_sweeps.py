"""The depth of the Bayes net's sweep, and the paths that its moves rely on."""

import jax
import numpy as np
import pytest
from scipy.sparse import csgraph

from oneshot_jax import bayesnet
from oneshot_jax.bayesnet import _paths


def turns(jaxpr):
    """How many turns the loops of a traced program make. A loop without a fixed length fails."""
    total = 0
    for equation in jaxpr.eqns:
        assert equation.primitive.name != "while"
        called = [getattr(p, "jaxpr", p) for p in jax.tree.leaves(equation.params)]
        inner = sum(turns(each) for each in called if hasattr(each, "eqns"))
        is_loop = equation.primitive.name == "scan"
        total += equation.params["length"] * (1 + inner) if is_loop else inner
    return total


@pytest.mark.parametrize(("columns", "most"), [(32, 33), (200, 300)])
def test_a_sweep_makes_few_turns_of_loops_and_all_have_fixed_lengths(columns, most):
    weights = np.zeros((columns, 16))
    scores = bayesnet.Scores(
        np.full((columns, 16, 3), -1), weights, weights[:, 0], weights, weights
    )
    state = bayesnet.State(np.zeros((2, columns), np.int32), np.ones(2, np.float32))
    traced = jax.make_jaxpr(bayesnet.step)(jax.random.key(0), state, scores)
    assert columns <= turns(traced.jaxpr) <= most


def test_a_loop_with_a_traced_bound_would_be_noticed():
    def nested(bound):
        return jax.lax.map(lambda x: jax.lax.fori_loop(0, bound, jax.lax.add, x), np.arange(3))

    assert turns(jax.make_jaxpr(lambda: nested(4))().jaxpr) == 3 * (1 + 4)
    with pytest.raises(AssertionError):
        turns(jax.make_jaxpr(jax.jit(nested))(4).jaxpr)


def test_descendants_reach_the_end_of_the_longest_chain():
    parents = np.append(0, 1 << np.arange(31)).astype(np.uint32)
    found = jax.jit(_paths.descendants)(parents, np.array([1, 1 << 30], np.uint32))
    assert found.tolist() == [2**32 - 1, 3 << 30]


@pytest.mark.parametrize("seed", range(4))
def test_the_nearest_members_are_those_that_a_search_finds(seed):
    rng, nodes = np.random.default_rng(seed), np.arange(130)
    # Parents lie a few nodes back, so paths are long, and cross the words in every direction.
    parents = np.maximum(nodes[:, None] - rng.integers(1, 2 + seed, (130, 3)), -1)
    order = rng.permutation(nodes)
    members, others = np.split(order, [32])
    edges = np.zeros((131, 131))
    edges[parents[others], others[:, None]] = 1
    expected = (1 << np.arange(32)) @ np.isfinite(csgraph.shortest_path(edges)[members])
    found = jax.jit(_paths.nearest_members)(parents % 131, order, np.argsort(order))
    np.testing.assert_array_equal(found, expected)
