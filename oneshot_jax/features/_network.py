"""What the two pretrained transformers share: their weights, and their layers."""

import json
import math
import re
from pathlib import Path
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from .._core import matmul
from ._checkpoint import CONFIG, WEIGHTS, Checkpoint

Weights: TypeAlias = dict[str, Array]
# Half of a small text network, of which a few texts need only a few rows.
WORDS = "embeddings.word_embeddings.weight"


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is truncated or damaged. Download it again.") from error


def read_config(checkpoint: Checkpoint, kind: str) -> dict[str, Any]:
    config = read_json(checkpoint.file(CONFIG))
    if (config.get("model_type"), config.get("hidden_act")) != (kind, "gelu") or config.get(
        "use_swiglu_ffn"
    ):
        raise ValueError(
            f"{checkpoint.model} is not a plain {kind} network. Encode with its own library, and "
            "pass arrays."
        )
    return config


class Tensors:
    """A network's weights in float32. Each is read from the file when it is asked for."""

    def __init__(self, checkpoint: Checkpoint, kind: str) -> None:
        from safetensors import SafetensorError, safe_open

        self._path = checkpoint.file(WEIGHTS)
        try:
            self._file = safe_open(self._path, "numpy")
        except SafetensorError as error:
            raise ValueError(f"{self._path} is truncated or damaged. Download it again.") from error
        keys = self._file.keys()
        self._keys = {key.removeprefix(f"{kind}."): key for key in keys}
        self.names = sorted(self._keys)

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(self._file.get_tensor(self._keys[name]), np.float32)

    def rows(self, name: str, rows: list[int]) -> np.ndarray:
        table = self._file.get_slice(self._keys[name])
        if max(rows) >= table.get_shape()[0]:
            raise ValueError(f"{self._path} has no vector for token {max(rows)}.")
        return np.concatenate([table[row : row + 1] for row in rows], dtype=np.float32)


def read_network(checkpoint: Checkpoint, kind: str) -> tuple[dict[str, Any], Weights, Weights]:
    """The configuration, the weights outside the layers except `WORDS`, and the layers' stacked."""
    config, tensors = read_config(checkpoint, kind), Tensors(checkpoint, kind)
    outside, layers = {}, {}
    for name in tensors.names:
        if match := re.fullmatch(r"encoder\.layer\.0\.(.*)", name):
            shape = config["num_hidden_layers"], *tensors[name].shape
            layers[match[1]] = stack = _aligned_empty(shape)
            for layer in range(len(stack)):
                stack[layer] = tensors[f"encoder.layer.{layer}.{match[1]}"]
        elif name != WORDS and not name.startswith("encoder."):
            outside[name] = tensors[name]
    return config, jax.device_put(outside), jax.device_put(layers)


def _aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """An array that JAX can use on a CPU without a copy, since it starts on a line of 64 bytes."""
    size = 4 * math.prod(shape)
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(np.float32).reshape(shape)


def dense(weights: Weights, name: str, x: Array) -> Array:
    rows = matmul(x.reshape(-1, x.shape[-1]), weights[f"{name}.weight"].T)
    return (rows + weights[f"{name}.bias"][None]).reshape(*x.shape[:-1], -1)


def layer_norm(
    weights: Weights, name: str, x: Float[Array, "batch tokens width"], epsilon: float
) -> Array:
    centred = x - x.mean(2, keepdims=True)
    standard = centred * jax.lax.rsqrt((centred**2).mean(2, keepdims=True) + epsilon)
    return standard * weights[f"{name}.weight"][None, None] + weights[f"{name}.bias"][None, None]


def feed_forward(weights: Weights, first: str, second: str, x: Array) -> Array:
    return dense(weights, second, jax.nn.gelu(dense(weights, first, x), approximate=False))


def attend(
    weights: Weights,
    name: str,
    x: Float[Array, "batch tokens width"],
    heads: int,
    real: Bool[Array, "batch tokens"] | None = None,
) -> Array:
    """Self-attention over the `real` tokens, with its output projection."""
    query, key, value = (
        dense(weights, f"attention.{name}.{part}", x)
        .reshape(*x.shape[:2], heads, -1)
        .swapaxes(1, 2)
        for part in ("query", "key", "value")
    )
    scores = matmul(query * query.shape[-1] ** -0.5, key.swapaxes(2, 3))
    if real is not None:
        scores = jnp.where(real[:, None, None], scores, -1e30)
    mixed = matmul(jax.nn.softmax(scores), value).swapaxes(1, 2).reshape(x.shape)
    return dense(weights, "attention.output.dense", mixed)
