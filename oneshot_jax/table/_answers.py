"""A fitted table model's answers about one column: its probabilities, and its quantiles."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ._columns import ordered_kind
from ._conditional import answer_chunks, conditional
from ._fitted import FittedTable
from ._mixed_net import PARTICLES

# How many terms one row's answer may take and still be summed over all graphs. The presets that
# have exact answers are allowed more.
_EXACT_WORK, _PATIENT_WORK = 2.0**21, 2.0**30
# A whole distribution needs more particles than its middle does.
_PATIENT_PARTICLES = 8 * PARTICLES


def answers(
    fitted: FittedTable, rows: np.ndarray, asked: np.ndarray, patient: bool = False
) -> Iterator[tuple[int, np.ndarray, Any]]:
    """A node, some of the rows that ask about their gap in it, and their answers, in turn."""
    if fitted.families is not None:
        yield from fitted.mixed_net.answers(
            rows, asked, _PATIENT_PARTICLES if patient else PARTICLES
        )
        return
    net, codes = fitted.net, fitted.labelled(rows)
    work = _PATIENT_WORK if patient and fitted.preset != "default" else _EXACT_WORK
    for node in np.flatnonzero(asked.any(0)).tolist():
        asking = np.flatnonzero(asked[:, node])
        for row in (asking[chunk] for chunk in answer_chunks(net, len(asking), node)):
            # A training row's own gaps are filled from the other rows.
            own = net.training_copies(codes[row]) if net.has_gaps else None
            yield node, row, conditional(net, codes[row], node, work, own)


def _about(
    fitted: FittedTable, frame: pd.DataFrame, column: Hashable
) -> Iterator[tuple[int, np.ndarray, Any]]:
    rows = fitted.encoded(frame.loc[:, [name != column for name in frame.columns]])
    asked = np.broadcast_to(np.arange(rows.shape[1]) == fitted.node(column), rows.shape)
    return answers(fitted, rows, asked, patient=True)


def value_probabilities(fitted: FittedTable, frame: pd.DataFrame, column: Hashable) -> pd.DataFrame:
    """See `TableModel.predict_proba`."""
    form = fitted.forms[fitted.node(column)]
    labels = form.column.labels
    result = np.zeros((len(frame), len(labels)))
    for _, row, answer in _about(fitted, frame, column):
        found = form.probabilities(answer)
        result[row, : found.shape[1]] = found
    return pd.DataFrame(result, frame.index, labels, copy=False)


def value_quantiles(
    fitted: FittedTable, frame: pd.DataFrame, column: Hashable, quantiles: Any
) -> pd.DataFrame:
    """See `TableModel.predict_quantiles`."""
    form, shares = fitted.forms[fitted.node(column)], np.atleast_1d(np.asarray(quantiles, float))
    if shares.ndim != 1 or not len(shares) or not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"quantiles must be a list of numbers from 0 to 1, not {quantiles!r}.")
    if not form.column.values or not ordered_kind(form.column.values):
        raise ValueError(
            f"Column {column!r} does not hold numbers or dates, so it has no quantiles."
        )
    cells = np.empty((len(frame), len(shares)))
    for _, row, answer in _about(fitted, frame, column):
        cells[row] = form.quantiles(answer, shares)
    result = pd.DataFrame(dict(enumerate(map(form.decode, cells.T))), frame.index)
    return result.set_axis(shares.tolist(), axis=1)
