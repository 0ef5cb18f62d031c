"""The table model: DataFrames and validation around the Bayes net's kernels."""

import functools
import numbers
import os
import warnings
from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from ._progress import progress
from ._table import file
from ._table.answers import conditional, row_chunks
from ._table.cells import UNSEEN, Cells, as_frame, places
from ._table.columns import Column, bin_edges, check_numbers, choose_kinds, net_columns
from ._table.frames import with_values
from ._table.gaps import learn_with_gaps
from ._table.net import BAG, Net
from ._table.posterior import CHAINS_APART, Posterior, Settings
from ._table.suspects import column_suspects
from .bayesnet import Prior
from .bayesnet._counts import GAP
from .bayesnet._exact import MAX_EXACT_COLUMNS

__all__ = ["UNSEEN", "ColumnWarning", "TableModel"]

_PRESETS = {
    "default": Prior(),
    "paper": Prior.paper(),
    "standard": Prior.standard(),
    "grid": Prior.grid(),
}
_METHODS = ("auto", "exact", "sample")
_NARROW, _USUAL_PARENTS, _MOST_PARENTS = 12, 3, 13
# How many terms one row's answer may take and still be summed over all graphs.
_EXACT_WORK, _PATIENT_WORK = 2.0**21, 2.0**30


class ColumnWarning(UserWarning):
    """A column was binned or set aside. `column_kinds` confirms or overrules that."""


class TableModel(BaseEstimator):
    """A Bayes net that learns which columns determine which, so that one row teaches it a value.

    It averages over graphs, and over how nearly each column is a function of its parents (Maas and
    Kemp 2009). None, NaN and `pd.NA` are gaps, and may be anywhere. A column of `category` dtype
    declares all its values; any other column may show new ones.

    Parameters
    ----------
    preset
        "default" backs off to fewer parents where counts are thin. "paper" learns whether each
        column's lambda is 1 or 0.01, "standard" fixes it at 1, and "grid" has eleven choices.
    method
        "exact" sums over all graphs, for at most 14 columns. "sample" runs tempered chains. "auto"
        is exact up to 12 columns.
    max_parents
        The most parents of a column. None means three, except that the presets other than the
        default have no limit on a table that is narrow enough to be summed exactly.
    column_kinds
        ``{name: kind}``, where a kind is "discrete", "binned" or "ignored". Without it, numbers of
        more than 20 distinct values are binned, and identifiers are ignored, with a warning.
    n_chains, n_sweeps
        The sampler's chains, and the sweeps of each. A quarter of the sweeps are warm-up.
    random_state
        Seeds the sampler, as in scikit-learn.

    Attributes
    ----------
    edge_probabilities_
        A DataFrame, parent by child, of the columns that are not ignored.
    determinism_
        A Series: the probability that each is a near-deterministic function of its parents.
    log_evidence_
        log p(rows). It exists if that is exact: not for the default preset, sampling, or gaps.
    column_kinds_
        ``{name: kind}`` for every column.
    method_
        "exact" or "sample".

    Examples
    --------
    >>> people = pd.DataFrame({"country": list("ABCDEF") * 5, "language": list("abcdaa") * 5})
    >>> net = TableModel().fit(people).partial_fit({"country": "Randeria", "language": "Randerian"})
    >>> net.predict_proba({"country": "Randeria"}, "language").idxmax(axis=1).item()
    'Randerian'
    """

    _preset: str
    _cells: Cells
    _kinds: list[str]
    _edges: list[list[float] | None]
    _columns: list[Column]
    _posterior: Posterior

    def __init__(
        self,
        preset: str = "default",
        *,
        method: str = "auto",
        max_parents: int | None = None,
        column_kinds: Mapping[Hashable, str] | None = None,
        n_chains: int = 4,
        n_sweeps: int = 2000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.method = method
        self.max_parents = max_parents
        self.column_kinds = column_kinds
        self.n_chains = n_chains
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def fit(self, frame: pd.DataFrame, y: None = None) -> Self:
        """Learn from a table, discarding whatever was learned before. `y` is not used."""
        return self._fit(Cells.of(as_frame(frame)), {})

    def partial_fit(self, rows: Any, y: None = None) -> Self:
        """Add rows, which may lack columns. This equals, and costs, a fit to all rows so far."""
        if not self.__sklearn_is_fitted__():
            return self._fit(Cells.of(as_frame(rows)), {})
        return self._fit(self._cells.extended(as_frame(rows)), self.column_kinds_)

    def predict_proba(self, rows: Any, column: Hashable) -> pd.DataFrame:
        """The probability of each value of `column`, given whatever other cells each row has.

        Parameters
        ----------
        rows
            A DataFrame with any of the table's columns, or one row as a dict. Its own `column`, if
            it has one, is not looked at.

        Returns
        -------
        DataFrame
            A column for each value, or each bin. Unless the values were declared, the last is
            `UNSEEN`: the probability of a value that training did not show.
        """
        check_is_fitted(self)
        frame, node = as_frame(rows), self._node(column)
        codes = self._encoded(frame.loc[:, [name != column for name in frame.columns]])
        labels = self._columns[node].labels
        result = np.zeros((len(frame), len(labels)))
        work = _EXACT_WORK if self._preset == "default" else _PATIENT_WORK
        for chunk in row_chunks(self._net, len(codes), node):
            result[chunk, : self._net.options[node]] = self._conditional(codes[chunk], node, work)
        return pd.DataFrame(result, frame.index, labels, copy=False)

    def impute(
        self, frame: Any, return_confidence: bool = False
    ) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
        """A copy of the frame, in which each gap has its most probable value among those seen.

        The index, the observed cells and the dtypes are kept, unless a dtype cannot hold a value.
        A binned column gets its most probable bin's median. Ignored and empty columns keep gaps.

        Parameters
        ----------
        return_confidence
            Also return each cell's probability: 1 if it was observed, NaN if it is still a gap.
        """
        check_is_fitted(self)
        frame = as_frame(frame)
        codes, filled = self._encoded(frame), frame.copy()
        confidence = np.where(frame.isna().to_numpy(bool), np.nan, 1.0)
        with progress("Filling gaps", frame.shape[1]) as advance:
            for position, node in self._nodes(frame):
                gaps, values = np.flatnonzero(codes[:, node] == GAP), self._columns[node].values
                if len(gaps) and (self._net.rows.codes[node] != GAP).any():
                    best = np.empty(len(gaps), int)
                    for chunk in row_chunks(self._net, len(gaps), node):
                        seen = self._conditional(codes[gaps[chunk]], node)[:, : len(values)]
                        best[chunk], confidence[gaps[chunk], position] = seen.argmax(1), seen.max(1)
                    cells = with_values(frame.iloc[:, position], gaps, [values[i] for i in best])
                    filled.isetitem(position, cells)
                advance(1)
        if return_confidence:
            return filled, pd.DataFrame(confidence, frame.index, frame.columns)
        return filled

    def suspects(self, frame: Any, threshold: float = 0.9) -> pd.DataFrame:
        """Cells that look wrong, the surest first. A training row does not vouch for itself.

        A cell is listed if another value has at least the probability `threshold`, and its own is
        either much less likely in its row than elsewhere, or looks like a misspelling of the other.

        Returns
        -------
        DataFrame
            `row` (a position), `column`, `value`, `suggestion`, and the suggestion's `probability`
            given the rest of the row. For a rare text, that includes how the cell is spelt.
        """
        check_is_fitted(self)
        if not (isinstance(threshold, numbers.Real) and 0 <= threshold <= 1):
            raise ValueError(f"threshold must lie between 0 and 1, not {threshold!r}.")
        frame = as_frame(frame)
        codes, found = self._encoded(frame), []
        own = self._net.training_copies(codes)
        with progress("Checking columns", frame.shape[1]) as advance:
            for position, node in self._nodes(frame):
                name, typed = frame.columns[position], frame.iloc[:, position].to_numpy(object)
                values = self._columns[node].values
                found += [
                    (row, name, typed[row], values[code], probability)
                    for row, code, probability in column_suspects(
                        self._net, codes, own, node, typed, values, threshold
                    )
                ]
                advance(1)
        names = ["row", "column", "value", "suggestion", "probability"]
        table = pd.DataFrame(found, columns=names, dtype=object)
        table = table.astype({"row": int, "probability": float})
        return table.sort_values(["probability", "row"], ascending=[False, True], ignore_index=True)

    def to_arviz(self) -> Any:
        """The graphs that `fit` drew, for ArviZ. After the exact sum they are independent draws.

        Returns
        -------
        InferenceData, or with ArviZ 1 a DataTree
            docs/diagnostics.md lists its variables.
        """
        from ._diagnostics.table_draws import table_draws

        return table_draws(self._posterior, self._names())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `oneshot_jax.load` opens. It holds all the rows."""
        check_is_fitted(self)
        file.save(self, path)

    @property
    def edge_probabilities_(self) -> pd.DataFrame:
        names = self._names()
        edges = self._posterior.edges()
        return pd.DataFrame(edges, names.rename("parent"), names.rename("child"))

    @property
    def determinism_(self) -> pd.Series:
        names, posterior = self._names(), self._posterior
        shares = np.bincount(posterior.child, posterior.probability * posterior.determinism)
        return pd.Series(shares.clip(0, 1), names, name="determinism")

    @property
    def log_evidence_(self) -> float:
        check_is_fitted(self)
        if self._preset == "default" or np.isnan(self._posterior.log_evidence):
            raise AttributeError(
                "log_evidence_ needs the preset 'paper', 'standard' or 'grid', the exact method, "
                "and a table without gaps."
            )
        return float(self._posterior.log_evidence)

    @property
    def column_kinds_(self) -> dict[Hashable, str]:
        check_is_fitted(self)
        return dict(zip(self._cells.names, self._kinds, strict=True))

    @property
    def method_(self) -> str:
        check_is_fitted(self)
        return "exact" if len(self._posterior.draws) == 1 else "sample"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_posterior")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_net"}

    def _fit(self, cells: Cells, announced: Mapping[Hashable, str]) -> Self:
        if not isinstance(self.column_kinds, Mapping | None):
            raise TypeError("column_kinds must map names to kinds, as in {'zip': 'discrete'}.")
        given = self.column_kinds or {}
        kinds = choose_kinds(cells, given)
        edges = [bin_edges(cells, i) if kind == "binned" else None for i, kind in enumerate(kinds)]
        columns = net_columns(cells, kinds, edges)
        settings = self._settings(len(columns))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        training = _training(cells, columns)
        _announce(dict(zip(cells.names, kinds, strict=True)), {**announced, **given})

        posterior = learn_with_gaps(seed, *training, settings)
        _warn_if_apart(posterior, [cells.names[column.place] for column in columns])
        # Nothing is stored until nothing more can fail.
        return self._adopt(self.preset, cells, kinds, edges, posterior)

    def _adopt(
        self,
        preset: str,
        cells: Cells,
        kinds: list[str],
        edges: list[list[float] | None],
        posterior: Posterior,
    ) -> Self:
        self._preset, self._cells, self._kinds, self._edges = preset, cells, kinds, edges
        self._columns, self._posterior = net_columns(cells, kinds, edges), posterior
        self.__dict__.pop("_net", None)
        return self

    def _settings(self, columns: int) -> Settings:
        for name, choices in (("preset", list(_PRESETS)), ("method", list(_METHODS))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        check_scalar(self.n_chains, "n_chains", numbers.Integral, min_val=2)
        check_scalar(self.n_sweeps, "n_sweeps", numbers.Integral, min_val=1)
        if self.method == "exact" and columns > MAX_EXACT_COLUMNS:
            raise ValueError(
                f"method='exact' takes at most {MAX_EXACT_COLUMNS} columns, and the table has "
                f"{columns}. Use method='sample'."
            )
        exact = self.method == "exact" or (self.method == "auto" and columns <= _NARROW)
        limit = self.max_parents
        if limit is not None:
            check_scalar(limit, "max_parents", numbers.Integral, min_val=0, max_val=_MOST_PARENTS)
        elif self.preset == "default" or not (exact or columns <= _NARROW):
            limit = _USUAL_PARENTS
        return Settings(_PRESETS[self.preset], exact, limit, self.n_chains, self.n_sweeps, BAG)

    @functools.cached_property
    def _net(self) -> Net:
        return Net(self._posterior, *_training(self._cells, self._columns), _PRESETS[self._preset])

    def _conditional(self, codes: np.ndarray, node: int, work: float = _EXACT_WORK) -> np.ndarray:
        # A training row's own gaps are filled from the other rows.
        own = self._net.training_copies(codes) if self._net.has_gaps else None
        return conditional(self._net, codes, node, work, own)

    def _names(self) -> pd.Index:
        check_is_fitted(self)
        return pd.Index([self._cells.names[c.place] for c in self._columns], tupleize_cols=False)

    def _node(self, name: Hashable) -> int:
        (place,) = places([name], self._cells.names)
        if self._kinds[place] == "ignored":
            raise ValueError(
                f"Column {name!r} was ignored. Fit with column_kinds={{{name!r}: 'discrete'}}."
            )
        return [column.place for column in self._columns].index(place)

    def _nodes(self, frame: pd.DataFrame) -> list[tuple[int, int]]:
        """For each of the frame's columns that the net has: its position, and its node."""
        nodes = {column.place: node for node, column in enumerate(self._columns)}
        return [
            (i, nodes[place]) for i, place in enumerate(self._cells.places(frame)) if place in nodes
        ]

    def _encoded(self, frame: pd.DataFrame) -> np.ndarray:
        codes = np.full((len(frame), len(self._columns)), GAP, np.int32)
        for position, node in self._nodes(frame):
            column = self._columns[node]
            index, values = self._cells.factorized(column.place, frame.iloc[:, position])
            if column.edges is not None:
                check_numbers(frame.columns[position], values)
            codes[:, node] = column.encode(index, values)
        return codes


def _training(cells: Cells, columns: list[Column]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The codes of the rows that say anything, and each column's seen and reserved values."""
    codes = np.stack([c.encode(cells.codes[:, c.place], cells.values[c.place]) for c in columns], 1)
    codes = codes[(codes != GAP).any(1)]
    if len(codes) == 0:
        raise ValueError("The table has only gaps.")
    return (
        codes,
        np.array([len(c.values) for c in columns]),
        np.array([c.reserved for c in columns]),
    )


def _announce(kinds: dict[Hashable, str], known: Mapping[Hashable, str]) -> None:
    for kind, what in (
        ("binned", "These numeric columns have many values, and are binned"),
        ("ignored", "These columns look like identifiers, and are ignored"),
    ):
        if names := [name for name in kinds if kinds[name] == kind != known.get(name)]:
            warnings.warn(
                f"{what}: {names}. To keep a column's values as they are, pass "
                f"column_kinds={{{names[0]!r}: 'discrete'}}.",
                ColumnWarning,
                stacklevel=4,
            )


def _warn_if_apart(posterior: Posterior, names: list[Hashable]) -> None:
    spread = posterior.chain_gaps()
    if spread.max() > CHAINS_APART:
        parent, child = np.unravel_index(spread.argmax(), spread.shape)
        warnings.warn(
            f"The chains disagree by up to {spread.max():.2f} on the probability of an edge "
            f"({names[parent]!r} to {names[child]!r}). Raise n_sweeps before relying on "
            "edge_probabilities_. Predictions average over the chains, and suffer less.",
            ConvergenceWarning,
            stacklevel=4,
        )
