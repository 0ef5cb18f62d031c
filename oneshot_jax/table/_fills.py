"""Filling a frame's gaps: with the best values, or with draws. New rows are all gaps."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from .._core import progress
from ._answers import answers
from ._families import refitted
from ._fitted import PRESETS, FittedTable
from ._forms import Numbers, training_rows
from ._mixed_net import MixedNet
from ._particles import replicate

_WARM_UP = 3


def imputed(fitted: FittedTable, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The filled frame, and each cell's probability. See `TableModel.impute`."""
    rows, forms = fitted.encoded(frame), fitted.forms
    gaps = _fillable(fitted, frame)
    filled, chance = rows.copy(), np.full(rows.shape, np.nan)

    def note_chance(node: int, row: np.ndarray, answer: Any) -> None:
        label = forms[node].label(filled[row, node])
        chance[row, node] = forms[node].probabilities(answer)[np.arange(len(row)), label]

    with progress("Filling gaps", int(gaps.sum())) as advance:
        for node, row, answer in answers(fitted, rows, gaps):
            filled[row, node] = forms[node].best(answer)
            note_chance(node, row, answer)
            advance(len(row))
    if fitted.preset == "default":
        apart, filled = filled, _reconciled(fitted, rows, filled, gaps, chance)
        for node, row, answer in answers(fitted, rows, gaps & (filled != apart)):
            note_chance(node, row, answer)
    confidence = np.where(frame.isna().to_numpy(bool), np.nan, 1.0)
    for position, node in fitted.nodes(frame):
        confidence[gaps[:, node], position] = chance[gaps[:, node], node]
    return _written(fitted, frame, filled, gaps), pd.DataFrame(
        confidence, frame.index, frame.columns
    )


def _reconciled(
    fitted: FittedTable, rows: np.ndarray, filled: np.ndarray, gaps: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """Each fill is checked against the earlier ones in its row: categories first, surest first."""
    is_number = np.array([isinstance(form, Numbers) for form in fitted.forms])
    turn = np.argsort(np.argsort(np.where(gaps, 2 * is_number - chance, np.inf), stable=True))
    filled = filled.copy()
    for step in range(1, gaps.sum(1).max(initial=0)):
        (chosen,) = np.nonzero(gaps.sum(1) > step)
        given = np.where(turn[chosen] < step, filled[chosen], rows[chosen])
        for node, row, answer in answers(fitted, given, turn[chosen] == step):
            cells = chosen[row], node
            filled[cells] = fitted.forms[node].reconciled(answer, filled[cells])
    return filled


def drawn_frames(
    fitted: FittedTable, frame: pd.DataFrame, count: int, rng: np.random.Generator
) -> list[pd.DataFrame]:
    """See `TableModel.imputations`."""
    rows, gaps = fitted.encoded(frame), _fillable(fitted, frame)
    training, net, frames = training_rows(fitted.cells, fitted.forms), fitted.mixed_net, []
    for step in range(-_WARM_UP * bool(fitted.families and np.isnan(training).any()), count):
        if fitted.families is not None:
            # Data augmentation, with the Bayesian bootstrap as the draw of the regressions.
            completed, share = net.drawn(training, rng), rng.exponential(size=len(training))
            graph = step % len(fitted.families.graphs)
            families = refitted(fitted.families, graph, fitted.forms, training, completed, share)
            net = MixedNet(fitted.forms, training, families, PRESETS[fitted.preset])
        if step >= 0:
            frames.append(_written(fitted, frame, net.drawn(rows, rng), gaps))
    return frames


def sampled(fitted: FittedTable, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """See `TableModel.sample`."""
    rows = fitted.mixed_net.drawn(np.full((count, len(fitted.forms)), np.nan), rng)
    columns = [
        pd.Series(form.decode(cells) if _is_shown(fitted, node) else [None] * count)
        for node, (form, cells) in enumerate(zip(fitted.forms, rows.T, strict=True))
    ]
    for node, form in enumerate(fitted.forms):
        if form.column.declared and form.column.edges is None:
            columns[node] = pd.Series(pd.Categorical(columns[node], form.column.values))
    return pd.concat(columns, axis=1).set_axis(fitted.names, axis=1)


def replicated(fitted: FittedTable, count: int, rng: np.random.Generator) -> np.ndarray:
    """New rows as the codes that `fitted.net` counts, to check the model by."""
    if fitted.families is None:
        return replicate(fitted.net, count, rng)
    return fitted.labelled(fitted.mixed_net.drawn(np.full((count, len(fitted.forms)), np.nan), rng))


def _is_shown(fitted: FittedTable, node: int) -> bool:
    return bool(fitted.cells.codes[:, fitted.columns[node].place].max() >= 0)


def _fillable(fitted: FittedTable, frame: pd.DataFrame) -> np.ndarray:
    """Rows by nodes: the frame's gaps, except in a column that training left empty."""
    gaps = np.zeros((len(frame), len(fitted.forms)), bool)
    for position, node in fitted.nodes(frame):
        gaps[:, node] = frame.iloc[:, position].isna().to_numpy(bool) & _is_shown(fitted, node)
    return gaps


def _written(
    fitted: FittedTable, frame: pd.DataFrame, rows: np.ndarray, gaps: np.ndarray
) -> pd.DataFrame:
    result = frame.copy()
    for position, node in fitted.nodes(frame):
        if len(row := np.flatnonzero(gaps[:, node])):
            cells = frame.iloc[:, position]
            values = fitted.forms[node].decode(rows[row, node], cells.dtype)
            result.isetitem(position, with_values(cells, row, values))
    return result


def with_values(cells: pd.Series, places: np.ndarray, values: list[Any]) -> pd.Series:
    """The cells with some replaced. The dtype is widened only if it cannot hold the new values."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        absent = [value for value in dict.fromkeys(values) if value not in cells.cat.categories]
        cells = cells.cat.add_categories(absent) if absent else cells
    merged = cells.to_numpy(object, copy=True)
    merged[places] = np.fromiter(values, object, len(values))
    widened = pd.Series(merged, cells.index, object, cells.name)
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        narrowed = widened.astype(cells.dtype)
        # A cast can succeed and still change a value, as from "01234" to 1234.0.
        if narrowed.iloc[places].tolist() == values:
            return narrowed
    return widened
