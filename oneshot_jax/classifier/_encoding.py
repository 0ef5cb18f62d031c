"""How the classifier uses its `encoder`, which may be any scikit-learn transformer."""

import copy
import numbers
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from .._core import Arrays
from ._arguments import widened
from ._fitting import Rehearsal, rows_to_hold_out


class Encoder(TransformerMixin, BaseEstimator):
    """What the transformers in `features` can do for the classifier, and others cannot."""

    takes: ClassVar[str]
    """Either "texts", "images" or "arrays"."""
    rehearsal_: Rehearsal | None = None

    def listed(self, X: Any) -> Any:
        """The inputs, checked as far as is quick, as a sequence."""
        raise NotImplementedError

    def learned_vectors(self, X: Any, y: Any) -> np.ndarray:
        """Fits the encoder, and gives the vectors of its training rows."""
        raise NotImplementedError

    def untrained(self) -> "Encoder":
        """The encoder that stands in for this one where there are no labels to learn from."""
        raise NotImplementedError

    def file_contents(self) -> tuple[dict[str, Any], Arrays]:
        """What a saved model holds of it."""
        raise NotImplementedError


def input_kind(encoder: Any) -> str | None:
    """It is "texts" or "images" for our encoders of those, and otherwise None."""
    encoder = unfrozen(encoder)
    return encoder.takes if isinstance(encoder, Encoder) and encoder.takes != "arrays" else None


def unfrozen(encoder: Any) -> Any:
    return encoder.estimator if type(encoder).__name__ == "FrozenEstimator" else encoder


def is_fitted(encoder: Any) -> bool:
    if encoder is None or isinstance(encoder, str):
        return True
    # A pipeline asks only its last step, which may have nothing to learn.
    if steps := getattr(encoder, "steps", None):
        return all(is_fitted(step) for _, step in steps)
    try:
        check_is_fitted(encoder)
    except NotFittedError:
        return False
    return True


def own_copy(encoder: Any) -> Any:
    """The model's own encoder. One that is fitted already stays as it is."""
    if encoder is None:
        return None
    is_able = all(hasattr(encoder, name) for name in ("fit", "transform", "__sklearn_tags__"))
    if isinstance(encoder, type) or not is_able:
        raise TypeError(
            f"encoder must be a scikit-learn transformer, such as TextEncoder(), not {encoder!r}."
        )
    if not is_fitted(encoder):
        return clone(encoder)
    encoder = unfrozen(encoder)
    # Ours replace what they have learned, and never change it.
    return copy.copy(encoder) if isinstance(encoder, Encoder) else copy.deepcopy(encoder)


def vectors(encoder: Any, X: Any) -> Any:
    """The inputs through the encoder. One that is not fitted yet does what it can without labels.

    Rows of numbers cannot be texts or images, so they are the vectors of such inputs already.
    """
    if encoder is None:
        return widened(X)
    X = widened(list(X) if isinstance(X, Iterator) else X)
    if input_kind(encoder) and _are_rows_of_numbers(X):
        return X
    if is_fitted(encoder):
        return _dense(encoder.transform(X))
    if isinstance(encoder, Encoder):
        return encoder.untrained().transform(X)
    return _dense(encoder.fit_transform(X))


def learned_vectors(
    encoder: Any, X: Any, labels: np.ndarray, rng: Callable[[], np.random.Generator]
) -> tuple[Any, Rehearsal | None]:
    """Fits the encoder unless it is fitted. There is a rehearsal if it has seen these labels."""
    if is_fitted(encoder):
        x = vectors(encoder, X)
    elif not isinstance(encoder, Encoder):
        rehearsal = _rehearsed(encoder, X, labels, rng()) if _needs_labels(encoder) else None
        return _dense(encoder.fit_transform(X, labels)), rehearsal
    else:
        x = encoder.learned_vectors(inputs_to_learn(encoder, X), labels)
    return x, rehearsal_for(encoder, x)


def inputs_to_learn(encoder: Encoder, X: Any) -> Any:
    if input_kind(encoder) and _are_rows_of_numbers(X):
        raise ValueError(
            f"The encoder has to learn from the {encoder.takes} themselves, and these are rows of "
            "numbers."
        )
    return encoder.listed(X)


def rehearsal_for(encoder: Any, x: Any) -> Rehearsal | None:
    """The encoder's rehearsal, if these are the vectors of rows that it was trained on."""
    rehearsal = encoder.rehearsal_ if isinstance(encoder, Encoder) else None
    return rehearsal if rehearsal and rehearsal.applies_to(np.asarray(x)) else None


def _needs_labels(encoder: Any) -> bool:
    parts = [encoder, *encoder.get_params().values()]
    return any(get_tags(p).target_tags.required for p in parts if isinstance(p, BaseEstimator))


def _rehearsed(
    encoder: Any, X: Any, labels: np.ndarray, rng: np.random.Generator
) -> Rehearsal | None:
    # No whole class is held out, since a setting such as a discriminant's width may need them all.
    is_held = rows_to_hold_out(np.unique(labels, return_inverse=True)[1], rng, whole_classes=False)
    if is_held is None:
        return None
    kept = np.flatnonzero(~is_held)
    x = clone(encoder).fit(_safe_indexing(X, kept), labels[kept]).transform(X)
    return Rehearsal(np.asarray(_dense(x), float), labels, is_held, frozenset())


def _dense(x: Any) -> Any:
    return x.toarray() if sparse.issparse(x) else np.asarray(widened(x))


def _are_rows_of_numbers(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        X = X[:1].to_numpy()
    first = X[:1] if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 2 else []
    return np.ndim(first) == 2 and all(isinstance(v, numbers.Real) for v in np.ravel(first))
