"""Dates, times of day and durations, as seconds on the clock of the place where they were noted."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

DAY = 86_400
# Months and working days have no fixed length, so a column of them needs a list of its values.
_CALENDARS = ("YS", "YE", "QS", "QE", "MS", "ME", "B")
_LIMITS: dict[type, tuple[float, float]] = {
    datetime.date: (-62_135_596_800.0 + DAY, 253_402_300_800.0 - 2 * DAY),  # years 1 to 9999
    datetime.time: (0.0, DAY - 1e-6),
    datetime.timedelta: (-9e9, 9e9),
}


def date_type(values: list[Any]) -> type | None:
    """`date`, which includes `datetime`, or `time` or `timedelta`, if all the values are that."""
    fitting = (kind for kind in _LIMITS if all(isinstance(value, kind) for value in values))
    return next(fitting, None) if values else None


def limits(kind: type) -> tuple[float, float]:
    return _LIMITS[kind]


def as_floats(values: list[Any]) -> np.ndarray:
    """Numbers as they are, and the rest as seconds."""
    kind = date_type(values)
    if kind is None:
        return np.array(values, float)
    if kind is datetime.timedelta:
        return np.array([value.total_seconds() for value in values])
    if kind is datetime.time:
        values = [datetime.datetime.combine(datetime.date(1970, 1, 1), value) for value in values]
    local = [v.replace(tzinfo=None) if getattr(v, "tzinfo", None) else v for v in values]
    return np.array(local, "datetime64[us]").astype(np.int64) / 1e6


def as_dates(seconds: np.ndarray, like: Any) -> list[Any]:
    """The inverse of `as_floats`, in the type and the time zone of an example."""
    if isinstance(like, datetime.timedelta):
        return pd.TimedeltaIndex(_micro(seconds).astype("timedelta64[us]")).tolist()
    stamps = pd.DatetimeIndex(_micro(seconds).astype("datetime64[us]"))
    if isinstance(like, datetime.time):
        return [time.replace(tzinfo=like.tzinfo) for time in stamps.time]
    if not isinstance(like, datetime.datetime):
        return stamps.date.tolist()
    is_summer = np.ones(len(stamps), bool)
    return stamps.tz_localize(like.tzinfo, is_summer, "shift_forward").tolist()


def date_intervals(edges: list[float], kind: type) -> list[pd.Interval]:
    """Bins with these inner edges. A time of day is given as the time since midnight."""
    like = datetime.datetime.min if kind is datetime.date else datetime.timedelta()
    low, high = _LIMITS[kind]
    breaks = as_dates(np.array([low - 1, *edges, high]), like)
    return list(map(pd.Interval, breaks[:-1], breaks[1:]))


def calendar(seconds: np.ndarray, low: float, high: float) -> np.ndarray:
    """The days from `low` to `high` in the sparsest calendar that has all these, if one has."""
    if not (seconds % DAY).any() and high - low < 1000 * 365 * DAY:
        ends = pd.DatetimeIndex(_micro(np.array([low, high])).astype("datetime64[us]")).normalize()
        for name in _CALENDARS:
            offset = pd.tseries.frequencies.to_offset(name)
            # A few dates rule out most calendars, without the cost of listing them.
            if all(map(offset.is_on_offset, as_dates(seconds[:10], datetime.datetime.min))):
                days = pd.date_range(*ends, freq=offset, unit="s").asi8.astype(float)
                if np.isin(seconds, days).all():
                    return days
    return np.zeros(0)


def _micro(seconds: np.ndarray) -> np.ndarray:
    whole = np.floor(seconds)
    return whole.astype(np.int64) * 10**6 + np.round((seconds - whole) * 1e6).astype(np.int64)
