"""A two-level partition of rows, and what its moves need from a model.

A partition's log probability has a term for each class and a term for each super-category. A
super-category's term depends only on its sufficient statistics, `group_stats`, which are the sum of
a contribution from each of its classes. The first statistic is its number of customers in the upper
Chinese restaurant process: rows in one model, and classes in the other.

Super-categories have numbered slots. The empty slots share the weight of a new super-category
equally, which is exact while some slot stays empty.
"""

from typing import Any, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray


class Sums(NamedTuple):
    """Classes' statistics in the form that adds up."""

    size: Float[Array, "*classes"]
    labelled: Float[Array, "*classes"]
    """How many of those rows came with a label, and never move."""
    total: Float[Array, "*classes features"]
    squares: Float[Array, "*classes features"]

    @classmethod
    def by_label(
        cls, x: Float[Array, "rows features"], label: Int[Array, " rows"], classes: int
    ) -> "Sums":
        """Classes of unlabelled rows. A row whose label is -1 is in none."""
        size, total, squares = (
            jax.ops.segment_sum(value, label, classes) for value in (jnp.ones(len(x)), x, x**2)
        )
        return cls(size, jnp.zeros_like(size), total, squares)

    def plus(self, other: "Sums", factor: Array | float = 1.0) -> "Sums":
        return Sums(*(a + b for a, b in zip(self, other.times(factor), strict=True)))

    def times(self, factor: Array | float) -> "Sums":
        """By one factor, or by one for each class."""
        factor = jnp.broadcast_to(factor, self.size.shape)
        return Sums(*(v * (factor if v.ndim == factor.ndim else factor[..., None]) for v in self))

    def tidied(self) -> "Sums":
        """Without what rounding has left in the empty classes."""
        return self.times(1.0 * (self.size > 0))

    def padded(self, extra: int) -> "Sums":
        return Sums(*(jnp.concatenate([v, jnp.zeros((extra, *v.shape[1:]))]) for v in self))

    def take(self, index: Any) -> "Sums":
        return Sums(*(value[index] for value in self))

    def mean(self) -> Array:
        return self.total / jnp.maximum(self.size, 1)[..., None]


class Observations(NamedTuple):
    """The data. Known classes fill the first slots of `known`, and the rest are zero."""

    x: Float[Array, "rows features"]
    rows: Int[Array, ""]
    """How many rows of `x` are not padding."""
    known: Sums


class Partition(NamedTuple):
    label: Int[Array, " rows"]
    """Each row's class slot; -1 for padding, and before the first sweep."""
    parent: Int[Array, " classes"]
    """Each class's super-category slot; arbitrary for an empty class."""


class Overflow(NamedTuple):
    """Whether more slots were needed."""

    classes: Bool[Array, ""]
    groups: Bool[Array, ""]


class Model(Protocol):
    """The terms of the log probability. Those of empty classes and groups are zero."""

    @property
    def concentration(self) -> Array:
        """Of the upper restaurant."""

    def class_term(self, sums: Sums, parent: Int[Array, " choices"]) -> Float[Array, " choices"]:
        """Each class's term under its parent, or a list of one class's under several."""

    def contribution(self, sums: Sums) -> Float[Array, "*classes statistics"]:
        """What each class adds to its super-category's statistics."""

    def group_term(self, group_stats: Float[Array, "groups statistics"]) -> Float[Array, " groups"]:
        """Each super-category's term."""

    def row_scores(
        self, x: Float[Array, "rows features"], sums: Sums, parent: Array, group_stats: Array
    ) -> Float[Array, "rows classes"]:
        """What all the terms gain if one row alone joins each class, up to a constant."""

    def precision(self) -> Float[Array, " features"] | Float[Array, ""]:
        """Roughly that of a class's rows, from which splits are proposed."""

    def resampled(self, key: PRNGKeyArray, sums: Sums, parent: Array) -> tuple[Self, Array]:
        """The model and the parents, after moves of whatever is not integrated out."""


def class_sums(data: Observations, label: Array) -> Sums:
    """Each slot's labelled and unlabelled rows together."""
    return data.known.plus(Sums.by_label(data.x, label, len(data.known.size)))


def group_statistics(model: Model, sums: Sums, parent: Array, groups: int) -> Array:
    return jax.ops.segment_sum(model.contribution(sums), parent, groups)


def upper_terms(model: Model, group_stats: Array) -> Float[Array, " terms"]:
    """Each super-category's term, and one for the normaliser and the numbering of slots."""
    customers = group_stats[:, 0]
    whole = gammaln(jnp.sum(customers == 0) + 1.0) - gammaln(model.concentration + customers.sum())
    return jnp.append(model.group_term(group_stats), whole)


def log_terms(model: Model, sums: Sums, parent: Array, groups: int) -> Float[Array, " terms"]:
    """They sum to the log probability. Float32 needs each one's change to be taken first."""
    upper = upper_terms(model, group_statistics(model, sums, parent, groups))
    return jnp.append(model.class_term(sums, parent), upper)


def log_slot_share(group_stats: Array) -> Float[Array, " groups"]:
    """Zero for a slot in use; for an empty one, its share of a new super-category's weight."""
    empty = group_stats[:, 0] == 0
    return jnp.where(empty, -jnp.log(jnp.maximum(empty.sum(), 1)), 0)


def log_placements(model: Model, group_stats: Array, one: Sums, parent: Array) -> Array:
    """What the log probability gains when one more class is put under each of `parent`."""
    contribution, customers = model.contribution(one), model.concentration + group_stats[:, 0].sum()
    group = model.group_term(group_stats[parent] + contribution[None]) - model.group_term(
        group_stats[parent]
    )
    # The restaurant's normaliser. A class and its two halves add up to the same value of it.
    restaurant = gammaln(customers) - gammaln(customers + contribution[0])
    own = model.class_term(one.take(None), parent)
    return own + group + log_slot_share(group_stats)[parent] + restaurant
