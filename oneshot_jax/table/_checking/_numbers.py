"""The ways to spoil a number or a date, and how probable each is for a column's cells."""

import datetime
from collections.abc import Callable

import numpy as np

from .._dates import as_floats
from .._scales import FEW_VALUES
from ._scores import BULK, Density, Scoring

Given = Callable[[np.ndarray], np.ndarray]

SLIPS = np.array([1, -1, 2, -2, 3, -3])  # powers of ten
_SLIP_SHARES = np.array([0.35, 0.35, 0.08, 0.08, 0.07, 0.07])
_NINES = np.round(np.outer([1, -1], 10.0 ** np.arange(2, 13)[:, None] - [1, 0.1, 0.01]), 2)
_FILLER_DAYS = as_floats([
    *(datetime.date(year, 1, 1) for year in (1, 1753, 1800, 1900, 1901, 1904, 1970, 9999)),
    *(datetime.date(year, 12, 31) for year in (1899, 2099, 2999, 9999)),
    datetime.date(1899, 12, 30),
])  # fmt: skip
# For nines and such dates, and for 0 and -1: the odds of being a filler, and its greatest share.
_MARKED, _PLAIN = (0.1, 0.4), (0.04, 0.03)
_LEAST_RATES, _PRIOR_ERRORS = np.array([1.5e-3, 2e-4, 2e-4])[:, None], 0.15
# Many ordinary values that do not suit their rows are likelier the regression's fault than errors.
_HIGHEST_RATE, _HIGHEST_IF_ORDINARY, _ORDINARY = 0.4, 0.005, 0.02
_UNEXPLAINED = 3e-5  # the share of true values that have nothing to do with their rows
_PILE, _CLUSTER, _CLUSTER_WEIGHT = 0.15, 0.015, 0.02
_FEWEST, _STEPS, _LARGEST = 8, 8, 1e100


def can_be_judged(numbers: np.ndarray, is_known: np.ndarray, are_dates: bool) -> bool:
    is_pile, filler_odds = _set_apart(numbers, is_known, are_dates)
    is_plain = is_known & np.isfinite(numbers) & ~is_pile & (filler_odds == 0)
    return bool(is_plain.sum() >= _FEWEST and np.nanmin(numbers) < np.nanmax(numbers))


def _set_apart(
    numbers: np.ndarray, is_known: np.ndarray, are_dates: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are in a pile, such as zero among debts; and the prior odds of a filler."""
    is_counted = is_known & ~np.isnan(numbers)
    values, which = np.unique(numbers, return_inverse=True)
    share = np.bincount(which, is_counted)[which] / max(1, is_counted.sum())
    is_marked = np.isin(numbers, _FILLER_DAYS if are_dates else _NINES) & (share < _MARKED[1])
    is_plain = np.isin(numbers, [] if are_dates else [0, -1])
    sizes = np.abs(numbers[is_counted & ~is_plain])
    if not len(sizes) or 4 * sizes.min() < np.median(sizes):
        is_plain &= numbers != 0
    odds = _MARKED[0] * is_marked + _PLAIN[0] * (is_plain & (share < _PLAIN[1]))
    return (share > _PILE) & (odds == 0) & (len(values) > FEW_VALUES), odds


class NumberColumn:
    """`numbers` has NaN for a gap, and `is_known` marks the rows to learn from.

    Attributes
    ----------
    filler
        The probability that each cell is one.
    is_counted, is_right, weight
        The training cells that may be right, those that are taken to be, and each cell's say in
        what is learned.
    """

    def __init__(self, numbers: np.ndarray, is_known: np.ndarray, are_dates: bool) -> None:
        self.is_pile, odds = _set_apart(numbers, is_known, are_dates)
        is_finite, numbers = np.isfinite(numbers), numbers.clip(-_LARGEST, _LARGEST)
        self.numbers, self._is_known, self._are_dates = numbers, is_known, are_dates
        is_used = is_known & is_finite & ~self.is_pile & (odds == 0)
        self.scoring = scoring = Scoring.of(numbers[is_used], are_dates)
        self.score, self.width = scoring.score(numbers), scoring.step * scoring.slope(numbers)
        is_bulk = np.abs(self.score) < BULK
        self._is_positive = (numbers[is_used & is_bulk] < 0).mean() < 0.01

        # A filler's copies would vouch for each other, so the value is judged once: by how many
        # true values would lie so near it. People favour such numbers, which widens the reach.
        bulk = Density(self.score, self.width, 1.0 * (is_used & is_bulk))
        reach = np.maximum(
            self.width, np.clip(0.1 * np.abs(numbers) * scoring.slope(numbers), 0.1, 1)
        )
        expected = is_used.sum() * bulk(self.score) * reach + np.where(
            odds < _MARKED[0], 3e-3, 1e-4
        )
        self.filler = np.nan_to_num(odds / (odds + expected))
        self._is_open = ~np.isnan(numbers) & ~self.is_pile & (self.filler < 0.5)
        self.is_counted = self._is_open & is_known & is_finite
        share = Density(self.score, self.width, 1.0 * self.is_counted).share_near(self.score)
        self._least_weight = _CLUSTER_WEIGHT * (self.is_counted & (share > _CLUSTER))
        self._is_bulk = self.is_counted & is_bulk
        self.keep(is_bulk)

    def keep(self, is_right: np.ndarray) -> None:
        """Learn the density from these cells. A large cluster keeps enough say to win back more."""
        self.is_right = is_right & self.is_counted
        if 4 * self.is_right.sum() < self._is_bulk.sum():
            self.is_right = self._is_bulk
        self.weight = np.maximum(self.is_right, self._least_weight)
        self._density = Density(self.score, self.width, self.weight)

    def _chances(self, given: Given | None, further: np.ndarray | float) -> np.ndarray:
        """Each cell's density as a true value, another row's, a wild one, and then each slip."""
        alone, size = self._density(self.score, self.weight), np.abs(self.score)
        right = given(self.score) + further + _UNEXPLAINED * alone if given else alone
        right = right * np.where(self._is_positive & (self.numbers < 0), 0.01, 1)
        parts = [right, alone * bool(given), 0.5 / (1 + size) / (1 + np.log1p(size)) ** 2]
        for power, share in zip(SLIPS, _SLIP_SHARES * (not self._are_dates), strict=True):
            meant, scoring = self.numbers / 10.0**power, self.scoring
            chance = (given or self._density)(scoring.score(meant)) * (self.numbers != 0)
            chance *= scoring.slope(meant) / scoring.slope(self.numbers) / 10.0**power
            if power > 0:
                # Such a slip leaves a rounder number than most, unless the column's all are.
                fits = scoring.could_hold(meant)
                chance *= np.where(fits, 1 / max(0.1, fits[self.is_counted].mean()), 0.01)
            parts.append(share * chance)
        return np.nan_to_num(np.array(parts)) + 1e-300

    def judged(self, given: Given | None = None, further: np.ndarray | float = 0.0) -> np.ndarray:
        """Explanations by cells: their probabilities, with the rates of errors learned by EM.

        `given` is the density of a true score in each row, if the row tells anything. A cell's
        own score has the density `further` as well.
        """
        chances, kind = self._chances(given, further), np.r_[0, 1, [2] * len(SLIPS)]
        part, posterior = self._is_known.astype(int), np.zeros_like(chances)
        cells = np.bincount(part, self._is_open, 2)[part].clip(1)
        least = np.maximum(_PRIOR_ERRORS / np.maximum(cells, 100), _LEAST_RATES)
        is_ordinary = self._density(self.score, self.weight) > _ORDINARY
        highest = np.where(
            is_ordinary | [[True], [False], [False]], _HIGHEST_IF_ORDINARY, _HIGHEST_RATE
        )
        for _ in range(_STEPS):
            found = np.add.reduceat(posterior[1:], [0, 1, 2]) * self._is_open
            # New rows have rates of their own, and no cell counts towards its own rate.
            others = np.array([np.bincount(part, each, 2)[part] - each for each in found])
            rates = np.minimum(others.clip(0) / cells + least, highest)
            posterior = chances * np.vstack([(1 - rates.sum(0)).clip(0.5), rates[kind]])
            posterior /= posterior.sum(0)
        posterior[:, ~self._is_open] = np.eye(len(posterior))[:, :1]
        return posterior
