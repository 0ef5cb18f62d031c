"""A number's node: a Normal-Gamma regression on its parents, and Student-t noise.

The work is done by the library whose arrays are given, so JAX traces it and NumPy compiles nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from jax.scipy import special as jax_special
from jaxtyping import Float
from scipy import special

from .._core import matmul

# The Gamma prior on the noise's precision. It is nearly flat in the logarithm.
SHAPE, RATE = 0.5, 1e-8


class NumberStats(NamedTuple):
    """All that a number's node needs from the rows. Leading axes are a batch.

    Attributes
    ----------
    gram
        The sums of products of the features and, last, the child.
    sums
        The sums of the same in each group. A group is one value of a categorical parent.
    counts
        Each group's rows.
    rows
        All the rows.
    """

    gram: Float[Any, "*batch terms terms"]
    sums: Float[Any, "*batch groups terms"]
    counts: Float[Any, "*batch groups"]
    rows: Float[Any, "*#batch"]


class NumberPosterior(NamedTuple):
    """The Normal-Gamma posterior of a number's node.

    Attributes
    ----------
    slopes, offsets
        The means of the features' coefficients, and of the groups' offsets.
    slope_variance, offset_variance
        Their variances, as multiples of the noise's.
    shape, rate
        Of the Gamma distribution of the noise's precision.
    log_evidence
        log p(child | parents).
    """

    slopes: Float[Any, "*batch features"]
    offsets: Float[Any, "*batch groups"]
    slope_variance: Float[Any, "*batch features"]
    offset_variance: Float[Any, "*batch groups"]
    shape: Float[Any, "*#batch"]
    rate: Float[Any, "*batch"]
    log_evidence: Float[Any, "*batch"]


def normal_gamma(
    stats: NumberStats,
    precision: Float[Any, "*batch features"],
    offset_precision: Float[Any, "*batch"],
    shape: float = SHAPE,
    rate: float = RATE,
) -> NumberPosterior:
    """The posterior and the evidence of a number, given its parents. It works under `jit`.

    A row of group g with features x has y ~ Normal(x b + m_g, 1 / tau), where::

        tau ~ Gamma(shape, rate)
        b_k ~ Normal(0, 1 / (precision_k tau))
        m_g ~ Normal(0, 1 / (offset_precision tau))

    The offsets are the class means of Salakhutdinov et al. (2010), and `offset_precision` is their
    nu. They are eliminated first, so the cost is linear in the groups.

    Parameters
    ----------
    stats
        The rows' sums.
    precision, offset_precision
        How many rows the priors of the coefficients and of the offsets are worth.
    shape, rate
        Of the prior on the noise's precision.

    Examples
    --------
    >>> rows = np.array([[1.0, 4.0], [1.0, -4.0]])  # a constant and the child, in two groups
    >>> stats = NumberStats(rows.T @ rows, rows, np.ones(2), np.array(2.0))
    >>> normal_gamma(stats, np.ones(1), np.array(1 / 3)).offsets.round(2).tolist()
    [3.0, -3.0]
    """
    xp = stats.gram.__array_namespace__()
    pooled = stats.counts + offset_precision[..., None]
    means = stats.sums / pooled[..., None]
    gram = stats.gram - _product(stats.sums.mT, means)
    identity = xp.broadcast_to(xp.eye(precision.shape[-1]), gram[..., :-1, :-1].shape)
    curvature = gram[..., :-1, :-1] + identity * precision[..., None]
    inverse = xp.linalg.inv(curvature)
    slopes = (inverse * gram[..., -1:, :-1]).sum(-1)
    unexplained = xp.maximum(gram[..., -1, -1] - (slopes * gram[..., -1, :-1]).sum(-1), 0)
    log_determinant = (
        xp.linalg.slogdet(curvature)[1]
        - xp.log(precision).sum(-1)
        + xp.log(pooled / offset_precision[..., None]).sum(-1)
    )
    gammaln = (special if xp is np else jax_special).gammaln
    new_shape, new_rate = shape + stats.rows / 2, rate + unexplained / 2
    return NumberPosterior(
        slopes,
        means[..., -1] - (means[..., :-1] * slopes[..., None, :]).sum(-1),
        xp.linalg.diagonal(inverse),
        1 / pooled + (_product(means[..., :-1], inverse) * means[..., :-1]).sum(-1),
        new_shape,
        new_rate,
        (gammaln(new_shape) - math.lgamma(shape) + shape * math.log(rate))
        - new_shape * xp.log(new_rate)
        - (log_determinant + stats.rows * math.log(2 * math.pi)) / 2,
    )


def _product(left: Any, right: Any) -> Any:
    return left @ right if isinstance(left, np.ndarray) else matmul(left, right)


def log_student(residual: Float[Any, "*shape"], freedom: int) -> Float[Any, "*shape"]:
    """The log density of the standard Student-t distribution."""
    xp = residual.__array_namespace__()
    peak = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
    return (peak - math.log(freedom * math.pi) / 2) - (freedom + 1) / 2 * xp.log1p(
        residual * residual / freedom
    )


def log_student_mass(
    low: Float[Any, "*shape"], high: Float[Any, "*shape"], freedom: int
) -> Float[Any, "*shape"]:
    """The log probability of an interval under the standard Student-t distribution.

    A recorded number stands for all those that round to it, and a pile at zero for many more.
    It works under `jit`.

    Parameters
    ----------
    low, high
        The interval's ends, which may be infinite.
    freedom
        The degrees of freedom. It must be even, for which the distribution function is a finite
        sum. Static under `jit`.

    Examples
    --------
    >>> np.exp(log_student_mass(np.array([-np.inf, -2.776]), np.array([0, 2.776]), 4)).round(3)
    array([0.5 , 0.95])
    """
    if freedom < 2 or freedom % 2:
        raise ValueError(f"freedom must be even and positive, not {freedom}.")
    xp = low.__array_namespace__()
    low, high = xp.clip(low, -1e9, 1e9), xp.clip(high, -1e9, 1e9)

    def centred(t: Any) -> Any:
        spread = freedom + t * t
        cosine, total = freedom / spread, 1.0
        for k in range(freedom // 2 - 1, 0, -1):
            total = 1 + total * cosine * ((2 * k - 1) / (2 * k))
        return total * t / xp.sqrt(spread) / 2

    mass, least = centred(high) - centred(low), 1e3 * xp.finfo(low.dtype).eps
    # Where the difference is lost in rounding, the density at the nearer end gives the mass.
    near = xp.clip(0 * low, low, high)
    reach = (freedom + near * near) / (freedom * xp.maximum(xp.abs(near), 1))
    width = -reach * xp.expm1(-xp.maximum(high - low, 1e-30) / reach)
    return xp.where(
        mass > least, xp.log(xp.maximum(mass, least)), log_student(near, freedom) + xp.log(width)
    )
