"""What a classifier's file holds. See docs/file-format.md."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import numpy as np

from .._core import Arrays, write_archive
from ..hierarchy import Exponential, Gamma, Prior
from ._encoding import Encoder, unfrozen
from ._file_checks import check_contents, checked_fitted_prior
from ._file_keys import (
    CONJUGATE_KEYS,
    METRIC_KEYS,
    PROTOTYPE_KEYS,
    STATE_KEYS,
    TRAINING_KEYS,
    UNPACKED_AXES,
)
from ._fitted import FittedClassifier
from ._metric_predictor import MetricPredictor
from ._migrations import migrated
from ._packed_axes import unpacked

_PREDICTOR_KEYS = {"metric": METRIC_KEYS, "conjugate": CONJUGATE_KEYS}
_PRIOR_PARTS = {kind.__name__: kind for kind in (Prior, Gamma, Exponential)}
# What begins the keys of the fitted encoder's arrays, and of those of the setting.
_FITTED, _SETTING = "encoder.", "settings.encoder."

EncoderReader: TypeAlias = Callable[[dict[str, Any], Arrays], Encoder]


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


def _encoder_contents(encoder: Any, prefix: str) -> tuple[dict[str, Any] | None, Arrays]:
    if encoder is None:
        return None, {}
    if not isinstance(encoder := unfrozen(encoder), Encoder):
        raise ValueError(
            f"A model's file holds no code, so it cannot hold a {type(encoder).__name__}. Keep "
            "this model with pickle or joblib, or fit one to its vectors and save that."
        )
    description, arrays = encoder.file_contents()
    return description, {prefix + key: array for key, array in arrays.items()}


def save_classifier(
    path: str | os.PathLike[str], fitted: FittedClassifier, settings: dict[str, Any], encoder: Any
) -> None:
    predictor = "metric" if isinstance(fitted.predictor, MetricPredictor) else "conjugate"
    description, arrays = _encoder_contents(encoder, _FITTED)
    setting, setting_arrays = _encoder_contents(settings["encoder"], _SETTING)
    header = {
        "model": "OneShotClassifier",
        "settings": {
            name: setting if name == "encoder" else _encoded(value)
            for name, value in settings.items()
        },
        "predictor": predictor,
        "features": fitted.features,
        "feature_names": None if fitted.feature_names is None else fitted.feature_names.tolist(),
        "group_names": fitted.group_names,
        "encoder": description,
        "fitted_prior": _encoded(fitted.prior),
    }
    arrays |= setting_arrays | _PREDICTOR_KEYS[predictor].arrays(fitted.predictor)
    arrays |= PROTOTYPE_KEYS.arrays(fitted.prototypes)
    arrays |= STATE_KEYS.arrays(fitted.state)
    arrays |= TRAINING_KEYS.arrays(fitted.training)
    arrays.pop(UNPACKED_AXES, None)
    write_archive(path, header, arrays)


def read_classifier(
    header: dict[str, Any], arrays: Arrays, read_encoder: EncoderReader
) -> tuple[FittedClassifier, dict[str, Any], Any]:
    """The record, the settings and the encoder, from a file of any version."""
    header, arrays = migrated(header, arrays)
    check_contents(header, arrays)
    if header["predictor"] == "metric":
        axes = unpacked(arrays["predictor.metric.axes"], arrays["predictor.metric.level"])
        arrays = arrays | {UNPACKED_AXES: axes}
    names = header["feature_names"]
    fitted = FittedClassifier(
        _PREDICTOR_KEYS[header["predictor"]].record(arrays),
        PROTOTYPE_KEYS.record(arrays),
        tuple(header["group_names"]),
        checked_fitted_prior(_decoded(header["fitted_prior"])),
        jax.device_put(STATE_KEYS.record(arrays)),
        TRAINING_KEYS.record(arrays),
        None if names is None else np.array(names, object),
    )

    def encoder(description: dict[str, Any] | None, prefix: str) -> Encoder | None:
        own = {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}
        return None if description is None else read_encoder(description, own)

    settings = {
        name: encoder(value, _SETTING) if name == "encoder" else _decoded(value)
        for name, value in header["settings"].items()
    }
    return fitted, settings, encoder(header["encoder"], _FITTED)
