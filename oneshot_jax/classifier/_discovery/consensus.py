"""One answer from many draws, in which the new classes' numbers mean nothing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from .chain import Draws


class Consensus(NamedTuple):
    """Known classes and super-categories keep their numbers, and new ones follow on."""

    label: np.ndarray
    probability: np.ndarray
    """The share of draws that gave each row that class."""
    parent: np.ndarray
    """Of each new class."""


def _aligned(label: np.ndarray, reference: np.ndarray, known: int) -> np.ndarray:
    """`label`, with each new class renamed as its partner in `reference`, or as -1 without one."""
    both = (label >= known) & (reference >= known)
    shape = (label.max() + 1, reference.max() + 1)
    overlap = sparse.coo_array((np.ones(both.sum()), (label[both], reference[both])), shape)
    overlap = overlap.toarray()
    mine, theirs = scipy.optimize.linear_sum_assignment(overlap, maximize=True)
    shared = overlap[mine, theirs] > 0
    name = np.where(np.arange(shape[0]) < known, np.arange(shape[0]), -1)
    name[mine[shared]] = theirs[shared]
    return name[label]


def consensus(
    draws: Draws,
    known: int,
    known_groups: int,
    reassign: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Consensus:
    """Each row's most frequent class, as `reassign` leaves it. New ones count from the largest."""
    label = draws.label[-1]
    for _ in range(2):
        votes = np.stack([_aligned(draw, label, known) for draw in draws.label])
        # Each vote for an unmatched class differs from all others, and loses every tie.
        spoiled = label.max() + known + 1 + np.arange(len(votes))[:, None]
        winner = scipy.stats.mode(np.where(votes < 0, spoiled, votes)).mode
        label = np.where(winner < spoiled.min(), winner, label)
    label = reassign(label)

    new = pd.Series(label[label >= known]).value_counts().index.to_numpy()
    parent = np.zeros(len(new), int)
    for number, name in enumerate(new):
        # In each draw, the group that holds most of the class's rows.
        groups = scipy.stats.mode(draws.group[:, label == name], 1).mode
        # New super-categories' numbers change from draw to draw, so they get one vote together.
        parent[number] = scipy.stats.mode(np.minimum(groups, known_groups)).mode
        if parent[number] == known_groups:
            # Classes share one only if they do in the last draw.
            alone = draws.group.max() + 1 + number
            parent[number] = groups[-1] if groups[-1] >= known_groups else alone
    opened = parent >= known_groups
    parent[opened] = known_groups + pd.factorize(parent[opened])[0]

    name = np.arange(max(label.max() + 1, known))
    name[new] = known + np.arange(len(new))
    return Consensus(name[label], np.mean(votes == label, 0), parent)
