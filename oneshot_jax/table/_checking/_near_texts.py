"""Which of a column's texts lie near a repeated one, and by what kind of change."""

from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Postfix, Prefix
from rapidfuzz.process import cdist, cpdist
from scipy import sparse
from scipy.special import gammaln

from ..._core import slices
from ._fields import Field

ONE_EDIT, EDITS, DIGITS, ADDED, CUT = range(5)
CHARACTERS = 1024  # Code points beyond these share a place with an earlier one.
IS_DIGIT = np.isin(np.arange(CHARACTERS), list(b"0123456789"))
_EDITS_PER_CHARACTER = 0.5
_SHORTEST = 3  # of the text that two values share, if one is the other and more
_PAIRS, _PAIRS_AT_ONCE, _NEIGHBOURS = 3e8, 1 << 22, 32


class Near(NamedTuple):
    """Pairs of a text and a value that it may come from, sorted by the text."""

    value: np.ndarray
    source: np.ndarray
    kind: np.ndarray
    edits: np.ndarray
    log_places: np.ndarray  # the chance that such a change strikes just where it did
    typed: sparse.csr_array  # pairs by characters: those that the change brought in

    def take(self, chosen: np.ndarray) -> "Near":
        return Near(*(part[np.flatnonzero(chosen)] for part in self))


def characters(texts: list[str]) -> sparse.csr_array:
    """Texts by characters: how many of each."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    owner = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    entries = np.ones(len(points), np.float32), (owner, points % CHARACTERS)
    return sparse.csr_array(entries, shape=(len(texts), CHARACTERS))


def near_texts(field: Field, letters: sparse.csr_array) -> Near:
    """For each text, the nearest repeated values, and those that it begins or ends like."""
    texts, lengths = np.array(field.texts, object), letters.sum(1).astype(np.int16)
    asked = np.flatnonzero(lengths)
    sources = asked[field.counts[asked] > 1]
    if field.amounts and not field.is_code:
        # One number is much like another, so only what is no number can be misspelt.
        asked = asked[np.isnan(field.amounts.numbers[asked])]
    sources = sources[np.argsort(-field.counts[sources], stable=True)]
    sources = sources[: int(_PAIRS / max(1, len(asked)))]
    found = [np.zeros((4, 0), int)]
    for chunk in slices(len(asked) * bool(len(sources)), _PAIRS_AT_ONCE // max(1, len(sources))):
        found += _pairs(texts, lengths, asked[chunk], sources)
    pairs = np.hstack(found)
    value, source, kind, edits = pairs[:, np.argsort(pairs[0], stable=True)]
    change = letters[value] - letters[source]
    has_digits = (letters @ IS_DIGIT > 0)[source]
    kind[(kind <= EDITS) & has_digits & (abs(change) @ ~IS_DIGIT == 0)] = DIGITS
    # An edit has a place, and one of four kinds. Text is added or cut at one of two ends.
    edited = gammaln(edits + 1) - edits * np.log(4.0 * lengths[source])
    at_an_end = -np.log(np.where(kind == ADDED, 4.0 * edits, 2.0 * lengths[source]))
    log_places = np.where(kind < ADDED, edited, at_an_end)
    # Among words, as in an address, one number is as good as another.
    is_prose = (letters[:, [ord(" ")]].sum(1) > 1)[source]
    near = Near(value, source, kind, edits, log_places, change.maximum(0))
    return near.take((kind != DIGITS) | ~is_prose)


def _pairs(
    texts: np.ndarray, lengths: np.ndarray, asked: np.ndarray, sources: np.ndarray
) -> list[np.ndarray]:
    edits = cdist(texts[asked], texts[sources], scorer=OSA.distance, dtype=np.int16)
    edits[edits == 0] = np.iinfo(np.int16).max
    # A misspelling may be nearer to another misspelling than to what was meant.
    allowed = np.minimum(edits.min(1) + 1, np.maximum(1, _EDITS_PER_CHARACTER * lengths[asked]))
    longer = np.maximum(lengths[asked, None], lengths[sources])
    i, j = np.nonzero((edits <= allowed[:, None]) & (edits < longer))
    order = np.lexsort([edits[i, j], i])
    i, j = (part[order][np.arange(len(i)) - np.searchsorted(i, i) < _NEIGHBOURS] for part in (i, j))
    misspelt = np.array(
        [asked[i], sources[j], np.where(edits[i, j] > 1, EDITS, ONE_EDIT), edits[i, j]]
    )
    # A text that holds another is as many edits from it as it is longer.
    excess = lengths[asked, None] - lengths[sources]
    i, j = np.nonzero((edits == np.abs(excess)) & (edits > 1) & (longer - edits >= _SHORTEST))
    sides = texts[asked[i]], texts[sources[j]]
    shared = np.maximum(*(cpdist(*sides, scorer=end.similarity) for end in (Prefix, Postfix)))
    held = np.array([asked[i], sources[j], np.where(excess[i, j] > 0, ADDED, CUT), edits[i, j]])
    held = held[:, shared == longer[i, j] - edits[i, j]]
    # Two of a column's values in one cell are a list.
    values = set(texts[sources])
    rests = (texts[a].replace(texts[b], "", 1).strip(" ,;/|+&") for a, b in held[:2].T)
    return [misspelt, held[:, [rest not in values for rest in rests]]]
