"""Finding wrong cells, and mending them. docs/wrong-cells.md describes the model of errors."""

from ._patterns import other_formats
from ._repairs import repaired
from ._suspects import suspect_cells

__all__ = ["other_formats", "repaired", "suspect_cells"]
