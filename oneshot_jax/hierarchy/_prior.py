"""The priors: which constants of the hierarchy are fixed, and which are learned."""

from typing import NamedTuple, TypeAlias

from jaxtyping import Array

Number: TypeAlias = float | Array


class Gamma(NamedTuple):
    """Marks a quantity of a `Prior` as learned, with a Gamma(shape, rate) prior."""

    shape: Number = 1.0
    rate: Number = 1.0


class Exponential(NamedTuple):
    """Gives every super-category and feature its own alpha, with an Exponential(rate) prior.

    The rate is the paper's alpha0: a number, or a `Gamma` to learn it.
    """

    rate: Gamma | Number = Gamma()


class Prior(NamedTuple):
    """The prior of the hierarchy. A number fixes a quantity; a `Gamma` learns it.

    For class c in super-category k, and each feature::

        x         ~ Normal(mean[c], 1 / precision[c])
        mean[c]   ~ Normal(m[k], 1 / (nu * precision[c]))
        precision[c] ~ Gamma(alpha, alpha / t[k])
        m[k]      ~ Normal(0, 1 / tau0)
        t[k]      ~ InverseGamma(a0, a0 * scale)

    Salakhutdinov et al. (2010), section 3, whose b0 is ``a0 * scale``. The values suit features
    that are centred and have a mean variance of one. `Prior()` learns all of level 3.

    Parameters
    ----------
    nu
        How many rows' worth of weight a super-category's mean has in its classes' means.
    tau0
        The precision of the super-categories' means.
    a0
        How closely the super-categories' precisions follow `scale`.
    scale
        The typical precision. When learned, each feature has its own.
    alpha
        How closely classes' precisions follow their super-category's. One value is shared by
        all, unless this is an `Exponential`.
    concentration
        Of the Chinese restaurant process over classes; larger values favour more groups.
    variance_floor
        Added to every class's observed variance, or constant features' precisions would grow
        without bound. It is a factor ``exp(-floor * precision / 2)`` for each row, outside the
        generative model.

    Examples
    --------
    >>> Prior(nu=0.1).nu, Prior.paper().a0
    (0.1, 1.0)
    """

    nu: Gamma | Number = Gamma()
    tau0: Gamma | Number = Gamma()
    a0: Gamma | Number = Gamma(1.0, 0.01)
    scale: Gamma | Number = Gamma(1.0, 0.1)
    alpha: Gamma | Exponential | Number = Gamma(1.0, 0.01)
    concentration: Gamma | Number = Gamma()
    variance_floor: Number = 0.25

    @classmethod
    def paper(cls) -> "Prior":
        """The paper's constants, with our variance floor."""
        return cls(nu=0.1, a0=1.0, scale=1.0, alpha=Exponential(), variance_floor=0.05)
