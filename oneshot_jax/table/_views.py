"""The ways in which a child can see a parent's value.

A number reads a table of effects at the value's *place*, and a category counts its *code*.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from ._dates import DAY
from ._scales import Scale

_YEAR = 365.2425 * DAY
_REACH, _PER_SCORE = 5, 8  # A curve's table covers the scores from -5 to 5, in eighths.
_BENDS, _BENDS_REACH, _ABSURD = 6, 3.5, 12
_MOST_CODES = 20


@dataclasses.dataclass(frozen=True, eq=False)
class View:
    """Unordered levels, each with an effect of its own."""

    size: int  # of a table of effects
    place: Callable[[np.ndarray], np.ndarray]
    codes: int
    code: Callable[[np.ndarray], np.ndarray]

    def read(self, table: np.ndarray, place: np.ndarray) -> np.ndarray:
        """Along the table's last axis."""
        return table.take(place.astype(np.intp), axis=-1)


class Smooth(View):
    """Places between the table's entries, which are joined by straight lines."""

    def read(self, table: np.ndarray, place: np.ndarray) -> np.ndarray:
        index = self._segment(place)
        start = table.take(index, axis=-1)
        return start + (table.take(index + 1, axis=-1) - start) * (place - index)

    def slope(self, table: np.ndarray, place: np.ndarray) -> np.ndarray:
        return np.diff(table).take(self._segment(place))

    def basis(self, place: np.ndarray) -> list[np.ndarray]:
        """Blocks of tables for a parent seen at these places. Each block learns its variance."""
        raise NotImplementedError

    def _segment(self, place: np.ndarray) -> np.ndarray:
        return np.clip(place.astype(np.intp), 0, self.size - 2)


class Curve(Smooth):
    """A line, with bends that end where the training values do."""

    reach, per_score = _REACH, _PER_SCORE

    @staticmethod
    def at_score(score: np.ndarray) -> np.ndarray:
        """An absurd value is taken for a typical one."""
        held = np.where(np.abs(score) > _ABSURD, 0, np.clip(score, -_REACH, _REACH))
        return (held + _REACH) * _PER_SCORE

    def basis(self, place: np.ndarray) -> list[np.ndarray]:
        entry, wave = np.arange(self.size), np.arange(1, _BENDS + 1)[:, None]
        # Bends that reached out to a lone value would free the line to pass through it.
        middle = _REACH * _PER_SCORE
        inner = place[np.abs(place - middle) < _BENDS_REACH * _PER_SCORE]
        low, high = inner.min(initial=middle), inner.max(initial=middle)
        share = np.clip((entry - low) / max(high - low, 1), 0, 1)
        return [entry[None] / _PER_SCORE, np.sin(np.pi * wave * share) / wave**1.5]


class Cycle(Smooth):
    """Waves over a year or a day."""

    def basis(self, place: np.ndarray) -> list[np.ndarray]:
        wave = np.arange(1, 5)[:, None]
        angle = 2 * np.pi * wave * np.linspace(0, 1, self.size)
        return [np.vstack([np.sin(angle) / wave, np.cos(angle) / wave])]


def levels(size: int) -> View:
    return View(size, lambda codes: codes, size, lambda codes: codes.astype(np.int32))


def curve(scale: Scale, edges: np.ndarray) -> Curve:
    """`edges` lie between the column's labels, which a category counts if they are few."""
    if len(edges) >= _MOST_CODES:
        edges = edges[np.linspace(0, len(edges), 11)[1:-1].astype(int)]
    return Curve(
        2 * _REACH * _PER_SCORE + 1,
        lambda values: Curve.at_score(scale.score(values)),
        len(edges) + 1,
        lambda values: np.searchsorted(edges, values).astype(np.int32),
    )


def _month(seconds: np.ndarray) -> np.ndarray:
    months = seconds.astype(np.int64).astype("datetime64[s]").astype("datetime64[M]")
    return months.astype(np.int32) % 12


def _weekday(seconds: np.ndarray) -> np.ndarray:
    return (seconds // DAY % 7).astype(np.int32)


SEASON = Cycle(49, lambda seconds: seconds / _YEAR % 1 * 48, 12, _month)
WEEKDAY = View(7, _weekday, 7, _weekday)
HOUR = Cycle(49, lambda s: s / DAY % 1 * 48, 24, lambda s: (s // 3600 % 24).astype(np.int32))


def placed(view: View, values: np.ndarray) -> np.ndarray:
    """The values' places, with NaN for gaps."""
    is_gap = np.isnan(values)
    return np.where(is_gap, np.nan, view.place(np.where(is_gap, 0, values)))


def coded(view: View, values: np.ndarray, gap: int) -> np.ndarray:
    is_gap = np.isnan(values)
    return np.where(is_gap, gap, view.code(np.where(is_gap, 0, values)))
