"""A posterior made ready for questions: its families' tables, and a bag of its graphs."""

import functools

import numpy as np
from scipy import sparse

from .. import bayesnet
from .._core import slices
from ..bayesnet import GAP, Circuit, along, build_circuit, distinct, merged_rows, weighted_sums
from ._posterior import Posterior

BAG = 128
_MOST_ENTRIES = 6_000_000
_NEGLIGIBLE = 1e-14
_TILE = 16384


class Net:
    """Families are numbered anew here, and only those that some answer needs are counted.

    Parameters
    ----------
    codes
        The training rows, with their gaps.
    seen, reserved
        For each column, its number of values, and how many more are kept for those never seen.
        The latter are alike, so one code stands for them all.
    """

    def __init__(
        self,
        posterior: Posterior,
        codes: np.ndarray,
        seen: np.ndarray,
        reserved: np.ndarray,
        prior: bayesnet.Prior,
    ) -> None:
        self.posterior, self.seen, self.reserved, self.prior = posterior, seen, reserved, prior
        self.options = seen + (reserved > 0)
        self.rows = merged_rows(codes, seen + reserved)
        self.has_gaps = bool((codes == GAP).any())
        graphs, self._families = self._choose()
        self.graphs = np.searchsorted(self._families, graphs)
        self.in_bag = np.unique(self.graphs)
        self.uses = np.zeros((len(graphs), len(self.in_bag)), bool)
        np.put_along_axis(self.uses, np.searchsorted(self.in_bag, self.graphs), True, 1)
        self._companions: dict[int, sparse.csr_array] = {}
        child, parents = posterior.child[self._families], posterior.parents[self._families]
        self.members = np.column_stack([child, parents])
        self.involves = (self.members[..., None] == np.arange(len(seen))).any(1)
        self._tables = bayesnet.host_tables(codes, seen + reserved, prior, child, parents)

    def _choose(self) -> tuple[np.ndarray, np.ndarray]:
        """As many graphs as have room for their counts, and every probable family if it fits."""
        posterior = self.posterior
        members = np.column_stack([posterior.child, posterior.parents])
        cells = np.append(self.seen, 1.0)[members].cumprod(1).clip(0, len(self.rows.weight))
        entries = 2 * ((cells * (members >= 0)).sum(1) if self.prior.back_off else cells[:, -1])

        draws = posterior.draws.transpose(1, 0, 2).reshape(-1, len(self.seen))
        graphs = draws[np.random.default_rng(0).permutation(len(draws))[:BAG]]
        while len(graphs) > 1 and entries[np.unique(graphs)].sum() > _MOST_ENTRIES:
            graphs = graphs[: len(graphs) // 2]
        # The recursion passes through every set of nodes, so each node needs its empty set.
        needed = (posterior.probability > _NEGLIGIBLE) | (posterior.parents[:, 0] < 0)
        probable = np.union1d(np.flatnonzero(needed), graphs)
        self.is_exact = len(posterior.log_weight) > 0 and entries[probable].sum() <= _MOST_ENTRIES
        return graphs, probable if self.is_exact else np.unique(graphs)

    def log_multiplicity(self, column: int) -> np.ndarray:
        """How many values each of a column's codes stands for."""
        is_reserved = np.arange(self.options[column]) == self.seen[column]
        return np.log(np.where(is_reserved, self.reserved[column], 1), dtype=np.float32)

    def log_factors(
        self, family: np.ndarray, cells: np.ndarray, without: np.ndarray | None
    ) -> np.ndarray:
        """Each item's log probability, from the `cells` of its family's members.

        `without` has the same cells of a training row to leave out, or gaps.
        """
        return self._kernel(family, cells, np.zeros(len(family), np.int32), without, 1)[:, 0]

    def log_factors_along(
        self, column: int, family: np.ndarray, cells: np.ndarray, without: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`log_factors` for every code of `column`: the distinct answers, and each item's."""
        varies = self.members[family] == column
        cells = np.where(varies, 0, cells)
        which, item = distinct([family, *cells.T, *(() if without is None else without.T)])
        left_out, width = None if without is None else without[item], int(self.options[column])
        return self._kernel(
            family[item], cells[item], varies[item].argmax(1), left_out, width
        ), which

    def cells(self, rows: np.ndarray, row: np.ndarray, family: np.ndarray) -> np.ndarray:
        """For each pair of `row` and `family`, the cells of the family's members."""
        members = self.members[family]
        return np.where(members >= 0, rows[row[:, None], members], 0)

    def _kernel(
        self,
        family: np.ndarray,
        cells: np.ndarray,
        member: np.ndarray,
        without: np.ndarray | None,
        width: int,
    ) -> np.ndarray:
        result = np.empty((len(family), width), np.float32)
        for tile in slices(len(family), _TILE // width):
            left_out = None if without is None else without[tile]
            result[tile] = along(
                self._tables, family[tile], cells[tile], member[tile], left_out, width
            )
        return result

    def log_mean_over_graphs(self, log_factors: np.ndarray) -> np.ndarray:
        """Up to a constant, the exact log posterior mean of the product of a graph's factors."""
        circuit, place = self._circuit
        factors = np.zeros((len(log_factors), place.size), np.float32)
        factors[:, np.flatnonzero(place)] = np.exp(log_factors)
        return np.log(np.maximum(weighted_sums(circuit, factors), np.finfo(float).tiny))

    @functools.cached_property
    def _circuit(self) -> tuple[Circuit, np.ndarray]:
        """The circuit, and which of its places hold a family."""
        parents, log_weight, place = self.posterior.by_node(self._families)
        return build_circuit(parents, log_weight)[0], place

    @functools.cached_property
    def ancestors(self) -> np.ndarray:
        """By graph, node and column: whether the column is the node or one of its ancestors."""
        members, graph = self.members[self.graphs], np.arange(len(self.graphs))[:, None, None]
        members = np.where(members >= 0, members, members[..., :1])
        reach = np.packbits(self.involves[self.graphs], axis=2)
        while ((grown := np.bitwise_or.reduce(reach[graph, members], axis=2)) != reach).any():
            reach = grown
        return np.unpackbits(reach, axis=2, count=len(self.seen)).astype(np.float32)

    def one_hot(self, rows: np.ndarray) -> sparse.csr_array:
        """Rows by the codes of all columns. A gap has no entry."""
        row, column = np.nonzero(rows != GAP)
        place = np.cumsum([0, *self.options])[column] + rows[row, column]
        shape = len(rows), self.options.sum()
        return sparse.csr_array((np.ones(len(row), np.float32), (row, place)), shape=shape)

    def companions(self, column: int) -> sparse.csr_array:
        """How often each code of any column meets each code of this one, over its count squared."""
        if column not in self._companions:
            rows = self.one_hot(self.rows.codes.T)
            start = self.options[:column].sum()
            weighted = rows.T * self.rows.weight
            scale = 1 / np.maximum(weighted.sum(1), 1) ** 2
            met = (weighted @ rows[:, start : start + self.options[column]]) * scale[:, None]
            self._companions[column] = sparse.csr_array(met, dtype=np.float32)
        return self._companions[column]

    def training_copies(self, rows: np.ndarray) -> np.ndarray:
        """The rows, with those that are not training rows blanked."""
        number, _ = distinct(np.hstack([self.rows.codes, rows.T]))
        known, asked = np.split(number, [len(self.rows.weight)])
        return np.where(np.isin(asked, known)[:, None], rows, GAP).astype(np.int32)
