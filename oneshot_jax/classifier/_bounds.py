"""The values that each column may plausibly have. One absurd cell would swamp all the others."""

import warnings
from typing import NamedTuple

import numpy as np


class Bounds(NamedTuple):
    """A cell is absurd if it lies more than `margin` below `low`, or above `high`."""

    low: np.ndarray
    high: np.ndarray
    margin: np.ndarray
    is_spoilt: np.ndarray
    """Whether the column had an absurd cell in the fit."""

    @classmethod
    def unlimited(cls, features: int) -> "Bounds":
        zeros = np.zeros(features)
        return cls(zeros, zeros, zeros + np.inf, zeros > 0)

    def is_absurd(self, x: np.ndarray) -> np.ndarray:
        return (x < self.low - self.margin) | (x > self.high + self.margin)

    def mended(self, x: np.ndarray) -> np.ndarray:
        """With the absurd cells of spoilt columns at the nearer bound.

        In other columns they stay, since a new class may really lie that far from the known ones.
        """
        if not self.is_spoilt.any():
            return x
        return np.where(self.is_absurd(x) & self.is_spoilt, np.clip(x, self.low, self.high), x)

    def point_out(self, x: np.ndarray, names: np.ndarray | None) -> None:
        """Warns of the absurd cells among these rows."""
        extremes = np.stack([x.min(0), x.max(0)])
        sides, columns = np.nonzero(self.is_absurd(extremes))
        if len(columns) == 0:
            return
        column, others = columns[0], len(np.unique(columns)) - 1
        low, high = self.low[column], self.high[column]
        treated = "the nearer of those" if self.is_spoilt[column] else "it stands"
        warnings.warn(
            f"The column {int(column) if names is None else names[column]!r} has the value "
            f"{extremes[sides[0], column]:g}, and nearly all the fit's values lie between {low:g} "
            f"and {high:g}. It is learned as {treated}, so correct it if it is a mistake."
            + f" Other columns with such a value: {others}."
            * (others > 0),
            stacklevel=4,
        )
