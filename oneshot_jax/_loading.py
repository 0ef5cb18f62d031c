"""Opens a saved model."""

import os

from . import _classifier_file, _storage
from .classifier import OneShotClassifier


def load(path: str | os.PathLike[str]) -> OneShotClassifier:
    """Open a model that `save` wrote. Nothing in the file is executed.

    Raises
    ------
    ValueError
        If the file is not a model, is truncated or damaged, or comes from a newer release.
    """
    header, arrays = _storage.read(path)
    if header.get("model") != "OneShotClassifier":
        raise ValueError(f"{path} holds a {header.get('model')}, which this release cannot open.")
    model = OneShotClassifier()
    try:
        _classifier_file.restore(model, header, arrays)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from error
    return model
