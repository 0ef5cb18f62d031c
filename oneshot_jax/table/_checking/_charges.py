"""What each kind of evidence says against some cells of one column."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, gammaln

SLIGHT = 0.02  # Evidence that leaves an error less probable than this is dropped.
TIE = np.log(3)  # Two cells share the blame if their log odds are this close.


class Finding(NamedTuple):
    reason: str
    suggestion: Any = None
    sureness: float = 0.0  # the probability of the suggestion, if the cell is wrong
    rival: int | None = None  # a column whose cell could as well be the wrong one


class Charges(NamedTuple):
    column: int
    rows: np.ndarray
    probability: np.ndarray  # that each cell is wrong
    finding: Callable[[int], Finding]  # from a row; most are never asked for


def log_rare_share(count: Any, total: Any) -> np.ndarray:
    """The log probability that one habitual error is made so often. Its share is Beta(0.3, 30)."""
    ways = gammaln(total + 1) - gammaln(count + 1) - gammaln(total - count + 1)
    return ways + betaln(count + 0.3, total - count + 30) - betaln(0.3, 30)


def shown(value: Any) -> str:
    """A value as a reason quotes it."""
    if isinstance(value, float):
        return f"{value:.12g}"
    text = " ".join(str(value).removesuffix(" 00:00:00").split())
    return text if len(text) <= 60 else f"{text[:57]}..."


def rows_have(count: int, which: str = "") -> str:
    return f"{count:,} other row{'s' * int(count != 1)}{which} {'has' if count == 1 else 'have'}"


def listed(names: list[Any]) -> str:
    *first, last = map(str, names)
    return f"{', '.join(first)} and {last}" if first else last
