"""Calibration for an encoder that has seen the training rows, which then look tighter than others.

In a rehearsal the encoder is trained without some rows and some whole classes. What it makes of
those shows what the final encoder will make of new ones.
"""

from typing import NamedTuple

import numpy as np

from ..._core import evenly_spaced
from .._stream import Stream
from .components import FEWEST_ROWS, too_few_to_calibrate
from .sample import metric_sample

_SHARE_OF_CLASSES, _MOST_CLASSES, _SHARE_OF_ROWS, _MOST_ROWS = 1 / 6, 48, 1 / 5, 768


class Rehearsal(NamedTuple):
    x: np.ndarray
    """The training rows' vectors, from an encoder that has not seen them all."""
    labels: np.ndarray
    is_unseen: np.ndarray
    marks: frozenset[bytes]
    """By these, the final encoder's vectors of its training rows are recognised."""

    def applies_to(self, x: np.ndarray) -> bool:
        """Whether the final encoder has seen many of the rows that it made these vectors from."""
        tried = row_marks(evenly_spaced(x, 256))
        return 4 * len(tried & self.marks) > len(tried)

    def scaled(self, seed: int) -> "Rehearsal":
        """With its rows as a fit to them would have them."""
        sample, _ = metric_sample(Stream([(self.x, self.labels)].__iter__), seed)
        x = sample.scaling.apply(sample.bounds.mended(self.x))
        return self._replace(x=x if sample.basis is None else x @ sample.basis)


def row_marks(x: np.ndarray) -> frozenset[bytes]:
    """They are coarse, since a vector's last digits depend on the other rows of its batch."""
    fraction, exponent = np.frexp(np.asarray(x[:, :12], float))
    return frozenset(map(bytes, np.hstack([np.round(32 * fraction), exponent]) + 0.0))


def ranks_in_class(y: np.ndarray, key: np.ndarray) -> np.ndarray:
    """Each row's place among those of its class, when they are sorted by the key."""
    size = np.bincount(y)
    return np.argsort(np.lexsort((key, y))) - (np.cumsum(size) - size)[y]


def rows_to_hold_out(
    y: np.ndarray, rng: np.random.Generator, whole_classes: bool = True
) -> np.ndarray | None:
    """A mask of a few whole classes and some rows of the others, or None if rows are too few."""
    size = np.bincount(y)
    if too_few_to_calibrate(size):
        return None
    base = rng.permutation(np.flatnonzero(size >= FEWEST_ROWS))
    count = int(np.clip(len(base) * _SHARE_OF_CLASSES, 2, _MOST_CLASSES))
    count = count if len(base) >= 6 else int(len(base) >= 4)
    withheld, kept = np.split(base, [count * whole_classes])
    rank = ranks_in_class(y, rng.random(len(y)))
    spared = np.flatnonzero(np.isin(y, kept) & (rank < np.round(size * _SHARE_OF_ROWS)[y]))
    is_held = np.isin(y, withheld)
    is_held[spared[np.lexsort((rng.random(len(spared)), rank[spared]))][:_MOST_ROWS]] = True
    return is_held
