"""Turns texts into tokens, and packs several texts into each row of a batch."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._checkpoint import TOKENIZER, Checkpoint
from ._sentence_model import Recipe

# Far more than a token takes. This keeps a pasted document from stalling the tokenizer.
_FEWEST_CHARACTERS, _CHARACTERS_A_TOKEN = 10_000, 20
# Attention is cheap beside the other layers in rows of this length.
_USUAL_ROW, _SHORTEST_ROW = 64, 16
# A batch has room for a vector for each this many tokens.
_TOKENS_A_TEXT = 8


class Tokenizer:
    """The model's own tokenizer. A text that is too long keeps its start, and its closing token."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, legacy: bool) -> None:
        import tokenizers

        description = checkpoint.json(TOKENIZER)
        self.length, self._lower_case = recipe.length, recipe.lower_case
        self._closing = int(description.get("post_processor") is not None)
        if legacy:
            own = (description.get("truncation") or {}).get("max_length", np.inf)
            self._closing *= own <= self.length
            self.length = int(min(own, self.length))
        normalizer = description.get("normalizer") or {}
        if "lowercase" in normalizer and recipe.tokenizer_lower_case is not None:
            normalizer["lowercase"] = recipe.tokenizer_lower_case
        whole = json.dumps(description | {"truncation": None, "padding": None})
        tokenizer: Any = tokenizers.Tokenizer.from_str(whole)
        # From release 1, only a compiled tokenizer encodes.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def __call__(self, texts: list[str]) -> tuple[list[np.ndarray], np.ndarray]:
        """Each text's tokens, and whether it was cut."""
        most = max(_FEWEST_CHARACTERS, _CHARACTERS_A_TOKEN * self.length)
        starts = [text[:most].lower() if self._lower_case else text[:most] for text in texts]
        tokens = [np.array(each.ids, np.int32) for each in self._tokenizer.encode_batch(starts)]
        is_cut = np.array([bool(text[most:].strip()) for text in texts], bool)
        for row, ids in enumerate(tokens):
            if len(ids) > self.length:
                kept = ids[: self.length - self._closing], ids[len(ids) - self._closing :]
                tokens[row], is_cut[row] = np.concatenate(kept), True
        return tokens, is_cut

    def prompt_length(self, prompt: str) -> int:
        """How many tokens a prompt puts before a text's own."""
        return len(self([prompt])[0][0]) - self._closing if prompt else 0


class Packing(NamedTuple):
    """Where each text of a batch lies. Rows hold several, so that little of a batch is padding."""

    texts: np.ndarray
    starts: np.ndarray
    """Each text's first token, counting through all the rows."""
    rows: int
    length: int


def row_length(tokens: int, least: int = _USUAL_ROW) -> int:
    """The least of a few lengths that holds this many tokens, so that few shapes compile."""
    return max(least, 1 << (max(tokens, 1) - 1).bit_length())


def packed(sizes: np.ndarray, length: int) -> Packing:
    """All these texts in one batch: the longest first, each in the first row that has room."""
    used, starts = np.zeros(len(sizes), int), np.zeros(len(sizes), int)
    for text in np.argsort(-sizes, kind="stable"):
        row = np.argmax(used + sizes[text] <= length)
        starts[text] = row * length + used[row]
        used[row] += sizes[text]
    return Packing(np.arange(len(sizes)), starts, max(1, int(np.count_nonzero(used))), length)


def batches(sizes: np.ndarray, tokens: int) -> Iterator[tuple[Packing, int]]:
    """Batches of about this many tokens that cover the texts, each with its room for vectors."""
    if len(sizes) == 1:
        yield packed(sizes, row_length(int(sizes[0]), _SHORTEST_ROW)), 1
        return
    lengths = np.array([row_length(size) for size in sizes.tolist()])
    for length in np.unique(lengths).tolist():
        texts, full = np.flatnonzero(lengths == length), max(1, tokens // length)
        whole = packed(np.maximum(sizes[texts], _TOKENS_A_TEXT), length)
        rows = full if 4 * whole.rows > full else max(1, full // 4)
        batch, starts = np.divmod(whole.starts, rows * length)
        for is_in in (batch == number for number in range(batch.max() + 1)):
            room = rows * length // _TOKENS_A_TEXT
            yield Packing(texts[is_in], starts[is_in], rows, length), room


def laid_out(tokens: Sequence[np.ndarray], packing: Packing) -> np.ndarray:
    """For each place in the batch: its token, its text's number or -1, and its place in that."""
    layout = np.zeros((3, packing.rows * packing.length), np.int32)
    layout[1] = -1
    for number, (text, start) in enumerate(zip(packing.texts, packing.starts, strict=True)):
        ids = tokens[text]
        layout[:, start : start + len(ids)] = ids, np.full(len(ids), number), np.arange(len(ids))
    return layout.reshape(3, packing.rows, packing.length)
