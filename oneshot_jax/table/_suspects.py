"""Which cells of a column look wrong.

An error and a true exception look the same, so a likely alternative is not enough to accuse a cell.
There must also be a reason to think that this column, or this cell, should not be an exception.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._core import progress, slices
from ..bayesnet import GAP
from ._conditional import answer_chunks, conditional
from ._every_cell import EveryCell
from ._fitted import FittedTable
from ._net import Net
from ._spelling import Spelling

_SURPRISE = 0.002
_EXCEPTIONS = 0.04
_TRIAL_ROWS, _TRIALS_AT_ONCE = 1000, 250
_ROWS_AT_ONCE = 1 << 17


def suspect_cells(fitted: FittedTable, frame: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """See `TableModel.suspects`."""
    net, codes, found = fitted.net, fitted.labelled(fitted.encoded(frame)), []
    own, trials = net.training_copies(codes), _Trials(net)
    blocks = list(slices(len(codes), _ROWS_AT_ONCE))
    with progress("Checking columns", len(blocks) * frame.shape[1]) as advance:
        for block in blocks:
            rows = codes[block], own[block]
            cells = EveryCell(net, *rows)
            for position, node in fitted.nodes(frame):
                name, typed = frame.columns[position], frame.iloc[block, position].to_numpy(object)
                values = fitted.columns[node].values
                check = _ColumnCheck(net, node, values, trials, threshold)
                found += [
                    (block.start + row, name, typed[row], values[code], probability)
                    for row, code, probability in check.suspects(cells, *rows, typed)
                ]
                advance(1)
    names = ["row", "column", "value", "suggestion", "probability"]
    table = pd.DataFrame(found, columns=names, dtype=object)
    table = table.astype({"row": int, "probability": float})
    return table.sort_values(["probability", "row"], ascending=[False, True], ignore_index=True)


class _Trials:
    """How well the training rows' columns are predicted, on a sample of those rows."""

    def __init__(self, net: Net) -> None:
        self._net = net

    def allow_few_exceptions(self, column: int, commonest: int) -> bool:
        """Whether the other columns nearly always predict this one, and not by its majority."""
        net, chosen, (pool, cells) = self._net, self._chosen(column), self._pool
        sure, misses, minority = 0, 0, 0
        for chunk in slices(len(chosen), _TRIALS_AT_ONCE):
            seen = cells.predicted(np.searchsorted(pool, chosen[chunk]), column)
            seen = seen[:, : net.seen[column]]
            is_sure, truth = seen.max(1) > 0.5, net.rows.codes[column, chosen[chunk]]
            sure += is_sure.sum()
            misses += (is_sure & (seen.argmax(1) != truth)).sum()
            minority += (is_sure & (truth != commonest)).sum()
            # One miss is allowed for the cell in question. The trials to come may all be hits.
            if misses - 1 > _EXCEPTIONS * (sure + len(chosen[chunk.stop :])):
                return False
        return 2 * misses <= minority

    def _chosen(self, column: int) -> np.ndarray:
        weight = self._net.rows.weight * (self._net.rows.codes[column] != GAP)
        trials = min(_TRIAL_ROWS, weight.sum())
        return np.searchsorted(
            weight.cumsum(), (np.arange(trials) + 0.5) * weight.sum() / max(1, trials)
        )

    @functools.cached_property
    def _pool(self) -> tuple[np.ndarray, EveryCell]:
        """The rows that any column is tried on."""
        pool = np.unique(np.concatenate([self._chosen(c) for c in range(len(self._net.seen))]))
        rows = self._net.rows.codes.T[pool]
        return pool, EveryCell(self._net, rows, rows)


class _ColumnCheck:
    """What the training rows say about one column."""

    def __init__(
        self, net: Net, column: int, values: list[Any], trials: _Trials, threshold: float
    ) -> None:
        self._net, self._column, self._trials, self._threshold = net, column, trials, threshold
        observed = net.rows.codes[column] != GAP
        self._counts = np.bincount(
            net.rows.codes[column, observed], net.rows.weight[observed], len(values) + 1
        )
        self._spelling = Spelling(values, self._counts[:-1])

    def suspects(
        self, cells: EveryCell, rows: np.ndarray, own: np.ndarray, typed: np.ndarray
    ) -> Iterator[tuple[int, int, float]]:
        """Each suspect's row, the suggestion's code, and its probability.

        `own` has the rows that are training rows, and gaps for the others.
        """
        net, column, code = self._net, self._column, rows[:, self._column]
        filled = np.flatnonzero((code != GAP) & self._counts.any())
        copies = self._counts[code] - (own[:, column] != GAP)
        for chunk in answer_chunks(net, len(filled), column):
            row = filled[chunk]
            probability = cells.predicted(row, column)
            judged = self._judged(probability, code[row], copies[row], typed[row])
            # A guess can clear a cell, but to accuse one the row's gaps must be summed out.
            if (again := judged[0] & cells.is_guessed[row]).any():
                probability[again] = conditional(net, rows[row[again]], column, 0, own[row[again]])
                judged = self._judged(probability, code[row], copies[row], typed[row])
            is_accused, best, chance = judged
            yield from zip(row[is_accused], best[is_accused], chance[is_accused], strict=True)

    def _judged(
        self, probability: np.ndarray, code: np.ndarray, copies: np.ndarray, typed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each cell is accused, its likeliest other value, and that value's probability."""
        index, values = np.arange(len(code)), len(self._counts) - 1
        usual = np.maximum(copies / self._counts.sum(), 1 / values)
        is_surprising = probability[index, code] < _SURPRISE * usual

        support, probability = self._spelling.support(typed, copies), probability.copy()
        probability[:, :values] *= 1 + support
        probability /= probability.sum(1, keepdims=True)
        probability[index, code] = -1
        best = probability[:, :values].argmax(1)
        has_reason, is_accused = (
            is_surprising | (support[index, best] > 0),
            np.zeros(len(code), bool),
        )
        for i in np.flatnonzero(probability[index, best] >= self._threshold):
            if not self._spelling.is_misspelling(best[i], of=code[i]):
                is_accused[i] = has_reason[i] or self._is_strict
        return is_accused, best, probability[index, best]

    @functools.cached_property
    def _is_strict(self) -> bool:
        return self._trials.allow_few_exceptions(self._column, int(self._counts.argmax()))
