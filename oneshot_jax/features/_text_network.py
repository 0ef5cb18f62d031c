"""The networks of the BERT family, from packed tokens to each text's vector."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ._checkpoint import Checkpoint
from ._layers import Form, Weights, attend, feed_forward, layer_norm
from ._sentence_model import (
    LEGACY_LENGTH,
    Recipe,
    dense_weights,
    first_position,
    read_recipe,
    text_vectors,
)
from ._tokens import Tokenizer
from ._weights import (
    TEXT_FAMILIES,
    layer_form,
    network_tensors,
    read_config,
    refusal,
    stacked_layers,
)

# MPNet tells near tokens apart exactly, and others by the logarithm of their distance.
_EXACT, _BUCKETS, _FARTHEST = 8, 16, 128


class Tokens(NamedTuple):
    words: Float[Array, "rows length width"]
    text: Int[Array, "rows length"]
    """Which of the batch's texts each token is of, or -1."""
    place: Int[Array, "rows length"]
    span: Int[Array, "texts 2"]
    """The first place that is pooled in each text, and one past the last."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class TextNetwork:
    outside: Weights
    layers: Weights
    form: Form = dataclasses.field(metadata={"static": True})
    recipe: Recipe = dataclasses.field(metadata={"static": True})

    def __call__(self, adapters: Weights, tokens: Tokens) -> Float[Array, "texts features"]:
        words, text, place, span = tokens
        bias = jnp.where(text[:, None, :, None] == text[:, None, None], 0, -1e30).astype(
            words.dtype
        )
        if "distances" in self.outside:
            bias += self.outside["distances"].T[None, :, _buckets(text.shape[1])]

        def layer(x: Array, weights: Weights) -> tuple[Array, None]:
            x = layer_norm(weights, "norm1", x + attend(weights, x, x, self.form, bias), self.form)
            x += feed_forward(weights, x, self.form)
            return layer_norm(weights, "norm2", x, self.form), None

        x = layer_norm(self.outside, "norm", words + self.outside["positions"][place], self.form)
        x, _ = jax.lax.scan(layer, x, self.layers | adapters)
        flat = x.reshape(text.size, -1), text.ravel(), place.ravel()
        return text_vectors(self.recipe, self.outside, *flat, span)


def _buckets(length: int) -> np.ndarray:
    """For each pair of tokens, its row in MPNet's table of biases (Song et al. 2020)."""
    ahead = np.arange(length)[None] - np.arange(length)[:, None]
    distance = np.abs(ahead)
    octaves = np.log2(np.maximum(distance, _EXACT) / _EXACT) / np.log2(_FARTHEST / _EXACT)
    far = np.minimum(_EXACT + (octaves * (_BUCKETS - _EXACT)).astype(int), _BUCKETS - 1)
    return np.where(distance < _EXACT, distance, far) + _BUCKETS * (ahead > 0)


@functools.lru_cache(maxsize=1)
def load_text_network(checkpoint: Checkpoint, legacy: bool) -> tuple[TextNetwork, Tokenizer]:
    config = read_config(checkpoint, ["bert"] if legacy else TEXT_FAMILIES)
    recipe = Recipe(LEGACY_LENGTH) if legacy else read_recipe(checkpoint, config)
    tensors = network_tensors(checkpoint)
    positions = tensors["embeddings.position_embeddings.weight"][first_position(config) :]
    if len(positions) < recipe.length and not legacy:
        raise refusal(checkpoint, "it has fewer positions than its config.json says")
    outside = {f"norm.{k}": tensors[f"embeddings.LayerNorm.{k}"] for k in ("weight", "bias")}
    if config["model_type"] == "mpnet":
        outside["distances"] = tensors["encoder.relative_attention_bias.weight"]
    else:
        positions = positions + tensors["embeddings.token_type_embeddings.weight"][:1]
    outside |= {"positions": positions, **dense_weights(checkpoint, recipe)}
    layers = stacked_layers(checkpoint, range(config["num_hidden_layers"]))
    network = TextNetwork(jax.device_put(outside), layers, layer_form(config), recipe)
    return network, Tokenizer(checkpoint, recipe, legacy)
