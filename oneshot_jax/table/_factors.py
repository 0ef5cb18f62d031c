"""A family's probability of its child's cell, for the two forms of a column."""

import functools

import numpy as np

from .. import bayesnet
from .._core import slices
from ..bayesnet import GAP, along, distinct, log_student, log_student_mass
from ._families import Family
from ._forms import Form
from ._regression import WIDE_CELL, Regression
from ._scales import Cell
from ._views import View, coded

_DENSE_CELLS = 1 << 15
_TILE = 16384


class CategoryFactor:
    """A family's counts. Its members are the child and then the parents, each in one view."""

    def __init__(
        self, tables: bayesnet.Tables, index: int, members: list[tuple[int, View]]
    ) -> None:
        self._tables, self._index, self.members = tables, index, members
        self._shape = tuple(view.codes for _, view in members)

    def log_along(self, member: int, codes: list[np.ndarray], width: int) -> np.ndarray:
        """The log probability at these codes, as that of one member rises by 0 to `width` - 1."""
        if np.prod(self._shape, dtype=float) <= _DENSE_CELLS:
            index = [code[..., None] for code in codes]
            index[member] = index[member] + np.arange(width)
            return self._dense[tuple(index)]
        cells = np.stack(np.broadcast_arrays(*codes))
        which, item = distinct(cells.reshape(len(codes), -1))
        found = self._counted(member, cells.reshape(len(codes), -1).T[item], width)
        return found[which].reshape(*cells.shape[1:], width)

    @functools.cached_property
    def _dense(self) -> np.ndarray:
        cells = np.indices((1, *self._shape[1:])).reshape(len(self._shape), -1).T
        return self._counted(0, cells, self._shape[0]).T.reshape(self._shape)

    def _counted(self, member: int, cells: np.ndarray, width: int) -> np.ndarray:
        cells = np.pad(cells, ((0, 0), (0, self._tables.members.shape[1] - cells.shape[1])))
        result = np.empty((len(cells), width), np.float32)
        for tile in slices(len(cells), _TILE // width):
            same = np.ones(len(cells[tile]), np.int32)
            result[tile] = along(
                self._tables, same * self._index, cells[tile], same * member, None, width
            )
        return result


class NumberFactor:
    """A family's regression. *Sums* are its three sums of effects, along the first axis."""

    def __init__(self, forms: list[Form], parents: list[int], regression: Regression) -> None:
        views = [(node, view) for node in parents for view in forms[node].views]
        self.freedom, self.terms = regression.freedom, dict[int, list[tuple[View, np.ndarray]]]()
        self.unknown = regression.base + sum(table[:, -1] for table in regression.tables)
        """The sums when no parent is known. A term is what knowing one adds to them."""
        for (node, view), table in zip(views, regression.tables, strict=True):
            self.terms.setdefault(node, []).append((view, table[:, :-1] - table[:, -1:]))
        self._wide = WIDE_CELL * np.exp(regression.base[1] / 2)

    @staticmethod
    def variance(sums: np.ndarray) -> np.ndarray:
        return np.exp(sums[1]) + np.maximum(sums[2], 0)

    def log_density(self, score: np.ndarray, sums: np.ndarray) -> np.ndarray:
        scale = np.sqrt(self.variance(sums))
        return log_student((score - sums[0]) / scale, self.freedom) - np.log(scale)

    def log_recorded(self, cell: Cell, sums: np.ndarray) -> np.ndarray:
        """Up to a constant in each row. The cells lie along the sums' second axis."""
        low, score, high = (part.reshape(-1, *[1] * (sums.ndim - 2)) for part in cell)
        is_wide = cell.high - cell.low > self._wide
        if not is_wide.any():
            return self.log_density(score, sums)
        result, wide = np.empty(sums.shape[1:]), sums[:, is_wide]
        result[~is_wide] = self.log_density(score[~is_wide], sums[:, ~is_wide])
        scale = np.sqrt(self.variance(wide))
        ends = ((end[is_wide] - wide[0]) / scale for end in (low, high))
        result[is_wide] = log_student_mass(next(ends), next(ends), self.freedom)
        return result


Factor = CategoryFactor | NumberFactor


def factors_of(
    families: list[Family], forms: list[Form], rows: np.ndarray, prior: bayesnet.Prior
) -> list[Factor]:
    """Categories are counted in the training rows, which may have gaps."""
    counted = [family for family in families if family.regression is None]
    codes, sizes, start = view_codes(forms, rows)
    parents = np.full((len(counted), max([1, *(len(f.parents) for f in counted)])), -1)
    for row, family in zip(parents, counted, strict=True):
        row[: len(family.parents)] = start[family.parents] + np.array(family.views, int)
    children = start[[family.child for family in counted]]
    tables = bayesnet.host_tables(codes, sizes, prior, children, parents) if counted else None
    factors: list[Factor] = []
    index = iter(range(len(counted)))
    for child, nodes, views, regression in families:
        if regression is not None:
            factors.append(NumberFactor(forms, nodes, regression))
        elif tables is not None:
            pairs = zip([child, *nodes], [0, *views], strict=True)
            factors.append(
                CategoryFactor(tables, next(index), [(j, forms[j].views[v]) for j, v in pairs])
            )
    return factors


def view_codes(forms: list[Form], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' codes in every view, the views' sizes, and the place of each node's first view."""
    codes = [coded(view, rows[:, j], GAP) for j, form in enumerate(forms) for view in form.views]
    sizes = np.array([max(1, view.codes) for form in forms for view in form.views])
    start = np.cumsum([0, *(len(form.views) for form in forms[:-1])])
    for place, form in zip(start, forms, strict=True):
        # One code stands for all the values that are kept in reserve.
        if type(form.views[0]) is View:
            sizes[place] = len(form.column.values) + form.column.reserved
    return np.column_stack(codes).astype(np.int32), sizes, start
