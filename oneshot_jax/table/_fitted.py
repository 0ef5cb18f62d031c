"""The record of a fitted table model, which the estimator holds and everything else reads."""

import dataclasses
import functools
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from .. import bayesnet
from ..bayesnet import GAP
from ._cells import Cells, places
from ._columns import Column, net_columns, training_codes
from ._families import Families, fitted_families
from ._forms import Form, net_forms, training_rows
from ._mixed_fit import GRAPHS, some_graphs
from ._mixed_net import MixedNet
from ._net import Net
from ._posterior import Posterior
from ._scales import Scale

PRESETS = {
    "default": bayesnet.Prior(),
    "paper": bayesnet.Prior.paper(),
    "standard": bayesnet.Prior.standard(),
    "grid": bayesnet.Prior.grid(),
}


@dataclasses.dataclass(frozen=True, eq=False)
class FittedTable:
    """The rows, how each column enters the net, and the posterior. A node is a column that does."""

    preset: str
    cells: Cells
    kinds: list[str]
    bin_edges: list[list[float] | None]
    posterior: Posterior
    scales: list[Scale | None]
    families: Families | None  # if any column is a number or a date
    styles: list[dict[str, Any]] | None = (
        None  # for each column of a file, its "unit" or "date" format
    )

    @functools.cached_property
    def columns(self) -> list[Column]:
        """One for each node."""
        return net_columns(self.cells, self.kinds, self.bin_edges)

    @functools.cached_property
    def forms(self) -> list[Form]:
        """One for each node."""
        return net_forms(self.cells, self.columns, self.scales)

    @functools.cached_property
    def net(self) -> Net:
        """The counts of all columns' labels, which are made when the first question needs them."""
        return Net(self.posterior, *training_codes(self.cells, self.columns), PRESETS[self.preset])

    @functools.cached_property
    def mixed_net(self) -> MixedNet:
        """It answers for a table with numbers, and draws rows for any table."""
        rows, families = training_rows(self.cells, self.forms), self.families
        if families is None:
            graphs, views = (
                some_graphs(self.posterior, GRAPHS),
                np.zeros((len(self.forms),) * 2, int),
            )
            families = fitted_families(self.forms, rows, rows, graphs, views, np.ones(len(rows)))
        return MixedNet(self.forms, rows, families, PRESETS[self.preset])

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def names(self) -> pd.Index:
        """The nodes' names."""
        return pd.Index([self.cells.names[c.place] for c in self.columns], tupleize_cols=False)

    @property
    def column_kinds(self) -> dict[Hashable, str]:
        return dict(zip(self.cells.names, self.kinds, strict=True))

    def node(self, name: Hashable) -> int:
        (place,) = places([name], self.cells.names)
        if self.kinds[place] == "ignored":
            raise ValueError(
                f"Column {name!r} was ignored. Fit with column_kinds={{{name!r}: 'discrete'}}."
            )
        return [column.place for column in self.columns].index(place)

    def nodes(self, frame: pd.DataFrame) -> list[tuple[int, int]]:
        """For each of the frame's columns that the net has: its position, and its node."""
        nodes = {column.place: node for node, column in enumerate(self.columns)}
        return [
            (i, nodes[place]) for i, place in enumerate(self.cells.places(frame)) if place in nodes
        ]

    def encoded(self, frame: pd.DataFrame) -> np.ndarray:
        """Rows by nodes: the cells of the net. A column that the frame lacks is all gaps."""
        rows = np.full((len(frame), len(self.columns)), np.nan)
        for position, node in self.nodes(frame):
            index, values = self.cells.factorized(self.columns[node].place, frame.iloc[:, position])
            rows[:, node] = self.forms[node].encode(frame.columns[position], index, values)
        return rows

    def labelled(self, rows: np.ndarray) -> np.ndarray:
        """Cells of the net as the codes that `net` counts."""
        codes = np.full(rows.shape, GAP, np.int32)
        for node, form in enumerate(self.forms):
            is_known = ~np.isnan(rows[:, node])
            codes[is_known, node] = form.label(rows[is_known, node])
        return codes
