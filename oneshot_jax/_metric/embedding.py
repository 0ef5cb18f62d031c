"""The space in which the metric works: mildly whitened, and normalised."""

from typing import NamedTuple

import numpy as np

from .._moments import Moments

_RIDGES = (1e-6, 1e-4, 1e-2, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1e3, 1e4)
_USUAL_RIDGE = 10.0
# Whitening shrinks the rows that it was fitted on more than others, by about their leverage.
# Beyond this much, what is calibrated on a fold no longer holds for the whole fit.
_MOST_LEVERAGE = 0.2
# A row is divided by the root of its squared length plus this many times the mean one. The first
# puts rows on a sphere, which suits embeddings; the last leaves their lengths all but alone.
CUSHIONS = (0.01, 1.0, 30.0)


class Settings(NamedTuple):
    ridge: float
    """Added to the within-class variances before whitening, in units of their mean."""
    cushion: float

    @property
    def on_sphere(self) -> bool:
        return self.cushion == CUSHIONS[0]


class Embedding(NamedTuple):
    origin: np.ndarray
    transform: np.ndarray
    cushion: np.ndarray
    radius: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.normalised((x - self.origin) @ self.transform)

    def normalised(self, whitened: np.ndarray) -> np.ndarray:
        lengths = np.einsum("nd,nd->n", whitened, whitened)[:, None]
        return whitened * (self.radius / np.sqrt(lengths + self.cushion))


def unwhitened(x: np.ndarray) -> np.ndarray:
    """Centred rows as the default settings embed them, with no classes to whiten by."""
    features = x.shape[1]
    none = Whitening(np.zeros(features), np.eye(features), np.ones(features), len(x))
    return none.embedding(x, none.default_settings())[0](x)


class Whitening(NamedTuple):
    """The axes and variances of the pooled within-class covariance, relative to their mean."""

    origin: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    freedom: int

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> "Whitening":
        residual = x - Moments.of(x, y, y.max() + 1).mean[y]
        variances, axes = np.linalg.eigh(residual.T @ residual)
        mean = variances.mean()
        # Rows have a variance near one, so anything this small is rounding.
        relative = np.maximum(variances / mean, 0) if mean > 1e-12 else np.ones(len(axes))
        return cls(x.mean(0), axes, relative, len(x) - int(y.max()) - 1)

    def ridges(self) -> list[float]:
        """The ridges that this many rows can bear, in ascending order."""
        most = _MOST_LEVERAGE * self.freedom
        safe = [r for r in _RIDGES if np.sum(self.variances / (self.variances + r)) <= most]
        return safe or [_RIDGES[-1]]

    def default_settings(self) -> Settings:
        # With few features, too much of what tells classes apart is in the length.
        cushion = CUSHIONS[0] if len(self.axes) > 16 else CUSHIONS[-1]
        return Settings(max(_USUAL_RIDGE, self.ridges()[0]), cushion)

    def rotated(self, x: np.ndarray) -> np.ndarray:
        return (x - self.origin) @ self.axes

    def embedding(self, rotated: np.ndarray, settings: Settings) -> tuple[Embedding, np.ndarray]:
        """The embedding for these training rows, and the weight that it gives each axis."""
        weights = 1 / np.sqrt(self.variances + settings.ridge)
        mean_square = max(
            np.einsum("nd,nd->d", rotated, rotated) @ weights**2 / len(rotated), 1e-12
        )
        cushion = np.array(settings.cushion * mean_square)
        return Embedding(self.origin, self.axes * weights, cushion, np.array(1.0)), weights
