"""A small convolutional network, and the turns and warps that it sees images under."""

import dataclasses
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from .._core import matmul
from ._layers import Weights

SIDE = 28
WIDTHS = (32, 64, 64, 96)
FEATURES = 48
# The four quarter turns, and their mirror images.
_QUARTERS = [np.linalg.matrix_power([[0, -1], [1, 0]], k) for k in range(4)]
TURNS = np.array([*_QUARTERS, *(turn * [1, -1] for turn in _QUARTERS)], np.float32)


class Views(NamedTuple):
    pixels: UInt8[Array, "batch side side channels"]
    warp: Float[Array, "batch 2 3"]
    """From a place in the view to one in the image, in pixels from their middles."""


def new_weights(channels: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    weights = {}
    for layer, (inputs, outputs) in enumerate(zip((channels, *WIDTHS), WIDTHS, strict=False)):
        weights[f"{layer}.filters"] = rng.normal(0, (9 * inputs) ** -0.5, (3, 3, inputs, outputs))
        weights[f"{layer}.scale"], weights[f"{layer}.bias"] = np.ones(outputs), np.zeros(outputs)
    inputs = WIDTHS[-1] * math.ceil(SIDE / 2 ** len(WIDTHS)) ** 2
    weights["projection"] = rng.normal(0, inputs**-0.5, (inputs, FEATURES))
    return {name: value.astype(np.float32) for name, value in weights.items()}


def _warped(pixels: Array, warp: Array) -> Array:
    """One image, sampled between its pixels. Outside it there is no ink."""
    middle = (SIDE - 1) / 2
    places = np.vstack([np.indices((SIDE, SIDE)).reshape(2, -1) - middle, np.ones(SIDE**2)])
    source = matmul(warp, jnp.asarray(places, warp.dtype)) + middle

    def channel(image: Array) -> Array:
        return jax.scipy.ndimage.map_coordinates(image, list(source), 1)

    return jax.vmap(channel, 2, 1)(pixels / jnp.float32(255)).reshape(pixels.shape)


def _pooled(x: Array) -> Array:
    """The largest of each two by two. As a reduction, its gradient is slower than the filters'."""
    batch, side, _, width = x.shape
    x = x.reshape(batch, side // 2, 2, side // 2, 2, width)
    x = jnp.maximum(x[:, :, 0], x[:, :, 1])
    return jnp.maximum(x[:, :, :, 0], x[:, :, :, 1])


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ConvNetwork:
    """Each image is normalised by itself, so its vector depends on no other."""

    def __call__(self, weights: Weights, views: Views) -> Float[Array, "batch features"]:
        x = jax.vmap(_warped)(*views)
        for layer in range(len(WIDTHS)):
            # As the padding of the filters, this would make their gradient thirty times slower.
            odd = x.shape[1] % 2
            x = jax.lax.conv_general_dilated(
                jnp.pad(x, ((0, 0), (0, odd), (0, odd), (0, 0))),
                weights[f"{layer}.filters"],
                (1, 1),
                "SAME",
                dimension_numbers=("NHWC", "HWIO", "NHWC"),
                precision=jax.lax.Precision.HIGHEST,
            )
            x = _pooled(x)
            x -= x.mean((1, 2, 3), keepdims=True)
            x *= jax.lax.rsqrt((x**2).mean((1, 2, 3), keepdims=True) + 1e-5)
            scale, bias = (weights[f"{layer}.{k}"][None, None, None] for k in ("scale", "bias"))
            x = jax.nn.relu(x * scale + bias)
        return matmul(x.reshape(len(x), -1), weights["projection"])
