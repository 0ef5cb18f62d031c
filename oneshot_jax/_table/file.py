"""What a table model's file holds. See docs/file-format.md."""

import datetime
import decimal
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import _storage
from .cells import Cells
from .posterior import Posterior

if TYPE_CHECKING:
    from ..table import TableModel

# Values that JSON lacks are objects with one key: their type's name, which leads to their parts.
_TYPES: dict[str, tuple[type, Callable[[Any], Any], Callable[..., Any]]] = {
    "tuple": (tuple, tuple, lambda *parts: parts),
    "interval": (pd.Interval, lambda v: (v.left, v.right, v.closed), pd.Interval),
    "period": (pd.Period, lambda v: (str(v), v.freqstr), pd.Period),
    "timestamp": (datetime.datetime, lambda v: (v.isoformat(),), pd.Timestamp),
    "date": (datetime.date, lambda v: (v.isoformat(),), datetime.date.fromisoformat),
    "time": (datetime.time, lambda v: (v.isoformat(),), datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda v: (pd.Timedelta(v).value,), pd.Timedelta),
    "decimal": (decimal.Decimal, lambda v: (str(v),), decimal.Decimal),
    "bytes": (bytes, lambda v: (v.hex(),), bytes.fromhex),
}


def _encoded(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_encoded(item) for item in value]
    for name, (kind, parts, _) in _TYPES.items():
        if isinstance(value, kind):
            return {name: _encoded(list(parts(value)))}
    raise ValueError(f"Cannot save {value!r}, a {type(value).__name__}. Turn it into text first.")


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        ((name, parts),) = value.items()
        return _TYPES[name][2](*_decoded(parts))
    return [_decoded(item) for item in value] if isinstance(value, list) else value


def save(model: "TableModel", path: str | os.PathLike[str]) -> None:
    settings, cells = model.get_params(), model._cells
    if isinstance(model.random_state, np.random.RandomState):
        settings["random_state"] = None
    if model.column_kinds is not None:
        settings["column_kinds"] = list(model.column_kinds.items())
    header = {
        "model": "TableModel",
        "settings": {name: _encoded(value) for name, value in settings.items()},
        "fitted_preset": model._preset,
        "names": _encoded(cells.names),
        "values": _encoded(cells.values),
        "declared": cells.declared,
        "kinds": model._kinds,
        "edges": model._edges,
    }
    arrays = {"codes": cells.codes} | _storage.flattened("posterior", model._posterior)
    _storage.write(path, header, arrays)


def restore(model: "TableModel", header: dict[str, Any], arrays: _storage.Arrays) -> None:
    """Fill a new estimator from a file's contents."""
    settings = {name: _decoded(value) for name, value in header["settings"].items()}
    if settings["column_kinds"] is not None:
        settings["column_kinds"] = dict(settings["column_kinds"])
    names, values = _decoded(header["names"]), _decoded(header["values"])
    model.set_params(**settings)._adopt(
        header["fitted_preset"],
        Cells(names, values, header["declared"], arrays["codes"]),
        header["kinds"],
        header["edges"],
        _storage.rebuilt("posterior", Posterior, arrays),
    )
