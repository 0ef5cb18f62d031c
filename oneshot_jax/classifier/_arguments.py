"""Checks what users pass to the classifier, and puts it in the form that the rest reads."""

import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sized
from typing import Any, TypeAlias

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from ..hierarchy import Prior
from ._labels import as_labels, check_known
from ._stream import Batch

_PRESETS = {"default": (Prior(), "metric"), "paper": (Prior.paper(), "student_t")}
_PREDICTIVES = ("metric", "student_t", "plug_in")

_Pairs: TypeAlias = Iterable[tuple[ArrayLike, ArrayLike]]
Batches: TypeAlias = _Pairs | Callable[[], _Pairs]


def checked_batches(batches: Batches, check: Callable[[Any], np.ndarray]) -> Iterator[Batch]:
    """One pass over the batches that have rows, with `check` applied to those."""
    if isinstance(batches, Iterator):
        raise TypeError(
            "The batches are read several times, and an iterator can be read only once. Pass a "
            "function that returns one, as in fit_batches(read) for fit_batches(read())."
        )
    for number, batch in enumerate(batches() if callable(batches) else batches):
        if not (isinstance(batch, tuple | list) and len(batch) == 2):
            raise TypeError(f"A batch is a pair (X, y), but batch {number} is not.")
        if is_empty(batch[0]) and np.shape(batch[1])[:1] == (0,):
            continue
        try:
            x = check(batch[0])
            labels = checked_labels(x, batch[1])
        except ValueError as error:
            raise ValueError(f"In batch {number}: {error}") from error
        yield x, labels


def widened(X: Any) -> Any:
    """In float32, if the rows are of a type that NumPy itself lacks, such as bfloat16."""
    if isinstance(X, pd.DataFrame):
        narrow = [name for name, dtype in X.dtypes.items() if _is_narrow(dtype)]
        return X.astype(dict.fromkeys(narrow, np.float32)) if narrow else X
    parts = X if isinstance(X, list | tuple) else [X]
    is_narrow = any(_is_narrow(getattr(part, "dtype", None)) for part in parts)
    return np.asarray(X).astype(np.float32) if is_narrow else X


def is_empty(X: Any) -> bool:
    return X is None or (isinstance(X, Sized) and not isinstance(X, str) and len(X) == 0)


def checked_probability(value: float, name: str) -> float:
    if not (isinstance(value, numbers.Real) and 0 <= value <= 1):
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return value


def _is_narrow(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.type.__module__ == "ml_dtypes"


def checked_labels(x: np.ndarray, y: ArrayLike) -> np.ndarray:
    labels = as_labels(widened(y))
    check_consistent_length(x, labels)
    return labels


def _checked_prior(prior: Prior) -> Prior:
    if not isinstance(prior, Prior):
        raise TypeError(f"prior must be a hierarchy.Prior, not {type(prior).__name__}.")
    for name, value in prior._asdict().items():
        for number in jax.tree.leaves(value):
            allowed = np.ndim(number) == 0 and (
                0 < number < np.inf or (number == 0 and name == "variance_floor")
            )
            if not allowed:
                raise ValueError(f"The prior's {name} needs positive, finite numbers, not {value}.")
    return prior


def checked_tree(super_categories: Mapping[Any, Hashable] | None) -> dict[Any, Hashable]:
    """The mapping, with group names that a saved model can hold."""
    if super_categories is None:
        return {}
    if not isinstance(super_categories, Mapping | pd.Series):
        raise TypeError("super_categories must map labels to groups, as in {'cow': 'animal'}.")
    tree = {
        label: name.item() if isinstance(name, np.generic) else name
        for label, name in super_categories.items()
    }
    for label, name in tree.items():
        if not isinstance(name, str | int):
            raise ValueError(
                f"The super-category of {label!r} must be text or an integer, not {name!r}."
            )
    return tree


def given_tree(
    classes: np.ndarray, super_categories: Mapping[Any, Hashable] | None
) -> tuple[np.ndarray | None, list[Hashable]]:
    """Each class's group as a number, and the groups' names. Other labels are ignored."""
    if super_categories is None:
        return None, []
    tree = checked_tree(super_categories)
    missing = [label for label in classes.tolist() if label not in tree]
    if missing:
        raise ValueError(f"super_categories has no group for these labels: {missing[:10]}.")
    parent, names = pd.factorize(np.array([tree[label] for label in classes.tolist()], object))
    return parent, names.tolist()


def checked_classes(classes: ArrayLike, labels: np.ndarray) -> np.ndarray:
    """The classes that `partial_fit` is told to expect, which must include the labels."""
    expected = as_labels(classes)
    check_known(labels, expected)
    return expected


def novelty_prior_odds(share: float) -> float:
    """The prior log odds that a row belongs to no known class."""
    if not (isinstance(share, numbers.Real) and 0 < share < 1):
        raise ValueError(f"novelty_prior must lie between 0 and 1, not {share!r}.")
    return math.log(share) - math.log1p(-share)


def checked_model(preset: str, prior: Prior | None, predictive: str | None) -> tuple[Prior, str]:
    """The prior and the predictive to use: those given, or else the preset's."""
    if preset not in list(_PRESETS):
        raise ValueError(f"preset must be one of {list(_PRESETS)}, not {preset!r}.")
    if predictive not in (None, *_PREDICTIVES):
        raise ValueError(f"predictive must be one of {list(_PREDICTIVES)}, not {predictive!r}.")
    usual_prior, usual_predictive = _PRESETS[preset]
    return usual_prior if prior is None else _checked_prior(prior), predictive or usual_predictive
