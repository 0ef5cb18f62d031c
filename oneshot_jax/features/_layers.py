"""The layers that all the pretrained transformers have, and the adapters that tune them."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .._core import Arrays, matmul, require

Weights: TypeAlias = dict[str, Array]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": lambda x: x * (0.5 + 0.5 * jax.lax.erf(x * 0.5**0.5)),
    "gelu_new": functools.partial(jax.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": functools.partial(jax.nn.gelu, approximate=True),
    "relu": jax.nn.relu,
}
_ADAPTED, _RANK = ("query", "key", "value", "attended", "widen", "narrow"), 16


class Form(NamedTuple):
    heads: int
    epsilon: float
    activation: str


def new_adapters(layers: Weights, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A change of low rank to each of the layers' matrices, zero at first (Hu et al. 2022)."""
    adapters = {}
    for part in _ADAPTED:
        count, outputs, inputs = layers[f"{part}.weight"].shape
        down = rng.normal(0, inputs**-0.5, (count, inputs, _RANK))
        adapters[f"{part}.down"] = down.astype(np.float32)
        adapters[f"{part}.up"] = np.zeros((count, _RANK, outputs), np.float32)
    return adapters


def check_adapters(adapters: Arrays) -> None:
    """A saved encoder has all of them, or none."""
    if adapters:
        for part in _ADAPTED:
            down, up = adapters[f"{part}.down"], adapters[f"{part}.up"]
            fits = down.ndim == up.ndim == 3 and down.shape[::2] == up.shape[:2]
            require(fits, f"its encoder's weights for {part} do not fit together")
        require(len(adapters) == 2 * len(_ADAPTED), "its encoder has weights that it cannot use")


def dense(weights: Weights, name: str, x: Array) -> Array:
    rows = x.reshape(-1, x.shape[-1])
    result = matmul(rows, weights[f"{name}.weight"].T) + weights[f"{name}.bias"][None]
    if f"{name}.up" in weights:
        result += matmul(matmul(rows, weights[f"{name}.down"]), weights[f"{name}.up"])
    return result.reshape(*x.shape[:-1], -1)


def layer_norm(
    weights: Weights, name: str, x: Float[Array, "batch tokens width"], form: Form
) -> Array:
    centred = x - x.mean(2, keepdims=True)
    standard = centred * jax.lax.rsqrt((centred**2).mean(2, keepdims=True) + form.epsilon)
    return standard * weights[f"{name}.weight"][None, None] + weights[f"{name}.bias"][None, None]


def feed_forward(weights: Weights, x: Array, form: Form) -> Array:
    return dense(weights, "narrow", ACTIVATIONS[form.activation](dense(weights, "widen", x)))


def attend(
    weights: Weights,
    asking: Float[Array, "batch queries width"],
    x: Float[Array, "batch tokens width"],
    form: Form,
    bias: Array | None = None,
) -> Array:
    """Attention to `x`, with its output projection. The `bias` is added to the scores."""
    query, key, value = (
        dense(weights, part, source).reshape(*source.shape[:2], form.heads, -1).swapaxes(1, 2)
        for part, source in (("query", asking), ("key", x), ("value", x))
    )
    scores = matmul(query * query.shape[-1] ** -0.5, key.swapaxes(2, 3))
    shares = jax.nn.softmax(scores if bias is None else scores + bias)
    return dense(
        weights, "attended", jnp.reshape(matmul(shares, value).swapaxes(1, 2), asking.shape)
    )
