"""The table model: it checks arguments, and holds one fitted record."""

import dataclasses
import numbers
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._core import Arrays, edit_lock, locked
from ..bayesnet import MAX_EXACT_COLUMNS
from ._answers import value_probabilities, value_quantiles
from ._cells import MAX_CELLS, Cells, as_frame
from ._chains import Schedule
from ._checking import repaired, suspect_cells
from ._columns import choose_kinds
from ._draws import table_draws
from ._file import read_table_model, save_table
from ._fills import drawn_frames, imputed, sampled
from ._fitted import PRESETS, FittedTable
from ._fitting import fit_table
from ._known_edges import known_edges
from ._net import BAG
from ._posterior import InferenceOptions

Seed = int | np.random.RandomState | None

_METHODS = ("auto", "exact", "sample")
_NARROW, _USUAL_PARENTS, _NUMBER_PARENTS, _MOST_PARENTS = 12, 3, 6, 13


class TableModel(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A Bayes net that learns which columns determine which, so that one row teaches it a value.

    It averages over graphs, and over how nearly each column is a function of its parents (Maas and
    Kemp 2009). Categories are counted, and numbers and dates are regressed on their parents. None,
    NaN and `pd.NA` are gaps, and may be anywhere. A column of `category` dtype declares all its
    values; any other column may show new ones. Threads may share a model: fits take turns, and
    each answer comes from one of them.

    Parameters
    ----------
    preset
        "default" backs off to fewer parents where counts are thin. "paper" learns whether each
        column's lambda is 1 or 0.01, "standard" fixes it at 1, and "grid" has eleven choices.
        These three put numbers into bins.
    method
        "exact" sums over all graphs, for at most 14 columns. "sample" runs tempered chains. "auto"
        is exact up to 12 columns.
    max_parents
        The most parents of a column. None means six for a number and three for a category, except
        that the other presets set a category no limit on a table that can be summed exactly.
    column_kinds
        ``{name: kind}``, where a kind is "discrete", "number", "date", "binned" or "ignored".
        Without it, the evidence chooses between the first two for numbers with few values, and
        identifiers are ignored, with a warning.
    required_edges, forbidden_edges
        Pairs of a parent and a child that every graph has, or that none has.
    n_chains, n_sweeps
        The sampler's chains, and the sweeps of each. A quarter of the sweeps are warm-up. With
        None, the chains stop once they agree, or else at 2,000 sweeps, and sooner on a wide table.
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

    _fitted: FittedTable

    def __init__(
        self,
        preset: str = "default",
        *,
        method: str = "auto",
        max_parents: int | None = None,
        column_kinds: Mapping[Hashable, str] | None = None,
        required_edges: Sequence[tuple[Hashable, Hashable]] | None = None,
        forbidden_edges: Sequence[tuple[Hashable, Hashable]] | None = None,
        n_chains: int = 4,
        n_sweeps: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.preset = preset
        self.method = method
        self.max_parents = max_parents
        self.column_kinds = column_kinds
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.n_chains = n_chains
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def fit(self, frame: pd.DataFrame, y: Any = None) -> Self:
        """Learn from a table, discarding whatever was learned before. `y` is not used."""
        with edit_lock(self):
            return self._fit(Cells.of(as_frame(frame)), {})

    def partial_fit(self, rows: Any, y: Any = None) -> Self:
        """Add rows, which may lack columns. This equals, and costs, a fit to all rows so far."""
        with edit_lock(self):
            if not self.__sklearn_is_fitted__():
                return self._fit(Cells.of(as_frame(rows)), {})
            fitted = table_record(self)
            return self._fit(
                fitted.cells.extended(as_frame(rows)), fitted.column_kinds, fitted.styles
            )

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
            A column for each value, or each interval of a number. Unless the values were declared,
            the last is `UNSEEN`: the probability of a value that training did not show.
        """
        return value_probabilities(table_record(self), as_frame(rows), column)

    def predict_quantiles(
        self, rows: Any, column: Hashable, quantiles: Sequence[float] = (0.05, 0.5, 0.95)
    ) -> pd.DataFrame:
        """Quantiles of a column of numbers or dates, given whatever other cells each row has.

        Parameters
        ----------
        rows
            As for `predict_proba`.
        quantiles
            Shares from 0 to 1. They rest on about a thousand draws, so the far tails are rough.

        Returns
        -------
        DataFrame
            A column for each quantile, with values that the column could hold.
        """
        return value_quantiles(table_record(self), as_frame(rows), column, quantiles)

    def impute(
        self, frame: Any, return_confidence: bool = False
    ) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
        """A copy of the frame, with its gaps filled so that each row's fills agree.

        A category gets its most probable value among those seen, and a number or a date its median.
        The index, the observed cells and the dtypes are kept, unless a dtype cannot hold a value.
        Ignored and empty columns keep their gaps.

        Parameters
        ----------
        return_confidence
            Also return each cell's probability: 1 if it was observed, NaN if it is still a gap. A
            number's is that of its interval in `predict_proba`.
        """
        filled, confidence = imputed(table_record(self), as_frame(frame))
        return (filled, confidence) if return_confidence else filled

    def transform(self, frame: Any) -> pd.DataFrame:
        """`impute`, for scikit-learn. The result has the fitted columns, in their order."""
        fitted, frame = table_record(self), as_frame(frame)
        if lacking := [name for name in fitted.cells.names if name not in frame.columns]:
            raise ValueError(f"The table lacks the columns {lacking[:10]}, which the fit had.")
        return imputed(fitted, frame.iloc[:, np.argsort(fitted.cells.places(frame))])[0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`. Columns without names are x0, x1 and so on."""
        return super().get_feature_names_out(input_features)

    def imputations(self, frame: Any, n: int, *, random_state: Seed = None) -> list[pd.DataFrame]:
        """`n` copies of the frame whose gaps are drawn at random, for multiple imputation.

        Each draws the numbers' regressions afresh, so Rubin's rules apply. `random_state` takes the
        place of the model's own.
        """
        fitted = table_record(self)
        check_scalar(n, "n", numbers.Integral, min_val=1)
        return drawn_frames(fitted, as_frame(frame), n, self._generator(random_state))

    def sample(self, n: int, *, random_state: Seed = None) -> pd.DataFrame:
        """`n` new rows, without the ignored columns. They are not anonymous: some may be real ones.

        `random_state` takes the place of the model's own.
        """
        fitted = table_record(self)
        check_scalar(n, "n", numbers.Integral, min_val=1, max_val=MAX_CELLS // len(fitted.columns))
        return sampled(fitted, n, self._generator(random_state))

    def suspects(self, frame: Any, threshold: float = 0.9) -> pd.DataFrame:
        """Cells that look wrong, the surest first. A training row does not vouch for itself.

        A cell is its true value or a corruption of it, and each column's rates of errors are
        learned. Identifiers are checked too, unless `column_kinds` ignores them. A true exception
        can look just like an error.

        Parameters
        ----------
        threshold
            A cell is listed if it is wrong with at least this probability.

        Returns
        -------
        DataFrame
            `row` (a position), `column`, `value`, `suggestion`, which is None unless one value is
            likely, the `probability` that the cell is wrong, and the `reason` in words. Where a
            reason names another cell that may be the wrong one, the probability is for the two.
        """
        fitted = table_record(self)
        if not (isinstance(threshold, numbers.Real) and 0 <= threshold <= 1):
            raise ValueError(f"threshold must lie between 0 and 1, not {threshold!r}.")
        frame, kinds = as_frame(frame), self.column_kinds or {}
        is_checked = [kinds.get(name) != "ignored" for name in frame.columns]
        return suspect_cells(fitted, frame.loc[:, is_checked], threshold)

    def repair(self, frame: Any, suspects: pd.DataFrame | None = None) -> pd.DataFrame:
        """A copy of the frame with suggestions in place of wrong cells. Nothing else changes.

        Gaps stay, and so do the cells that have no suggestion. The dtypes are kept, unless one
        cannot hold a value.

        Parameters
        ----------
        suspects
            What `suspects` returned for this frame, perhaps with rows dropped or suggestions
            edited. It is refused if a listed `value` is not the frame's. None means all that
            `suspects` finds by default.
        """
        frame = as_frame(frame)
        return repaired(frame, self.suspects(frame) if suspects is None else suspects)

    def to_arviz(self) -> Any:
        """The graphs that `fit` drew, for ArviZ. After the exact sum they are independent draws.

        Returns
        -------
        InferenceData, or with ArviZ 1 a DataTree
            docs/diagnostics.md lists its variables.
        """
        return table_draws(table_record(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `oneshot_jax.load` opens. It holds all the rows."""
        # Taking the file's lock first keeps an older record from being written over a newer one.
        with locked(path):
            save_table(path, table_record(self), self.get_params())

    @property
    def edge_probabilities_(self) -> pd.DataFrame:
        fitted = table_record(self)
        names = fitted.names
        return pd.DataFrame(fitted.posterior.edges(), names.rename("parent"), names.rename("child"))

    @property
    def determinism_(self) -> pd.Series:
        fitted = table_record(self)
        posterior = fitted.posterior
        shares = np.bincount(posterior.child, posterior.probability * posterior.determinism)
        return pd.Series(shares.clip(0, 1), fitted.names, name="determinism")

    @property
    def log_evidence_(self) -> float:
        fitted = table_record(self)
        if fitted.preset == "default" or np.isnan(fitted.posterior.log_evidence):
            raise AttributeError(
                "log_evidence_ needs the preset 'paper', 'standard' or 'grid', the exact method, "
                "and a table without gaps."
            )
        return float(fitted.posterior.log_evidence)

    @property
    def column_kinds_(self) -> dict[Hashable, str]:
        return table_record(self).column_kinds

    @property
    def method_(self) -> str:
        return "exact" if table_record(self).posterior.is_summed else "sample"

    @property
    def n_features_in_(self) -> int:
        return len(table_record(self).cells.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = table_record(self).cells.names
        if not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs columns whose names are all text.")
        return np.array(names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def _fit(self, cells: Cells, announced: Mapping[Hashable, str], styles: Any = None) -> Self:
        if not isinstance(self.column_kinds, Mapping | None):
            raise TypeError("column_kinds must map names to kinds, as in {'zip': 'discrete'}.")
        given = self.column_kinds or {}
        kinds = choose_kinds(cells, given, with_order=self.preset == "default")
        options = self._options(cells.names, kinds)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        fitted = fit_table(cells, kinds, {**announced, **given}, self.preset, options, seed)
        return self._adopt(dataclasses.replace(fitted, styles=styles))

    def _generator(self, random_state: Seed) -> np.random.Generator:
        state = check_random_state(self.random_state if random_state is None else random_state)
        return np.random.default_rng(state.randint(2**31 - 1))

    def _adopt(self, fitted: FittedTable) -> Self:
        self._fitted = fitted
        return self

    def _options(self, names: list[Hashable], kinds: list[str]) -> InferenceOptions:
        columns = len(kinds) - kinds.count("ignored")
        for name, choices in (("preset", list(PRESETS)), ("method", list(_METHODS))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        check_scalar(self.n_chains, "n_chains", numbers.Integral, min_val=2)
        if self.n_sweeps is not None:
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
        schedule = Schedule.of(self.n_sweeps, columns)
        given = self.max_parents
        edges = known_edges(
            self.required_edges,
            self.forbidden_edges,
            names,
            kinds,
            _MOST_PARENTS if given is None else given,
        )
        of_numbers = _NUMBER_PARENTS if given is None else given
        return InferenceOptions(
            PRESETS[self.preset], exact, limit, self.n_chains, schedule, BAG, edges, of_numbers
        )


def table_record(model: TableModel) -> FittedTable:
    """The model's present record, which a later fit does not change."""
    check_is_fitted(model)
    return model._fitted


def with_styles(model: TableModel, styles: list[dict[str, Any]]) -> TableModel:
    """The model, which from now on remembers how each column of its file was typed."""
    return model._adopt(dataclasses.replace(table_record(model), styles=styles))


def restored_table(header: dict[str, Any], arrays: Arrays) -> TableModel:
    """The estimator that a file holds."""
    fitted, settings = read_table_model(header, arrays)
    return TableModel(**settings)._adopt(fitted)
