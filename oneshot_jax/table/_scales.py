"""How a column's numbers become scores with roughly Normal noise, and scores its numbers again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import boxcox, ndtri

FEW_VALUES = 20
_MOST_DECIMALS = 9
_PILE_SHARE, _PILE_ROWS = 0.03, 5
_STRAY_SHARE = 0.02
_FAR = 100.0  # Scores beyond this are drawn in, so that sums of their squares keep their digits.
_LARGEST = 1e300


class Grid(NamedTuple):
    """The values that a fill may take: those `listed`, or else the steps from `low` to `high`."""

    low: float
    high: float
    step: float
    decimals: int  # -1 if the numbers are not rounded, and the step only stands for a point
    listed: np.ndarray
    piles: np.ndarray  # the values that are common, among numbers that are not rounded

    def rounded(self, values: np.ndarray) -> np.ndarray:
        if len(self.listed):
            return self.listed[np.searchsorted(self._between, values)]
        values = np.clip(values, self.low, self.high)
        if self.decimals < 0:
            for pile in self.piles:
                values = np.where(np.abs(values - pile) <= self.step / 2, pile, values)
            return values
        # The steps pass through the end that is nearer to zero, which has all its digits.
        origin = min(self.low, self.high, key=abs) % self.step
        stepped = origin + self.step * np.round((values - origin) / self.step)
        return np.round(stepped, self.decimals)

    def at_least(self, bounds: np.ndarray) -> np.ndarray:
        """The least values that reach these bounds, where there are any. NaN stays."""
        if len(self.listed):
            return np.append(self.listed, np.nan)[np.searchsorted(self.listed, bounds)]
        near = self.rounded(bounds)
        return np.where(near < bounds, self.rounded(near + self.step), near)

    def at_most(self, bounds: np.ndarray) -> np.ndarray:
        if len(self.listed):
            place = np.searchsorted(self.listed, np.nan_to_num(bounds, nan=-np.inf), "right")
            return np.append(self.listed, np.nan)[place - 1]
        near = self.rounded(bounds)
        return np.where(near > bounds, self.rounded(near - self.step), near)

    def around(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the intervals that round to these values."""
        if len(self.listed):
            ends = np.r_[-np.inf, self._between, np.inf]
            place = np.searchsorted(self._between, values)
            return ends[place], ends[place + 1]
        return (
            np.where(values <= self.low, -np.inf, values - self.step / 2),
            np.where(values >= self.high, np.inf, values + self.step / 2),
        )

    @property
    def _between(self) -> np.ndarray:
        return self.listed[:-1] / 2 + self.listed[1:] / 2


class Cell(NamedTuple):
    """Recorded numbers as scores, with the intervals that they stand for."""

    low: np.ndarray
    score: np.ndarray
    high: np.ndarray

    def take(self, index: np.ndarray) -> "Cell":
        return Cell(self.low[index], self.score[index], self.high[index])


class Scale(NamedTuple):
    """A rising, piecewise linear map from values to scores."""

    grid: Grid
    knots: np.ndarray
    scores: np.ndarray

    def score(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.knots, self.scores)

    def value(self, scores: np.ndarray) -> np.ndarray:
        return self.grid.rounded(np.interp(scores, self.scores, self.knots))

    def cell(self, values: np.ndarray) -> Cell:
        low, high = self.grid.around(values)
        low, high = (np.where(np.isinf(end), end, self.score(end)) for end in (low, high))
        return Cell(low, self.score(values), high)


def grid_of(values: np.ndarray, counts: np.ndarray, limits: tuple[float, float] | None) -> Grid:
    """For sorted, distinct values. It goes one range beyond them, unless they pile up at an end.

    Without `limits`, numbers of one sign keep it.
    """
    least, most = np.clip(values[[0, -1]], -_LARGEST, _LARGEST).tolist()
    step, decimals = _precision(values)
    if limits is None:
        near = step if decimals >= 0 else min(abs(least), abs(most)) / 10
        limits = (
            -np.inf if least < 0 else min(least, near),
            np.inf if most > 0 else max(most, -near),
        )
    below, above = np.minimum([least - limits[0], limits[1] - most], _span(values, counts)).clip(0)
    below, above = np.where(_piles(counts)[[0, -1]] & _stand_out(counts), 0, [below, above])
    if decimals >= 0:
        below, above = np.floor(np.array([below, above]) / step + 1e-6) * step
    low, high = float(least - below), float(most + above)
    return Grid(low, high, step, decimals, np.zeros(0), values[_piles(counts) & (decimals < 0)])


def _span(values: np.ndarray, counts: np.ndarray) -> float:
    """The range of the values, without any that are far from the rest."""
    values = np.clip(values, -_LARGEST, _LARGEST)
    low, high = _quantiles(values, counts, np.array([0.1, 0.9]))
    return float(np.ptp(values) if low == high else min(np.ptp(values), 5 * (high - low)))


def _stand_out(counts: np.ndarray) -> np.ndarray:
    """Whether each end is far commoner than the values beside it, as at a floor or a ceiling."""
    return np.array([counts[0] > 2 * counts[1:4].mean(), counts[-1] > 2 * counts[-4:-1].mean()])


def _piles(counts: np.ndarray) -> np.ndarray:
    return counts >= max(_PILE_ROWS, _PILE_SHARE * counts.sum())


def _precision(values: np.ndarray) -> tuple[float, int]:
    # A number that has been through float32 is meant as its shortest spelling there.
    with np.errstate(over="ignore"):
        is_single = (values.astype(np.float32) == values).all()
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = values[np.abs(values) < 2.0**53 / 10**decimals] * 10**decimals
        noise = np.abs(scaled) * (1e-7 if is_single and decimals else 1e-15)
        # Beyond the digits that a float holds, every number looks rounded.
        if 2 * len(scaled) <= len(values) or (decimals and np.median(noise) > 0.05):
            break
        if (np.abs(scaled - np.round(scaled)) <= noise).all():
            steps = np.gcd.reduce(np.diff(np.round(scaled).astype(np.int64)))
            return (max(1, int(steps)) if len(values) > FEW_VALUES else 1) / 10**decimals, decimals
    return max(np.median(np.diff(values)) * 1e-4, np.median(np.abs(values)) * 1e-12), -1


def candidate_scales(
    values: np.ndarray, counts: np.ndarray, grid: Grid, with_powers: bool
) -> Iterator[tuple[Scale, int]]:
    """The scales that a column may have, each with its number of free parameters."""
    values = np.clip(values, -_LARGEST, _LARGEST)
    low, high = _quantiles(values, counts, np.array([0.05, 0.95]))
    least, most = values[0], values[-1]
    spread = (high - low) or (most - least)
    outwards = spread * 2.0 ** np.arange(-3, 24) * (spread < 1e290)
    knots = np.concatenate([
        _quantiles(values, counts, np.linspace(0, 1, 65)), np.linspace(low, high, 17),
        values[:8], values[-8:], low - outwards, high + outwards,
    ])  # fmt: skip
    knots = np.unique(np.clip(knots, least, most))
    shapes = [knots]
    if with_powers:
        # A few strays, such as -999 among prices, do not decide where a power starts.
        is_positive = counts[values <= 0].sum() <= _STRAY_SHARE * counts.sum()
        start = values[values > 0][0] if is_positive else max(least, low - 2 * spread)
        above = knots if is_positive else knots - start + spread / 20
        edge = start if is_positive else spread / 20
        top = min(most, high + 2 * spread)
        shapes += [_power(above, edge, 0.5), _power(above, edge, 0)]
        shapes.append(-_power(top - knots + spread / 4, spread / 4, 0))
    for index, shape in enumerate(shapes):
        scores = _standardised(knots, shape, values, counts)
        yield _extended(grid, knots, scores, _span(values, counts)), min(index, 1)
    yield _by_rank(values, counts, grid)


def _power(values: np.ndarray, edge: float, power: float) -> np.ndarray:
    """The Box-Cox transform, continued in a straight line below a positive `edge`."""
    with np.errstate(over="ignore"):
        ratio = np.clip(values / edge, -_LARGEST, _LARGEST)
    return boxcox(np.maximum(ratio, 1), power) + np.minimum(ratio - 1, 0)


def _quantiles(values: np.ndarray, counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return values[np.searchsorted(counts.cumsum(), shares * counts.sum())]


def _standardised(
    knots: np.ndarray, shape: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    shaped = np.interp(values, knots, shape)
    low, high = _quantiles(shaped, counts, np.array([0.03, 0.97]))
    low, high = (low, high) if low < high else (shaped[0], shaped[-1])
    inner = (np.clip(shaped, low, high) - low) / (high - low)
    mean = np.average(inner, weights=counts)
    with np.errstate(over="ignore"):
        scores = (shape - low) / (high - low) - mean
        scores /= np.average((inner - mean) ** 2, weights=counts) ** 0.5
    excess = np.clip(np.abs(scores) - _FAR, 0, _LARGEST)
    return np.clip(scores, -_FAR, _FAR) + np.sign(scores) * np.log1p(np.log1p(excess))


def _by_rank(values: np.ndarray, counts: np.ndarray, grid: Grid) -> tuple[Scale, int]:
    """Normal scores of the ranks. A pile gets an interval as wide as its share of the rows."""
    total, upto = counts.sum(), counts.cumsum()
    is_pile = _piles(counts) | (0 < len(grid.listed) <= FEW_VALUES)
    shares = np.linspace(0, 1, int(np.clip(total // 25, 4, 12)) + 1)
    is_knot = is_pile | np.isin(values, _quantiles(values, counts, shares))
    # Otherwise one absurd value would stretch the whole of the outermost piece.
    is_knot[[1, -2]] = True
    low, high = grid.around(values[is_pile])
    knots = np.concatenate([values[is_knot], low, high])
    ranks = np.concatenate([(upto - counts / 2)[is_knot], (upto - counts)[is_pile], upto[is_pile]])
    is_inner = (knots >= values[0]) & (knots <= values[-1])
    knots, first = np.unique(knots[is_inner], return_index=True)
    scores = ndtri(ranks[is_inner][first] / total)
    return _extended(grid, knots, scores, _span(values, counts)), int(is_knot.sum()) - 1


def _extended(grid: Grid, knots: np.ndarray, scores: np.ndarray, span: float) -> Scale:
    """Continued in straight lines by `span` each way, and made to rise strictly."""
    scores = np.maximum.accumulate(scores) + 1e-9 * np.arange(len(scores))
    inner = min(2, len(knots) - 1)
    with np.errstate(over="ignore"):
        rises = np.diff(scores[[0, inner, -1 - inner, -1]])[::2] * (
            span / np.diff(knots[[0, inner, -1 - inner, -1]])[::2]
        )
    rises = np.clip(rises, 1, 1e3)
    return Scale(
        grid,
        np.r_[knots[0] - span, knots, knots[-1] + span],
        np.r_[scores[0] - rises[0], scores, scores[-1] + rises[1]],
    )
