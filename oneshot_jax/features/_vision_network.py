"""DINOv2 (Oquab et al. 2023) and ViT (Dosovitskiy et al. 2021), from pixels to the class token."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8
from PIL import Image

from ._checkpoint import Checkpoint
from ._layers import Form, Weights, attend, dense, feed_forward, layer_norm
from ._weights import (
    IMAGE_FAMILIES,
    layer_form,
    network_tensors,
    read_config,
    refusal,
    stacked_layers,
)

# Tuning changes only these last layers, so the others see each image once.
_TUNED_LAYERS = 2


class Framing(NamedTuple):
    """How an image becomes a square of pixels. The defaults are DINOv2's.

    Fingerprints in saved models cover these fields in this order.
    """

    side: int = 224
    shorter: int | None = 256
    """The shorter side before the middle is cut out. With None the whole image is squeezed."""
    resample: int = Image.Resampling.BICUBIC.value
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    spread: tuple[float, ...] = (0.229, 0.224, 0.225)

    def square(self, image: Image.Image) -> Image.Image:
        if self.shorter is None:
            return image.resize((self.side, self.side), self.resample)
        # A small image has no margin to spare.
        shorter = self.side if max(image.size) <= self.side else self.shorter
        # The crop falls on whole pixels of the resized image, as in the model's own preprocessing.
        resized = np.array(image.size) * shorter // min(image.size)
        corner = (resized - self.side) // 2
        box = np.array([corner, corner + self.side]) * image.size / resized
        left, top, right, bottom = box.flat
        return image.resize((self.side, self.side), self.resample, (left, top, right, bottom))


def read_framing(checkpoint: Checkpoint, config: dict[str, Any]) -> Framing:
    is_vit, halves = config["model_type"] == "vit", (0.5, 0.5, 0.5)
    usual = Framing(config.get("image_size", 224), None, 2, halves, halves) if is_vit else Framing()
    if not (own := checkpoint.optional_json("preprocessor_config.json")):
        return usual

    def edge(size: Any) -> Any:
        lengths = set(size.values()) if isinstance(size, dict) else set(np.ravel(size).tolist())
        if len(lengths - {None}) != 1:
            raise refusal(checkpoint, f"it takes images of the size {size}, which is not square")
        return (lengths - {None}).pop()

    size = own.get("size", usual.shorter or usual.side)
    by_shorter = bool(size.get("shortest_edge")) if isinstance(size, dict) else not is_vit
    is_cropped = bool(own.get("do_center_crop", not is_vit))
    side = edge(own.get("crop_size", usual.side) if is_cropped else size)
    is_scaled = own.get("do_rescale", True) and np.isclose(
        own.get("rescale_factor", 1 / 255), 1 / 255
    )
    is_framed = by_shorter == is_cropped and side <= edge(size) and own.get("do_resize", True)
    if not (is_scaled and is_framed) or (is_vit and side != usual.side):
        raise refusal(checkpoint, "its preprocessor_config.json is unusual")
    mean, spread = own.get("image_mean", usual.mean), own.get("image_std", usual.spread)
    mean, spread = (mean, spread) if own.get("do_normalize", True) else (0.0, 1.0)
    colours = (tuple(np.broadcast_to(value, 3).tolist()) for value in (mean, spread))
    shorter = edge(size) if is_cropped else None
    return Framing(side, shorter, own.get("resample", usual.resample), *colours)


def _layer(weights: Weights, x: Array, form: Form, asking: slice = slice(None)) -> Array:
    def scaled(name: str, change: Array) -> Array:
        return change * weights[name][None, None] if name in weights else change

    normal = layer_norm(weights, "norm1", x, form)
    x = x[:, asking] + scaled("scale1.lambda1", attend(weights, normal[:, asking], normal, form))
    fed = feed_forward(weights, layer_norm(weights, "norm2", x, form), form)
    return x + scaled("scale2.lambda1", fed)


def _through(layers: Weights, x: Array, form: Form) -> Array:
    return jax.lax.scan(lambda x, weights: (_layer(weights, x, form), None), x, layers)[0]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Trunk:
    """From pixels to the tokens that the last layers take."""

    outside: Weights
    layers: Weights
    form: Form = dataclasses.field(metadata={"static": True})
    framing: Framing = dataclasses.field(metadata={"static": True})
    patch: int = dataclasses.field(metadata={"static": True})

    def __call__(self, _: Any, pixels: UInt8[Array, "batch side side 3"]) -> Array:
        grid, patch = self.framing.side // self.patch, self.patch
        mean, spread = (jnp.array(v, jnp.float32).reshape(1, 1, 1, 3) for v in self.framing[3:])
        colours = (pixels[:, : grid * patch, : grid * patch] / jnp.float32(255) - mean) / spread
        patches = colours.reshape(-1, grid, patch, grid, patch, 3).transpose(0, 1, 3, 5, 2, 4)
        tokens = dense(self.outside, "patches", patches.reshape(len(pixels), grid**2, -1))
        x = jnp.pad(tokens, ((0, 0), (1, 0), (0, 0))) + self.outside["positions"][None]
        return _through(self.layers, x, self.form)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Top:
    """The last layers, which adapters can change."""

    outside: Weights
    layers: Weights
    form: Form = dataclasses.field(metadata={"static": True})

    def __call__(self, adapters: Weights, tokens: Array) -> Float[Array, "batch width"]:
        layers, x = self.layers | adapters, tokens.astype(jnp.float32)
        x = _through({name: stack[:-1] for name, stack in layers.items()}, x, self.form)
        # Of the last layer's results, only the class token's is read.
        x = _layer({name: stack[-1] for name, stack in layers.items()}, x, self.form, slice(1))
        return layer_norm(self.outside, "norm", x, self.form)[:, 0]


def _cubic_weights(old: int, new: int, legacy: bool) -> np.ndarray:
    """Keys's (1981) interpolation as a matrix, with PyTorch's slope and its repeated edges."""
    slope, margin = (-0.5, 0) if legacy else (-0.75, 2)
    taps = np.arange(-margin, old + margin)
    t = np.abs((np.arange(new)[:, None] + 0.5) * old / new - 0.5 - taps)
    near, far = ((slope + 2) * t - slope - 3) * t**2 + 1, slope * (((t - 5) * t + 8) * t - 4)
    weights = np.where(t < 1, near, np.where(t < 2, far, 0)) @ np.eye(old)[taps.clip(0, old - 1)]
    return weights / weights.sum(1, keepdims=True)


@functools.lru_cache(maxsize=1)
def load_vision_network(checkpoint: Checkpoint, legacy: bool) -> tuple[Trunk, Top]:
    config = read_config(checkpoint, ["dinov2"] if legacy else IMAGE_FAMILIES)
    framing, tensors = (
        Framing() if legacy else read_framing(checkpoint, config),
        network_tensors(checkpoint),
    )
    projection = tensors["embeddings.patch_embeddings.projection.weight"]
    width, _, patch, _ = projection.shape

    table = tensors["embeddings.position_embeddings"][0]
    trained = math.isqrt(len(table) - 1)
    weights = _cubic_weights(trained, framing.side // patch, legacy)
    grid = weights @ (weights @ table[1:].reshape(trained, -1)).reshape(-1, trained, width)
    first = table[:1] + tensors["embeddings.cls_token"][0]
    before = {
        "patches.weight": projection.reshape(width, -1),
        "patches.bias": tensors["embeddings.patch_embeddings.projection.bias"],
        "positions": np.vstack([first, grid.reshape(-1, width)]).astype(np.float32),
    }
    after = {f"norm.{name}": tensors[f"layernorm.{name}"] for name in ("weight", "bias")}
    layers, form = range(config["num_hidden_layers"]), layer_form(config)
    early, late = (
        stacked_layers(checkpoint, part)
        for part in (layers[:-_TUNED_LAYERS], layers[-_TUNED_LAYERS:])
    )
    trunk = Trunk(jax.device_put(before), early, form, framing, patch)
    return trunk, Top(jax.device_put(after), late, form)
