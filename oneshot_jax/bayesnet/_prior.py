"""The priors on a node's table and on graphs."""

import itertools
import math
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float


class Prior(NamedTuple):
    """Each node takes one combination of these settings, and all are equally likely beforehand.

    Parameters
    ----------
    concentrations
        Without back-off, the paper's lambda: a row of a node's table is Dirichlet, with lambda for
        each value. With back-off, the weight in rows of the table that has one parent less.
    discounts
        How much each value that a context has shown gives up to that table. Back-off only.
    back_off
        The concentrations of the tables with fewer parents, or nothing for the Dirichlet prior.
    sparse
        Whether a set of k parents has weight 1 / C(columns - 1, k). Otherwise all graphs are equal.

    Examples
    --------
    >>> Prior.paper().concentrations
    (1.0, 0.01)
    """

    concentrations: tuple[float, ...] = (0.01, 0.1, 1.0, 10.0, 100.0)
    discounts: tuple[float, ...] = (0.0, 0.25, 0.5)
    back_off: tuple[float, ...] = (0.1, 1.0, 10.0)
    sparse: bool = True

    @classmethod
    def standard(cls) -> Self:
        """The standard Bayes net: every row of every table is uniform beforehand."""
        return cls((1.0,), (0.0,), (), sparse=False)

    @classmethod
    def paper(cls) -> Self:
        """The type-learning model of Maas and Kemp (2009)."""
        return cls((1.0, 0.01), (0.0,), (), sparse=False)

    @classmethod
    def grid(cls) -> Self:
        """The paper's type-free variant, with lambda in half decades from 1e-4 to 10."""
        return cls(tuple(10 ** (half / 2) for half in range(-8, 3)), (0.0,), (), sparse=True)


def settings(prior: Prior) -> Float[np.ndarray, "3 concentrations discounts lower"]:
    """Every combination of concentration, discount and lower concentration."""
    axes = prior.concentrations, prior.discounts, prior.back_off or (1.0,)
    return np.array(list(itertools.product(*axes))).T.reshape(3, *map(len, axes))


def log_set_weight(prior: Prior, columns: int, parents: int) -> float:
    """The unnormalised log prior of one set of parents."""
    return -math.log(math.comb(columns - 1, parents)) if prior.sparse else 0.0
