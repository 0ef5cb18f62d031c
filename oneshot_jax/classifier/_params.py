"""Gathers a predictor and its prototypes into the pytree that `metric` scores rows with."""

import warnings

import jax
import numpy as np

from .._core import pad, padded_size
from ..metric import Params
from ._conjugate_predictor import ConjugatePredictor
from ._metric_predictor import MetricPredictor
from ._prototypes import Prototypes

Predictor = MetricPredictor | ConjugatePredictor
# Rounding may move a feature by this many standard deviations before it is worth a warning.
_MOST_ROUNDING = 1e-3


def _room(count: int, least: int) -> int:
    """A size from so few that a growing model seldom compiles."""
    return next((size for size in (16, 64, 256) if size >= max(count, least)), padded_size(count))


def _members(prototypes: Prototypes, is_padded: bool) -> np.ndarray | None:
    starts = prototypes.classes()[1]
    counts = np.diff(starts, append=len(prototypes.label))
    if counts.max() == 1:
        return None
    places = np.arange(padded_size(int(counts.max())) if is_padded else counts.max())
    return np.where(places < counts[:, None], starts[:, None] + places, -1)


def padded_params(predictor: Predictor, prototypes: Prototypes) -> Params:
    """For rows that are scaled already, with empty classes after the last and even prior odds."""
    room, features = (
        _room(len(prototypes.label), predictor.least_room),
        len(predictor.scaling.origin),
    )
    members = _members(prototypes, is_padded=True)
    fields = [
        np.zeros(features),
        np.ones(()),
        predictor.head(prototypes, room),
        pad(prototypes.moments.size > 0, room),
        None if members is None else pad(members + 1, room) - 1,
        np.zeros(()),
    ]
    return jax.device_put(Params._make(fields))


def public_params(predictor: Predictor, prototypes: Prototypes, prior_odds: float) -> Params:
    """For raw features, with a column for each class."""
    origin, unit = predictor.scaling
    kind = np.finfo(jax.dtypes.canonicalize_dtype(float))
    is_held = (float(kind.tiny) < unit) & (unit < float(kind.max) * float(kind.eps))
    if not np.all(is_held & (np.abs(origin) * float(kind.eps) < _MOST_ROUNDING * unit)):
        warnings.warn(
            f"These features' origin or scale is too extreme for {kind.dtype}, so the answers may "
            "differ from the estimator's. Standardise them before the fit, or use jax_enable_x64.",
            stacklevel=3,
        )
    fields = [
        origin,
        unit,
        predictor.head(prototypes, len(prototypes.label)),
        prototypes.moments.size > 0,
        _members(prototypes, is_padded=False),
        np.asarray(prior_odds),
    ]
    return jax.device_put(Params._make(fields))
