"""The Dirichlet Bayes net by brute force, written apart from the code that it checks."""

import functools
import itertools
import math
from collections import Counter

import numpy as np
from scipy.special import logsumexp


@functools.cache
def acyclic_graphs(nodes):
    """Every graph, as a tuple of each node's parents: those that some order of the nodes allows."""
    graphs = set()
    for order in itertools.permutations(range(nodes)):
        earlier = [sorted(order[: order.index(node)]) for node in range(nodes)]
        subsets = [
            [s for size in range(len(e) + 1) for s in itertools.combinations(e, size)]
            for e in earlier
        ]
        graphs.update(itertools.product(*subsets))
    return sorted(graphs)


def posterior(codes, sizes, prior):
    """The log evidence, the edges (parent by child), and each node's P(small lambda)."""
    rows, nodes = [tuple(row) for row in codes], len(sizes)

    @functools.cache
    def by_lambda(child, parents):
        totals = np.zeros(len(prior.concentrations))
        for index, each in enumerate(prior.concentrations):
            contexts, cells = Counter(), Counter()
            for row in rows:
                context = tuple(row[parent] for parent in parents)
                seen = cells[context, row[child]] + each
                totals[index] += math.log(seen / (contexts[context] + each * sizes[child]))
                contexts[context] += 1
                cells[context, row[child]] += 1
        return totals - math.log(len(totals)), logsumexp(totals) - math.log(len(totals))

    graphs = acyclic_graphs(nodes)
    log_prior = np.array(
        [-prior.sparse * sum(math.log(math.comb(nodes - 1, len(p))) for p in g) for g in graphs]
    )
    joint = log_prior + [sum(by_lambda(*family)[1] for family in enumerate(g)) for g in graphs]
    edges, small = np.zeros((nodes, nodes)), np.zeros(nodes)
    is_small = np.array(prior.concentrations) < 0.011
    for graph, weight in zip(graphs, np.exp(joint - logsumexp(joint)), strict=True):
        for child, parents in enumerate(graph):
            edges[list(parents), child] += weight
            each, total = by_lambda(child, parents)
            small[child] += weight * np.exp(each - total) @ is_small
    return logsumexp(joint) - logsumexp(log_prior), edges, small


def prediction(codes, sizes, prior, given, column):
    """p(column | the cells in `given`), from the evidence of every completed row."""
    choices = [[given[j]] if j in given else range(size) for j, size in enumerate(sizes)]
    total = np.full(sizes[column], -np.inf)
    for row in itertools.product(*choices):
        evidence = posterior([*codes, row], sizes, prior)[0]
        total[row[column]] = np.logaddexp(total[row[column]], evidence)
    return np.exp(total - logsumexp(total))


def related_codes(seed, rows, sizes):
    """Each column often repeats a function of the one before."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(sizes, size=(rows, len(sizes)))
    for j in range(1, len(sizes)):
        follows = rng.random(rows) < rng.choice([0.3, 0.7, 1])
        codes[follows, j] = codes[follows, j - 1] % sizes[j]
    return codes
