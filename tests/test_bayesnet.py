"""The Bayes net's kernels against brute force."""

import itertools
from collections import Counter

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln, logsumexp, softmax

from oneshot_jax import bayesnet
from oneshot_jax.bayesnet import (
    Prior,
    _counts,
    _likelihood,
    _lookup,
    _paths,
    _sampler,
    _scores,
    _tables,
)
from tests import all_graphs

SIZES = [3, 2, 4, 2]
DIRICHLET = [Prior.standard(), Prior.paper(), Prior.grid()]


def every_graph(scores):
    """The 543 graphs as choices among the candidates, and their posterior probabilities."""
    place = [{frozenset(p) - {-1}: i for i, p in enumerate(n.tolist())} for n in scores.parents]
    graphs = [
        [place[i][frozenset(p)] for i, p in enumerate(g)] for g in all_graphs.acyclic_graphs(4)
    ]
    return np.array(graphs), softmax(scores.log_weight[range(4), graphs].sum(1))


def fit_to_enumeration(draws, scores):
    """The p-value of a chi-squared test. Rare graphs are pooled, and a cyclic one is a KeyError."""
    graphs, probability = every_graph(scores)
    number = {tuple(graph): i for i, graph in enumerate(graphs.tolist())}
    seen = np.bincount([number[tuple(draw)] for draw in draws.tolist()], minlength=len(graphs))
    common = probability * len(draws) > 8
    assert common.sum() > 30
    pooled = [np.append(x[common], x[~common].sum()) for x in (seen, probability * len(draws))]
    return stats.chisquare(*pooled).pvalue


@given(seed=st.integers(0, 999), rows=st.integers(1, 40), prior=st.sampled_from(DIRICHLET))
def test_the_exact_sum_equals_that_over_all_543_graphs(seed, rows, prior):
    assert len(all_graphs.acyclic_graphs(4)) == 543
    codes = all_graphs.related_codes(seed, rows, SIZES)
    scores = bayesnet.family_scores(codes, SIZES, prior)
    shares, log_evidence = bayesnet.exact_posterior(scores)
    evidence, edges, small = all_graphs.posterior(codes, SIZES, prior)
    assert log_evidence == pytest.approx(evidence, abs=1e-9)
    found = np.einsum("cm,cmp->pc", shares, np.asarray(_scores.membership(scores)))
    np.testing.assert_allclose(found, edges, atol=1e-9)
    np.testing.assert_allclose((shares * scores.determinism).sum(1), small, atol=1e-9)


def test_the_exact_sum_survives_scores_far_apart():
    codes = all_graphs.related_codes(1, 300_000, SIZES)
    scores = bayesnet.family_scores(codes, SIZES, Prior.paper())
    graphs, probability = every_graph(scores)
    expected = [np.bincount(choices, probability, 8) for choices in graphs.T]
    np.testing.assert_allclose(bayesnet.exact_posterior(scores)[0], expected, atol=1e-8)
    assert not jax.config.jax_enable_x64


@pytest.fixture(scope="module")
def vague_scores():
    return bayesnet.family_scores(all_graphs.related_codes(2, 16, SIZES), SIZES, Prior())


def test_exact_draws_follow_the_posterior(vague_scores):
    draws = bayesnet.exact_draws(jax.random.key(0), vague_scores, 4000)
    assert fit_to_enumeration(draws, vague_scores) > 1e-3


def test_exact_draws_have_the_exact_shares_on_a_wider_table():
    sizes = [2, 3] * 4
    scores = bayesnet.family_scores(all_graphs.related_codes(4, 60, sizes), sizes, Prior.paper())
    shares, _ = bayesnet.exact_posterior(scores)
    draws = bayesnet.exact_draws(jax.random.key(0), scores, 2000)
    seen = np.array([np.bincount(node, minlength=shares.shape[1]) for node in draws.T])
    tail = np.minimum(stats.binom.cdf(seen, 2000, shares), stats.binom.sf(seen - 1, 2000, shares))
    assert tail.min() > 1e-3 / shares.size


def test_the_exact_sum_does_not_ask_for_a_cpu_backend(vague_scores, monkeypatch):
    def unknown(*arguments, **settings):
        raise RuntimeError("Unknown backend cpu")

    # That is the answer under JAX_PLATFORMS=cuda or tpu.
    for name in ("devices", "local_devices", "default_device"):
        monkeypatch.setattr(jax, name, unknown)
    shares, _ = bayesnet.exact_posterior(vague_scores)
    np.testing.assert_allclose(shares.sum(1), 1)
    assert bayesnet.exact_draws(jax.random.key(0), vague_scores, 3).shape == (3, 4)
    circuit, _ = bayesnet.build_circuit(vague_scores.parents, vague_scores.log_weight)
    once, doubled = bayesnet.weighted_sums(circuit, np.outer([1, 2], np.ones(shares.size)))
    assert doubled == pytest.approx(2**4 * once)


def chain_ends(scores):
    def chain(key):
        def sweep(state, key):
            return bayesnet.step(key, state, scores)[0], None

        start = bayesnet.init(key, scores, rungs=3, flattest=0.2)
        return jax.lax.scan(sweep, start, jax.random.split(key, 15))[0].graph

    return np.asarray(jax.jit(jax.vmap(chain))(jax.random.split(jax.random.key(0), 4000)))


def test_the_sampler_follows_the_posterior(vague_scores):
    assert fit_to_enumeration(chain_ends(vague_scores), vague_scores) > 1e-3


def test_a_sampler_that_slights_one_case_is_caught(vague_scores, monkeypatch):
    right = _sampler._pick
    monkeypatch.setattr(
        _sampler, "_pick", lambda w, u: right(w.at[0].mul(0.4) if len(w) == 3 else w, u)
    )
    assert fit_to_enumeration(chain_ends(vague_scores), vague_scores) < 1e-6


@pytest.mark.parametrize("sees_paths", [True, False])
def test_rounds_follow_the_posterior_only_if_they_see_paths_through_other_nodes(
    vague_scores, monkeypatch, sees_paths
):
    # With words of two bits, four columns take the route of a wide table.
    for module in (_paths, _sampler):
        monkeypatch.setattr(module, "WORD", 2)
    if sees_paths:
        assert fit_to_enumeration(chain_ends(vague_scores), vague_scores) > 1e-3
    else:
        right = _sampler.nearest_members
        monkeypatch.setattr(_sampler, "nearest_members", lambda p, *rest: right(0 * p + 4, *rest))
        with pytest.raises(KeyError):
            fit_to_enumeration(chain_ends(vague_scores), vague_scores)


def test_graphs_stay_acyclic_across_words_of_the_masks():
    sizes = [2] * 35
    codes = all_graphs.related_codes(0, 30, sizes)
    scores = bayesnet.family_scores(codes, sizes, Prior.paper(), max_parents=2, keep=20)
    start = bayesnet.init(jax.random.key(0), scores, rungs=2)
    _, info = bayesnet.run(jax.random.key(1), start, scores, 30)
    edges = np.asarray(_scores.membership(scores), float)[range(35), np.asarray(info.graph)]
    assert edges[:, :, 32:].any()
    assert not np.linalg.matrix_power(edges, 35).any()


def test_screening_finds_parents_that_are_useless_alone():
    codes = np.random.default_rng(0).integers(2, size=(200, 24))
    codes[:, 0] = codes[:, 5] ^ codes[:, 17]
    scores = bayesnet.family_scores(codes, [2] * 24, Prior(), max_parents=2, keep=10)
    assert scores.parents[0, scores.log_weight[0].argmax()].tolist() == [5, 17]
    assert scores.parents.shape[1] == 24 + 10


def back_off_score(codes, size, concentration, discount, lower):
    """Row by row, with each level's base taken from the finished level below. Child last."""
    layers = [[tuple(row) for row in codes]]
    while len(layers[-1][0]) > 1:
        layers.append([(*cell[:-2], cell[-1]) for cell in set(layers[-1])])
    score, base = 0.0, {}
    for depth, cells in enumerate(reversed(layers)):
        a = concentration if cells is layers[0] else lower if depth else size
        d = discount if depth or cells is layers[0] else 0
        count, total = Counter(cells), Counter(cell[:-1] for cell in cells)
        variety, opened, seen = Counter(cell[:-1] for cell in count), Counter(), Counter()
        mass = {
            cell: (a + d * variety[cell[:-1]]) * base.get((*cell[:-2], cell[-1]), 1 / size)
            for cell in count
        }
        for cell in cells:
            if seen[cell]:
                weight = seen[cell] - d + mass[cell]
            else:
                weight = (a + d * opened[cell[:-1]]) / (1 if depth else size)
                opened[cell[:-1]] += 1
            score += np.log(weight / (a + seen["in", cell[:-1]]))
            seen.update([cell, ("in", cell[:-1])])
        base = {cell: (n - d + mass[cell]) / (a + total[cell[:-1]]) for cell, n in count.items()}
    return score


@pytest.mark.parametrize("seed", range(3))
def test_back_off_scores_equal_those_made_row_by_row(seed):
    codes, prior = all_graphs.related_codes(seed, 80, SIZES), Prior()
    scores = bayesnet.family_scores(codes, SIZES, prior)
    grid = list(itertools.product(*prior[:3]))
    for index, parents in enumerate(scores.parents[2]):
        family = codes[:, [*parents[parents >= 0], 2]]
        expected = logsumexp([back_off_score(family, 4, *point) for point in grid], b=1 / len(grid))
        found = scores.log_weight[2, index] + scores.offset[2] - scores.log_prior[2, index]
        assert found == pytest.approx(expected, abs=1e-3)


def test_the_float32_term_of_the_score_is_accurate():
    start, steps = np.meshgrid(np.geomspace(0.5, 200, 30), [0, 1, 2, 5, 30, 1e3, 1e6])
    found = _likelihood._log_multichoose(start.astype(np.float32), steps.astype(np.float32))
    expected = gammaln(start + steps) - gammaln(start) - gammaln(steps + 1)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=2e-4)


@given(seed=st.integers(0, 999), prior=st.sampled_from([Prior(), Prior.paper()]))
def test_every_table_sums_to_one_with_gaps_and_with_a_row_left_out(seed, prior):
    rng, sizes = np.random.default_rng(seed), [3, 2, 8, 2]
    codes = all_graphs.related_codes(seed, 12, sizes)
    codes[rng.random(codes.shape) < 0.15] = -1
    parents = np.array([[-1, -1, -1], [0, -1, -1], [1, 0, -1], [1, 3, 0]])
    tables = bayesnet.host_tables(codes, sizes, prior, np.full(4, 2), parents)
    family, row = np.divmod(np.arange(48), 12)
    own = codes[row[:, None], np.asarray(tables.members)[family]]
    asked = np.column_stack([0 * row, np.maximum(own[:, 1:], 0)])
    for without in (None, own):
        total = np.exp(_tables.along(tables, family, asked, 0 * row, without, 8)).sum(1)
        np.testing.assert_allclose(total, 1, atol=1e-5)


@pytest.mark.parametrize("prior", [Prior(), Prior.paper()])
def test_jax_and_numpy_read_the_same_from_the_tables(prior):
    codes = all_graphs.related_codes(0, 20, SIZES)
    families = np.full(3, 2), np.array([[-1, -1, -1], [1, 0, -1], [1, 3, 0]])
    found = bayesnet.log_predictive(
        bayesnet.count_tables(codes[:12], SIZES, prior, *families), codes
    )
    tables = bayesnet.host_tables(codes[:12], SIZES, prior, *families)
    row, family = np.divmod(np.arange(60), 3)
    cells = codes[row[:, None], tables.members[family]]
    expected = _tables.along(tables, family, cells, 0 * row, None, 1)
    np.testing.assert_allclose(found[:, :3], expected.reshape(20, 3), atol=1e-5)


@given(seed=st.integers(0, 999))
def test_leaving_a_row_out_equals_counting_without_it(seed):
    # With one setting nothing else is learned from the row, except the root's discount.
    prior, sizes = Prior((0.5,), (0.25,), (2.0,)), [3, 2, 8, 2]
    codes = np.tile(all_graphs.related_codes(seed, 9, sizes), (2, 1))[:12]
    codes[np.random.default_rng(seed).random(codes.shape) < 0.1] = -1
    families = np.full(3, 2), np.array([[0, -1, -1], [1, 0, -1], [1, 3, 0]])
    whole, rest = (bayesnet.host_tables(c, sizes, prior, *families) for c in (codes, codes[1:]))
    family, row = np.divmod(np.arange(36), 12)
    members = np.asarray(whole.members)[family]
    asked = np.maximum(codes[row[:, None], members], 0) * [0, 1, 1, 1]
    np.testing.assert_allclose(
        _tables.along(
            whole._replace(discount=rest.discount), family, asked, 0 * row, codes[0, members], 8
        ),
        _tables.along(rest, family, asked, 0 * row, None, 8),
        atol=1e-5,
    )


@given(seed=st.integers(0, 999), largest=st.sampled_from([1, 50, 2**20, 2**30]))
def test_distinct_agrees_with_numpy(seed, largest):
    fields = np.random.default_rng(seed).integers(-1, largest, (3, 20)).repeat(2, axis=1)
    number, member = _counts.distinct(fields)
    tuples, expected = np.unique(fields, axis=1, return_inverse=True)
    np.testing.assert_array_equal(number, expected.ravel())
    np.testing.assert_array_equal(fields[:, member], tuples)


def test_a_crowded_lookup_finds_all_it_holds_and_nothing_else():
    tuples = np.indices((60, 60, 60), np.uint32).reshape(3, -1) + np.uint32(1)
    keys, held = _lookup.multipliers(3) @ tuples, np.arange(60**3) < 209_000
    counts = np.array([np.arange(60**3) + 1, np.ones(60**3)], np.float32) * held[None]
    lookup = _lookup.build_lookup(keys[:, held], counts[:, held])
    for find in (_lookup.find, jax.jit(_lookup.find)):
        np.testing.assert_array_equal(find(lookup, keys), counts)
