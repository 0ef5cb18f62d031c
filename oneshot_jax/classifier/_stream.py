"""Labelled rows that are read in passes, a chunk at a time, and never held."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from .._core import progress, row_chunks
from ._labels import as_labels, positions
from ._moments import Moments, Transform
from ._processes import ProcessGroup
from ._scaling import Scaling

T = TypeVar("T")
# Rows, and their labels or class numbers.
Batch = tuple[np.ndarray, np.ndarray]
_CHANGED = (
    "The batches changed from one pass over them to the next. They must give the same rows each "
    "time, so a function must return a new iterator."
)


class _Survey(NamedTuple):
    """What the first pass finds in one process's rows."""

    classes: np.ndarray
    size: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _surveyed(batches: Iterable[Batch]) -> _Survey:
    size: collections.Counter = collections.Counter()
    low, high = np.array(np.inf), np.array(-np.inf)
    for x, labels in batches:
        size.update(dict(zip(*np.unique(labels, return_counts=True), strict=True)))
        low, high = np.minimum(low, x.min(0), dtype=float), np.maximum(high, x.max(0), dtype=float)
    if not size:
        raise ValueError("The batches hold no rows.")
    return _Survey(as_labels(list(size)), np.array(list(size.values())), low, high)


class Stream:
    """The rows of all the processes of a group. Each reads its own, and all get the same answers.

    A row's key is its place when the rows are sorted by class, and otherwise keep their order.

    Parameters
    ----------
    batches
        Begins a pass over this process's rows, which are valid already.
    """

    def __init__(
        self, batches: Callable[[], Iterable[Batch]], processes: ProcessGroup | None = None
    ) -> None:
        self._batches, self.processes = batches, processes or ProcessGroup()
        surveys = list(self.processes.all_gather(lambda: _surveyed(batches())))
        if len(widths := [len(survey.low) for survey in surveys]) != widths.count(widths[0]):
            raise ValueError(f"The processes' rows differ in their number of features: {widths}.")
        self.classes = np.unique(as_labels([label for s in surveys for label in s.classes]))
        self._positions = positions(self.classes)
        sizes = np.zeros((len(surveys), len(self.classes)), int)
        for size, survey in zip(sizes, surveys, strict=True):
            size[self._positions(survey.classes)] = survey.size
        self.size, self.features = sizes.sum(0), widths[0]
        self._own_size, self._earlier = (
            sizes[self.processes.rank],
            sizes[: self.processes.rank].sum(0),
        )
        lows, highs = zip(*((survey.low, survey.high) for survey in surveys), strict=True)
        self.extremes = np.stack([np.min(lows, 0), np.max(highs, 0)])

    @classmethod
    def of(cls, x: np.ndarray) -> "Stream":
        """Rows in memory, as one class."""
        return cls(lambda: [(x, np.zeros(len(x), int))])

    def moments(self, transform: Transform) -> Moments:
        """Each class's moments of the transformed rows, in one pass."""
        parts = self._pass(lambda chunks: Moments.of_chunks(transform, chunks, len(self.size)))
        return functools.reduce(Moments.plus, parts)

    def standardised(
        self, mend: Transform = np.asarray, units: np.ndarray | float = 1.0
    ) -> tuple[Scaling, Moments]:
        """The scaling to mean zero and a mean variance of one, and the mended rows' moments.

        The columns' scales are in proportion to their `units`.
        """
        low, high = mend(self.extremes)
        # Dividing by the range first keeps the squares from overflowing or vanishing.
        widest = np.array((np.max((high - low) / units) or 1.0) * units)
        rough = Scaling(low / 2 + high / 2, widest)
        size, mean, scatter = self.moments(lambda x: rough.apply(mend(x)))
        centre = (size[:, None] * mean).sum(0) / size.sum()
        squares = scatter + size[:, None] * (mean - centre) ** 2
        spread = np.sqrt(squares.mean(1).sum() / size.sum()) or 1.0
        scaling = Scaling(rough.origin + rough.unit * centre, np.array(rough.unit * spread))
        return scaling, Moments(size, (mean - centre) / spread, scatter / spread**2)

    def sampled_keys(self, most: int, least_each: int, seed: int) -> np.ndarray:
        """The keys of `most` rows, drawn from the classes as evenly as their sizes allow."""
        ascending = np.sort(self.size)
        # The quota that would use up the rows, if only the classes from each one on were cut.
        quotas = (most - (ascending.cumsum() - ascending)) // np.arange(len(ascending), 0, -1)
        quota, rng = max(least_each, quotas.max()), np.random.default_rng(seed)
        return np.concatenate([
            start + (np.arange(n) if n <= quota else np.sort(rng.choice(n, quota, replace=False)))
            for start, n in zip(self._starts(), self.size, strict=True)
        ])  # fmt: skip

    def take(self, keys: np.ndarray, transform: Transform) -> Batch:
        """The transformed rows with these sorted keys, and their classes' numbers, in one pass."""

        def chosen(chunks: Iterable[Batch]) -> Batch:
            following, found = self._starts() + self._earlier, []
            for x, y in chunks:
                key = following[y] + pd.Series(y).groupby(y).cumcount().to_numpy()
                np.add.at(following, y, 1)
                wanted = keys[np.searchsorted(keys[:-1], key)] == key
                found.append((transform(x[wanted]), y[wanted]))
            return _joined(found)

        return _joined(list(self._pass(chosen)))

    def _starts(self) -> np.ndarray:
        return self.size.cumsum() - self.size

    def _pass(self, consume: Callable[[Iterable[Batch]], T]) -> Iterator[T]:
        """What `consume` makes of each process's chunks."""
        with progress("Reading rows", self._own_size.sum()) as advance:
            return self.processes.all_gather(lambda: consume(self._chunks(advance)))

    def _chunks(self, advance: Callable[[int], None]) -> Iterator[Batch]:
        awaited = self._own_size.copy()
        for x, labels in self._batches():
            y = self._positions(labels)
            if (y < 0).any():
                raise ValueError(_CHANGED)
            np.subtract.at(awaited, y, 1)
            for rows in row_chunks(x):
                yield x[rows], y[rows]
                advance(len(y[rows]))
        if awaited.any():
            raise ValueError(_CHANGED)


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    x, y = zip(*batches, strict=True)
    return np.concatenate(x), np.concatenate(y)
