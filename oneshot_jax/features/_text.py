"""Texts through a sentence encoder (Reimers and Gurevych 2019)."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import pad, progress, slices
from ._batches import applied
from ._checkpoint import TEXT_MODEL, Checkpoint
from ._text_network import Tokens, load_text_network
from ._tokens import Packing, batches, laid_out
from ._weights import WORDS, network_tensors

_TEXTS_AT_ONCE = 4096
# A batch holds this many tokens for each unit of `batch_size`.
_USUAL_TOKENS = 32


def encode_text(
    texts: Iterable[str] | str,
    *,
    model: str | os.PathLike[str] = TEXT_MODEL,
    revision: str | None = None,
    batch_size: int = 32,
    prompt: str | None = None,
    legacy: bool = False,
) -> np.ndarray:
    """Each text's vector, as sentence-transformers gives it: 384 features for the default model.

    The default model is for English. It reads 256 tokens, about 200 words, and a warning counts
    the texts that have more.

    Parameters
    ----------
    texts
        Strings, or a table with one column of them.
    model
        A BERT, MPNet, RoBERTa or XLM-RoBERTa on the Hugging Face hub, or a folder with its files.
        The default is a download of 91 MB, once.
    revision
        A commit, branch or tag on the hub. None is a fixed commit of the default model, and the
        main branch of any other. What is in the hub's cache is used without asking the network.
    batch_size
        About how many short texts go through the network at once. Raise it on an accelerator.
    prompt
        The name of one of the model's prompts, or else a text to put before each text, such as
        "query: " for E5. None is the model's default, if it has one.
    legacy
        Give the plain mean of up to 128 tokens, which models of format version 1 and 2 take.
    """
    strings = as_strings(texts)
    reader = TextReader(Checkpoint.of(model, revision), batch_size, prompt, legacy)
    return reader.vectors({}, reader.tokens(strings))


class TextReader:
    """A network with its tokenizer, and the settings for both."""

    def __init__(
        self, checkpoint: Checkpoint, batch_size: int, prompt: str | None, legacy: bool
    ) -> None:
        if not (prompt is None or isinstance(prompt, str)):
            raise ValueError(f"prompt must be a text or None, not {prompt!r}.")
        self._checkpoint, self._batch_size = checkpoint, batch_size
        self.network, self._tokenizer = load_text_network(checkpoint, bool(legacy))
        recipe = self.network.recipe
        named = dict(recipe.prompts)
        self._prompt = recipe.default_prompt if prompt is None else named.get(prompt, prompt)
        self._skipped = 0 if recipe.pools_prompt else self._tokenizer.prompt_length(self._prompt)

    def tokens(self, strings: list[str]) -> list[np.ndarray]:
        tokens = []
        is_cut = np.zeros(len(strings), bool)
        for part in slices(len(strings), _TEXTS_AT_ONCE):
            found, is_cut[part] = self._tokenizer([self._prompt + text for text in strings[part]])
            tokens += found
        if is_cut.any():
            verb, length = "is" if is_cut.sum() == 1 else "are", self._tokenizer.length
            warnings.warn(
                f"{is_cut.sum():,} of {len(strings):,} texts {verb} longer than the encoder reads, "
                f"so only the start was used (at most {length} tokens, or about "
                f"{round(0.8 * length, -1):.0f} words). The first begins "
                f"{strings[is_cut.argmax()][:40]!r}.",
                stacklevel=3,
            )
        return tokens

    def vectors(self, adapters: Any, tokens: list[np.ndarray]) -> np.ndarray:
        if not tokens:
            return self.vectors(adapters, self.tokens([""]))[:0]
        parts = []
        with progress("Encoding texts", len(tokens)) as advance:
            for some in (tokens[part] for part in slices(len(tokens), _TEXTS_AT_ONCE)):
                words, sizes = self.words(some), np.array([*map(len, some)])
                found, order = [], []
                for packing, room in batches(sizes, _USUAL_TOKENS * self._batch_size):
                    batch = self.batch(some, words, packing, room)
                    found.append(
                        np.asarray(applied(self.network, adapters, batch))[: len(packing.texts)]
                    )
                    order.append(packing.texts)
                    advance(len(packing.texts))
                parts.append(np.concatenate(found)[np.argsort(np.concatenate(order))])
        return np.concatenate(parts)

    def words(self, tokens: list[np.ndarray]) -> "Words":
        return Words(self._checkpoint, tokens)

    def batch(
        self, tokens: list[np.ndarray], words: "Words", packing: Packing, room: int
    ) -> Tokens:
        ids, text, place = laid_out(tokens, packing)
        span = np.array([(self._skipped, len(tokens[t])) for t in packing.texts], np.int32)
        return Tokens._make([words[ids], text, place, pad(span, room)])


class Words:
    """The vectors of the tokens that occur in some texts. Only those are read from the file."""

    def __init__(self, checkpoint: Checkpoint, tokens: list[np.ndarray]) -> None:
        self._ids = np.unique(np.concatenate([[0], *tokens]))
        self._vectors = network_tensors(checkpoint).rows(WORDS, self._ids.tolist())

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        return self._vectors[np.searchsorted(self._ids, ids)]


def as_strings(texts: Any) -> list[str]:
    if len(getattr(texts, "shape", ())) == 2:
        if texts.shape[1] != 1:
            raise ValueError(f"Texts come in one column, not {texts.shape[1]}.")
        texts = np.asarray(texts)[:, 0]
    strings = [texts] if isinstance(texts, str) else list(texts)
    for position, text in enumerate(strings):
        if not isinstance(text, str):
            raise ValueError(f"Every text must be a string, but number {position} is {text!r}.")
    return strings
