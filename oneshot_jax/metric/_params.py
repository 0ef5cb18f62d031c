"""A fitted classifier's parameters, and the functions from raw features to its answers."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax.nn import log_softmax, logsumexp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

# Rows further out than this many standard deviations would overflow float32 when squared.
FARTHEST = 1e9


class Head(Protocol):
    """A pytree that scores centred and scaled rows against prototypes."""

    def scores(self, x: Array, odds: bool = True) -> Array:
        """Each prototype's log odds against a class not yet seen, or else its log density."""

    def novelty(self, x: Array, scores: Array, count: Array) -> Array:
        """The log Bayes factor for no known class, from the scores of `count` prototypes."""

    def taught(self, x: Array, member: Array) -> "Head":
        """With new classes in place of its own. `member` is classes by rows, and zero or one."""


class Params(NamedTuple):
    """A fitted classifier as a pytree of arrays. Its fields may change between releases."""

    origin: Array
    unit: Array
    head: Head
    has_rows: Bool[Array, " prototypes"]
    members: Int[Array, "classes most"] | None
    """Each class's prototypes, and then -1. It is None if every class has one."""
    prior_odds: Float[Array, ""]
    """The log odds of no known class, before a row is seen."""


def scaled_rows(params: Params, x: ArrayLike) -> Float[Array, "rows features"]:
    """Raw features along the last axis, as the head takes them."""
    x = jnp.asarray(x)
    if x.shape[-1:] != params.origin.shape:
        raise ValueError(f"The model takes {len(params.origin)} features, and x is {x.shape}.")
    rows = (x.reshape(-1, x.shape[-1]) - params.origin[None]) / params.unit.reshape(1, -1)
    return jnp.clip(rows, -FARTHEST, FARTHEST)


@jax.jit
def answers(params: Params, x: ArrayLike) -> tuple[Array, Array]:
    """`scores` and `novelty_score`, which share their work."""
    x = jnp.asarray(x)
    rows = scaled_rows(params, x)
    each = jnp.where(params.has_rows[None], params.head.scores(rows), -jnp.inf)
    novelty = params.prior_odds + params.head.novelty(rows, each, params.has_rows.sum())
    if params.members is not None:
        counts = ((params.members >= 0) & params.has_rows[params.members])[None]
        # A sum of nothing but minus infinity would have no gradient.
        least = jnp.finfo(each.dtype).min
        merged = logsumexp(jnp.where(counts, each[:, params.members], least), 2)
        each = jnp.where(counts.any(2), merged, -jnp.inf)
    return each.reshape(*x.shape[:-1], each.shape[1]), novelty.reshape(x.shape[:-1])


def scores(params: Params, x: ArrayLike) -> Float[Array, "*rows classes"]:
    """Each class's log odds against a class not yet seen::

        s_c(x) = a_c (log p(x | c) - log p(x | a class without rows)) + b_c

    Calibration gives a_c and b_c. They are one and zero for the paper's model.

    Parameters
    ----------
    params
        From `OneShotClassifier.to_jax`.
    x
        The features that the estimator takes, along the last axis, in the order of its fit.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from oneshot_jax import OneShotClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> params = OneShotClassifier().fit(X[y < 9], y[y < 9]).to_jax()
    >>> scores(params, X[:5]).shape
    (5, 9)
    """
    return answers(params, x)[0]


def log_proba(params: Params, x: ArrayLike) -> Float[Array, "*rows classes"]:
    """The log probability of each of the model's `classes_`, given that the row is of one::

        log p(c | x) = s_c(x) - log sum_k exp s_k(x)

    The parameters are those of `scores`, which gives s.
    """
    return log_softmax(scores(params, x), -1)


def novelty_score(params: Params, x: ArrayLike) -> Float[Array, " *rows"]:
    """The log odds that each row belongs to no known class, with `novelty_prior` included.

    The parameters are those of `scores`.
    """
    return answers(params, x)[1]
