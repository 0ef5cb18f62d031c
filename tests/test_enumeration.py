"""On five classes, the sampler's distribution over the 52 trees matches quadrature."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats as sps
from scipy.special import gammaln, logsumexp, softmax

from benchmarks.generative import partition
from oneshot_jax import hierarchy
from oneshot_jax.hierarchy import Exponential, Prior, _gibbs, _reassign, _split_merge

from .partitions import set_partitions, without_hastings

pytestmark = pytest.mark.slow

ROWS = [
    [[-1.2, 0.3]],
    [[-0.9, 0.1], [-1.6, 0.6]],
    [[0.2, -1.0], [1.1, 0.9], [-0.7, 0.2]],
    [[1.3, -0.4]],
    [[1.0, -0.5], [1.3, -0.3], [0.9, -0.9], [1.4, -0.6]],
]
FIXED = Prior(
    nu=1.5, tau0=0.8, a0=3.0, scale=2.0, alpha=4.0, concentration=1.2, variance_floor=0.05
)
PRIORS = {"shared alpha": FIXED, "own alphas": FIXED._replace(nu=0.5, alpha=Exponential(0.25))}
TREES = set_partitions(5)
CHAINS, SWEEPS = 9000, 25


@functools.cache
def enumerated(prior):
    m, log_t = np.linspace(-6, 6, 121)[:, None, None], np.linspace(-4, 7, 89)[None, :, None]
    t = np.exp(log_t)
    weight = sps.norm.logpdf(m, 0, prior.tau0**-0.5) + log_t
    weight = weight + sps.invgamma.logpdf(t, prior.a0, scale=prior.a0 * prior.scale)
    alpha = prior.alpha
    if isinstance(alpha, Exponential):
        alpha = np.geomspace(1e-4, 200, 60)[None, None]
        weight = weight + sps.expon.logpdf(alpha, scale=1 / prior.alpha.rate) + np.log(alpha)
    weight -= logsumexp(weight)

    def likelihood(x):
        n, nu = len(x), prior.nu
        squares = n * (x.var() + prior.variance_floor) + nu * n / (nu + n) * (x.mean() - m) ** 2
        shape, rate = alpha + n / 2, alpha / t + squares / 2
        return gammaln(shape) - gammaln(alpha) + alpha * np.log(alpha / t) - shape * np.log(rate)

    fits = [[likelihood(column) for column in np.array(rows).T] for rows in ROWS]

    @functools.cache
    def score(group):
        evidence = sum(logsumexp(weight + sum(fits[c][d] for c in group)) for d in range(2))
        return evidence + np.log(prior.concentration) + gammaln(len(group))

    return softmax([
        sum(score(tuple(np.flatnonzero(np.array(tree) == k))) for k in set(tree)) for tree in TREES
    ])  # fmt: skip


MOVES = ("visit_classes", "reassign", "split_merge")


def last_trees(prior, switched_on):
    """One draw a chain, which keeps the draws independent. Switches spare a compilation each."""
    # The sixth class has no rows: padding must change nothing.
    y = np.repeat(np.arange(5), [len(rows) for rows in ROWS])
    stats, no = hierarchy.class_stats(np.concatenate(ROWS), y, 6), np.False_
    idle = (
        lambda key, state: (state, no),
        lambda key, state, *_: state,
        lambda key, state, *_: (state, jnp.zeros(len(state.parent), bool), no),
    )

    def chain(key):
        keys = jax.random.split(key, SWEEPS + 1)
        start = hierarchy.init(keys[0], stats, prior, slots=5)
        return jax.lax.scan(lambda s, k: hierarchy.step(k, s, stats, prior), start, keys[1:])[0]

    with pytest.MonkeyPatch.context() as patch:
        for name, on, otherwise in zip(MOVES, switched_on, idle, strict=True):
            # A new function each time, or `cond` would reuse a trace from before a move was broken.
            move = functools.partial(getattr(_gibbs, name))
            patch.setattr(_gibbs, name, functools.partial(jax.lax.cond, on, move, otherwise))
        return jax.vmap(chain)(jax.random.split(jax.random.key(0), CHAINS)).parent


COMPILED = jax.jit(last_trees, static_argnums=0)


def p_value(prior, moves, sample=COMPILED):
    parents = np.asarray(sample(prior, [name in moves for name in MOVES]))
    assert np.all(parents[:, 5] == -1)
    seen = np.bincount([TREES.index(partition(p[:5])) for p in parents], minlength=len(TREES))
    expected = CHAINS * enumerated(prior)
    assert expected.min() > 5
    return sps.chisquare(seen, expected).pvalue


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize(
    "moves",
    [MOVES, MOVES[:1], MOVES[1:], MOVES[2:]],
    ids=["all", "level 2 integrated out", "parallel moves", "split-merge"],
)
def test_trees_match_enumeration(name, moves):
    # Moves also run alone, since a right one would hide a wrong one's bias.
    assert p_value(PRIORS[name], moves) > 1e-3


def test_split_merge_without_its_hastings_term_is_caught(monkeypatch):
    monkeypatch.setattr(_split_merge, "regroup", without_hastings)
    assert p_value(FIXED, MOVES[2:], jax.jit(lambda *a: last_trees(*a), static_argnums=0)) < 1e-6


def test_the_parallel_move_without_its_leaders_factor_is_caught(monkeypatch):
    right = _reassign.leaders
    monkeypatch.setattr(_reassign, "leaders", lambda *args: (right(*args)[0], jnp.ones(5)))
    assert p_value(FIXED, MOVES[1:], jax.jit(lambda *a: last_trees(*a), static_argnums=0)) < 1e-6
