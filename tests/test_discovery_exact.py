"""On six rows, discovery's distribution over two-level partitions matches enumeration."""

import collections
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats as sps
from scipy.special import gammaln, logsumexp, softmax

from benchmarks.generative import partition
from oneshot_jax.classifier._discovery.chain import as_observations
from oneshot_jax.classifier._discovery.kernels import Partition, TemperedModel, gibbs, split_merge
from oneshot_jax.classifier._discovery.kernels.tempered import SIZE_POWER
from oneshot_jax.classifier._discovery.schedules import NestedSchedule
from oneshot_jax.classifier._moments import Moments
from oneshot_jax.hierarchy import Gamma, Prior

from .partitions import blocks, chi_square, restaurant, set_partitions, without_hastings

pytestmark = pytest.mark.slow

X = np.array([[-2.6, 0.6], [-1.8, 1.0], [0.2, -2.0], [1.0, -1.2], [2.8, 1.6], [2.0, 2.6]])
# The paper's form, with level 3 fixed so that quadrature can reach it, but for the concentration.
PAPER = Prior.paper()._replace(tau0=0.8, alpha=Prior.paper().alpha._replace(rate=0.25))
SOFT = TemperedModel(*np.float32([1.6, 1.5, 2.0, 1.6, 0.3, 1.2]))
SLOTS, DRAWS, THIN = 8, 4000, 10


@functools.cache
def trees(known):
    """Each row's class and each class's group. The first two rows may be one known class."""
    return [
        (labels, parent)
        for labels in set_partitions(len(X))
        if not known or labels[1] == 0
        for parent in set_partitions(max(labels) + 1)
    ]


def as_groups(tree):
    classes = blocks(tree[0])
    return [tuple(classes[c] for c in group) for group in blocks(tree[1])]


@functools.cache
def paper_evidence():
    """log p(rows of a group's classes), by quadrature over level 2."""
    m, log_t = np.linspace(-6, 6, 49)[:, None, None], np.linspace(-4, 10, 43)[None, :, None]
    t, alpha = np.exp(log_t), np.geomspace(1e-3, 100, 30)[None, None]
    weight = sps.norm.logpdf(m, 0, PAPER.tau0**-0.5) + sps.invgamma.logpdf(t, 1) + log_t
    weight = weight + sps.expon.logpdf(alpha, scale=1 / PAPER.alpha.rate) + np.log(alpha)
    weight -= logsumexp(weight)

    @functools.cache
    def likelihood(rows, feature):
        x, n, nu = X[list(rows), feature], len(rows), PAPER.nu
        squares = n * (x.var() + PAPER.variance_floor) + nu * n / (nu + n) * (x.mean() - m) ** 2
        shape, rate = alpha + n / 2, alpha / t + squares / 2
        gammas = gammaln(shape) - gammaln(alpha) + alpha * np.log(alpha / t) - shape * np.log(rate)
        return gammas + np.log(nu / (nu + n)) / 2

    return functools.cache(
        lambda group: sum(logsumexp(weight + sum(likelihood(c, d) for c in group)) for d in (0, 1))
    )


def paper_score(groups, known):
    gamma = np.geomspace(1e-3, 40, 60)
    assert PAPER.concentration == Gamma(1, 1)
    seating = np.log(gamma) - gamma + restaurant([sum(map(len, g)) for g in groups], gamma)
    seating += sum(restaurant([len(c) for c in group], gamma) for group in groups)
    return logsumexp(seating) + sum(map(paper_evidence(), groups))


def softened_score(groups, known):
    classes = [c for group in groups for c in group]
    covariance = np.eye(len(X))
    for rows in classes:
        covariance[np.ix_(rows, rows)] += SOFT.between_classes
    for rows in (sum(group, ()) for group in groups):
        covariance[np.ix_(rows, rows)] += SOFT.between_groups
    fit = sps.multivariate_normal(cov=SOFT.within * covariance).logpdf(X.T).sum()
    unlabelled = np.array([len(c) - 2 * (known and 0 in c) for c in classes])
    seating = np.sum(SIZE_POWER * gammaln(unlabelled + 1) - SOFT.penalty)
    return fit / SOFT.temperature + seating + restaurant(list(map(len, groups)), SOFT.concentration)


def chain(key, model, pile, by_rows, by_splits):
    """Every `THIN`th partition. Switches spare a compilation for each move alone."""

    def switched(on, move):
        def run(key, model, pile, partition, *rest):
            moved = lambda: move(key, model, pile, partition, *rest)  # noqa: E731
            return jax.lax.cond(on, moved, lambda: (partition, np.False_))

        return run

    def sweep(state, key):
        state = gibbs.sweep.__wrapped__(key, state[0], pile, state[1], True, SLOTS)[:2]
        return state, state[1]

    start = Partition(jnp.where(jnp.arange(len(pile.x)) < pile.rows, 0, -1), jnp.zeros(SLOTS, int))
    with pytest.MonkeyPatch.context() as patch:
        # Several rows, and several classes, must share a batch for its correction to matter.
        patch.setattr(gibbs, "BATCHES", 2)
        patch.setattr(gibbs, "reassign_rows", switched(by_rows, gibbs.reassign_rows))
        patch.setattr(gibbs, "split_merge", switched(by_splits, gibbs.split_merge))
        draws = jax.lax.scan(sweep, (model, start), jax.random.split(key, (DRAWS + 1) * THIN))[1]
    return draws.label[THIN::THIN], draws.parent[THIN::THIN]


COMPILED = jax.jit(chain)


def p_value(preset, known, moves, sample=COMPILED):
    given = 2 * known
    pile = as_observations(
        X[given:], Moments.of(X[:given], np.zeros(given, int), int(known)), SLOTS
    )
    model, score = SOFT, softened_score
    if preset == "paper":
        model = NestedSchedule(PAPER).start(
            jax.random.key(0), pile, np.zeros(int(known), int), SLOTS
        )
        score = paper_score
    switches = moves != "split-merge", moves != "rows"
    labels, parents = sample(jax.random.key(1), model, pile, *switches)
    seen = collections.Counter()
    for label, parent in zip(labels.tolist(), parents.tolist(), strict=True):
        label = [0] * given + label[: len(X) - given]
        seen[partition(label), partition([parent[c] for c in dict.fromkeys(label)])] += 1
    return chi_square([seen[tree] for tree in trees(known)], DRAWS * enumerated(score, known), 50)


@functools.cache
def enumerated(score, known):
    return softmax([score(as_groups(tree), known) for tree in trees(known)])


# Moves also run alone, since a right one would hide a wrong one's bias.
@pytest.mark.parametrize("moves", ["all", "rows", "split-merge"])
@pytest.mark.parametrize(
    ("preset", "known"), [("paper", False), ("paper", True), ("default", True)]
)
def test_partitions_match_enumeration(preset, known, moves):
    assert len(trees(False)) == 2471
    assert p_value(preset, known, moves) > 1e-3


def test_split_merge_without_its_hastings_term_is_caught(monkeypatch):
    monkeypatch.setattr(split_merge, "regroup", without_hastings)
    assert p_value("default", True, "split-merge", jax.jit(lambda *args: chain(*args))) < 1e-6


def test_batches_without_their_correction_are_caught(monkeypatch):
    monkeypatch.setattr(gibbs, "_accepted", lambda *args: jnp.array(True))
    assert p_value("default", True, "rows", jax.jit(lambda *args: chain(*args))) < 1e-6
