"""Learning from a pile of unlabelled rows, and choosing which of them to label."""

from .claims import claimed_in_edit, claimed_in_fit
from .suggestions import suggested
