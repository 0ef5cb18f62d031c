"""Checks what users pass to the classifier, and puts it in the form that the rest reads."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from ._labels import as_labels, check_known
from ._ledger import Ledger
from ._stream import Batch
from .hierarchy import Prior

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
        if np.shape(batch[0])[:1] == np.shape(batch[1])[:1] == (0,):
            continue
        try:
            x = check(batch[0])
            labels = checked_labels(x, batch[1])
        except ValueError as error:
            raise ValueError(f"In batch {number}: {error}") from error
        yield x, labels


def checked_labels(x: np.ndarray, y: ArrayLike) -> np.ndarray:
    labels = as_labels(y)
    check_consistent_length(x, labels)
    return labels


def declared(ledger: Ledger, labels: np.ndarray, classes: ArrayLike | None) -> Ledger:
    if classes is None:
        return ledger
    expected = as_labels(classes)
    check_known(labels, expected)
    return ledger.declare(expected)


def checked_prior(prior: Prior) -> Prior:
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
