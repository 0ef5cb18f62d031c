"""Reads a pretrained transformer's settings and weights, under names that all families share."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ._checkpoint import CONFIG, WEIGHTS, Checkpoint
from ._layers import ACTIVATIONS, Form, Weights

TEXT_FAMILIES, IMAGE_FAMILIES = ("bert", "mpnet", "roberta", "xlm-roberta"), ("dinov2", "vit")
# Half of a small text network, of which a few texts need only a few rows.
WORDS = "embeddings.word_embeddings.weight"
# What the families call each part of a layer.
_PARTS = {
    "query": r"attention\.(self\.query|attention\.query|attn\.q)",
    "key": r"attention\.(self\.key|attention\.key|attn\.k)",
    "value": r"attention\.(self\.value|attention\.value|attn\.v)",
    "attended": r"attention\.(output\.dense|attn\.o)",
    "norm1": r"attention\.(output\.)?LayerNorm|norm1|layernorm_before",
    "scale1": "layer_scale1",
    "widen": r"intermediate\.dense|mlp\.fc1",
    "narrow": r"output\.dense|mlp\.fc2",
    "norm2": r"output\.LayerNorm|norm2|layernorm_after",
    "scale2": "layer_scale2",
}
# We compute only networks that leave these settings at their usual values.
_USUAL = {
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "use_swiglu_ffn": False,
    "qkv_bias": True,
    "num_channels": 3,
    "auto_map": None,
    "quantization_config": None,
}


def refusal(checkpoint: Checkpoint, reason: str) -> ValueError:
    return ValueError(
        f"The encoder {checkpoint.model} cannot be computed here, since {reason}. Encode with its "
        "own library, and pass the vectors."
    )


def read_config(checkpoint: Checkpoint, families: Collection[str]) -> dict[str, Any]:
    config = checkpoint.json(CONFIG)
    if (family := config.get("model_type")) not in list(families):
        raise refusal(checkpoint, f"it is of the family {family}, not {' or '.join(families)}")
    odd = [name for name, usual in _USUAL.items() if config.get(name, usual) not in (usual, None)]
    odd += ["hidden_act"] * (config.get("hidden_act") not in list(ACTIVATIONS))
    needed = "hidden_size", "num_hidden_layers", "num_attention_heads"
    odd += [name for name in needed if not isinstance(config.get(name), int)]
    if odd:
        raise refusal(checkpoint, f"its {odd[0]} is {config.get(odd[0])!r}")
    return config


def layer_form(config: dict[str, Any]) -> Form:
    usual = 1e-6 if config["model_type"] == "dinov2" else 1e-12
    epsilon = config.get("layer_norm_eps", usual)
    return Form(config["num_attention_heads"], epsilon, config["hidden_act"])


class Tensors:
    """A file's weights in float32. Each is read when it is asked for."""

    def __init__(self, path: Path) -> None:
        from safetensors import SafetensorError, safe_open

        self._path = path
        try:
            self._file = safe_open(path, "numpy")
        except SafetensorError as error:
            raise ValueError(f"{path} is truncated or damaged. Download it again.") from error
        keys = self._file.keys()
        self._keys = {_plain_name(key): key for key in keys}
        self.names = sorted(self._keys)

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(self._file.get_tensor(self._key(name)), np.float32)

    def rows(self, name: str, rows: list[int]) -> np.ndarray:
        table = self._file.get_slice(self._key(name))
        if max(rows) >= table.get_shape()[0]:
            raise ValueError(f"{self._path} has no vector for token {max(rows)}.")
        return np.concatenate([table[row : row + 1] for row in rows], dtype=np.float32)

    def _key(self, name: str) -> str:
        if name not in self._keys:
            raise ValueError(f"{self._path} has no weights named {name}.")
        return self._keys[name]


def _plain_name(key: str) -> str:
    """A network that was saved under a task's head has a prefix, and an old one gamma and beta."""
    name = re.sub(r"^(bert|mpnet|roberta|dinov2|vit)\.", "", key)
    return re.sub(r"\.gamma$", ".weight", re.sub(r"\.beta$", ".bias", name))


def network_tensors(checkpoint: Checkpoint) -> Tensors:
    return Tensors(checkpoint.file(WEIGHTS))


def stacked_layers(checkpoint: Checkpoint, layers: range) -> Weights:
    """The weights of these layers, with a first axis to scan over."""
    tensors, stacks = network_tensors(checkpoint), {}
    for name in tensors.names:
        if match := re.fullmatch(r"encoder\.layer\.0\.(.*)\.(\w+)", name):
            part = next((p for p, own in _PARTS.items() if re.fullmatch(own, match[1])), None)
            if part is None:
                raise refusal(checkpoint, f"its layers have a part named {match[1]}")
            shape = len(layers), *tensors[name].shape
            stacks[f"{part}.{match[2]}"] = stack = _aligned_empty(shape)
            for place, layer in enumerate(layers):
                stack[place] = tensors[f"encoder.layer.{layer}.{match[1]}.{match[2]}"]
    for part in _PARTS:
        if not part.startswith("scale") and not {f"{part}.weight", f"{part}.bias"} <= set(stacks):
            raise refusal(checkpoint, f"its layers have no weights for their part named {part}")
    return jax.device_put(stacks)


def _aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """An array that JAX can use on a CPU without a copy, since it starts on a line of 64 bytes."""
    size = 4 * math.prod(shape)
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(np.float32).reshape(shape)
