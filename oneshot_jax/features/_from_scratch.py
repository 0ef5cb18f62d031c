"""Encoders that begin with no knowledge: our convolutional network, and any JAX function."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .._core import Arrays, require
from ..data import as_list
from ._conv_network import SIDE, new_weights
from ._estimators import TrainableEncoder, check_positive
from ._ink import Look
from ._learners import CONV_PLAN, ConvLearner, conv_vectors
from ._training import Learner


class ConvEncoder(TrainableEncoder):
    """A small network that `fit` trains from scratch, for symbols, sketches and scans.

    It sees each image at 28 x 28 pixels. If the training images are marks on plain paper, the marks
    are centred and given one size first. It suits new classes best if it has learned many others.

    Parameters
    ----------
    max_seconds
        Training is cut short to take about this long. It depends on the clock only then.

    Attributes
    ----------
    weights_
        The network's weights, as a dict of arrays.
    history_
        For each round of training, the held-out `loss` and `accuracy`, and whether it `is_best`.
    """

    takes = "images"
    look_: Look

    def __init__(
        self, *, max_seconds: float = 900, random_state: int | np.random.RandomState | None = 0
    ) -> None:
        self.max_seconds = max_seconds
        self.random_state = random_state

    def digest(self) -> str:
        return f"{self.look_} {super().digest()}"

    def file_contents(self) -> tuple[dict[str, Any], Arrays]:
        look = {"look": self.look_._asdict()} if hasattr(self, "weights_") else {}
        return super().file_contents()[0] | look, dict(self._weights)

    def restore(self, description: dict[str, Any], arrays: Arrays) -> None:
        if "look" in description or arrays:
            look = Look(**description["look"])
            require(look.channels in (1, 3), f"its encoder has {look.channels!r} channels")
            expected = new_weights(look.channels, np.random.default_rng(0))
            is_alike = jax.tree.map(np.shape, arrays) == jax.tree.map(np.shape, expected)
            require(is_alike, "its encoder's weights do not fit the network")
            self.look_, self.weights_ = look, arrays

    def _vectors(self, X: Any) -> np.ndarray:
        return conv_vectors(self.weights_, self.look_.squares(as_list(X), SIDE))

    def listed(self, X: Any) -> list[Any]:
        return as_list(X)

    def _learner(self, inputs: Any, rng: np.random.Generator) -> tuple[Learner, dict[str, Any]]:
        look = Look.of(inputs)
        return ConvLearner(look.squares(inputs, SIDE), rng), {"look_": look}


class JaxEncoder(TrainableEncoder):
    """Trains a JAX function of your own, as `ConvEncoder` trains its network.

    A model with this encoder cannot be saved to a file, since that holds no code.

    Parameters
    ----------
    apply
        ``apply(weights, inputs)`` gives a row of features for each input in a batch.
    weights
        Any pytree of floating-point arrays to start from.
    learning_rate
        AdamW's rate at its peak.
    epochs
        How many times an input is drawn, on average.
    max_seconds
        Training is cut short to take about this long. It depends on the clock only then.

    Attributes
    ----------
    weights_
        The trained weights.
    history_
        For each round of training, the held-out `loss` and `accuracy`, and whether it `is_best`.

    Examples
    --------
    A linear map from 64 columns to 16 features::

        start = np.random.default_rng(0).normal(0, 0.01, (64, 16))
        model = OneShotClassifier(encoder=JaxEncoder(lambda w, x: x @ w, start)).fit(X, y)
    """

    takes = "arrays"
    example_: np.ndarray

    def __init__(
        self,
        apply: Callable[[Any, jax.Array], jax.Array],
        weights: Any,
        *,
        learning_rate: float = 3e-3,
        epochs: float = 30,
        max_seconds: float = 900,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.apply = apply
        self.weights = weights
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.max_seconds = max_seconds
        self.random_state = random_state

    def file_contents(self) -> tuple[dict[str, Any], Arrays]:
        raise ValueError(
            "A model's file holds no code, so it cannot hold a JaxEncoder. Keep this model with "
            "pickle or joblib."
        )

    def _vectors(self, X: Any) -> np.ndarray:
        x, shape = self.listed(X), self.example_.shape[1:]
        if x.shape[1:] != shape:
            raise ValueError(
                f"The encoder learned from inputs of shape {shape}, not {x.shape[1:]}."
            )
        return self._learner(x)[0].final_vectors(self.weights_)

    def _width(self) -> int:
        return self._vectors(self.example_).shape[1]

    def listed(self, X: Any) -> np.ndarray:
        x = np.asarray(X)
        if x.ndim == 0 or x.dtype.kind not in "biuf" or not np.isfinite(x).all():
            raise ValueError(
                "A JaxEncoder takes an array of finite numbers, with an input in each row."
            )
        return x

    def _learner(self, inputs: Any, rng: Any = None) -> tuple[Learner, dict[str, Any]]:
        for name in ("learning_rate", "epochs"):
            check_positive(getattr(self, name), name)
        network, example = jax.tree_util.Partial(self.apply), np.zeros_like(inputs[:1])
        shape = jax.eval_shape(network, self.weights, example).shape
        if len(shape) != 2 or shape[0] != 1 or shape[1] < 2:
            raise ValueError(f"apply must give two or more features for each input, not {shape}.")
        plan = CONV_PLAN._replace(rate=self.learning_rate, epochs=self.epochs, fewest_steps=1)
        return Learner(network, self.weights, inputs, plan), {"example_": example}
