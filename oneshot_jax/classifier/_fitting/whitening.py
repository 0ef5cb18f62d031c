"""Finds the embedding: a whitening by the pooled within-class covariance, and its ridge."""

from typing import NamedTuple

import numpy as np

from ..._core import principal_axes, product
from ...metric import Embedding
from .._moments import Moments

_RIDGES = (1e-6, 1e-4, 1e-2, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1e3, 1e4)
_USUAL_RIDGE = 10.0
# Whitening shrinks the rows that it was fitted on more than others, by about their leverage.
# Beyond this much, what is calibrated on a fold no longer holds for the whole fit.
_MOST_LEVERAGE = 0.2
# A row is divided by the root of its squared length plus this many times the mean one. The first
# puts rows on a sphere, which suits embeddings; the last leaves their lengths all but alone.
EPSILONS = (0.01, 1.0, 30.0)
# With no more features than this, much of what tells classes apart is in a row's length.
FEW_FEATURES = 16


class Regularisation(NamedTuple):
    ridge: float
    """Added to the within-class variances before whitening, in units of their mean."""
    epsilon: float
    """Added to a row's squared length before normalising, in units of the mean one."""

    @property
    def on_sphere(self) -> bool:
        return self.epsilon == EPSILONS[0]


def unwhitened(x: np.ndarray) -> np.ndarray:
    """Centred rows as the default regularisation embed them, with no classes to whiten by."""
    features = x.shape[1]
    none = Whitening(np.zeros(features), np.eye(features), np.ones(features), len(x))
    embedding, weights = none.embedding(x, none.default_regularisation())
    return embedding.normalised(x * weights)


class Whitening(NamedTuple):
    """The axes and variances of the pooled within-class covariance, relative to their mean."""

    origin: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    freedom: int

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> "Whitening":
        residual = x - Moments.of(x, y, y.max() + 1).mean[y]
        variances, axes = principal_axes(residual)
        mean = variances.mean()
        # Rows have a variance near one, so anything this small is rounding.
        relative = variances / mean if mean > 1e-12 else np.ones(len(axes))
        return cls(x.mean(0), axes, relative, len(x) - int(y.max()) - 1)

    def ridges(self) -> list[float]:
        """The ridges that this many rows can bear, in ascending order."""
        most = _MOST_LEVERAGE * self.freedom
        safe = [r for r in _RIDGES if np.sum(self.variances / (self.variances + r)) <= most]
        return safe or [_RIDGES[-1]]

    def default_regularisation(self) -> Regularisation:
        epsilon = EPSILONS[0] if len(self.axes) > FEW_FEATURES else EPSILONS[-1]
        return Regularisation(max(_USUAL_RIDGE, self.ridges()[0]), epsilon)

    def rotated(self, x: np.ndarray) -> np.ndarray:
        return product(x - self.origin, self.axes)

    def embedding(
        self, rotated: np.ndarray, regularisation: Regularisation
    ) -> tuple[Embedding, np.ndarray]:
        """The embedding for these training rows, and the weight that it gives each axis."""
        weights = 1 / np.sqrt(self.variances + regularisation.ridge)
        mean_square = max(
            np.einsum("nd,nd->d", rotated, rotated) @ weights**2 / len(rotated), 1e-12
        )
        epsilon = np.array(regularisation.epsilon * mean_square)
        return Embedding(self.origin, self.axes * weights, epsilon, np.array(1.0)), weights


def whitened_by_default(x: np.ndarray, y: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """All the rows, centred and whitened as the default regularisation would for those used."""
    scaled = x / max(x[is_used].std(0, dtype=float).mean(), 1e-12)
    whitening = Whitening.fit(scaled[is_used], np.unique(y[is_used], return_inverse=True)[1])
    ridge = whitening.default_regularisation().ridge
    return whitening.rotated(scaled) / np.sqrt(whitening.variances + ridge)
