"""How each of the two models starts a chain, and adapts while it warms up."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from ... import hierarchy
from ..._core import pad
from .chain import DiscoveryOptions
from .kernels import NestedModel, Observations, Sums, TemperedModel, as_stats

# The penalty of a class is what a familiar class of the typical size would gain by splitting,
# times a factor. That rises from 0.7 to 1.3 with the size, as the prior on a class's mean, which
# also resists a split, comes to count for less.
_LEAST_FACTOR, _MOST_FACTOR, _HALFWAY_ROWS, _EXTRA_ROWS = 0.7, 1.3, 60, 4
# The penalty rises from zero over this share of the warm-up. Classes open readily while it is low,
# and merging them later is far easier than cutting them out of known ones.
_RISE = 0.7
_LEAST_SIGNAL = 0.05


class TemperedSchedule(NamedTuple):
    """Estimates the variances and the penalty of a class from the partition, during the warm-up."""

    group_share: float
    temperature: float
    within: float
    signal: float
    """First guesses at the variance within a class, and at that of class means relative to it."""
    split_gain: float
    expected_size: float
    """How many of the unlabelled rows a class is expected to have, whatever the partition."""
    granularity: float

    def start(
        self, key: jax.Array, data: Observations, parent: np.ndarray, groups: int
    ) -> TemperedModel:
        return self._model(self.within, self.signal, 0)

    def warmed(self, model: TemperedModel, sums: Sums, share: float) -> TemperedModel:
        size, labelled, total, squares = (np.asarray(v, float)[sums.size > 0] for v in sums)
        mean = total / size[:, None]
        # One imagined row keeps the first guesses in force while every class has a single row.
        scatter = np.maximum(squares - total * mean, 0).mean(1).sum()
        within = (scatter + self.within) / (np.sum(size - 1) + 1)
        signal = (size @ (mean**2).mean(1) - within * len(size)) / size.sum() / within
        penalty = self._penalty(np.mean(size - labelled, where=size > labelled), share)
        return self._model(within, max(signal, _LEAST_SIGNAL), penalty)

    def grown(self, key: jax.Array, model: TemperedModel, groups: int) -> TemperedModel:
        return model

    def _penalty(self, size: float, share: float) -> float:
        # The partition's own sizes would let a chain that splits too finely go on doing so.
        size = max(size, self.expected_size)
        factor = _LEAST_FACTOR + (_MOST_FACTOR - _LEAST_FACTOR) * size / (size + _HALFWAY_ROWS)
        # At one a row, it is the penalty of another component in a mixture with equal weights.
        each_row = max(1, factor * self.split_gain) / self.temperature
        return each_row * (size + _EXTRA_ROWS) * min(1, share / _RISE) ** 2 / self.granularity

    def _model(self, within: float, signal: float, penalty: float) -> TemperedModel:
        between = (1 - self.group_share) * signal, self.group_share * signal
        values = np.array(
            [within, *between, self.temperature, penalty, 1.0], jnp.result_type(float)
        )
        return TemperedModel(*values)


class NestedSchedule(NamedTuple):
    """Starts levels 2 and 3 from the known classes, or from all rows as one class."""

    prior: hierarchy.Prior

    @classmethod
    def checked(cls, prior: hierarchy.Prior, options: DiscoveryOptions) -> Self:
        if options.granularity != 1:
            raise ValueError(
                "The paper's exact model has no granularity. Set its prior's concentration instead."
            )
        return cls(prior)

    def start(
        self, key: jax.Array, data: Observations, parent: np.ndarray, groups: int
    ) -> NestedModel:
        known = data.known
        if len(parent) == 0:
            known = Sums.by_label(data.x[: data.rows], jnp.zeros(data.rows, int), len(known.size))
        prior = jax.tree.map(lambda value: jnp.asarray(value, float), self.prior)
        state = hierarchy.init(key, as_stats(known), prior, pad(parent, len(known.size)), groups)
        return NestedModel(state.groups, state.hyper, prior)

    def warmed(self, model: NestedModel, sums: Sums, share: float) -> NestedModel:
        return model

    def grown(self, key: jax.Array, model: NestedModel, groups: int) -> NestedModel:
        return model.grown(key, groups)
