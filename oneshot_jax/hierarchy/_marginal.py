"""The likelihood of level 2 with level 1 integrated out.

For one class and feature it is proportional to

    rate^alpha / B(alpha, n / 2) / (rate + scatter / 2 + weight * gap^2 / 2)^(alpha + n / 2)

where rate = alpha / precision, and gap is the distance between the class's and the group's means.
Both powers are taken relative to a typical rate. Their logarithms are then small, and float32
keeps the differences between groups when summing over many features and rows.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from .._core import log1p, log_beta, row_sums
from ._state import ClassStats, Groups, Hyper, rows_of


class Evidence(NamedTuple):
    """The classes' side of the likelihood. Arrays are (classes, 1) or (classes, features)."""

    half_count: Array
    weight: Array
    """nu n / (nu + n): the precision of `mean` about level 2, over the class's precision."""
    mean: Array
    half_scatter: Array
    """With the variance floor."""


def class_evidence(stats: ClassStats, nu: Array, floor: ArrayLike) -> Evidence:
    """Padding is given one row, to keep it finite; callers mask it."""
    count = jnp.maximum(stats.count, 1)[:, None]
    half_scatter = (stats.scatter + count * floor) / 2
    return Evidence(count / 2, nu * count / (nu + count), stats.mean, half_scatter)


def log_marginal(
    evidence: Evidence, groups: Groups, hyper: Hyper, choices: Int[Array, "choices classes"]
) -> Float[Array, "choices classes"]:
    """log p(a class's rows | level 2 of a chosen group), less a term that all groups share."""
    half_count, weight, mean, half_scatter = (value[None] for value in evidence)
    rate = groups.alpha / groups.precision
    typical = (1 if groups.alpha.ndim else groups.alpha) / hyper.scale[None]
    log_rate = row_sums(groups.alpha * jnp.log(rate / typical))
    centre, _, alpha = rows_of(groups, choices)
    excess = (rate - typical)[choices] + weight / 2 * (mean - centre) ** 2
    misfit = (alpha + half_count) * log1p(excess / (typical[None] + half_scatter))
    if alpha.ndim:
        misfit += alpha * log1p(half_scatter / typical[None]) + log_beta(alpha, half_count)
    return log_rate[choices] - row_sums(misfit)
