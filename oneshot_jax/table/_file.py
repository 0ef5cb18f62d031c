"""What a table model's file holds. See docs/file-format.md."""

import dataclasses
import datetime
import decimal
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._core import ArrayMap, Arrays, require, write_archive
from ._cells import Cells
from ._file_checks import check_table
from ._fitted import FittedTable
from ._number_file import family_arrays, read_families, read_scales, scale_parts
from ._posterior import Posterior

# The name in the file of each array of the posterior. These names never change.
_POSTERIOR_KEYS = ArrayMap(
    Posterior,
    {
        "posterior.child": "child",
        "posterior.parents": "parents",
        "posterior.probability": "probability",
        "posterior.determinism": "determinism",
        "posterior.log_weight": "log_weight",
        "posterior.draws": "draws",
        "posterior.log_joint": "log_joint",
        "posterior.chain_edges": "chain_edges",
        "posterior.log_evidence": "log_evidence",
    },
)

_EDGE_SETTINGS = ("required_edges", "forbidden_edges")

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


def save_table(path: str | os.PathLike[str], fitted: FittedTable, settings: dict[str, Any]) -> None:
    settings, cells = dict(settings), fitted.cells
    if isinstance(settings["random_state"], np.random.RandomState):
        settings["random_state"] = None
    if settings["column_kinds"] is not None:
        settings["column_kinds"] = list(settings["column_kinds"].items())
    for name in _EDGE_SETTINGS:
        if settings[name] is not None:
            settings[name] = list(settings[name])
    grids, arrays = scale_parts(fitted.scales)
    if fitted.families is not None:
        arrays |= family_arrays(fitted.families)
    header = {
        "model": "TableModel",
        "settings": {name: _encoded(value) for name, value in settings.items()},
        "fitted_preset": fitted.preset,
        "names": _encoded(cells.names),
        "values": _encoded(cells.values),
        "declared": cells.declared,
        "kinds": fitted.kinds,
        "edges": fitted.bin_edges,
        "grids": grids,
        "styles": fitted.styles,
    }
    arrays = {"codes": cells.codes} | _POSTERIOR_KEYS.arrays(fitted.posterior) | arrays
    write_archive(path, header, arrays)


def read_table_model(header: dict[str, Any], arrays: Arrays) -> tuple[FittedTable, dict[str, Any]]:
    """The record and the settings, from a file of any version."""
    require(isinstance(header["settings"], dict), "it has no settings")
    settings = {name: _decoded(value) for name, value in header["settings"].items()}
    if settings["column_kinds"] is not None:
        settings["column_kinds"] = dict(settings["column_kinds"])
    names, values = _decoded(header["names"]), _decoded(header["values"])
    fitted = FittedTable(
        header["fitted_preset"],
        Cells(names, values, header["declared"], arrays["codes"]),
        header["kinds"],
        header["edges"],
        _POSTERIOR_KEYS.record(arrays),
        [],
        None,
        header.get("styles"),
    )
    check_table(fitted, arrays)
    # Before version 4, numbers were binned.
    grids = header["grids"] if header["version"] >= 4 else [None] * len(names)
    fitted = dataclasses.replace(fitted, scales=read_scales(grids, fitted.kinds, arrays))
    if any(fitted.scales):
        fitted = dataclasses.replace(fitted, families=read_families(fitted.forms, arrays))
    return fitted, settings
