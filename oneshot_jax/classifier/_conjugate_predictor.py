"""The paper's predictor: a diagonal Student-t, or its plug-in Gaussian, for each class."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp

from .._core import in_tiles, pad
from ..hierarchy import (
    ClassStats,
    Inheritance,
    Prior,
    State,
    freeze,
    inherited_posterior,
    log_density_of_classes,
    log_density_of_new_class,
    most_probable_parent,
)
from ..metric import member_moments
from ._prototypes import INFERRED, Prototypes
from ._scaling import Scaling

_CLASS_TILE = 16


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ConjugateHead:
    """The paper's `metric.Head`."""

    frozen: Inheritance
    stats: ClassStats
    parent: jax.Array | np.ndarray
    plug_in: bool = dataclasses.field(metadata={"static": True})

    def scores(self, x: jax.Array, odds: bool = True) -> jax.Array:
        density = log_density_of_classes(self.frozen, self.stats, self.parent, x, self.plug_in)
        return density - log_density_of_new_class(self.frozen, x)[:, None] if odds else density

    def novelty(self, x: jax.Array, scores: jax.Array, count: jax.Array) -> jax.Array:
        return jnp.log(count) - logsumexp(scores, 1)

    def taught(self, x: jax.Array, member: jax.Array) -> "ConjugateHead":
        stats = ClassStats(*member_moments(x, member))
        parent = most_probable_parent(self.frozen, jax.lax.stop_gradient(stats))
        return dataclasses.replace(self, stats=stats, parent=parent)


class ConjugatePredictor(NamedTuple):
    """Scores classes from their statistics, with level 2 frozen at one Gibbs state."""

    scaling: Scaling
    frozen: Inheritance
    plug_in: np.ndarray
    parent: np.ndarray
    """The super-category of each class that `fit` saw."""

    @classmethod
    def fit(
        cls, scaling: Scaling, state: State, prior: Prior, plug_in: bool
    ) -> "ConjugatePredictor":
        parent = np.asarray(state.parent, int)
        frozen = freeze(state, prior.variance_floor, int(parent.max()) + 1)
        return cls(scaling, jax.device_get(frozen), np.array(plug_in), parent)

    @property
    def least_room(self) -> int:
        return _CLASS_TILE

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self.scaling.apply(x)

    def place(self, prototypes: Prototypes) -> np.ndarray:
        """Each prototype's super-category; one past the last stands for a new one."""
        parent = prototypes.known_parents(self.parent)
        unplaced = parent == INFERRED
        if unplaced.any():
            choose = functools.partial(most_probable_parent, self.frozen)
            parent[unplaced] = in_tiles(
                choose, prototype_stats(prototypes.take(unplaced)), _CLASS_TILE
            )
        return parent

    def head(self, prototypes: Prototypes, room: int) -> ConjugateHead:
        """The prototypes, and then empty ones to make `room`."""
        stats = ClassStats._make(pad(np.asarray(v), room) for v in prototype_stats(prototypes))
        parent = pad(self.place(prototypes), room)
        return ConjugateHead(self.frozen, stats, parent, bool(self.plug_in))

    def mean_and_variance(self, prototype: Prototypes) -> tuple[np.ndarray, np.ndarray]:
        """One prototype's mean and variances, in the features' units."""
        centre, _, shape, rate = jax.device_get(
            inherited_posterior(self.frozen, prototype_stats(prototype), self.place(prototype))
        )
        origin, unit = self.scaling
        return origin + unit * centre[0], unit**2 * (rate / shape)[0]


def prototype_stats(prototypes: Prototypes) -> ClassStats:
    size, mean, scatter = prototypes.moments
    return ClassStats._make([1.0 * size, mean, scatter])
