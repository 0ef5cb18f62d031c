"""Class labels, which are all text or all whole numbers."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_extension_array_dtype
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

# In an array every text takes the room of the longest, so one long label can cost gigabytes.
_LONG_LABEL, _MOST_CHARACTERS = 1000, 20_000_000
# Beyond this, float64 skips whole numbers.
_EXACT_IN_FLOATS = 2**53


def as_labels(y: Any) -> np.ndarray:
    """A one-dimensional array of labels, of a type that can be saved without pickle."""
    if y is None:
        raise ValueError("OneShotClassifier requires y to be passed, but the target y is None.")
    labels = column_or_1d(_unconverted(y), warn=True)
    if pd.isna(labels).any():
        raise ValueError("A label is missing: y contains None or NaN.")
    if labels.dtype == object:
        # NumPy's scalars of one type keep it. A mix of signed and unsigned would become floats.
        is_mixed = len(set(map(type, labels))) > 1
        labels = _exact_array(
            [v.item() if is_mixed and isinstance(v, np.generic) else v for v in labels]
        )
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("A label is infinite: y contains infinity.")
    # Given all the labels, scikit-learn would warn that so many classes suggest a regression.
    fractions = labels[labels % 1 != 0] if labels.dtype.kind == "f" else labels[:0]
    check_classification_targets(np.append(fractions, labels[:1])[:1])
    return labels


def _unconverted(y: Any) -> Any:
    """As objects, where NumPy or scikit-learn would make text or floats without a word."""
    if isinstance(y, Sequence):
        return np.array(y, object)
    dtypes = y.dtypes if isinstance(y, pd.DataFrame) else [getattr(y, "dtype", None)]
    return np.array(y.astype(object)) if any(map(is_extension_array_dtype, dtypes)) else y


def _exact_array(values: list[Any]) -> np.ndarray:
    """An array that gives back exactly these values."""
    texts = [value for value in values if isinstance(value, str)]
    if texts:
        if len(texts) < len(values):
            raise ValueError("The labels mix text and numbers. Use one or the other.")
        longest = max(texts, key=len)
        if _is_too_wide(len(longest), len(texts)):
            raise ValueError(
                f"The label that begins {longest[:40]!r} has {len(longest):,} characters. Among "
                f"{len(texts):,} labels, the limit is {_LONG_LABEL:,}."
            )
        if any(text.endswith("\0") for text in texts):
            raise ValueError("A label ends in a null character, which NumPy would drop.")
    elif any(isinstance(v, int) and abs(v) > _EXACT_IN_FLOATS for v in values) and all(
        isinstance(v, int | float) and v % 1 == 0 for v in values
    ):
        whole = list(map(int, values))
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
                return np.array(whole, dtype)
        raise ValueError(
            f"Labels from {min(whole)} to {max(whole)} do not fit in 64 bits. Turn them into text."
        )
    return np.array(values)


def joined(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Both arrays of labels in one, of the known labels' type where the new ones fit it."""
    is_text = known.dtype.kind == "U"
    if is_text != (new.dtype.kind == "U"):
        kinds = ("text", "numbers") if is_text else ("numbers", "text")
        raise ValueError("The model's labels are {}, but these are {}.".format(*kinds))
    # Python compares integers with floats exactly, and NumPy does not.
    with np.errstate(invalid="ignore", over="ignore"):
        cast = new.astype(known.dtype)
    if cast.tolist() == new.tolist():
        return np.concatenate([known, cast])
    return _exact_array([*known.tolist(), *new.tolist()])


def labels_at(known: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`known[index]`, as objects if a long label would make that array huge."""
    width = known.itemsize // np.dtype("U1").itemsize
    return (known.astype(object) if _is_too_wide(width, len(index)) else known)[index]


def _is_too_wide(width: int, count: int) -> bool:
    return width > _LONG_LABEL and width * count > _MOST_CHARACTERS


def positions(known: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From labels to their places in `known`, or -1. NumPy would round or widen them to compare."""
    place = {label: number for number, label in enumerate(known.tolist())}

    def find(labels: np.ndarray) -> np.ndarray:
        present, index = np.unique(labels, return_inverse=True)
        return np.array([place.get(label, -1) for label in present.tolist()], int)[index]

    return find


def folds_by_class(y: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold, or -1 if it is alone in its class. No fold has all of a class."""
    rank = np.empty(len(y), int)
    rank[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y))
    return np.where(np.bincount(y)[y] > 1, rank % folds, -1)


def check_known(labels: Iterable[Any], known: np.ndarray) -> None:
    given = labels.tolist() if isinstance(labels, np.ndarray) else labels
    unknown = sorted(set(given) - set(known.tolist()), key=str)
    if unknown:
        raise ValueError(f"These labels are not among the classes: {unknown[:10]}.")


def unused_numbers(used: Sequence[Hashable]) -> Iterator[int]:
    return (number for number in itertools.count() if number not in used)


def new_labels(known: np.ndarray, count: int) -> np.ndarray:
    """Labels of the same kind as the known ones, and unlike any of them."""
    if known.dtype.kind != "U":
        dtype = np.uint64 if known.dtype == np.uint64 else np.int64
        most = _EXACT_IN_FLOATS if known.dtype.kind == "f" else np.iinfo(dtype).max
        # They follow the largest, unless there is no room above it.
        start = int(known.max()) + 1 if abs(int(known.max())) + count <= most else 0
        used = set(known.tolist())
        numbers = (number for number in itertools.count(start) if number not in used)
        return np.fromiter(numbers, dtype, count)
    taken = set(known.tolist())
    names = (name for number in itertools.count(1) if (name := f"new {number}") not in taken)
    return np.array(list(itertools.islice(names, count)), str)
