"""Texts through a sentence encoder of the BERT family (Reimers and Gurevych 2019)."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from .._core import pad, progress, slices
from ._checkpoint import TEXT_MODEL, TOKENIZER, Checkpoint
from ._network import WORDS, Tensors, Weights, attend, feed_forward, layer_norm, read_network
from ._tokens import Tokenizer

# Texts are padded to one of these numbers of tokens, so that few shapes compile.
_LENGTHS = (16, 32, 64, 128)
_TOKENISED_AT_ONCE = 8192


def encode_text(
    texts: Iterable[str] | str,
    *,
    model: str | os.PathLike[str] = TEXT_MODEL,
    revision: str | None = None,
    batch_size: int = 32,
) -> np.ndarray:
    """The mean of each text's token vectors: 384 features for the default model.

    Only the first 128 tokens are read, about 100 words, and a warning counts the texts that have
    more. The default model is for English.

    Parameters
    ----------
    texts
        Strings, or a table with one column of them.
    model
        A BERT on the Hugging Face hub, or a folder with its config.json, model.safetensors and
        tokenizer.json. The default is a download of 91 MB, once.
    revision
        A commit, branch or tag on the hub. None is a fixed commit of the default model, and the
        main branch of any other. What is in the hub's cache is used without asking the network.
    batch_size
        Texts that go through the network at once. Raise it on an accelerator.
    """
    strings = _as_strings(texts)
    checkpoint = Checkpoint.of(model, revision)
    tokenizer, kernel, width = _load(checkpoint)
    size = 1 if len(strings) == 1 else batch_size
    output, is_cut = np.empty((len(strings), width), np.float32), np.zeros(len(strings), bool)
    with progress("Encoding texts", len(strings)) as advance:
        for part in slices(len(strings), _TOKENISED_AT_ONCE):
            ids, count, is_cut[part] = tokenizer(strings[part])
            tokens, place = np.unique(ids, return_inverse=True)
            words = Tensors(checkpoint, "bert").rows(WORDS, tokens.tolist())
            order = np.argsort(count, kind="stable")
            for rows in (order[batch] for batch in slices(len(order), batch_size)):
                length = _LENGTHS[np.searchsorted(_LENGTHS, count[rows].max())]
                real = np.arange(length) < pad(count[rows], size)[:, None]
                vectors = kernel(words[pad(place[rows, :length], size)], real)
                output[part.start + rows] = np.asarray(vectors)[: len(rows)]
                advance(len(rows))
    if is_cut.any():
        verb = "is" if is_cut.sum() == 1 else "are"
        warnings.warn(
            f"{is_cut.sum():,} of {len(strings):,} texts {verb} longer than the encoder reads, so "
            f"only the start was used (at most {_LENGTHS[-1]} tokens, or about 100 words). The "
            f"first begins {strings[is_cut.argmax()][:40]!r}.",
            stacklevel=2,
        )
    return output


def _as_strings(texts: Any) -> list[str]:
    if len(getattr(texts, "shape", ())) == 2:
        if texts.shape[1] != 1:
            raise ValueError(f"Texts come in one column, not {texts.shape[1]}.")
        texts = np.asarray(texts)[:, 0]
    strings = [texts] if isinstance(texts, str) else list(texts)
    for position, text in enumerate(strings):
        if not isinstance(text, str):
            raise ValueError(f"Every text must be a string, but number {position} is {text!r}.")
    return strings


@functools.lru_cache(maxsize=1)
def _load(
    checkpoint: Checkpoint,
) -> tuple[Tokenizer, Callable[[np.ndarray, np.ndarray], Array], int]:
    config, outside, layers = read_network(checkpoint, "bert")
    tokenizer = Tokenizer(checkpoint.file(TOKENIZER), _LENGTHS[-1])
    settings = {"heads": config["num_attention_heads"], "epsilon": config["layer_norm_eps"]}
    return tokenizer, functools.partial(forward, outside, layers, **settings), config["hidden_size"]


@functools.partial(jax.jit, static_argnames=("heads", "epsilon"))
def forward(
    outside: Weights,
    layers: Weights,
    words: Float[Array, "batch tokens width"],
    real: Bool[Array, "batch tokens"],
    heads: int,
    epsilon: float,
) -> Float[Array, "batch width"]:
    def layer(x: Array, weights: Weights) -> tuple[Array, None]:
        x += attend(weights, "self", x, heads, real)
        x = layer_norm(weights, "attention.output.LayerNorm", x, epsilon)
        x += feed_forward(weights, "intermediate.dense", "output.dense", x)
        return layer_norm(weights, "output.LayerNorm", x, epsilon), None

    x = words + outside["embeddings.position_embeddings.weight"][None, : words.shape[1]]
    x += outside["embeddings.token_type_embeddings.weight"][None, :1]
    x, _ = jax.lax.scan(layer, layer_norm(outside, "embeddings.LayerNorm", x, epsilon), layers)
    return x.mean(1, where=real[..., None])
