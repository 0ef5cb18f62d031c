"""Opens a saved model."""

import os
from typing import TYPE_CHECKING, Any

from .._core import Arrays, read_archive

if TYPE_CHECKING:
    from ..classifier import OneShotClassifier
    from ..table import TableModel


def load(path: str | os.PathLike[str]) -> "OneShotClassifier | TableModel":
    """Open a model that `save` wrote. Nothing in the file is executed.

    Raises
    ------
    ValueError
        If the file is not a model, is truncated, damaged or inconsistent, or comes from a newer
        release.
    """
    header, arrays = read_archive(path)
    if header.get("model") not in ("OneShotClassifier", "TableModel"):
        raise ValueError(f"{path} holds a {header.get('model')}, which this release cannot open.")
    try:
        return _restored(header, arrays)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from error
    # Whatever JSON can hold may stand in any place of the header.
    except (
        ArithmeticError,
        AttributeError,
        IndexError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')[:200]}.") from error


def _restored(header: dict[str, Any], arrays: Arrays) -> "OneShotClassifier | TableModel":
    if header["model"] == "TableModel":
        from ..table import restored_table

        return restored_table(header, arrays)
    from ..classifier import restored_classifier
    from ..features import restored_encoder

    return restored_classifier(header, arrays, restored_encoder)


def load_classifier(path: str | os.PathLike[str]) -> "OneShotClassifier":
    from ..classifier import OneShotClassifier

    model = load(path)
    if not isinstance(model, OneShotClassifier):
        raise ValueError(f"{path} is a table model, and this command needs a classifier.")
    return model
