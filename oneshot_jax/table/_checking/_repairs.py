"""Applies a list of suspects to a frame."""

from typing import Any

import numpy as np
import pandas as pd

from .._cells import is_number, places
from .._fills import with_values


def repaired(frame: pd.DataFrame, suspects: Any) -> pd.DataFrame:
    """See `TableModel.repair`."""
    if not isinstance(suspects, pd.DataFrame):
        raise TypeError(f"suspects must be a DataFrame, not {type(suspects).__name__}.")
    if lacking := [name for name in ("row", "column", "suggestion") if name not in suspects]:
        raise ValueError(f"suspects lacks the columns {lacking}, which `suspects` returns.")
    chosen, changes = suspects[suspects["suggestion"].notna()], dict[int, dict[int, Any]]()
    positions = places(chosen["column"].tolist(), frame.columns.tolist())
    for position, change in zip(positions, chosen.to_dict("records"), strict=True):
        row, name = change["row"], change["column"]
        if not (is_number(row) and row % 1 == 0 and 0 <= row < len(frame)):
            raise ValueError(
                f"Row {row!r} of suspects is not a position among {len(frame):,} rows."
            )
        cell = frame.iat[int(row), position]
        if pd.isna(cell) or not _are_same(cell, change.get("value", cell)):
            raise ValueError(
                f"Row {row} has {cell!r} in {name!r}, which is not what suspects lists. Make the "
                "list again, from this frame."
            )
        earlier = changes.setdefault(position, {}).setdefault(int(row), change["suggestion"])
        if earlier != change["suggestion"]:
            raise ValueError(f"suspects has two different suggestions for {name!r} in row {row}.")
    result = frame.copy()
    for position, its in changes.items():
        cells, values = frame.iloc[:, position], list(its.values())
        if cells.dtype.kind == "f" and all(map(is_number, values)):
            # A narrow float holds the nearest number that it can.
            values = pd.array(values, cells.dtype).tolist()
        result.isetitem(position, with_values(cells, np.array(list(its)), values))
    return result


def _are_same(cell: Any, listed: Any) -> bool:
    return not pd.isna(listed) and bool(cell == listed or str(cell) == str(listed))
