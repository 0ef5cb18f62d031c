"""Importance sampling of some rows' gaps under one graph, for numbers and categories together.

Gaps are drawn parents first. Each is drawn from its own family, steered by its observed children,
and the weights make up for what the steering got wrong.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import softmax, stdtrit

from .._core import slices
from ..bayesnet import log_student
from ._factors import CategoryFactor, Factor, NumberFactor
from ._forms import Form, Numbers
from ._scales import Cell
from ._views import Curve, View

_NEWTON_STEPS = 2
_CHUNK_ELEMENTS = 1 << 19


class Graph:
    """A factor for each node."""

    def __init__(self, factors: list[Factor], parents: list[list[int]]) -> None:
        self.factors, self.parents = factors, parents
        self.children = [
            [k for k, its in enumerate(parents) if j in its] for j in range(len(parents))
        ]
        self.order: list[int] = []
        waiting = dict(enumerate(map(set, parents)))
        while ready := [node for node, its in waiting.items() if its.isdisjoint(waiting)]:
            self.order += ready
            waiting = {node: its for node, its in waiting.items() if node not in ready}

    def with_ancestors(self, marked: np.ndarray) -> np.ndarray:
        """Of a mask of nodes by rows."""
        marked = marked.copy()
        for node in self.order[::-1]:
            marked[self.parents[node]] |= marked[node]
        return marked


class Noise(NamedTuple):
    """Either independent random numbers, or evenly spread ones that every row shares.

    Shared ones make an answer depend on nothing but its own row.
    """

    rng: np.random.Generator | None
    offset: float = 0.5  # of the shared ones within their strata

    def uniform(self, node: int, rows: int, particles: int) -> np.ndarray:
        if self.rng is not None:
            return self.rng.random((rows, particles))
        return _strata(node, particles, self.offset, False)[0]

    def student(
        self, node: int, rows: int, particles: int, freedom: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Standard draws, and which quarter of the particles is not to be steered."""
        if self.rng is not None:
            return self.rng.standard_t(freedom, (rows, particles)), np.arange(particles) % 4 == 0
        uniform, is_plain = _strata(node, particles, self.offset, True)
        return stdtrit(freedom, uniform), is_plain


@functools.lru_cache(maxsize=8192)
def _strata(node: int, count: int, offset: float, in_two: bool) -> tuple[np.ndarray, np.ndarray]:
    sizes = [count // 4, count - count // 4] if in_two else [count]
    uniform = np.concatenate([(np.arange(size) + offset) / size for size in sizes])
    order = np.random.default_rng([node, int(offset * 2**20)]).permutation(count)
    return uniform[order][None], order < sizes[0]


class Rows:
    """Some rows, with what every graph needs of their observed cells."""

    def __init__(self, forms: list[Form], rows: np.ndarray) -> None:
        self.forms, self.cells = forms, np.ascontiguousarray(rows.T)
        self.is_known = ~np.isnan(self.cells)
        self.place = functools.cache(lambda node, view: view.place(self._filled(node)))
        self.code = functools.cache(lambda node, view: view.code(self._filled(node)))
        self.cell = functools.cache(self._cell)

    def _filled(self, node: int) -> np.ndarray:
        return np.where(self.is_known[node], self.cells[node], 0)

    def _cell(self, node: int) -> Cell:
        form = self.forms[node]
        assert isinstance(form, Numbers)
        return form.scale.cell(self._filled(node))


class _Drawn:
    """A node's particles, in the rows where it was drawn."""

    def __init__(self, rows: np.ndarray, total: int, cells: np.ndarray, score: np.ndarray) -> None:
        self.cells, self.score, self.slot = cells, score, np.full(total, -1)
        self.slot[rows] = np.arange(len(rows))
        self.place = functools.cache(lambda view: view.place(cells))
        self.code = functools.cache(lambda view: view.code(cells))


class Cloud:
    """Weighted particles for the gaps that are `asked` about, which is a mask of nodes by rows.

    Parameters
    ----------
    order
        Pairs of nodes whose first is never above the second.
    seen_only
        Whether a category is drawn only among the values that training showed.
    """

    def __init__(
        self,
        graph: Graph,
        rows: Rows,
        asked: np.ndarray,
        particles: int,
        noise: Noise,
        order: np.ndarray,
        seen_only: bool,
    ) -> None:
        self._graph, self._rows, self._particles, self._noise = graph, rows, particles, noise
        self._order, self._seen_only = order, seen_only
        self._drawn: dict[int, _Drawn] = {}
        self._observed_sums: dict[int, np.ndarray] = {}
        is_known = rows.is_known
        # Any other gap has only gaps below it, and so sums to one.
        self._informs = graph.with_ancestors(is_known)
        is_drawn = (graph.with_ancestors(asked) | self._informs) & ~is_known
        log_weight = np.zeros((asked.shape[1], particles))
        for node in graph.order:
            factor = graph.factors[node]
            if len(row := np.flatnonzero(is_known[node] & is_drawn[graph.parents[node]].any(0))):
                log_weight[row] += self._log_observed(node, row)
            if len(row := np.flatnonzero(is_drawn[node])):
                if isinstance(factor, NumberFactor):
                    log_weight[row] += self._draw_number(node, factor, row)
                else:
                    log_weight[row] += self._draw_category(node, row)
        self.weight = softmax(log_weight, axis=1)

    def cells(self, node: int, row: np.ndarray) -> np.ndarray:
        """Rows by particles, with NaN where the node is neither observed nor drawn."""
        result = np.repeat(self._rows.cells[node, row, None], self._particles, 1)
        if (drawn := self._drawn.get(node)) is not None:
            slot = drawn.slot[row]
            result[slot >= 0] = drawn.cells[slot[slot >= 0]]
        return result

    def probabilities(self, node: int, row: np.ndarray) -> np.ndarray:
        """A category's codes: the mean of each particle's conditional, so that none gets zero."""
        result = np.empty((len(row), self._rows.forms[node].views[0].size))
        for part, width in self._parts(node, row):
            own, steering = self._local(node, row[part], width)
            weight = self.weight[row[part]] if width > 1 else np.ones((len(part), 1))
            result[part] = np.einsum("rp,rpk->rk", weight, softmax(own + steering, axis=2))
        return result

    def _parts(self, node: int, row: np.ndarray) -> list[tuple[np.ndarray, int]]:
        """Places in `row`, with how many particles differ there around the node."""
        graph, varies = self._graph, np.zeros(len(row), bool)
        for child in [node, *graph.children[node]]:
            matters = self._informs[child, row] | (child == node)
            for member in {child, *graph.parents[child]} & self._drawn.keys() - {node}:
                varies |= matters & (self._drawn[member].slot[row] >= 0)
        size = self._rows.forms[node].views[0].size
        return [
            (places[chunk], width)
            for places, width in [
                (np.flatnonzero(~varies), 1),
                (np.flatnonzero(varies), self._particles),
            ]
            for chunk in slices(len(places), _CHUNK_ELEMENTS // (width * size))
        ]

    def _has(self, node: int, row: np.ndarray) -> np.ndarray:
        drawn = self._drawn.get(node)
        return self._rows.is_known[node, row] | (drawn is not None and drawn.slot[row] >= 0)

    def _codes(self, node: int, view: View, row: np.ndarray, width: int) -> np.ndarray:
        codes = self._rows.code(node, view)[row, None]
        if (drawn := self._drawn.get(node)) is not None and (has := drawn.slot[row] >= 0).any():
            codes = codes.repeat(width, 1)
            codes[has] = drawn.code(view)[drawn.slot[row[has]], :width]
        return codes

    def _sums(
        self, node: int, factor: NumberFactor, row: np.ndarray, width: int, without: int = -1
    ) -> np.ndarray:
        if node not in self._observed_sums:
            total = np.repeat(factor.unknown[:, None], len(self._rows.cells[0]), 1)
            for parent, terms in factor.terms.items():
                for view, table in terms:
                    effects = view.read(table, self._rows.place(parent, view))
                    total += effects * self._rows.is_known[parent]
            self._observed_sums[node] = total
        sums = self._observed_sums[node][:, row, None].repeat(width, 2)
        for parent in sorted(factor.terms.keys() & self._drawn.keys() - {without}):
            slot = self._drawn[parent].slot[row]
            if (has := slot >= 0).any():
                for view, table in factor.terms[parent]:
                    place = self._drawn[parent].place(view)[slot[has], :width]
                    sums[:, has] += view.read(table, place)
        return sums

    def _log_observed(self, node: int, row: np.ndarray) -> np.ndarray:
        factor, width = self._graph.factors[node], self._particles
        if isinstance(factor, NumberFactor):
            sums = self._sums(node, factor, row, width)
            return factor.log_recorded(self._rows.cell(node).take(row), sums)
        codes = [self._codes(*member, row, width) for member in factor.members]
        return factor.log_along(0, codes, 1)[..., 0]

    def _local(self, node: int, row: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """For each code of a category, its own family's log factor, and its children's."""
        factor, form = self._graph.factors[node], self._rows.forms[node]
        assert isinstance(factor, CategoryFactor)
        seen, size = len(form.column.values), form.views[0].size
        own = self._along(factor, node, row, width)
        own[..., seen:] += (
            -np.inf if self._seen_only and seen else np.log(max(1, form.column.reserved))
        )
        if self._seen_only:
            own -= np.logaddexp.reduce(own, axis=2, keepdims=True)
        steering = np.zeros((len(row), width, size))
        for child in self._graph.children[node]:
            other, has = (
                self._graph.factors[child],
                self._has(child, row) & self._informs[child, row],
            )
            if isinstance(other, CategoryFactor):
                for parent in set(self._graph.parents[child]) - {node}:
                    has &= self._has(parent, row)
                if has.any():
                    steering[has] += self._along(other, node, row[has], width)
            elif has.any():
                steering[has] += self._number_along(child, other, node, row[has], width)
        return own, steering

    def _along(self, factor: CategoryFactor, node: int, row: np.ndarray, width: int) -> np.ndarray:
        member = [j for j, _ in factor.members].index(node)
        codes = [
            np.zeros((len(row), 1), np.int32) if j == node else self._codes(j, view, row, width)
            for j, view in factor.members
        ]
        return factor.log_along(member, codes, factor.members[member][1].size)

    def _number_along(
        self, child: int, factor: NumberFactor, node: int, row: np.ndarray, width: int
    ) -> np.ndarray:
        ((_, table),) = factor.terms[node]
        sums = self._sums(child, factor, row, width, node)[..., None] + table[:, None, None]
        is_known = self._rows.is_known[child, row]
        if is_known.all():
            return factor.log_recorded(self._rows.cell(child).take(row), sums)
        result, drawn = np.empty(sums.shape[1:]), self._drawn[child]
        result[is_known] = factor.log_recorded(
            self._rows.cell(child).take(row[is_known]), sums[:, is_known]
        )
        score = drawn.score[drawn.slot[row[~is_known]], :width, None]
        result[~is_known] = factor.log_density(score, sums[:, ~is_known])
        return result

    def _draw_category(self, node: int, row: np.ndarray) -> np.ndarray:
        shape = len(row), self._particles
        uniform = np.broadcast_to(self._noise.uniform(node, *shape), shape)
        codes, log_ratio = np.empty(shape, np.intp), np.empty(shape)
        for part, width in self._parts(node, row):
            own, steering = self._local(node, row[part], width)
            steered = own + steering
            peak = steered.max(2, keepdims=True)
            running = np.exp(steered - peak).cumsum(2)
            total = running[..., -1:]
            codes[part] = code = picked(running / total, uniform[part])
            chosen = np.take_along_axis(steering, code[..., None], 2)
            log_ratio[part] = (np.log(total) + peak - chosen)[..., 0]
        self._drawn[node] = _Drawn(row, len(self._rows.cells[0]), codes.astype(float), codes)
        return log_ratio

    def _draw_number(self, node: int, factor: NumberFactor, row: np.ndarray) -> np.ndarray:
        form, shape = self._rows.forms[node], (len(row), self._particles)
        assert isinstance(form, Numbers)
        sums = self._sums(node, factor, row, self._particles)
        mean, scale = sums[0], np.sqrt(factor.variance(sums))
        centre, width = self._steered(node, row, mean, scale)
        standard, is_plain = self._noise.student(node, *shape, factor.freedom)
        score = np.where(is_plain, mean + scale * standard, centre + width * standard)
        # The draws that were not steered bound the weights.
        steered = log_student((score - centre) / width, factor.freedom) + np.log(scale / width)
        ratio = np.exp(steered - log_student((score - mean) / scale, factor.freedom))
        cells = self._in_order(node, form, row, form.scale.value(score))
        self._drawn[node] = _Drawn(row, len(self._rows.cells[0]), cells, score)
        return -np.log(is_plain.mean() + (1 - is_plain.mean()) * ratio)

    def _steered(
        self, node: int, row: np.ndarray, mean: np.ndarray, scale: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A number's mean and scale given its observed numeric children, by Gauss-Newton steps."""
        messages = []
        for child in self._graph.children[node]:
            factor, has = (
                self._graph.factors[child],
                np.flatnonzero(self._rows.is_known[child, row]),
            )
            if isinstance(factor, NumberFactor) and len(has):
                sums = self._sums(child, factor, row[has], self._particles)
                (view, table), cell = factor.terms[node][0], self._rows.cell(child).take(row[has])
                # Knowing the node removes its share of the doubt.
                sums[2] += table[2, 0] + np.minimum(cell.high - cell.low, 4)[:, None] ** 2 / 12
                messages.append(
                    (has, view, table[0], cell.score[:, None] - sums[0], factor.variance(sums))
                )
        centre, precision = mean, scale**-2
        for _ in range(_NEWTON_STEPS if messages else 0):
            precision = scale**-2
            pull = mean * precision
            for has, view, table, residual, variance in messages:
                assert isinstance(view, Curve)
                place = view.at_score(centre[has])
                slope = view.slope(table, place) * view.per_score
                gain = slope / variance
                precision[has] += gain * slope
                pull[has] += gain * (residual - view.read(table, place) + slope * centre[has])
            centre = np.clip(
                pull / precision, np.minimum(mean, -Curve.reach), np.maximum(mean, Curve.reach)
            )
        return centre, precision**-0.5

    def _in_order(self, node: int, form: Numbers, row: np.ndarray, cells: np.ndarray) -> np.ndarray:
        grid = form.scale.grid
        for below, above in self._order[(self._order == node).any(1)].tolist():
            if node == above:
                cells = np.fmax(cells, grid.at_least(self.cells(below, row)))
            else:
                cells = np.fmin(cells, grid.at_most(self.cells(above, row)))
        return cells


def picked(running: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Rows by draws: where each uniform falls in running shares, of one or of each draw."""
    rows, width, size = running.shape
    start = np.arange(rows * width).reshape(rows, width)
    joined = (running + start[..., None]).ravel()
    return np.searchsorted(joined, start + np.clip(uniform, 1e-9, 1 - 1e-9)) - start * size
