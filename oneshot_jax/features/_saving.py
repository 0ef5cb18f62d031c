"""Rebuilds an encoder from what a saved model holds of it."""

from typing import Any

from .._core import Arrays, require
from ._estimators import FixedEncoder
from ._from_scratch import ConvEncoder
from ._pretrained import ImageEncoder, TextEncoder
from ._texture import TextureEncoder

_KINDS = {kind.__name__: kind for kind in (ConvEncoder, ImageEncoder, TextEncoder, TextureEncoder)}
_TYPES = {"model": str, "size": int, "batch_size": int, "prompt": str | None}


def restored_encoder(description: dict[str, Any], arrays: Arrays) -> FixedEncoder:
    for name, value in description["settings"].items():
        require(isinstance(value, _TYPES.get(name, object)), f"its encoder's {name} is {value!r}")
    require(
        all(a.dtype.kind == "f" for a in arrays.values()), "its encoder's weights are not floats"
    )
    encoder = _KINDS[description["kind"]](**description["settings"])
    encoder.restore(description, arrays)
    return encoder
