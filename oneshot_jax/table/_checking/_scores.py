"""A column's numbers as scores, on a scale that its errors cannot distort, and their density."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...bayesnet import log_student
from .._scales import FEW_VALUES, grid_of

BULK = 4.0  # Scores up to this are taken to be right, until more is known.
_BINS, _REACH = 2048, 24.0
_TAILS, _FREAKS = 0.1, 1e-3  # the shares of a Student-t, and of one that has no variance


class Scoring(NamedTuple):
    """An inverse hyperbolic sine, which is a logarithm beyond its bend, and a line without one."""

    bend: float
    centre: float
    unit: float
    step: float  # between the numbers that the column can hold
    decimals: int | None  # that most numbers have
    listed: np.ndarray | None  # the usual values, if they are few

    @classmethod
    def of(cls, numbers: np.ndarray, are_dates: bool) -> Self:
        """With the bend that leaves the least skew."""
        numbers = numbers if are_dates else _without_copy(numbers)
        sizes, tails = np.abs(numbers[numbers != 0]), np.quantile(numbers, [0.05, 0.5, 0.95])
        bends = [] if are_dates or not len(sizes) else [np.median(sizes)]
        if bends and not 0.1 < (numbers < 0).mean() < 0.9:
            bends.append(np.quantile(sizes, 0.02) / 2)

        def skew(bend: float) -> float:
            low, middle, high = _bent(tails, bend)
            return abs(high + low - 2 * middle) / (high - low + 1e-300) - 0.05 * (bend == np.inf)

        bend = min([np.inf, *bends], key=skew)
        bent = _bent(numbers, bend)
        low, centre, high = np.quantile(bent, [0.1, 0.5, 0.9])
        apart = np.abs(bent - centre)[bent != centre]
        # A column that is nearly constant has no spread of its own to go by.
        loose = np.median(apart) / 2 if len(apart) > 2 else abs(centre) / 10 or 1.0
        unit = max((high - low) / 2.56 or loose, 1e-100)
        near = numbers[np.abs(bent - centre) <= 3 * BULK * unit]
        values, counts = np.unique(near, return_counts=True)
        step = grid_of(values, counts, None).step if len(values) > 1 else unit
        if is_few := len(values) <= FEW_VALUES:
            step = max(step, np.diff(values).min(initial=np.inf) if len(values) > 1 else 0)
        decimals = next((d for d in range(7) if _are_round(near, d).mean() > 0.9), None)
        return cls(bend, centre, unit, step, decimals, values if is_few else None)

    def score(self, numbers: np.ndarray) -> np.ndarray:
        return ((_bent(numbers, self.bend) - self.centre) / self.unit).clip(-1e100, 1e100)

    def number(self, score: np.ndarray) -> np.ndarray:
        bent = score * self.unit + self.centre
        return bent if self.bend == np.inf else self.bend * np.sinh(bent.clip(-300, 300))

    def slope(self, numbers: np.ndarray) -> np.ndarray:
        stretch = np.ones_like(numbers) if self.bend == np.inf else np.hypot(numbers, self.bend)
        return 1 / self.unit / stretch

    def could_hold(self, numbers: np.ndarray) -> np.ndarray:
        """Whether they have no more decimals than the column's."""
        return np.isfinite(numbers) if self.decimals is None else _are_round(numbers, self.decimals)


def _are_round(numbers: np.ndarray, decimals: int) -> np.ndarray:
    return np.isclose(numbers, numbers.round(decimals), 1e-9, 0)


def _bent(numbers: np.ndarray, bend: float) -> np.ndarray:
    return numbers if bend == np.inf else np.arcsinh(numbers / max(bend, 1e-100))


def _without_copy(numbers: np.ndarray) -> np.ndarray:
    """Without a separate minority that is the rest times a power of ten, as with mixed units."""
    sizes = np.sort(np.log10(numbers[numbers > 0]))
    if len(sizes) < max(40, 0.9 * len(numbers)):
        return numbers
    edge = len(sizes) // 20
    cut = edge + 1 + np.diff(sizes[edge:-edge]).argmax()
    low, high = (np.quantile(part, [0.25, 0.5, 0.75]) for part in np.split(sizes, [cut]))
    power = round(high[1] - low[1])
    is_copy = power > 0 and np.abs(high - low - power).max() < np.ptp(low) / 3
    if not is_copy or sizes[cut] - sizes[cut - 1] < np.ptp(low) / 2:
        return numbers
    return numbers[(numbers < 10 ** sizes[cut - 1 : cut + 1].mean()) == (2 * cut > len(sizes))]


class Density:
    """Of true values' scores: a kernel estimate whose kernels widen outwards, and heavy tails."""

    def __init__(self, score: np.ndarray, width: np.ndarray, weight: np.ndarray) -> None:
        rows, size = np.flatnonzero(weight), 2 * _REACH / _BINS
        self._total = weight.sum()
        self._bandwidth = max(self._total**-0.2, min(np.median(width[rows]) / 2, 2), 2 * size)
        counts = np.bincount(np.rint(_place(score[rows])).astype(int), weight[rows], _BINS + 1)
        self._smooth = gaussian_filter1d(counts, self._bandwidth / size, mode="constant") / size
        least, low, high, most = np.quantile(score[rows], [0.01, 0.1, 0.9, 0.99])
        self._freedom = 4 if max(most, -least) > 2.6 * max(high, -low) else 8

    def _kernels(self, score: np.ndarray) -> np.ndarray:
        return np.interp(_place(score), np.arange(_BINS + 1), self._smooth)

    def share_near(self, score: np.ndarray) -> np.ndarray:
        return self._kernels(score) * np.sqrt(2 * np.pi) * self._bandwidth / self._total

    def __call__(self, score: np.ndarray, own: np.ndarray | float = 0.0) -> np.ndarray:
        """`own` is the weight with which each score was counted, and is left out."""
        kernels = (self._kernels(score) - own / np.sqrt(2 * np.pi) / self._bandwidth).clip(0)
        kernels /= self._total * np.hypot(1, score / 3)
        scale = max(1, self._bandwidth)
        tails = np.exp(log_student(score / scale, self._freedom)) / scale
        return (1 - _TAILS) * kernels + _TAILS * tails + _FREAKS * np.exp(log_student(score, 2))


def _place(score: np.ndarray) -> np.ndarray:
    return (3 * np.arcsinh(np.nan_to_num(score) / 3) / _REACH + 1).clip(0, 2) * _BINS / 2
