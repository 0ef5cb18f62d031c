"""The pretrained encoders as scikit-learn transformers, which can be tuned."""

import contextlib
import copy
import os
import re
import warnings
from typing import Any, Self

import numpy as np

from .._core import Arrays, require
from ..data import as_list
from ._checkpoint import IMAGE_MODEL, TEXT_MODEL, Checkpoint, is_at_hand
from ._estimators import TOO_FEW, TrainableEncoder
from ._identity import DEFAULT_FINGERPRINTS, Identity, default_identity, fingerprint
from ._layers import check_adapters
from ._learners import ImageLearner, TextLearner
from ._text import TextReader, as_strings
from ._training import Learner
from ._vision import image_vectors


class PretrainedEncoder(TrainableEncoder):
    """Once it is tuned or saved, it uses the network that it had then, or fails."""

    model: str | os.PathLike[str]
    tune: bool
    legacy: bool
    identity_: Identity | None = None

    def identity(self) -> Identity:
        """The one that was saved, or else that of the present files, which may be downloaded."""
        name = os.fspath(self.model)
        if known := self._known_identity():
            return known
        if name in DEFAULT_FINGERPRINTS and not os.path.isdir(name):
            return default_identity(name, self.legacy)
        checkpoint = Checkpoint.of(name)
        digest = fingerprint(checkpoint, self.takes, bool(self.legacy))
        return Identity(name, checkpoint.revision, digest, bool(self.legacy))

    def moved_to(self, model: str) -> Self:
        """This encoder, reading another copy of its network. Compare their identities first."""
        moved = copy.copy(self).set_params(model=model)
        moved.identity_ = None
        moved.identity_ = moved.identity()
        return moved

    def untrained(self) -> Self:
        return copy.copy(self).set_params(tune=False)

    def digest(self) -> str:
        return f"{self.identity().fingerprint} {getattr(self, 'prompt', None)!r} {super().digest()}"

    def file_contents(self) -> tuple[dict[str, Any], Arrays]:
        description, _ = super().file_contents()
        description |= {"identity": None, "is_fitted": hasattr(self, "weights_")}
        name = os.fspath(self.model)
        # Saving must not need the network's files.
        with contextlib.suppress(OSError, ValueError):
            if self._known_identity() or name in DEFAULT_FINGERPRINTS or is_at_hand(name):
                _, revision, digest, _ = self.identity()
                description["identity"] = {"revision": revision, "fingerprint": digest}
        return description, dict(self._weights)

    def restore(self, description: dict[str, Any], arrays: Arrays) -> None:
        # Before this setting there was only the one way.
        self.legacy = description["settings"].get("legacy", True)
        if (saved := description.get("identity")) is not None:
            revision, digest = saved["revision"], saved["fingerprint"]
            require(
                _is_hash(digest) and (revision is None or _is_hash(revision)),
                "its encoder's revision or fingerprint is not a hash",
            )
            self.identity_ = Identity(os.fspath(self.model), revision, digest, bool(self.legacy))
        if description.get("is_fitted") or arrays:
            check_adapters(arrays)
            self.weights_ = arrays

    @property
    def _learns(self) -> bool:
        return bool(self.tune)

    @property
    def _adapters(self) -> Any:
        if self._weights and not self._known_identity():
            raise ValueError("The encoder's model has changed since it was tuned. Fit it again.")
        return self._weights

    def _checkpoint(self) -> Checkpoint:
        known = self._known_identity()
        checkpoint = Checkpoint.of(self.model, known and known.revision)
        # A commit cannot change, and a folder can.
        is_in_doubt = known and (checkpoint.revision is None or known.revision is None)
        if (
            known
            and is_in_doubt
            and fingerprint(checkpoint, self.takes, known.legacy) != known.fingerprint
        ):
            raise ValueError(
                f"The encoder {self.model} has changed since the model was saved, so its vectors "
                "would not match the model's. Use the earlier files, or fit the model again."
            )
        return checkpoint

    def _known_identity(self) -> Identity | None:
        # `set_params` may have named another model since.
        known, now = self.identity_, (os.fspath(self.model), bool(self.legacy))
        return known if known and (known.model, known.legacy) == now else None

    def _without_training(self, inputs: Any) -> np.ndarray:
        warnings.warn(f"The encoder was not tuned, since that needs {TOO_FEW}.", stacklevel=4)
        x = np.asarray(self.untrained().transform(inputs))
        self.__dict__.pop("history_", None)
        self.__dict__.update(weights_={}, rehearsal_=None)
        return x

    def _unimproved(self, learner: Learner) -> Any:
        return {}


def _is_hash(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\w+", value))


class TextEncoder(PretrainedEncoder):
    """`encode_text` as a transformer, which `fit` can tune to your classes.

    Parameters
    ----------
    model, batch_size, prompt, legacy
        As in `encode_text`.
    tune
        Whether `fit` trains a small change to every layer. It keeps the change only if rows and
        classes that were held out gain by it. Otherwise there is nothing to fit.
    max_seconds
        Training is cut short to take about this long. It depends on the clock only then.

    Attributes
    ----------
    weights_
        The change, as a dict of arrays. It is empty if tuning did not help.
    history_
        For each round of training, the held-out `loss` and `accuracy`, and whether it `is_best`.
    """

    takes = "texts"

    def __init__(
        self,
        model: str | os.PathLike[str] = TEXT_MODEL,
        batch_size: int = 32,
        *,
        prompt: str | None = None,
        tune: bool = False,
        max_seconds: float = 240,
        random_state: int | np.random.RandomState | None = 0,
        legacy: bool = False,
    ) -> None:
        self.model = model
        self.batch_size = batch_size
        self.prompt = prompt
        self.tune = tune
        self.max_seconds = max_seconds
        self.random_state = random_state
        self.legacy = legacy

    def _reader(self) -> TextReader:
        return TextReader(self._checkpoint(), self.batch_size, self.prompt, self.legacy)

    def _vectors(self, X: Any) -> np.ndarray:
        texts, reader = as_strings(X), self._reader()
        return reader.vectors(self._adapters, reader.tokens(texts))

    def listed(self, X: Any) -> list[str]:
        return as_strings(X)

    def _learner(self, inputs: Any, rng: np.random.Generator) -> tuple[Learner, dict[str, Any]]:
        return TextLearner(self._reader(), inputs, rng), {"identity_": self.identity()}


class ImageEncoder(PretrainedEncoder):
    """`encode_images` as a transformer, which `fit` can tune to your classes.

    Its settings and attributes are those of `TextEncoder`. Only the last two layers are tuned.
    """

    takes = "images"

    def __init__(
        self,
        model: str | os.PathLike[str] = IMAGE_MODEL,
        batch_size: int = 4,
        *,
        tune: bool = False,
        max_seconds: float = 240,
        random_state: int | np.random.RandomState | None = 0,
        legacy: bool = False,
    ) -> None:
        self.model = model
        self.batch_size = batch_size
        self.tune = tune
        self.max_seconds = max_seconds
        self.random_state = random_state
        self.legacy = legacy

    def _vectors(self, X: Any) -> np.ndarray:
        return image_vectors(self._checkpoint(), self._adapters, X, self.batch_size, self.legacy)

    def listed(self, X: Any) -> list[Any]:
        return as_list(X)

    def _learner(self, inputs: Any, rng: np.random.Generator) -> tuple[Learner, dict[str, Any]]:
        checkpoint = self._checkpoint()
        learner = ImageLearner(checkpoint, inputs, self.batch_size, bool(self.legacy), rng)
        return learner, {"identity_": self.identity()}
