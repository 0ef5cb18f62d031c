"""Set partitions, their probabilities, and a test of draws against them."""

import itertools

import numpy as np
from scipy import stats
from scipy.special import gammaln

from benchmarks.generative import partition
from oneshot_jax._core import regroup


def set_partitions(size):
    return sorted({partition(labels) for labels in itertools.product(range(size), repeat=size)})


def blocks(labels):
    return [tuple(np.flatnonzero(np.array(labels) == k)) for k in range(max(labels) + 1)]


def restaurant(sizes, concentration):
    """The log probability of one partition with these sizes."""
    tables = len(sizes) * np.log(concentration) + gammaln(sizes).sum()
    return tables + gammaln(concentration) - gammaln(concentration + sum(sizes))


def chi_square(seen, expected, cells):
    """Rare partitions are pooled by probability, into at least `cells` of about 20 draws."""
    order = np.argsort(expected)
    cell = np.unique(np.cumsum(expected[order]) // 20, return_inverse=True)[1]
    seen, expected = (np.bincount(cell, np.array(v)[order]) for v in (seen, expected))
    assert len(seen) >= cells
    return stats.chisquare(seen, expected).pvalue


def without_hastings(*arguments):
    """`regroup`, broken: it reports that every proposal is as likely as its reverse."""
    proposal = regroup(*arguments)
    return proposal._replace(log_ratio=0 * proposal.log_ratio)
