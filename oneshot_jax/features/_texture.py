"""Textures of textures (De Bonet and Viola 1997), as in Salakhutdinov et al. (2010), 6.2.1."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, UInt8
from PIL import Image

from .._core import matmul
from ..data import Images
from ._batches import map_images
from ._estimators import FixedEncoder

FEATURES = 3 * 25**3
SIDE = 80
_ORIENTATIONS, _WIDTH = 12, 0.7
# The eighth power of one grey level: what three squarings make of the faintest detail.
_FAINTEST = 255.0**-8


def texture_filters() -> np.ndarray:
    """The 25 filters, each 3 x 3 with unit length: a blur, 12 edges, and 12 bars.

    The paper does not list its filters. Our edges and bars are the first and second derivatives
    of a Gaussian 0.7 pixels wide, across lines 15 degrees apart, with their means removed.
    """
    down, right = np.mgrid[-1:2, -1:2] / _WIDTH
    angles = np.pi * np.arange(_ORIENTATIONS)[:, None, None] / _ORIENTATIONS
    across = right * np.cos(angles) + down * np.sin(angles)
    oriented = np.concatenate([across, 1 - across**2]) * np.exp(
        -(np.tile(across, (2, 1, 1)) ** 2) / 2
    )
    oriented -= oriented.mean((1, 2), keepdims=True)
    filters = np.concatenate([[np.exp(-(down**2 + right**2) / 2)], oriented])
    return filters / np.linalg.norm(filters, axis=(1, 2), keepdims=True)


def texture_of_textures(
    images: Images, *, size: int = SIDE, log: bool = True, batch_size: int = 2
) -> np.ndarray:
    """46,875 features an image, which need no pretrained model.

    Each colour channel is convolved with the 25 `texture_filters`, squared and halved in size.
    So is each result, twice more. A feature is the mean of one of the last maps, in the order of
    the channel and then the first, second and third filter. Borders repeat the outermost pixels.

    Parameters
    ----------
    images
        Paths, Pillow images or arrays, of any size and mode.
    size
        Images are resized to a square of this side, a multiple of 8.
    log
        Return logarithms, since the means span over a dozen orders of magnitude.
    batch_size
        Images in memory at once. Raise it on an accelerator.

    Examples
    --------
    >>> texture_of_textures([np.eye(20)], size=16).shape
    (1, 46875)
    """
    if size < 8 or size % 8:
        raise ValueError(f"size must be a multiple of 8, so that it halves thrice, not {size}.")
    means = map_images(
        energies, functools.partial(square, side=size), images, batch_size, (FEATURES,)
    )
    return np.log(np.add(means, _FAINTEST, out=means), out=means) if log else means


def square(image: Image.Image, side: int) -> Image.Image:
    return image.resize((side, side), Image.Resampling.LANCZOS)


def _differences(maps: Float[Array, "maps height width"]) -> Float[Array, "maps 9 pixels"]:
    """Each pixel, and its neighbours less it. Flat regions then cancel exactly in float32."""
    _, height, width = maps.shape
    padded = jnp.pad(maps, ((0, 0), (1, 1), (1, 1)), "edge")
    shifted = [
        maps if (i, j) == (1, 1) else padded[:, i : i + height, j : j + width] - maps
        for i, j in np.ndindex(3, 3)
    ]
    return jnp.stack(shifted, 1).reshape(len(maps), 9, -1)


def _filters_on_differences() -> Float[np.ndarray, "25 9"]:
    # A convolution flips its filter.
    filters = texture_filters()[:, ::-1, ::-1].reshape(-1, 9)
    filters[:, 4] = filters.sum(1).round(12)
    return filters.astype(np.float32)


def level(maps: Float[Array, "maps height width"]) -> Float[Array, "25*maps height//2 width//2"]:
    """Convolve, square and halve."""
    _, height, width = maps.shape
    squares = matmul(jnp.asarray(_filters_on_differences())[None], _differences(maps)) ** 2
    return squares.reshape(-1, height // 2, 2, width // 2, 2).mean((2, 4))


def channels(pixels: UInt8[Array, "height width 3"]) -> Float[Array, "3 height width"]:
    return jnp.moveaxis(pixels, 2, 0) / jnp.float32(255)


@jax.jit
@jax.vmap
def energies(pixels: UInt8[Array, "height width 3"]) -> Float[Array, " features"]:
    filters = _filters_on_differences()
    products = jnp.asarray((filters[:, :, None] * filters[:, None]).reshape(len(filters), -1))

    def two_more_levels(first: Array) -> Array:
        # A mean squared response is f' G f, where G is the Gram matrix of the patches.
        patches = _differences(level(first[None]))
        gram = matmul(patches, patches.mT).reshape(len(patches), -1) / patches.shape[2]
        return jnp.maximum(matmul(gram, products.T), 0)

    # One map at a time keeps its 25 successors in the cache.
    return lax.map(two_more_levels, level(channels(pixels))).ravel()


class TextureEncoder(FixedEncoder):
    """`texture_of_textures` as a transformer, with the same settings."""

    takes = "images"

    def __init__(self, size: int = SIDE, log: bool = True, batch_size: int = 2) -> None:
        self.size = size
        self.log = log
        self.batch_size = batch_size

    def _vectors(self, X: Any) -> np.ndarray:
        return texture_of_textures(X, **self.get_params())
