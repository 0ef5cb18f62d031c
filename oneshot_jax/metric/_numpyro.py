"""One component of the learned metric as a NumPyro model."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import ArrayLike


def numpyro_model(
    x: ArrayLike, centre: ArrayLike, within: ArrayLike, between: ArrayLike, alpha: ArrayLike
) -> None:
    """One class under one component, whose predictive the classifier has in closed form::

        precision ~ Gamma(alpha, alpha)
        mean ~ Normal(centre, between / precision)
        x_i ~ Normal(mean, within / precision)

    The sites are `precision`, `mean` and `x`.

    Parameters
    ----------
    x
        The class's embedded rows, along the component's axes.
    centre, within, between
        The component's centre and its two variances, along each of those axes.
    alpha
        The larger it is, the less the classes differ in their spread.
    """
    rows = jnp.asarray(x)
    precision = numpyro.sample("precision", dist.Gamma(alpha, alpha))
    mean = numpyro.sample("mean", dist.Normal(centre, jnp.sqrt(between / precision)).to_event(1))
    row = dist.Normal(
        jnp.broadcast_to(mean, rows.shape), jnp.sqrt(within / precision).reshape(1, -1)
    )
    with numpyro.plate("rows", len(rows)):
        numpyro.sample("x", row.to_event(1), obs=rows)
