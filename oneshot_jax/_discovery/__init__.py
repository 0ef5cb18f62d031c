"""The host's side of discovery: sets up a chain, runs it, and sums up its draws."""

from .alone import discover_alone
from .beside import discover_beside
from .chain import Settings
from .result import Discovery

__all__ = ["Discovery", "Settings", "discover_alone", "discover_beside"]
