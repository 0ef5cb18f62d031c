"""Turns a classifier's inputs into the rows of features that it takes."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..classifier import OneShotClassifier, is_fitted
from ..features import ConvEncoder, ImageEncoder, PretrainedEncoder, TextEncoder, TextureEncoder
from .inputs import Inputs, stacked
from .options import InputOptions
from .vector_store import stored_vectors

_WITHOUT_DOWNLOAD = {"conv": ConvEncoder, "texture": TextureEncoder}


def chosen_encoder(kind: str, name: str | None, remembered: Any = None) -> Any:
    """The encoder that the user names, or else the model's, or else the usual one."""
    if kind == "numbers":
        if name is not None:
            raise ValueError("Numbers are used as they are, so they take no --encoder.")
        return None
    usual = {"images": ImageEncoder, "texts": TextEncoder}[kind]
    if name is None:
        return remembered or usual()
    if name in _WITHOUT_DOWNLOAD:
        if kind != "images":
            raise ValueError(f"The encoder {name} is for images, and these are {kind}.")
        named: Any = _WITHOUT_DOWNLOAD[name]()
    else:
        named = usual(str(Path(name).resolve()) if Path(name).is_dir() else name)
    return named if remembered is None else _stand_in(named, remembered)


def encoder_to_train(
    kind: str, name: str | None, tune: bool, seconds: float | None, seed: int
) -> Any:
    """The encoder that `fit` is to train, or None if it takes one as it is."""
    encoder = chosen_encoder(kind, name)
    if isinstance(encoder, PretrainedEncoder):
        encoder.set_params(tune=tune)
    if not is_fitted(encoder):
        return encoder.set_params(random_state=seed, max_seconds=seconds or encoder.max_seconds)
    if tune:
        what = "Numbers have no encoder" if encoder is None else "Textures have no weights"
        raise ValueError(f"{what} to tune. Leave out --tune.")
    if seconds is not None:
        raise ValueError("--max-seconds limits the training of --tune or --encoder conv.")
    return None


def encoder_name(encoder: Any) -> str:
    """What --encoder calls it."""
    names = [name for name, kind in _WITHOUT_DOWNLOAD.items() if isinstance(encoder, kind)]
    return names[0] if names else os.fspath(encoder.model)


def _stand_in(named: Any, remembered: Any) -> Any:
    """An encoder that gives the remembered one's vectors. Equal widths would prove nothing."""
    new, old = encoder_name(named), encoder_name(remembered)
    if type(named) is type(remembered):
        # The remembered one also has the revision, the settings and any trained weights.
        if new == old:
            return remembered
        moved = remembered.moved_to(new)
        try:
            if remembered.identity().fingerprint == moved.identity().fingerprint:
                return moved
        except OSError:
            warnings.warn(
                f"The model does not record its encoder's weights, and {old} cannot be read, so "
                f"{new} was not checked. If its weights differ, the results are meaningless.",
                stacklevel=2,
            )
            return moved
    raise ValueError(
        f"The model was fitted through the encoder {old}, and {new} gives other vectors. Leave "
        "out --encoder, give a copy of the model's own, or fit a new model."
    )


def _feature_rows(parts: Sequence[Inputs], encoder: Any, store: Path | None) -> list[Any]:
    """An input that comes twice, as a labelled one does in its pile, is encoded once."""
    ends = np.cumsum([len(part.names) for part in parts])
    if encoder is None:
        x = stacked([part.items for part in parts])
    else:
        which, items = pd.factorize(pd.Series([i for p in parts for i in p.items], dtype=object))
        items = items.tolist()
        x = (stored_vectors(encoder, items, store) if store else encoder.transform(items))[which]
    return [x[end - len(part.names) : end] for part, end in zip(parts, ends, strict=True)]


def model_and_features(
    saved: OneShotClassifier | None, parts: Sequence[Inputs], source: InputOptions
) -> tuple[OneShotClassifier, list[Any]]:
    """The saved model or else a new one, and the features that it takes for each of the inputs."""
    chosen = chosen_encoder(parts[0].kind, source.encoder, saved and saved.encoder_)
    if not is_fitted(chosen):
        raise ValueError(
            "The encoder conv has to learn from labelled images first. Make a model with oneshot "
            "fit --encoder conv, and give that model here."
        )
    rows = _feature_rows(parts, chosen, source.vectors)
    if saved is None:
        return OneShotClassifier(encoder=chosen), rows
    return saved, [as_model_takes(saved, x) for x in rows]


def features_for(model: OneShotClassifier, inputs: Inputs, source: InputOptions) -> Any:
    """The inputs' features through the model's own encoder, or a copy that the user names."""
    return model_and_features(model, [inputs], source)[1][0]


def as_model_takes(model: OneShotClassifier, x: Any) -> Any:
    if x.shape[1] != model.n_features_in_:
        raise ValueError(
            f"The model was fitted on {model.n_features_in_:,} features, not {x.shape[1]:,}."
        )
    names = getattr(model, "feature_names_in_", None)
    return np.asarray(x) if names is None else pd.DataFrame(np.asarray(x), columns=names)
