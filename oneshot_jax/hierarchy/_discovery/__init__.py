"""Sorts unlabelled rows into classes, and classes into super-categories, by collapsed Gibbs."""

from .gibbs import sweep
from .nested import NestedModel
from .partition import Model, Overflow, Partition, Pile, Sums
from .softened import SoftenedModel

__all__ = [
    "Model",
    "NestedModel",
    "Overflow",
    "Partition",
    "Pile",
    "SoftenedModel",
    "Sums",
    "sweep",
]
