"""Puts inputs through a network, a batch at a time."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from PIL import Image

from .._core import pad, progress, slices
from ..data import Images, as_list, rgb


@jax.jit
def applied(network: Any, weights: Any, inputs: Any) -> jax.Array:
    """A network is a pytree that can be called. It holds what training leaves as it is."""
    return network(weights, inputs)


def map_images(
    kernel: Callable[[np.ndarray], Any],
    prepare: Callable[[Image.Image], Image.Image],
    images: Images,
    batch_size: int,
    shape: tuple[int, ...],
    dtype: type = np.float32,
) -> np.ndarray:
    """The kernel's result of this `shape` for each image. Only one batch is held as pixels."""
    sources = as_list(images)
    output: np.ndarray = np.empty((len(sources), *shape), dtype)
    with progress("Encoding images", len(sources)) as advance:
        for rows in slices(len(sources), batch_size):
            batch = np.stack([np.asarray(prepare(rgb(source))) for source in sources[rows]])
            size = 1 if len(sources) == 1 else batch_size
            output[rows] = np.asarray(kernel(pad(batch, size)))[: len(batch)]
            advance(len(batch))
    return output
