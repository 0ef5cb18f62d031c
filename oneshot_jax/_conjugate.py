"""The paper's predictor: a diagonal Student-t, or its plug-in Gaussian, for each class."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from ._ledger import INFERRED, Ledger
from ._padding import in_tiles
from ._scaling import Scaling
from .hierarchy import ClassStats, Prior, State, _one_shot

_CLASS_TILE = 16


class ConjugatePredictor(NamedTuple):
    """Scores classes from their statistics, with level 2 frozen at one Gibbs state."""

    scaling: Scaling
    frozen: _one_shot.Inheritance
    plug_in: np.ndarray

    @classmethod
    def fit(cls, scaling: Scaling, state: State, prior: Prior, plug_in: bool) -> "ConjugatePredictor":
        groups = int(np.max(np.asarray(state.parent))) + 1
        frozen = _one_shot.freeze(state, prior.variance_floor, groups)
        return cls(scaling, jax.device_get(frozen), np.array(plug_in))

    @property
    def num_groups(self) -> int:
        return len(self.frozen.log_share) - 1

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self.scaling(x)

    def place(self, ledger: Ledger) -> np.ndarray:
        """Each part's super-category; `num_groups` stands for a new one."""
        parent, unplaced = np.minimum(ledger.group, self.num_groups), ledger.group == INFERRED
        if unplaced.any():
            choose = functools.partial(_one_shot.most_probable_parent, self.frozen)
            parent[unplaced] = in_tiles(choose, _stats(ledger.take(unplaced)), _CLASS_TILE)
        return parent

    def scorer(self, ledger: Ledger) -> Callable[[np.ndarray], np.ndarray]:
        """From embedded rows to the log odds of each part against a class not yet seen."""
        frozen, classes = jax.device_put(self.frozen), (_stats(ledger), self.place(ledger))

        def score(rows: np.ndarray) -> np.ndarray:
            def kernel(tile: tuple[ClassStats, np.ndarray]) -> jax.Array:
                return _one_shot.log_density(frozen, *tile, rows, bool(self.plug_in))

            unseen = np.asarray(_one_shot.log_density_of_new_class(frozen, rows), float)
            return in_tiles(kernel, classes, _CLASS_TILE, axis=1) - unseen[:, None]

        return lambda rows: in_tiles(score, rows, 8 if len(rows) <= 8 else 64)

    def novelty(self, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The log Bayes factor for an unseen class, from the log of the parts' mean odds."""
        return -known


def _stats(ledger: Ledger) -> ClassStats:
    size, mean, scatter = ledger.moments
    return ClassStats(1.0 * size, mean, scatter)  # type: ignore[arg-type]
