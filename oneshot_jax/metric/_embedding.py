"""The space in which the metric works: mildly whitened, and normalised."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .._core import matmul


class Embedding(NamedTuple):
    """z = radius * w / sqrt(|w|^2 + epsilon), for the whitened row w = (x - origin) transform."""

    origin: np.ndarray
    transform: np.ndarray
    epsilon: np.ndarray
    radius: np.ndarray

    def whitened(self, x: Array) -> Array:
        return matmul(x - self.origin.reshape(1, -1), jnp.asarray(self.transform))

    def normalised(self, whitened: Any) -> Any:
        """It takes the host's arrays as well as a device's."""
        lengths = (whitened * whitened).sum(1, keepdims=True)
        return whitened * (self.radius * (lengths + self.epsilon) ** -0.5)


@jax.jit
def embedded(embedding: Embedding, x: Float[Array, "rows _"]) -> Float[Array, "rows _"]:
    return embedding.normalised(embedding.whitened(x))
