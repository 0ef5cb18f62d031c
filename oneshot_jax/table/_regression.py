"""A number's regression on its parents, by iterated use of the Normal-Gamma closed form.

Each iteration updates the variances of the blocks of effects, the rows' Student-t weights, each
parent's effect on the noise, and the expected scores of cells that stand for wide intervals.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, ndtr

from ..bayesnet import NumberStats, log_student, log_student_mass, normal_gamma
from ._blocks import JOINT_LEVELS, commonest_levels, smooth_features, updated_precision
from ._scales import Cell
from ._views import Smooth, View

FREEDOMS = (4, 8, 30)
_ITERATIONS, _QUICK_ITERATIONS = 8, 5
_STRENGTHS = np.array([2.0, 6, 20, 60])[:, None]  # in rows, of the prior on a group's noise
_SPREAD_GROUPS, _SPREAD_GAIN = 6, 2.0
WIDE_CELL = 0.5  # A cell narrower than this share of the noise's scale counts as a point.
_LEAST_NOISE = 1e-12


class Regression(NamedTuple):
    """A mean, a log variance and a further variance, each a sum over the parents' views.

    The last is the doubt about a rare value's offset. A view's table is followed by one entry for
    a parent that is not known.
    """

    base: np.ndarray  # [3]
    tables: list[np.ndarray]  # [3, size + 1]
    freedom: int


class Parent(NamedTuple):
    view: View
    place: np.ndarray  # NaN for a gap


def regress(child: Cell, parents: list[Parent], share: np.ndarray) -> Regression:
    """`share` is how many rows each row counts as."""
    fit = _Fit(child, parents, share)
    for iteration in range(_ITERATIONS):
        fit.step(with_spreads=2 <= iteration < _ITERATIONS - 1)
    return fit.regression()


def log_evidence(child: Cell, parents: list[Parent]) -> float:
    """log p(the recorded values | parents), by Laplace's approximation."""
    fit = _Fit(child, parents, np.ones(len(child.score)))
    for _ in range(_QUICK_ITERATIONS):
        fit.step(with_spreads=False)
    return fit.log_evidence()


class _Fit:
    def __init__(self, child: Cell, parents: list[Parent], share: np.ndarray) -> None:
        self._child, self._parents, self._share = child, parents, share
        rows, self._rows = len(share), share.sum()
        levels = [p for p in parents if not isinstance(p.view, Smooth)]
        self._widest = max(levels, key=lambda parent: parent.view.size, default=None)
        groups = 0 if self._widest is None else self._widest.view.size
        place = np.full(rows, np.nan) if self._widest is None else self._widest.place
        self._group = np.nan_to_num(place, nan=groups).astype(np.intp)
        entries = np.ones(rows), self._group, np.arange(rows + 1)
        self._members = sparse.csc_array(entries, shape=(groups + 1, rows))

        features, sizes = [np.ones((1, rows))], [1]
        self._bases: list[np.ndarray] = []
        self._first_block: list[int] = []
        for parent in parents:
            if isinstance(parent.view, Smooth):
                basis, values, blocks = smooth_features(parent.view, parent.place)
            else:
                most = 0 if parent is self._widest else JOINT_LEVELS
                basis = commonest_levels(parent.place, most)
                values, blocks = basis[:, None] == parent.place, [len(basis)]
            self._bases.append(basis)
            self._first_block.append(len(sizes))
            features.append(values)
            sizes += blocks
        self._design = np.ascontiguousarray(np.vstack([*features, child.score]).T)
        self._block = np.repeat(np.arange(len(sizes)), sizes)
        self._precision, self._offset_precision = np.full(len(sizes), 0.3), np.array(0.3)

        self._has_gap = np.isnan([parent.place for parent in parents]).reshape(-1, rows).any(0)
        self._groups = [_spread_groups(parent) for parent in parents]
        self._ratios = [np.ones(table.max() + 2) for table, _ in self._groups]
        # A row that lacks a parent starts with little say, since it can be far from the line.
        self._gap_ratio = np.array([1.0, 30.0])
        self._spread = self._gap_ratio[self._has_gap.astype(int)]
        self._alone = {
            i: _alone(p.place) for i, p in enumerate(parents) if not isinstance(p.view, Smooth)
        }
        self._set_robust(1 / np.maximum(1, child.score**2 / 9))
        self._hidden = np.minimum(child.high - child.low, 2) ** 2 / 12

    def step(self, with_spreads: bool) -> None:
        self._solve()
        self._refit_noise(with_spreads)
        self._expect_wide_cells()

    def _solve(self) -> None:
        design, weight = self._design, self._share * self._robust / self._spread
        weighted = design * weight[:, None]
        gram = weighted.T @ design
        gram[-1, -1] += weight @ self._hidden
        counts = np.bincount(self._group, weight, self._members.shape[0])[:-1]
        stats = NumberStats(gram, (self._members @ weighted)[:-1], counts, np.array(self._rows))
        precision, offset_precision = self._precision[self._block], self._offset_precision
        self._found = found = normal_gamma(stats, precision, offset_precision)
        self._weight, self._pooled = weight, counts + offset_precision
        self._mean = design[:, :-1] @ found.slopes + np.append(found.offsets, 0)[self._group]

        used = 1 - precision * found.slope_variance
        offsets_used = (1 - offset_precision * found.offset_variance).sum()
        self._used = used.sum()
        self._occam = (
            np.log(self._pooled / offset_precision).sum()
            - np.log(precision * found.slope_variance).sum()
            + (self._used + offsets_used)
        ) / 2
        self._noise = noise = float(found.rate / found.shape)
        by_block = (
            np.bincount(self._block, x, len(self._precision)) for x in (used, found.slopes**2)
        )
        self._precision = updated_precision(next(by_block), next(by_block) / noise)
        self._offset_precision = updated_precision(
            offsets_used, found.offsets @ found.offsets / noise
        )

    def _refit_noise(self, with_spreads: bool) -> None:
        # A row pulls the fit towards itself, most of all in a small group.
        leverage = self._weight * np.append(1 / self._pooled, 0)[self._group]
        kept = np.maximum(1 - leverage - self._used / self._rows, 0.02)
        square = (self._design[:, -1] - self._mean) ** 2 / kept + self._hidden + _LEAST_NOISE
        self._freedom, self._noise = _student_fit(square / self._spread, self._share, self._noise)
        square /= self._noise
        if self._has_gap.any():
            self._gap_ratio = self._rescaled(square, self._has_gap.astype(int), self._gap_ratio)
        for index, (_, group) in enumerate(self._groups if with_spreads else ()):
            self._ratios[index] = self._rescaled(square, group, self._ratios[index])
        self._set_robust((self._freedom + 1) / (self._freedom + square / self._spread))

    def _set_robust(self, weight: np.ndarray) -> None:
        """Where levels differ by more than the noise, a level's only row is never an outlier."""
        for index, rows in self._alone.items():
            if self._level_precision(index) < 1:
                weight[rows] = np.maximum(weight[rows], 1)
        self._robust = weight

    def _level_precision(self, index: int) -> float:
        is_widest = self._parents[index] is self._widest
        return float(
            self._offset_precision if is_widest else self._precision[self._first_block[index]]
        )

    def _rescaled(self, square: np.ndarray, group: np.ndarray, ratio: np.ndarray) -> np.ndarray:
        """Each group's noise relative to the rest, under the Gamma prior that fits them best."""
        others = self._spread / ratio[group]
        robust = (self._freedom + 1) / (self._freedom + square / self._spread)
        rows = np.bincount(group, self._share, len(ratio))
        total = np.bincount(group, self._share * robust * square / others, len(ratio))
        shape, rate = (_STRENGTHS + rows) / 2, (_STRENGTHS + total) / 2
        prior = _STRENGTHS / 2 * np.log(_STRENGTHS / 2) - gammaln(_STRENGTHS / 2)
        gain = (gammaln(shape) - shape * np.log(rate) + prior + total / 2).sum(1)
        ratio = (rate / shape)[gain.argmax()] if gain.max() > _SPREAD_GAIN else np.ones(len(ratio))
        self._spread = others * ratio[group]
        return ratio

    def _expect_wide_cells(self) -> None:
        low, score, high = self._child
        scale = np.sqrt(self._noise * self._spread / self._robust)
        wide = np.flatnonzero(high - low > WIDE_CELL * scale)
        self._design[:, -1], self._hidden = score, np.minimum(high - low, scale) ** 2 / 12
        self._design[wide, -1], self._hidden[wide] = _truncated(
            self._mean[wide], scale[wide], low[wide], high[wide]
        )

    def log_evidence(self) -> float:
        scale, (low, _, high) = np.sqrt(self._noise * self._spread), self._child
        ends = (low - self._mean) / scale, (high - self._mean) / scale
        return float(log_student_mass(*ends, self._freedom).sum() - self._occam)

    def regression(self) -> Regression:
        residual, start, tables = self._design[:, -1] - self._mean, 1, []
        for index, (parent, basis) in enumerate(zip(self._parents, self._bases, strict=True)):
            view, is_known = parent.view, ~np.isnan(parent.place)
            place, table = parent.place[is_known], np.zeros((3, view.size + 1))
            slopes, start = self._found.slopes[start : start + len(basis)], start + len(basis)
            if isinstance(view, Smooth):
                table[0, :-1] = slopes @ basis
            else:
                is_widest, code = parent is self._widest, place.astype(np.intp)
                precision = self._level_precision(index)
                pooled = np.bincount(code, self._weight[is_known], view.size) + precision
                # Levels that were left out of the joint solution get what it did not explain.
                rest = np.bincount(code, (self._weight * residual)[is_known], view.size) / pooled
                table[0, :-1] = self._found.offsets if is_widest else rest
                table[0, basis], table[2, :-1] = slopes, self._noise / pooled
            table[1, :-1] = np.log(self._ratios[index][self._groups[index][0]])
            if len(place):
                seen = view.read(table[:, :-1], place)
                table[:, -1] = seen.mean(1) + np.array([0, 0, seen[0].var()])
            tables.append(table)
        noise = self._noise * self._gap_ratio[0]
        base = self._found.slopes[0], np.log(noise), noise * self._used / self._rows
        return Regression(np.array(base), tables, self._freedom)


def _alone(place: np.ndarray) -> np.ndarray:
    """The rows that share their level with no other."""
    (known,) = np.nonzero(~np.isnan(place))
    code = place[known].astype(np.intp)
    return known[np.bincount(code)[code] == 1]


def _spread_groups(parent: Parent) -> tuple[np.ndarray, np.ndarray]:
    """The groups that share a noise: each entry's of the table, and each row's. Gaps come last."""
    view, place = parent
    table, known = np.arange(view.size), np.sort(place[~np.isnan(place)])
    if isinstance(view, Smooth):
        ranks = np.arange(1, _SPREAD_GROUPS) * len(known) // _SPREAD_GROUPS
        cuts = known[ranks] if len(known) else known
        table = np.searchsorted(np.unique(np.round(cuts)), table)
    entry = np.nan_to_num(np.round(place), nan=-1).astype(np.intp)
    return table, np.append(table, table.max() + 1)[entry]


def _student_fit(square: np.ndarray, share: np.ndarray, noise: float) -> tuple[int, float]:
    """The likeliest degrees of freedom for these squared residuals, and the squared scale."""
    share, fits = share / share.sum(), []
    for freedom in FREEDOMS[::-1]:
        for _ in range(3):
            robust = share / (freedom + square / noise)
            noise = float(robust @ square / robust.sum())
        fit = share @ log_student(np.sqrt(square / noise), freedom) - np.log(noise) / 2
        fits.append((fit, freedom, noise))
    return max(fits)[1:]


def _truncated(
    mean: np.ndarray, scale: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of a Normal that is known to lie in an interval."""
    mean = np.clip(mean, low - 5 * scale, high + 5 * scale)
    ends = np.clip((np.array([low, high]) - mean) / scale, -30, 30)
    density = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi) / (ndtr(ends[1]) - ndtr(ends[0]))
    shift = density[0] - density[1]
    variance = 1 + ends[0] * density[0] - ends[1] * density[1] - shift**2
    return mean + scale * shift, scale**2 * np.maximum(variance, 0)
