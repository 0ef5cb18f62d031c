"""Gathers the evidence against a table's cells, and weighs it into one list."""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core import progress
from ...bayesnet import GAP
from .._fitted import FittedTable
from ._blame import Evidence
from ._charges import SLIGHT, Charges, Finding
from ._contradictions import contradictions
from ._fields import Field, Table, table_under_check
from ._links import Context, Link, agreement, strongest
from ._outliers import outliers
from ._patterns import Faults, faults
from ._spelling import misspellings
from ._spills import spills

_COLUMNS = ["row", "column", "value", "suggestion", "probability", "reason"]
_SURE = 0.6  # A suggestion is made if it is this probable, given that the cell is wrong.
_SUREST = 0.9999  # The model of errors is no better than this.
_LIKELY = 0.9  # A cell that is so probably wrong is mended for the checks that follow.
_AHEAD = 0.55  # of the evidence for all the values that are suggested
_NEARLY = 0.9
_LINKS, _LEAST_AGREEMENT = 6, 0.05


class _Judgement(NamedTuple):
    probability: float
    finding: Finding


def suspect_cells(fitted: FittedTable, frame: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """See `TableModel.suspects`."""
    if frame.empty:
        fitted.cells.places(frame)
        return _listed([])
    table, found = table_under_check(fitted, frame), []
    with progress("Checking columns", 3 * len(table.fields)) as advance:
        charges = _all_charges(table, advance)
    for position, column in enumerate(fitted.cells.places(frame)):
        judged = _judgements(charges, column, threshold, table.rows)
        cells = frame.iloc[:, position].to_numpy(object)
        for row in np.flatnonzero(np.isin(table.rows, list(judged))).tolist():
            probability, (reason, suggestion, _, rival) = judged[table.rows[row]]
            if rival is not None:
                reason += f", unless {table.fields[rival].name} is the wrong one"
            name = frame.columns[position]
            found.append((row, name, cells[row], suggestion, probability, reason))
    return _listed(found)


def _listed(found: list[tuple[Any, ...]]) -> pd.DataFrame:
    result = pd.DataFrame(found, columns=_COLUMNS, dtype=object)
    result = result.astype({"row": int, "probability": float})
    return result.sort_values(["probability", "row"], ascending=[False, True], ignore_index=True)


def _all_charges(table: Table, advance: Callable[[int], None]) -> list[Charges]:
    """Errors that a cell shows by itself come first, so that they mislead no rule or regression."""
    fields = table.fields
    codes, charges = np.column_stack([field.codes for field in fields]), []
    known = []
    for column, field in enumerate(fields):
        found = list(faults(field))
        known.append(
            np.max([np.zeros(len(field.values)), *(each.probability for each in found)], axis=0)
        )
        charges += [_of_values(column, field, each) for each in found]
        charges += spills(fields, column)
        advance(1)
    charges += misspellings(fields, _contexts(codes, fields[0].is_known)[0], known, codes)
    codes, doubt = _mended(fields, charges, 0.5)
    contexts, kappa = _contexts(codes, fields[0].is_known)
    charges += contradictions(table, Evidence(codes, doubt, kappa, contexts), advance)
    return charges + list(outliers(table, _mended(fields, charges, _LIKELY)[0], advance))


def _of_values(column: int, field: Field, found: Faults) -> Charges:
    rows = field.rows_of(found.probability > SLIGHT)
    chance = found.probability[field.codes[rows]]
    return Charges(column, rows, chance, lambda row: found.finding(field.codes[row]))


def _contexts(codes: np.ndarray, is_known: np.ndarray) -> tuple[list[Context], np.ndarray]:
    kappa = agreement(codes[is_known])
    return [
        Context({
            other: Link(codes[:, column], codes[:, other], is_known)
            for other in strongest(strength, _LINKS, _LEAST_AGREEMENT)
        })
        for column, strength in enumerate(np.maximum(kappa, kappa.T))
    ], kappa  # fmt: skip


def _mended(
    fields: list[Field], charges: list[Charges], least: float
) -> tuple[np.ndarray, np.ndarray]:
    """The codes, with a suggestion or a gap for each likely error; and each cell's doubt."""
    codes = np.column_stack([field.codes for field in fields])
    doubt = np.zeros(codes.shape, np.float32)
    for column, field in enumerate(fields):
        if judged := _judgements(charges, column, least, np.arange(len(codes))):
            place = {value: code for code, value in enumerate(field.values)}
            rows, found = list(judged), judged.values()
            codes[rows, column] = [
                place.get(f.suggestion, GAP) if chance > _LIKELY else GAP for chance, f in found
            ]
            doubt[rows, column] = [each.probability for each in found]
    return codes, doubt


def _judgements(
    charges: list[Charges], column: int, threshold: float, rows: np.ndarray
) -> dict[int, _Judgement]:
    """Kinds of evidence overlap, so a cell's probability is the highest that any gives."""
    own = [each for each in charges if each.column == column and len(each.rows)]
    sure = [each.rows[each.probability.clip(0, _SUREST) >= threshold] for each in own]
    listed = np.intersect1d(np.concatenate([rows[:0], *sure]), rows)
    against = collections.defaultdict(list)
    for each in own:
        chosen = np.isin(each.rows, listed)
        for row, chance in zip(
            each.rows[chosen].tolist(), each.probability[chosen].tolist(), strict=True
        ):
            against[row].append(_Judgement(chance, each.finding(row)))
    return {row: _weighed(found) for row, found in against.items()}


def _weighed(found: list[_Judgement]) -> _Judgement:
    # A rule repeats the doubt that it was given, and then the first grounds are the ones to tell.
    probability, finding = max(found, key=lambda each: round(each.probability, 5))
    support = [chance * each.sureness * (each.suggestion is not None) for chance, each in found]
    votes = collections.defaultdict[Any, float](float)
    for (_, each), weight in zip(found, support, strict=True):
        votes[each.suggestion] += weight
    value = max(votes, key=votes.__getitem__)
    weight, place = max((w, -i) for i, w in enumerate(support) if found[i][1].suggestion == value)
    is_sure = weight >= _SURE * probability and votes[value] > _AHEAD * sum(support)
    if is_sure and found[-place].probability > _NEARLY * probability:
        finding = found[-place].finding
    # One piece of evidence that has no rival is enough to place the blame.
    is_placed = any(f.rival is None and chance > _NEARLY * probability for chance, f in found)
    rival = None if is_placed else finding.rival
    finding = Finding(finding.reason, value if is_sure else None, rival=rival)
    return _Judgement(min(max(chance for chance, _ in found), _SUREST), finding)
