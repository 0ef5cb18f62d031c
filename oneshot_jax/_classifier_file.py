"""What a classifier's file holds. Fields' names are part of the format: see docs/file-format.md."""

import os
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from . import _storage
from ._conjugate import ConjugatePredictor
from ._ledger import Ledger
from ._metric import MetricPredictor
from ._sampling import Problem
from .features import ImageEncoder, TextEncoder, TextureEncoder
from .hierarchy import Exponential, Gamma, Prior, State

if TYPE_CHECKING:
    from .classifier import OneShotClassifier

_PREDICTORS = {"metric": MetricPredictor, "conjugate": ConjugatePredictor}
_ENCODERS = {kind.__name__: kind for kind in (ImageEncoder, TextEncoder, TextureEncoder)}
_PRIOR_PARTS = {kind.__name__: kind for kind in (Prior, Gamma, Exponential)}


def _encoded(setting: Any) -> Any:
    if isinstance(setting, Prior | Gamma | Exponential):
        return {"kind": type(setting).__name__} | {
            k: _encoded(v) for k, v in setting._asdict().items()
        }
    # A generator has moved on since the fit, so saving it would not repeat that fit.
    return None if isinstance(setting, np.random.RandomState) else np.asarray(setting).item()


def _decoded(setting: Any) -> Any:
    if not isinstance(setting, dict):
        return setting
    return _PRIOR_PARTS[setting["kind"]](
        **{k: _decoded(v) for k, v in setting.items() if k != "kind"}
    )


def _encoded_encoder(encoder: Any) -> dict[str, Any] | None:
    if encoder is None:
        return None
    if type(encoder) not in _ENCODERS.values():
        raise ValueError(f"A saved model's encoder_ is one of {list(_ENCODERS)}, not {encoder!r}.")
    settings = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else _encoded(value)
        for name, value in encoder.get_params().items()
    }
    return {"kind": type(encoder).__name__, "settings": settings}


def save(model: "OneShotClassifier", path: str | os.PathLike[str]) -> None:
    names = getattr(model, "feature_names_in_", None)
    header = {
        "model": "OneShotClassifier",
        "settings": {name: _encoded(value) for name, value in model.get_params().items()},
        "predictor": "metric" if isinstance(model._predictor, MetricPredictor) else "conjugate",
        "features": model.n_features_in_,
        "feature_names": None if names is None else names.tolist(),
        "group_names": model._group_names,
        "encoder": _encoded_encoder(model.encoder_),
        "fitted_prior": _encoded(model._prior),
    }
    arrays = _storage.flattened("predictor", model._predictor)
    arrays |= _storage.flattened("ledger", model._ledger)
    arrays |= _storage.flattened("state", model.state_)
    arrays |= _storage.flattened("problem", model._problem)
    _storage.write(path, header, arrays)


def restore(model: "OneShotClassifier", header: dict[str, Any], arrays: _storage.Arrays) -> None:
    """Fill a new estimator from a file's contents."""
    model.set_params(**{name: _decoded(value) for name, value in header["settings"].items()})
    model._predictor = _storage.rebuilt("predictor", _PREDICTORS[header["predictor"]], arrays)
    model._ledger = _storage.rebuilt("ledger", Ledger, arrays)
    model.state_ = jax.device_put(_storage.rebuilt("state", State, arrays))
    model._problem = _storage.rebuilt("problem", Problem, arrays)
    model._group_names, model._prior = header["group_names"], _decoded(header["fitted_prior"])
    encoder = header["encoder"]
    model.encoder_ = encoder and _ENCODERS[encoder["kind"]](**encoder["settings"])
    model.n_features_in_ = header["features"]
    if header["feature_names"] is not None:
        model.feature_names_in_ = np.array(header["feature_names"], object)
