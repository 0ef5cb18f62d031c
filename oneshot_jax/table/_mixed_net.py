"""A net of numbers and categories, ready for questions. Its graphs have equal shares in each."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import bayesnet
from .._core import slices
from ._cloud import Cloud, Graph, Noise, Rows, picked
from ._factors import factors_of
from ._families import Families
from ._forms import Draws, Form, Numbers

PARTICLES = 16  # for each graph
# A row is sampled again with more particles if under a quarter of them are effective.
_ENOUGH, _MORE = 0.25, 12
_CHUNK_ELEMENTS = 1 << 21


class MixedNet:
    def __init__(
        self, forms: list[Form], rows: np.ndarray, fitted: Families, prior: bayesnet.Prior
    ) -> None:
        self._forms, self._order = forms, fitted.order
        factors = factors_of(fitted.families, forms, rows, prior)
        self._graphs = [
            Graph([factors[f] for f in graph], [fitted.families[f].parents for f in graph])
            for graph in fitted.graphs.tolist()
        ]

    def answers(
        self, rows: np.ndarray, asked: np.ndarray, particles: int = PARTICLES
    ) -> Iterator[tuple[int, np.ndarray, Any]]:
        """A node, some of the rows that ask about their gap in it, and their answers, in turn."""
        sizes = [
            particles * len(self._graphs) if isinstance(form, Numbers) else form.views[0].size
            for form in self._forms
        ]
        work = asked @ np.array(sizes) + particles * np.isnan(rows).sum(1) + rows.shape[1]
        for chunk in _chunks(np.flatnonzero(asked.any(1)), work):
            wanted, shared = asked[chunk].T, Rows(self._forms, rows[chunk])
            noises = [Noise(None, (g + 0.5) / len(self._graphs)) for g in range(len(self._graphs))]
            parts = [
                self._answered(graph, shared, wanted, particles, noise)
                for graph, noise in zip(self._graphs, noises, strict=True)
            ]
            for node in parts[0]:
                each = [part[node] for part in parts]
                if isinstance(self._forms[node], Numbers):
                    cells, weight = map(np.hstack, zip(*each, strict=True))
                    yield node, chunk[wanted[node]], Draws(cells, weight / len(each))
                else:
                    yield node, chunk[wanted[node]], np.mean(each, axis=0)

    def _answered(
        self, graph: Graph, rows: Rows, asked: np.ndarray, particles: int, noise: Noise
    ) -> dict[int, Any]:
        cloud = Cloud(graph, rows, asked, particles, noise, self._order, False)
        answers: dict[int, Any] = {}
        for node in np.flatnonzero(asked.any(1)).tolist():
            row = np.flatnonzero(asked[node])
            if isinstance(self._forms[node], Numbers):
                answers[node] = Draws(cloud.cells(node, row), cloud.weight[row])
            else:
                answers[node] = cloud.probabilities(node, row)
        evenly = (np.arange(particles) + noise.offset) / particles
        for again, larger in self._retried(graph, rows, asked, cloud, noise, False):
            for node in np.flatnonzero(asked[:, again].any(1)).tolist():
                row = np.flatnonzero(asked[node, again])
                place = asked[node].cumsum()[again[row]] - 1
                if isinstance(self._forms[node], Numbers):
                    draws = Draws(larger.cells(node, row), larger.weight[row])
                    answers[node].values[place] = self._forms[node].quantiles(draws, evenly)
                    answers[node].weight[place] = 1 / particles
                else:
                    answers[node][place] = larger.probabilities(node, row)
        return answers

    def _retried(
        self,
        graph: Graph,
        rows: Rows,
        asked: np.ndarray,
        cloud: Cloud,
        noise: Noise,
        seen_only: bool,
    ) -> Iterator[tuple[np.ndarray, Cloud]]:
        particles = cloud.weight.shape[1]
        poor = np.flatnonzero((cloud.weight**2).sum(1) * particles * _ENOUGH > 1)
        for again in _chunks(poor, (~rows.is_known).sum(0) * particles * _MORE):
            some = Rows(self._forms, rows.cells.T[again])
            yield (
                again,
                Cloud(
                    graph, some, asked[:, again], particles * _MORE, noise, self._order, seen_only
                ),
            )

    def drawn(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows with their gaps drawn jointly, each row under one of the graphs."""
        filled, gaps, noise = rows.copy(), np.isnan(rows), Noise(rng)
        turn = rng.integers(len(self._graphs), size=len(rows))
        # With nothing observed, every particle has the same weight.
        for particles, chosen in ((1, gaps.all(1)), (PARTICLES, gaps.any(1) & ~gaps.all(1))):
            work = gaps.sum(1) * particles + rows.shape[1]
            for number, graph in enumerate(self._graphs):
                for chunk in _chunks(np.flatnonzero(chosen & (turn == number)), work):
                    some, asked = Rows(self._forms, rows[chunk]), gaps[chunk].T
                    cloud = Cloud(graph, some, asked, particles, noise, self._order, True)
                    filled[chunk] = _one_each(cloud, rows[chunk], rng)
                    for again, larger in self._retried(graph, some, asked, cloud, noise, True):
                        filled[chunk[again]] = _one_each(larger, rows[chunk[again]], rng)
        return filled


def _chunks(rows: np.ndarray, work: np.ndarray) -> Iterator[np.ndarray]:
    """Runs of these rows whose work is little enough to hold."""
    size = _CHUNK_ELEMENTS // max(1, int(work[rows].sum()) // max(1, len(rows)))
    return (rows[chunk] for chunk in slices(len(rows), size))


def _one_each(cloud: Cloud, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    running = cloud.weight.cumsum(1)[:, None]
    particle = picked(running, rng.random((len(rows), 1)))[:, 0]
    for node, cells in enumerate(rows.T):
        if len(row := np.flatnonzero(np.isnan(cells))):
            cells[row] = cloud.cells(node, row)[np.arange(len(row)), particle[row]]
    return rows
