"""Which rows of a pile each class learns from, as if they had its label."""

import warnings
from typing import NamedTuple

import numpy as np

from .._fitted import FittedClassifier
from .._labels import positions
from .seeding import Seeded, spread_from_model, spread_from_rows
from .space import sampled
from .spreading import is_in_pile, stray_share

# Finding neighbours takes time in proportion to the square of the rows. More are sampled.
_MOST_ROWS, _MOST_LABELS = 2**15, 2**13
# The rows that are claimed are the fewest that hold a share of the labels' mass: the first of
# these in an edit, and the second in a fit that cannot hold out any label.
_MASS_IN_EDIT, _USUAL_MASS = 0.8, 0.92
# Otherwise it is one less a multiple of the share of the pile that is in classes without labels,
# within limits. The usual mass counts for this many held-out labels beside that.
_MOST_MASS, _LEAST_MASS, _MASS_FOR_STRAYS, _PRIOR_LABELS = 0.95, 0.6, 0.8, 10
# In an edit, a class with this many rows claims none.
_ROWS_THAT_SUFFICE = 10
# With this many labels a class, claimed rows make a model twice as sure as it should be.
_LABELS_TO_HALVE_TRUST = 1.1


class Claims(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray

    def trust(self, labels: np.ndarray) -> float:
        """What to multiply scores by, once they are calibrated on these rows and the `labels`.

        Claimed rows are the easy ones, and agree with each other where they are wrong.
        """
        each = np.median(np.unique(labels, return_counts=True)[1])
        return float(1 / (1 + _LABELS_TO_HALVE_TRUST / each * min(len(self.rows) / len(labels), 1)))


def _some_of_each(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    firsts = np.unique(labels, return_index=True)[1]
    return np.union1d(rng.permutation(len(labels))[:_MOST_LABELS], firsts)


def _claims(found: Seeded, mass: float, may_claim: np.ndarray) -> Claims:
    best = found.spread.best
    taken = found.spread.holds(mass) & may_claim[best]
    if not taken.any():
        warnings.warn(
            "Nothing was learned from the unlabelled rows, since none of them is like enough to "
            "the labelled ones.",
            stacklevel=2,
        )
    return Claims(found.used[taken], found.classes[best[taken]])


def claimed_in_fit(
    x: np.ndarray,
    labels: np.ndarray,
    pile: np.ndarray,
    rng: np.random.Generator,
    is_name: np.ndarray | None = None,
) -> Claims:
    """For every class, from the labelled rows alone. Names are not expected to be like the pile."""
    size = np.unique(labels, return_counts=True)[1]
    seeds, used = _some_of_each(labels, rng), sampled(len(pile), _MOST_ROWS, len(size), rng)
    found = spread_from_rows(x[seeds], labels[seeds], pile, used, rng)
    if len(found.used) == 0:
        return Claims(used[:0], labels[:0])
    is_example = seeds >= 0 if is_name is None else ~is_name[seeds]
    strays, held_out = stray_share(found.graph, found.y, is_example, rng)
    mass = np.clip(1 - _MASS_FOR_STRAYS * strays, _LEAST_MASS, _MOST_MASS)
    mass = np.average([mass, _USUAL_MASS], weights=[held_out, _PRIOR_LABELS])
    return _claims(found, mass, is_in_pile(found.graph, found.y, is_example))


def claimed_in_edit(
    fitted: FittedClassifier,
    x: np.ndarray,
    labels: np.ndarray,
    pile: np.ndarray,
    rng: np.random.Generator,
) -> Claims:
    """For the small classes among `labels`, whose rows `x` the model has just learned."""
    size = fitted.class_counts
    is_small = (positions(labels)(fitted.classes) >= 0) & (size < _ROWS_THAT_SUFFICE)
    seeds, used = _some_of_each(labels, rng), sampled(len(pile), _MOST_ROWS, len(size), rng)
    if not is_small.any():
        return Claims(used[:0], labels[:0])
    found = spread_from_model(fitted, x[seeds], labels[seeds], pile, used, rng)
    if len(found.used) == 0:
        return Claims(used[:0], labels[:0])
    may_claim = is_small[size > 0] & is_in_pile(found.graph, found.y, found.y >= 0)
    return _claims(found, _MASS_IN_EDIT, may_claim)
