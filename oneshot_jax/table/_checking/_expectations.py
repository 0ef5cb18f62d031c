"""What the rest of its row leads one to expect of a number."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import stdtr, stdtrit

from ...bayesnet import log_student
from .._factors import NumberFactor
from .._regression import Parent, regress
from .._scales import Cell
from .._views import Curve
from ._numbers import NumberColumn

CURVE = Curve(2 * Curve.reach * Curve.per_score + 1, Curve.at_score, 0, Curve.at_score)
_LEAST_EXPLAINED = 0.15  # of a column's variance, for its rows to be worth asking
_WIDE, _MISSES = 2.5, (3.0, 6.0)  # the scale of true values that are missed widely; where they show
_NEIGHBOURS, _ODD, _LOCAL = 5, 2.5, 0.05
_FAR = 1e-6  # a density: any further miss tells no more


class Expectation:
    """A column's regression on other columns, fitted to the cells that are taken to be right."""

    def __init__(self, column: NumberColumn, parents: dict[int, Parent]) -> None:
        rows, self._column, self.parents = np.flatnonzero(column.weight), column, parents
        score, half = column.score[rows].clip(-100, 100), column.width[rows].clip(1e-9, 100) / 2
        used = [Parent(view, place[rows]) for view, place in parents.values()]
        found = regress(Cell(score - half, score, score + half), used, column.weight[rows])
        self._freedom, self._tables = found.freedom, dict(zip(parents, found.tables, strict=True))
        self._sums = found.base[:, None] + sum(
            self._effects(j, p.place) for j, p in parents.items()
        )
        self.mean, noise = self._sums[0], np.median(NumberFactor.variance(self._sums)[rows])
        self.is_useful = self.mean[rows].var() > _LEAST_EXPLAINED * (self.mean[rows].var() + noise)
        self._sway = {j: self._effects(j, p.place[rows])[0].std() for j, p in parents.items()}

        # Trimming has hidden the tails from the regression, so they are learned from all the cells.
        miss = (np.abs(column.score - self.mean) / self._scale(self._sums))[column.is_counted]
        seen = ((miss > _MISSES[0]) & (miss < _MISSES[1])).mean()
        self._misfit = np.clip(4 * (seen - 2 * stdtr(30, -_MISSES[0])), 0.001, 0.1)

    def _effects(self, parent: int, place: np.ndarray) -> np.ndarray:
        table, view = self._tables[parent], self.parents[parent].view
        known = view.read(table[:, :-1], np.nan_to_num(place))
        return np.where(np.isnan(place), table[:, -1:], known)

    def _scale(self, sums: np.ndarray) -> np.ndarray:
        return np.sqrt(NumberFactor.variance(sums) + self._column.width.clip(0, 100) ** 2 / 6)

    def among_neighbours(self, is_absurd: np.ndarray) -> np.ndarray:
        """A further density for each cell, from the numbers of the rows that are most like its own.

        Where the regression has the wrong shape, it misses such rows alike. Errors strike singly.
        """
        column, scale = self._column, self._scale(self._sums)
        found, pool = np.zeros(len(scale)), np.flatnonzero(column.is_counted)
        odd = np.flatnonzero(np.abs(column.score - self.mean) > _ODD * scale)
        if not len(odd) or len(pool) <= _NEIGHBOURS:
            return found
        places = np.column_stack([self._coordinate(j) for j in self.parents])
        near = pool[KDTree(places[pool]).query(places[odd], _NEIGHBOURS + 1)[1]]
        order = np.argsort(near == odd[:, None], axis=1, stable=True)
        near = np.take_along_axis(near, order, 1)[:, :-1]
        # Absurd numbers speak for each other only where they are far commoner than elsewhere.
        are_absurd, scores = is_absurd[near], column.score[near]
        is_cluster = (are_absurd.mean(1, keepdims=True) > 0.5) & (is_absurd[pool].mean() < 0.12)
        width = np.maximum(scale[odd], np.ptp(np.quantile(scores, [0.25, 0.75], axis=1), axis=0))
        width = np.minimum(width, 1 + is_cluster[:, 0] * width)[:, None]
        kernels = np.exp(log_student((column.score[odd, None] - scores) / width, 30)) / width
        found[odd] = _LOCAL * (kernels * (is_cluster | ~are_absurd)).mean(1)
        return found

    def _coordinate(self, parent: int) -> np.ndarray:
        view, place = self.parents[parent]
        if view is not CURVE:
            return self._effects(parent, place)[0]
        return self._sway[parent] * np.nan_to_num(place / CURVE.per_score - CURVE.reach)

    def density(self, score: np.ndarray, sums: np.ndarray | None = None) -> np.ndarray:
        """Of a score in each row."""
        sums = self._sums if sums is None else sums
        scale = self._scale(sums)
        residual = (score - sums[0]) / scale
        wide = np.exp(log_student(residual / _WIDE, 4)) / _WIDE
        return (np.exp(log_student(residual, max(self._freedom, 8))) + self._misfit * wide) / scale

    def log_gain(self, parent: int, place: np.ndarray | int) -> np.ndarray:
        """How much likelier each row's number would be if that parent were at this place."""
        now, score = self.parents[parent].place, self._column.score
        other = self._sums - self._effects(parent, now) + self._effects(parent, now * 0 + place)
        ratio = (self.density(score, other) + _FAR) / (self.density(score) + _FAR)
        return np.nan_to_num(np.log(ratio))

    def interval(self, row: int) -> np.ndarray:
        """The ends of 95% of the row's true numbers."""
        half = np.sqrt(NumberFactor.variance(self._sums[:, row])) * stdtrit(self._freedom, 0.975)
        return self._column.scoring.number(self.mean[row] + np.array([-half, half]))

    def main_parents(self, row: int) -> list[int]:
        """At most three that the row has, and that move the number most."""
        sway = {j: s for j, s in self._sway.items() if not np.isnan(self.parents[j].place[row])}
        ranked = sorted(sway, key=sway.__getitem__, reverse=True)[:3]
        return [j for j in ranked if sway[j] > sway[ranked[0]] / 5]
