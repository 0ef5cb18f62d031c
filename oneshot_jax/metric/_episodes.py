"""The loss of a classifier on classes that it has just been shown, by which encoders learn."""

import jax
import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, ArrayLike, Float

from ._params import Params, scaled_rows


@jax.jit
def episode_loss(
    params: Params,
    support: ArrayLike,
    support_labels: ArrayLike,
    query: ArrayLike,
    query_labels: ArrayLike,
) -> Float[Array, ""]:
    """The mean log loss of the queries, among the classes that the support rows teach::

        -mean_i log p(query_labels[i] | query[i], support)

    The support rows make new classes, as they would in `partial_fit`. They borrow from the model's
    hierarchy, and its own classes take no part. Gradients reach both sets of rows, so any JAX
    function that makes those can be trained with this loss.

    Parameters
    ----------
    params
        From `OneShotClassifier.to_jax`.
    support, query
        Rows by the features that the estimator takes.
    support_labels, query_labels
        Any integers. A query whose label the support lacks is left out, so it can be padding.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from oneshot_jax import OneShotClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> params = OneShotClassifier().fit(X[y < 9], y[y < 9]).to_jax()
    >>> jax.grad(episode_loss, 1)(params, X[:10], y[:10], X[10:40], y[10:40]).shape
    (10, 64)
    """
    support, query = scaled_rows(params, support), scaled_rows(params, query)
    taught, asked = jnp.asarray(support_labels), jnp.asarray(query_labels)
    if (taught.shape, asked.shape) != (support.shape[:1], query.shape[:1]):
        raise ValueError(
            f"Each row needs one label. There are {len(support)} support rows with labels of shape "
            f"{taught.shape}, and {len(query)} queries with {asked.shape}."
        )
    # The number of classes is not known when this compiles. So each support row has a copy of its
    # class, and the first copy counts.
    together = taught[:, None] == taught[None]
    counts = (together.argmax(1) == jnp.arange(len(taught)))[None]
    scores = params.head.taught(support, together.astype(support.dtype)).scores(query)
    own = counts & (asked[:, None] == taught[None])
    losses = logsumexp(scores, 1, where=counts) - jnp.sum(scores, 1, where=own)
    return jnp.mean(losses, where=own.any(1))
