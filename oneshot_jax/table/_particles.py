"""Sequential importance sampling of all of a row's gaps at once.

Each particle follows one graph of the bag and fills gaps parents first. A gap's value is drawn from
the product of every family that it completes, so observed children steer it as well as parents.
"""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import softmax

from .._core import slices
from ..bayesnet import GAP, distinct
from ._net import Net

_PARTICLES, _PARTICLES_TO_DRAW = 512, 32
_ENOUGH = 40  # effective particles
_CHUNK_ELEMENTS = 1 << 22
_MANY_VALUES, _BORROWED = 16, 0.25


def estimate(net: Net, rows: np.ndarray, column: int, without: np.ndarray | None) -> np.ndarray:
    """Rows by codes: p(column | the row's other cells). Every row gets the same random numbers."""
    result, effective = _estimate(net, rows, column, without, _PARTICLES)
    if len(again := np.flatnonzero(effective < _ENOUGH)):
        left_out = None if without is None else without[again]
        result[again] = _estimate(net, rows[again], column, left_out, 8 * _PARTICLES)[0]
    return result


def _estimate(
    net: Net, rows: np.ndarray, column: int, without: np.ndarray | None, particles: int
) -> tuple[np.ndarray, np.ndarray]:
    """The answers, and the effective number of particles behind each."""
    rng = np.random.default_rng(0)
    strata = rng.permuted(np.tile(np.arange(particles), (rows.shape[1], 1)), axis=1).T
    uniforms = (strata + rng.random(strata.shape)) / particles
    result, effective = np.empty((len(rows), net.options[column])), np.empty(len(rows))
    for chunk in _chunks(net, rows, particles):
        cloud = _Particles(net, rows[chunk], None if without is None else without[chunk], particles)
        asked = (rows[chunk] != GAP) | (np.arange(rows.shape[1]) == column)
        weight = cloud.fill(asked, np.tile(uniforms, (len(asked), 1)))
        # Each particle's conditional, and not its one value, so that no value gets zero.
        given_the_rest, _, kind = cloud.local(np.arange(weight.size), column)
        result[chunk] = sparse.csr_array((weight.ravel(), (cloud.row, kind))) @ given_the_rest
        effective[chunk] = 1 / (weight**2).sum(1)
    return result / result.sum(1, keepdims=True), effective


def draw(net: Net, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Training rows with their gaps drawn from what the other rows teach."""
    filled = np.empty_like(rows)
    for chunk in _chunks(net, rows, _PARTICLES_TO_DRAW):
        cloud = _Particles(net, rows[chunk], rows[chunk], _PARTICLES_TO_DRAW)
        weight = cloud.fill(np.ones(rows[chunk].shape, bool), rng.random(cloud.cells.shape))
        chosen = _picked(weight, np.arange(len(weight)), rng.random(len(weight)))
        filled[chunk] = cloud.cells[np.arange(len(weight)) * _PARTICLES_TO_DRAW + chosen]
    return _told_apart(net, filled, rows == GAP, rng)


def replicate(net: Net, count: int, rng: np.random.Generator) -> np.ndarray:
    """New rows from the posterior predictive distribution."""
    graphs = len(net.graphs)
    blank = np.full((-(-count // graphs), len(net.seen)), GAP, np.int32)
    made = []
    for chunk in _chunks(net, blank, graphs):
        # With no evidence, every particle has the same weight.
        cloud = _Particles(net, blank[chunk], None, graphs)
        cloud.fill(np.ones(blank[chunk].shape, bool), rng.random(cloud.cells.shape))
        made.append(cloud.cells)
    return _told_apart(net, np.concatenate(made)[:count], True, rng)


def _told_apart(
    net: Net, rows: np.ndarray, drawn: np.ndarray | bool, rng: np.random.Generator
) -> np.ndarray:
    """One code stood for all the values never seen, and two rows need not share one."""
    is_new = (rows == net.seen) & drawn
    return rows + is_new * rng.integers(np.maximum(net.reserved, 1), size=rows.shape)


def _chunks(net: Net, rows: np.ndarray, particles: int) -> Iterator[slice]:
    widest = max(net.options[(rows == GAP).any(0)].max(initial=0), 2 * rows.shape[1])
    return slices(len(rows), _CHUNK_ELEMENTS // (particles * widest))


def _picked(probability: np.ndarray, row: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """A draw from each of the given rows, by one search of their joined running totals."""
    cumulative = np.append(0, probability.cumsum(dtype=float))
    start, width = row * probability.shape[1], probability.shape[1]
    low, high = cumulative[start], cumulative[start + width]
    return (
        np.searchsorted(cumulative, low + uniform * (1 - 1e-6) * (high - low), "right") - 1 - start
    )


class _Particles:
    """The particles of some rows, one row's after another's."""

    def __init__(
        self, net: Net, rows: np.ndarray, without: np.ndarray | None, particles: int
    ) -> None:
        self.net, self.rows, self.without = net, rows, without
        self.row = np.arange(len(rows)).repeat(particles)
        self.graph = np.tile(np.arange(particles) % len(net.graphs), len(rows))
        self.cells = rows[self.row]

    def fill(self, asked: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """Fill the gaps among the ancestors of `asked`, and give each row's particles' weights."""
        net, columns = self.net, self.rows.shape[1]
        # Any other gap has only gaps below it, and so sums to one.
        matters = (asked.astype(np.float32) @ net.ancestors)[self.graph, self.row] > 0
        depth = net.ancestors.sum(2).astype(np.int16)[self.graph]
        waiting = np.where(matters & (self.cells == GAP), depth, columns + 1)
        log_weight = self._log_observed()
        while len(active := np.flatnonzero(waiting.min(1) <= columns)):
            node = waiting[active].argmin(1)
            waiting[active, node] = columns + 1
            for column in np.unique(node):
                chosen = active[node == column]
                log_weight[chosen] += self._extend(chosen, column, uniforms[chosen, column])
        return softmax(log_weight.reshape(len(self.rows), -1), axis=1)

    def local(self, chosen: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The normalised product of the families that lack only `column`, and its log total.

        Many particles of a row share them, so each is given once, with each particle's number.
        """
        net = self.net
        particle, node = np.nonzero(net.involves[net.graphs, column][self.graph[chosen]])
        family = net.graphs[self.graph[chosen[particle]], node]
        cells = net.cells(self.cells, chosen[particle], family)
        ready = ((cells != GAP) | (net.members[family] == column)).all(1)
        particle, family = particle[ready], family[ready]
        left_out = self._left_out(self.row[chosen[particle]], family)
        answers, which = net.log_factors_along(column, family, cells[ready], left_out)
        factors = np.full((np.bincount(particle).max(), len(chosen)), GAP)
        factors[np.arange(len(particle)) - np.searchsorted(particle, particle), particle] = which
        kind, example = distinct([self.row[chosen], *factors])
        product = np.tile(net.log_multiplicity(column), (len(example), 1))
        for factor in factors[:, example]:
            product[factor != GAP] += answers[factor[factor != GAP]]
        peak = product.max(1, keepdims=True)
        np.exp(product - peak, out=product)
        total = product.sum(1, keepdims=True)
        return product / total, (np.log(total) + peak)[:, 0], kind

    def _extend(self, chosen: np.ndarray, column: int, uniform: np.ndarray) -> np.ndarray:
        target, log_total, kind = self.local(chosen, column)
        proposal = target
        if self.net.options[column] > _MANY_VALUES:
            # The one value that explains a distant descendant would seldom be drawn blindly.
            row = np.empty(len(target), int)
            row[kind] = self.row[chosen]
            borrowed = _BORROWED * self._in_similar_rows(column)[row]
            proposal = borrowed + (1 - borrowed.sum(1, keepdims=True)) * target
        self.cells[chosen, column] = code = _picked(proposal, kind, uniform)
        ratio = target[kind, code] / proposal[kind, code]
        return log_total[kind] + np.log(np.maximum(ratio, np.finfo(ratio.dtype).tiny))

    def _in_similar_rows(self, column: int) -> np.ndarray:
        """The column's values in training rows that share a cell, above all a rare one."""
        counts = (self._asked @ self.net.companions(column)).toarray()
        return counts / np.maximum(counts.sum(1, keepdims=True), np.finfo(np.float32).tiny)

    @functools.cached_property
    def _asked(self) -> sparse.csr_array:
        return self.net.one_hot(self.rows)

    def _log_observed(self) -> np.ndarray:
        """Each particle's log weight from its graph's families that have no gap."""
        net = self.net
        gaps = (self.rows == GAP).astype(np.float32) @ net.involves[net.in_bag].T.astype(np.float32)
        row, index = np.nonzero(gaps == 0)
        family, factors = net.in_bag[index], np.zeros(gaps.shape)
        cells = net.cells(self.rows, row, family)
        factors[row, index] = net.log_factors(family, cells, self._left_out(row, family))
        return (factors @ net.uses.T)[self.row, self.graph]

    def _left_out(self, row: np.ndarray, family: np.ndarray) -> np.ndarray | None:
        return None if self.without is None else self.net.cells(self.without, row, family)
