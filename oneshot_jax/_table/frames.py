"""Writing answers into frames without disturbing what is there."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd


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
