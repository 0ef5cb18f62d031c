"""The names of classes of texts, as examples of them."""

import re
from typing import Any, NamedTuple

import numpy as np

from ._encoding import input_kind, vectors
from ._moments import Moments

# A name adds nothing to this many examples.
_ROWS_THAT_SUFFICE = 20
# A name fits if its own class is among this share of the classes that are nearest to it, and
# names are used if this share of them fit. The others then are too: a name helps most where its
# class's examples are odd.
_NEAREST, _LEAST_FITTING = 0.2, 0.6
_ENOUGH_CHARACTERS = 500


def name_as_text(label: Any) -> str:
    """With spaces between its words, as in "card swallowed" for cardSwallowed or card_swallowed."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[_/]|(?<=\w)\.(?=\w)", " ", str(label))
    return " ".join(words.split()) or str(label)


def _has_a_word(text: str) -> bool:
    """Codes such as C17 have none. One character can be a word in other scripts."""
    words = [word for word in re.findall(r"\w+", text) if not re.search(r"\d", word)]
    return any(len(word) > 1 or not word.isascii() for word in words)


def naming_encoder(encoder: Any, names: bool | None, is_alone: bool) -> Any:
    """The encoder for the classes' names, or None if the setting `names` rules them out."""
    if names not in (None, True, False):
        raise ValueError(f"names must be True, False or None, not {names!r}.")
    is_able = input_kind(encoder) == "texts" and is_alone
    if names and not is_able:
        raise ValueError("Names are examples only of texts, with a TextEncoder and in one process.")
    return encoder if is_able and (names or names is None) else None


def text_starts(texts: list[str]) -> list[str]:
    """Enough of each to judge names by, before the encoder is trained on the whole texts."""
    return [text[:_ENOUGH_CHARACTERS] for text in texts]


class Examples(NamedTuple):
    x: np.ndarray
    labels: np.ndarray
    is_name: np.ndarray
    names: list[str]
    """The texts of the rows that were added."""


def with_names(encoder: Any, x: np.ndarray, labels: np.ndarray, always: bool) -> Examples:
    """The rows, and after them all the classes' names, or else those that help."""
    plain = Examples(x, labels, np.zeros(len(x), bool), [])
    if encoder is None:
        return plain
    classes, y = np.unique(labels, return_inverse=True)
    size, mean, _ = Moments.of(x, y, len(classes))
    texts = list(map(name_as_text, classes.tolist()))
    tried = np.flatnonzero(always | (size < _ROWS_THAT_SUFFICE) & list(map(_has_a_word, texts)))
    if len(tried) == 0:
        return plain
    names = vectors(encoder, [texts[c] for c in tried])
    if names.shape[1] != x.shape[1]:
        raise ValueError(f"The encoder gives {names.shape[1]} features, and X has {x.shape[1]}.")
    cosine = names @ (mean / np.maximum(np.linalg.norm(mean, axis=1, keepdims=True), 1e-12)).T
    own = cosine[np.arange(len(tried)), tried]
    fits = (cosine > own[:, None]).sum(1) < _NEAREST * len(classes)
    # A class whose only example is its name does not need it twice.
    is_given = own > 0.9999 * np.linalg.norm(names, axis=1)
    used = ~is_given & (always or fits.mean() >= _LEAST_FITTING)
    return Examples(
        np.concatenate([x, names[used]]),
        np.concatenate([labels, classes[tried[used]]]),
        np.append(np.isin(y, tried[is_given]), used[used]),
        [texts[c] for c in tried[used]],
    )
