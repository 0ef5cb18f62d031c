"""Opens a saved model."""

import os
from typing import Any

import numpy as np

from . import _classifier_file, _storage
from ._metric.components import usual_split_gain
from ._table import file as _table_file
from .classifier import OneShotClassifier
from .table import TableModel

_MODELS: dict[str, Any] = {
    "OneShotClassifier": (OneShotClassifier, _classifier_file.restore),
    "TableModel": (TableModel, _table_file.restore),
}


def load(path: str | os.PathLike[str]) -> OneShotClassifier | TableModel:
    """Open a model that `save` wrote. Nothing in the file is executed.

    Raises
    ------
    ValueError
        If the file is not a model, is truncated or damaged, or comes from a newer release.
    """
    header, arrays = _storage.read(path)
    if header.get("model") not in list(_MODELS):
        raise ValueError(f"{path} holds a {header.get('model')}, which this release cannot open.")
    estimator, restore = _MODELS[header["model"]]
    model = estimator()
    try:
        restore(model, *_migrated(header, arrays))
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from error
    return model


def _migrated(
    header: dict[str, Any], arrays: _storage.Arrays
) -> tuple[dict[str, Any], _storage.Arrays]:
    """The contents of a file of any version, as the latest would have them."""
    if header["version"] == 1 and header["model"] == "OneShotClassifier":
        gain = np.array(usual_split_gain(arrays["ledger.moments.mean"].shape[1]))
        header, arrays = header | {"encoder": None}, arrays | {"predictor.split_gain": gain}
    return header, arrays
