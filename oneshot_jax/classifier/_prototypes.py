"""The classes that a classifier knows. Edits return new prototypes, so none fails halfway."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core import pad, row_chunks
from ._labels import as_labels, check_known, joined
from ._moments import Moments, Transform

INFERRED = -1


class Prototypes(NamedTuple):
    """A row for each prototype, sorted by label. A class has one prototype until it is merged.

    Merged classes keep their prototypes and add their probabilities: pooling the rows of two
    distinct clusters would put the mean between them.
    """

    label: np.ndarray
    group: np.ndarray
    """The super-category that the user gave, or `INFERRED`."""
    source: np.ndarray
    """The prototype's number among the classes that `fit` saw, or -1 if it came later."""
    moments: Moments
    anchor: np.ndarray
    """The prototype's mean when it was merged. Rows of a merged class go to the nearest anchor."""

    @classmethod
    def of(cls, label: np.ndarray, group: np.ndarray, moments: Moments) -> "Prototypes":
        anchor = np.zeros_like(moments.mean, np.float32)
        return cls(label, group, np.arange(len(label)), moments, anchor)

    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct labels, and the row at which each begins."""
        return np.unique(self.label, return_index=True)

    def largest(self) -> np.ndarray:
        """The row that stands for each class, where one prototype must."""
        return pd.Series(self.moments.size).groupby(self.label).idxmax().to_numpy()

    def known_parents(self, fitted: np.ndarray) -> np.ndarray:
        """Each one's given super-category, or else its place in the `fitted` tree, or `INFERRED`.

        Every super-category that the tree lacks has the number after its last.
        """
        parent = np.where(self.source >= 0, fitted[self.source], INFERRED)
        return np.where(self.group == INFERRED, parent, np.minimum(self.group, fitted.max() + 1))

    def take(self, index: np.ndarray) -> "Prototypes":
        return Prototypes(
            self.label[index],
            self.group[index],
            self.source[index],
            self.moments.take(index),
            self.anchor[index],
        )

    def declare(self, labels: np.ndarray) -> "Prototypes":
        """With an empty prototype for each label that is new."""
        every = joined(self.label, np.unique(labels))
        every = every[(np.arange(len(every)) < len(self.label)) | ~pd.Index(every).duplicated()]
        absent = np.full(len(every) - len(self.label), -1)
        group, source = np.append(self.group, absent), np.append(self.source, absent)
        moments = Moments(*(pad(value, len(every)) for value in self.moments))
        return Prototypes(every, group, source, moments, pad(self.anchor, len(every))).in_order()

    def add(self, embed: Transform, x: np.ndarray, y: np.ndarray) -> "Prototypes":
        prototypes = self.declare(y)
        return prototypes._replace(
            moments=prototypes.moments.plus(prototypes.moments_of(embed, x, y))
        )

    def forget(self, embed: Transform, x: np.ndarray, y: np.ndarray) -> "Prototypes":
        """Without these rows, and without any prototype that they leave empty."""
        check_known(y, self.label)
        taken = self.moments_of(embed, x, y)
        size, mean, scatter = self.moments.minus(taken)
        # What is left must be the moments of some rows, up to rounding.
        tolerance = (
            1e-4 * (self.moments.scatter.sum(1) + self.moments.size * (mean**2).sum(1)) + 1e-12
        )
        residue = np.where(size[:, None] > 1, np.minimum(scatter, 0), scatter)
        gap = np.where(size == 0, ((self.moments.mean - taken.mean) ** 2).sum(1), 0)
        impossible = (size < 0) | (np.abs(residue).sum(1) + gap > tolerance)
        if impossible.any():
            names = np.unique(self.label[impossible]).tolist()
            raise ValueError(
                f"Some of these rows were not learned under {names}, so none was forgotten."
            )
        left = self._replace(moments=Moments(size, mean, scatter - residue))
        return left.keep((size > 0) | (taken.size == 0))

    def remove(self, labels: Iterable[Any]) -> "Prototypes":
        labels = list(labels)
        check_known(labels, self.label)
        return self.keep(~pd.Index(self.label).isin(labels))

    def relabel(self, names: Mapping[Any, Any]) -> "Prototypes":
        check_known(names, self.label)
        label = as_labels([names.get(old, old) for old in self.label.tolist()])
        merged_before = pd.Index(self.label).duplicated(keep=False)
        merged_now = pd.Index(label).duplicated(keep=False)
        anchor = np.where((merged_now & ~merged_before)[:, None], self.moments.mean, self.anchor)
        return self._replace(label=label, anchor=anchor).in_order()

    def assign(self, groups: Mapping[Any, int]) -> "Prototypes":
        """With these labels fixed under these super-categories."""
        check_known(groups, self.label)
        pairs = zip(self.label.tolist(), self.group, strict=True)
        return self._replace(group=np.array([groups.get(label, old) for label, old in pairs]))

    def in_order(self) -> "Prototypes":
        return self.take(np.argsort(self.label, kind="stable"))

    def keep(self, mask: np.ndarray) -> "Prototypes":
        if not self.moments.size[mask].any():
            raise ValueError("That would leave the model with no rows. Fit a new model instead.")
        return self.take(mask)

    def moments_of(self, embed: Transform, x: np.ndarray, y: np.ndarray) -> Moments:
        """The rows' moments, by prototype."""
        classes, starts = self.classes()
        index = pd.Index(classes).get_indexer(y)
        prototype, choices = starts[index], np.diff(starts, append=len(self.label))[index]
        for start in np.unique(prototype[choices > 1]):
            rows = np.flatnonzero(starts[index] == start)
            anchors = self.anchor[start : start + choices[rows[0]]]
            for chunk in row_chunks(x[rows]):
                closeness = embed(x[rows[chunk]]) @ anchors.T - (anchors**2).sum(1) / 2
                prototype[rows[chunk]] += closeness.argmax(1)
        return Moments.streamed(embed, x, prototype, len(self.label))
