"""The space in which the metric works: reduced if wide, mildly whitened, and normalised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
from sklearn.utils.extmath import randomized_svd

from .._moments import Moments
from .._scaling import Scaling, row_chunks

_WIDEST, _PRINCIPAL, _REDUCED = 512, 256, 384
_SVD_ELEMENTS = 2**25
_RIDGES = (1e-6, 1e-4, 1e-2, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1e3, 1e4)
_USUAL_RIDGE = 10.0
# Whitening shrinks the rows that it was fitted on more than others, by about their leverage.
# Beyond this much, what is calibrated on a fold no longer holds for the whole fit.
_MOST_LEVERAGE = 0.2
# A row is divided by the root of its squared length plus this many times the mean one. The first
# puts rows on a sphere, which suits embeddings; the last leaves their lengths all but alone.
_CUSHIONS = (0.01, 1.0, 30.0)


class Settings(NamedTuple):
    ridge: float
    """Added to the within-class variances before whitening, in units of their mean."""
    cushion: float

    @property
    def on_sphere(self) -> bool:
        return self.cushion == _CUSHIONS[0]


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


def _reduction(scaling: Scaling, x: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """A basis for wide data: its principal axes, and a random projection of all other directions.

    The projection keeps distances roughly right where classes added later may differ.
    """
    features = x.shape[1]
    if features <= _WIDEST:
        return None
    sample = scaling.apply(
        x[np.sort(rng.permutation(len(x))[: max(_SVD_ELEMENTS // features, 512)])]
    )
    _, spread, axes = randomized_svd(sample, _PRINCIPAL, n_iter=2, random_state=rng.integers(2**31))
    axes = axes[spread > 1e-6 * spread[0]].T
    rest = rng.standard_normal((features, _REDUCED - axes.shape[1]))
    return np.hstack([axes, (rest - axes @ (axes.T @ rest)) / np.sqrt(rest.shape[1])])


def reduced(
    scaling: Scaling, x: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """The scaled rows, in at most 512 features, and the basis that took them there, if any."""
    basis = _reduction(scaling, x, rng)
    chunks = (scaling.apply(x[chunk]) for chunk in row_chunks(x))
    return np.concatenate([chunk if basis is None else chunk @ basis for chunk in chunks]), basis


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
        cushion = _CUSHIONS[0] if len(self.axes) > 16 else _CUSHIONS[-1]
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


class Split(NamedTuple):
    """Rotated rows on which to compare settings. Test labels number the training classes first."""

    whitening: Whitening
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


_TEMPERATURES = np.geomspace(0.3, 300, 16)


def _losses(split: Split, settings: Settings) -> np.ndarray:
    """Nearest-mean log losses by temperature: with all of each class's rows, and with one."""
    embedding, weights = split.whitening.embedding(split.x, settings)
    x, test = (embedding.normalised(rows * weights) for rows in (split.x, split.x_test))
    moments = Moments.of(x, split.y, split.y.max() + 1)
    within = moments.scatter.sum(0) + 1e-12
    # The metric will whiten further, to about this degree.
    precision = 1 / (0.75 + 0.25 * within / within.mean())
    precision /= precision @ (x**2).mean(0) + 1e-12

    def loss(means: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scores = (test[rows] @ (means * precision).T - means**2 @ precision / 2).astype(np.float32)
        truth = np.arange(rows.sum()), split.y_test[rows]
        return np.array(
            [-log_softmax(np.float32(t) * scores, 1)[truth].mean() for t in _TEMPERATURES]
        )

    labels, first = np.unique(split.y_test, return_index=True)
    examples = np.zeros((labels[-1] + 1, x.shape[1]))
    examples[labels] = test[first]
    others = ~np.isin(np.arange(len(test)), first)
    one_shot = loss(examples, others) if others.any() else 0 * _TEMPERATURES
    return np.stack([loss(moments.mean, split.y_test < len(moments.mean)), one_shot])


def best_settings(splits: Sequence[Split]) -> Settings:
    """The ridge, and then the cushion, with the least loss; small gains do not beat the default."""
    default = splits[0].whitening.default_settings()

    def cost(settings: Settings) -> float:
        loss = np.mean([_losses(split, settings) for split in splits], 0).min(1).sum()
        return (loss + 0.01) * (1 + 0.01 * np.abs(np.log(np.divide(settings, default))).sum())

    ridge = min(splits[0].whitening.ridges(), key=lambda ridge: cost(default._replace(ridge=ridge)))
    return min((Settings(ridge, cushion) for cushion in _CUSHIONS), key=cost)
