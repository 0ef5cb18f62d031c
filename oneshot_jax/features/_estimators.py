"""What all our encoders do as scikit-learn transformers, and what those that learn do."""

import hashlib
import numbers
import os
import warnings
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core import Arrays
from ..classifier import Encoder, as_labels, too_few_to_calibrate
from ._training import Learner, Method, train

_UNTRAINED = "This %(name)s has not been trained yet. Call fit with inputs and their labels."
TOO_FEW = "two or more classes that have four or more examples each, and 24 in all"


class FixedEncoder(Encoder):
    """It learns nothing, so it needs no `fit`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Does nothing."""
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A row of features for each input."""
        check_is_fitted(self, msg=_UNTRAINED)
        return self._vectors(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The class's name in lower case, with each feature's number."""
        check_is_fitted(self, msg=_UNTRAINED)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{number}" for number in range(self._width())], object)

    def file_contents(self) -> tuple[dict[str, Any], Arrays]:
        settings = {name: _plain(value) for name, value in self.get_params().items()}
        return {"kind": type(self).__name__, "settings": settings}, {}

    def restore(self, description: dict[str, Any], arrays: Arrays) -> None:
        """Takes back what `file_contents` gave beside the settings, or raises ValueError."""

    def digest(self) -> str:
        """It differs between encoders that may give different vectors."""
        return repr(self)

    def _vectors(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _width(self) -> int:
        return self._vectors([]).shape[1]

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.two_d_array, tags.input_tags.string = False, False, True
        return tags


def check_positive(value: Any, name: str) -> None:
    if not (isinstance(value, numbers.Real) and float(value) > 0):
        raise ValueError(f"{name} must be a positive number, not {value!r}.")


def _plain(setting: Any) -> Any:
    if isinstance(setting, os.PathLike):
        return os.fspath(setting)
    return None if isinstance(setting, np.random.RandomState) else np.asarray(setting).item()


class TrainableEncoder(FixedEncoder):
    """It learns from labels, through the classifier's head."""

    max_seconds: float
    random_state: int | np.random.RandomState | None
    weights_: Any
    history_: pd.DataFrame
    _method = Method()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the inputs and their labels. An interruption changes nothing."""
        if self._learns:
            self.learned_vectors(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit`, and the vectors of the same inputs."""
        if not self._learns:
            return self._vectors(X)
        x = self.learned_vectors(X, y)
        if self.rehearsal_:
            warnings.warn(
                "The encoder has been trained on these rows, so a classifier that is fitted to "
                "their vectors will be too sure. OneShotClassifier(encoder=...) allows for that.",
                stacklevel=3,
            )
        return x

    def learned_vectors(self, X: Any, y: Any) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} learns from labels, and y is None.")
        check_positive(self.max_seconds, "max_seconds")
        inputs, labels = self.listed(X), as_labels(y)
        if len(inputs) != len(labels):
            raise ValueError(f"There are {len(inputs):,} inputs, and {len(labels):,} labels.")
        if not len(labels) or too_few_to_calibrate(np.unique(labels, return_counts=True)[1]):
            return self._without_training(inputs)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        learner, learned = self._learner(inputs, np.random.default_rng(seed))
        weights, x, rehearsal, history = train(
            learner, labels, self.max_seconds, seed, self._method
        )
        learned |= {"weights_": self._unimproved(learner) if weights is None else weights}
        self.__dict__.update(learned, rehearsal_=rehearsal, history_=history)
        return x

    def untrained(self) -> Encoder:
        raise ValueError(f"A {type(self).__name__} has to learn from labelled inputs first.")

    def digest(self) -> str:
        digest = hashlib.sha256()
        for array in jax.tree.leaves(self._weights):
            digest.update(np.asarray(array).tobytes())
        return digest.hexdigest()

    @property
    def _learns(self) -> bool:
        return True

    @property
    def _weights(self) -> Any:
        return getattr(self, "weights_", {}) if self._learns else {}

    def _learner(self, inputs: Any, rng: np.random.Generator) -> tuple[Learner, dict[str, Any]]:
        """What the training loop takes, and any other attributes that the fit is to set."""
        raise NotImplementedError

    def _without_training(self, inputs: Any) -> np.ndarray:
        raise ValueError(f"To learn, a {type(self).__name__} needs {TOO_FEW}.")

    def _unimproved(self, learner: Learner) -> Any:
        warnings.warn(
            "Training did not help on the rows that were held out, so the encoder has the weights "
            "that it began with.",
            stacklevel=4,
        )
        return learner.weights

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_") or not self._learns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = self._learns
        return tags
