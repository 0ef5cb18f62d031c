"""One-shot learning with hierarchical Bayes, in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._workflows import load
    from .classifier import Discovery, OneShotClassifier, OutgrownFitWarning, UncalibratedFitWarning
    from .diagnostics import diagnose
    from .table import UNSEEN, ColumnWarning, TableModel

__all__ = [
    "UNSEEN",
    "ColumnWarning",
    "Discovery",
    "OneShotClassifier",
    "OutgrownFitWarning",
    "TableModel",
    "UncalibratedFitWarning",
    "diagnose",
    "load",
]

# Imported on first use, so that the command's help does not wait for JAX and scikit-learn.
_HOMES = {
    "Discovery": "classifier",
    "OneShotClassifier": "classifier",
    "OutgrownFitWarning": "classifier",
    "UncalibratedFitWarning": "classifier",
    "TableModel": "table",
    "ColumnWarning": "table",
    "UNSEEN": "table",
    "diagnose": "diagnostics",
    "load": "_workflows",
}
_MODULES = (
    "bayesnet",
    "data",
    "diagnostics",
    "experiments",
    "features",
    "hierarchy",
    "metric",
    "plots",
)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
