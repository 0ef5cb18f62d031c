"""Cells that hold a neighbouring cell's text too, as when a city is followed by its state."""

from collections.abc import Iterator

import numpy as np

from ...bayesnet import GAP
from ._charges import Charges, Finding, rows_have, shown
from ._fields import Field

_JOINTS = " ,;/|-"
_COINCIDENCE = 0.01  # how often a true value ends in one of its neighbour's
_SURE, _LONGEST = 0.99, 200

Parts = list[tuple[str, str] | None]


def spills(fields: list[Field], column: int) -> Iterator[Charges]:
    for other in (column - 1, column + 1):
        if 0 <= other < len(fields):
            theirs = set(np.array(fields[other].texts, object)[fields[other].counts > 1])
            parts = [_split(text, theirs, other > column) for text in fields[column].texts]
            if any(parts):
                yield _moved(column, fields[column], fields[other], parts)
                yield _copied(column, fields[column], fields[other], parts)


def _moved(column: int, field: Field, neighbour: Field, parts: Parts) -> Charges:
    """The neighbour is left empty, which is what tells such a cell from a true value."""
    has_it = np.array([*map(bool, parts), False])[field.codes]
    is_empty = (neighbour.codes == GAP) & (field.codes != GAP)
    is_filled = (neighbour.codes != GAP) & (field.codes != GAP)
    by_chance = (has_it[is_filled].sum() + 10 * _COINCIDENCE) / (is_filled.sum() + 10)
    rows = np.flatnonzero(has_it & is_empty)
    probability = np.clip(1 - by_chance * is_empty.sum() / max(1, len(rows)), 0, _SURE)

    def finding(row: int) -> Finding:
        own, added = parts[field.codes[row]] or ("", "")
        return Finding(f"{shown(added)} belongs in {neighbour.name}, which is empty", own, _SURE)

    return Charges(column, rows, np.full(len(rows), probability), finding)


def _copied(column: int, field: Field, neighbour: Field, parts: Parts) -> Charges:
    """The neighbour keeps its text, and the rest of the cell is a commoner value."""
    counts = dict(zip(field.texts, field.counts.tolist(), strict=True))
    codes = {text: code for code, text in enumerate(neighbour.texts)}
    added = [
        codes[part[1]] if part and counts.get(part[0], 0) > max(1, count) else -2
        for part, count in zip(parts, field.counts, strict=True)
    ]
    rows = np.flatnonzero(np.array([*added, -2])[field.codes] == neighbour.codes)
    # One such value may be a name like "Mexico City". Several are a fault of the file.
    probability = min(_SURE, 1 - 0.4 ** len(np.unique(field.codes[rows])))

    def finding(row: int) -> Finding:
        own, text = parts[field.codes[row]] or ("", "")
        usual = f"{rows_have(counts[own])} {shown(own)}"
        reason = f"{shown(text)} repeats this row's {neighbour.name}; {usual}"
        return Finding(reason, own, _SURE)

    return Charges(column, rows, np.full(len(rows), probability), finding)


def _split(text: str, theirs: set[str], at_end: bool) -> tuple[str, str] | None:
    """The text's own part, and the neighbour's."""
    for place, character in enumerate(text if theirs and len(text) <= _LONGEST else ""):
        if character in _JOINTS:
            before, after = text[:place].strip(_JOINTS), text[place:].strip(_JOINTS)
            own, added = (before, after) if at_end else (after, before)
            if own and added and added in theirs:
                return own, added
    return None
