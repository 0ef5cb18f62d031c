"""Opens a saved model."""

import os
from typing import Any

from . import _classifier_file, _storage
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
        restore(model, header, arrays)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from error
    return model
