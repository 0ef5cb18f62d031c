"""The paper's predictor: a diagonal Student-t, or its plug-in Gaussian, for each class."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import logsumexp

from ._ledger import INFERRED, Ledger
from ._padding import in_tiles, row_tile
from ._scaling import Scaling
from .hierarchy import ClassStats, Prior, State, _one_shot

_CLASS_TILE = 16


class ConjugatePredictor(NamedTuple):
    """Scores classes from their statistics, with level 2 frozen at one Gibbs state."""

    scaling: Scaling
    frozen: _one_shot.Inheritance
    plug_in: np.ndarray
    parent: np.ndarray
    """The super-category of each class that `fit` saw."""

    @classmethod
    def fit(
        cls, scaling: Scaling, state: State, prior: Prior, plug_in: bool
    ) -> "ConjugatePredictor":
        parent = np.asarray(state.parent, int)
        frozen = _one_shot.freeze(state, prior.variance_floor, int(parent.max()) + 1)
        return cls(scaling, jax.device_get(frozen), np.array(plug_in), parent)

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self.scaling.apply(x)

    def place(self, ledger: Ledger) -> np.ndarray:
        """Each part's super-category; one past the last stands for a new one."""
        parent = ledger.known_parents(self.parent)
        unplaced = parent == INFERRED
        if unplaced.any():
            choose = functools.partial(_one_shot.most_probable_parent, self.frozen)
            parent[unplaced] = in_tiles(choose, class_stats(ledger.take(unplaced)), _CLASS_TILE)
        return parent

    def scorer(self, ledger: Ledger, odds: bool = True) -> Callable[[np.ndarray], np.ndarray]:
        """From embedded rows to each part's log density, or its `odds` against an unseen class."""
        frozen, classes = jax.device_put(self.frozen), (class_stats(ledger), self.place(ledger))

        def score(rows: np.ndarray) -> np.ndarray:
            def kernel(tile: tuple[ClassStats, np.ndarray]) -> jax.Array:
                return _one_shot.log_density(frozen, *tile, rows, bool(self.plug_in))

            density = in_tiles(kernel, classes, _CLASS_TILE, axis=1)
            if not odds:
                return density
            unseen = np.asarray(_one_shot.log_density_of_new_class(frozen, rows), float)
            return density - unseen[:, None]

        return lambda rows: in_tiles(score, rows, row_tile(len(rows)))

    def novelty(self, scores: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The log Bayes factor for an unseen class, from the scores of parts with `size` rows."""
        return np.log(len(size)) - logsumexp(scores, 1)

    def portrait(self, part: Ledger) -> tuple[np.ndarray, np.ndarray]:
        """One part's mean and variances, in the features' units."""
        centre, _, shape, rate = jax.device_get(
            _one_shot.posterior(self.frozen, class_stats(part), self.place(part))
        )
        origin, unit = self.scaling
        return origin + unit * centre[0], unit**2 * (rate / shape)[0]


def class_stats(ledger: Ledger) -> ClassStats:
    size, mean, scatter = ledger.moments
    return ClassStats._make([1.0 * size, mean, scatter])
