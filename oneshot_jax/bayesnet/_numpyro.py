"""The Dirichlet Bayes net and a number's node as NumPyro models, and the graph sampler's kernel."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import gammaln, logsumexp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .._core import Sweeps, matmul
from ._counts import GAP, Rows, count_levels, merged_rows
from ._distributions import CountsOfOneType, TableCoordinates
from ._number import RATE, SHAPE
from ._prior import Prior, log_set_weight
from ._sampler import State, init, step
from ._scores import Scores, log_joint, membership

_MOST_CELLS = 10_000_000


def numpyro_model(
    codes: Int[np.ndarray, "rows columns"],
    sizes: Sequence[int] | np.ndarray,
    prior: Prior,
    parents: Sequence[Sequence[int]] | np.ndarray,
    *,
    continuous: bool = False,
    collapsed: bool = False,
    observed: bool = True,
) -> None:
    """The Bayes net given a graph: Maas and Kemp (2009), figure 3.

    Node i has the sites `coordinates_i`, its table in a form that NUTS can move in; `table_i`, the
    probabilities, averaged over `types_i`; and `counts_i`. They have a row for each combination of
    the parents' values that occurs, in sorted order.

    Parameters
    ----------
    codes, sizes
        As for `family_scores`. They decide the shapes, so they cannot be traced.
    prior
        One without back-off, which is not a generative model.
    parents
        For each column, its parents' numbers. Any -1 is skipped, as in `Scores`.
    continuous
        Each node's type is summed out. If true, it has a site `lambda_i` instead, which is
        log-uniform between the least and the greatest of the prior's concentrations.
    collapsed
        Integrate out the tables. With the types summed out too, the log density is `log_joint`.
    observed
        If false, the counts are drawn, given the parents' cells, as `Predictive` needs.

    Examples
    --------
    >>> from numpyro.infer import Predictive
    >>> codes, draw = np.array([[0, 0], [1, 2], [1, 2]]), Predictive(numpyro_model, num_samples=5)
    >>> draws = draw(jax.random.key(0), codes, [2, 3], Prior.paper(), [[], [0]], observed=False)
    >>> draws["table_1"].shape, draws["counts_1"].sum(-1)[0].tolist()
    ((5, 2, 3), [1, 2])
    """
    if prior.back_off:
        raise ValueError("Back-off is not a generative model. Use Prior.paper(), standard or grid.")
    rows, sets = merged_rows(codes, sizes), _checked_graph(parents, len(sizes))
    numpyro.factor("graph", sum(log_set_weight(prior, len(sets), len(s)) for s in sets))
    lambdas = jnp.array(prior.concentrations)
    least, greatest = min(prior.concentrations), max(prior.concentrations)

    for node, size in enumerate(rows.sizes.tolist()):
        if size == 1:
            continue
        counts = dense_counts(rows, node, sets[node])
        totals = counts.sum(1)
        if continuous and least < greatest:
            lambdas = jnp.asarray(
                numpyro.sample(f"lambda_{node}", dist.LogUniform(least, greatest))
            )[None]
        if collapsed:
            cells = gammaln(counts[None] + lambdas[:, None, None]).sum((1, 2))
            contexts = gammaln(totals[None] + size * lambdas[:, None]).sum(1)
            empty = len(totals) * gammaln(size * lambdas) - counts.size * gammaln(lambdas)
            numpyro.factor(f"rows_{node}", logsumexp(cells - contexts + empty, b=1 / len(lambdas)))
            continue
        table = TableCoordinates(lambdas, counts)
        place = jnp.asarray(numpyro.sample(f"coordinates_{node}", table))
        rows_given = CountsOfOneType(table.log_by_type(place), table.log_tables(place), totals)
        drawn = numpyro.sample(f"counts_{node}", rows_given, obs=counts if observed else None)
        types = jax.nn.softmax(rows_given.log_by_type(drawn))
        numpyro.deterministic(f"types_{node}", types)
        numpyro.deterministic(
            f"table_{node}", (types[:, None, None] * jnp.exp(rows_given.log_tables)).sum(0)
        )


def number_model(
    features: Float[Array, "rows features"],
    groups: Int[np.ndarray, " rows"],
    child: Float[Array, " rows"] | None,
    precision: Float[Array, " features"],
    offset_precision: float,
    *,
    shape: float = SHAPE,
    rate: float = RATE,
    freedom: float | None = None,
) -> None:
    """A number's node, with the sites `noise_precision`, `slopes`, `offsets` and `child`.

    Parameters
    ----------
    features
        What the numeric parents give each row, such as a constant, a line and its bends.
    groups
        Each row's value of a categorical parent, numbered from zero. It cannot be traced.
    child
        The number, or None to draw it.
    precision, offset_precision, shape, rate
        As for `normal_gamma`.
    freedom
        The degrees of freedom of Student-t noise. With None the noise is Normal, and
        `normal_gamma` gives the posterior in closed form.

    Examples
    --------
    >>> from numpyro.infer import Predictive
    >>> draw, groups = Predictive(number_model, num_samples=5), np.array([0, 0, 1])
    >>> draws = draw(jax.random.key(0), jnp.ones((3, 1)), groups, None, jnp.ones(1), 0.1, rate=1.0)
    >>> draws["offsets"].shape, draws["child"].shape
    ((5, 2), (5, 3))
    """
    scale = jnp.asarray(numpyro.sample("noise_precision", dist.Gamma(shape, rate))) ** -0.5
    slopes = numpyro.sample("slopes", dist.Normal(0, scale * precision**-0.5).to_event(1))
    offset = dist.Normal(0, scale * offset_precision**-0.5).expand((int(groups.max()) + 1,))
    offsets = jnp.asarray(numpyro.sample("offsets", offset.to_event(1)))
    mean = matmul(features, jnp.asarray(slopes)) + offsets[groups]
    noise = dist.Normal(mean, scale) if freedom is None else dist.StudentT(freedom, mean, scale)
    numpyro.sample("child", noise.to_event(1), obs=child)


def dense_counts(rows: Rows, child: int, parents: list[int]) -> Int[np.ndarray, "contexts values"]:
    if (rows.codes == GAP).any():
        raise ValueError("The NumPyro model needs rows without gaps.")
    (level,) = count_levels(rows, child, np.array([parents], int), back_off=False)
    if len(level.total) * rows.sizes[child] > _MOST_CELLS:
        raise ValueError(f"Column {child}'s table would have over {_MOST_CELLS:,} cells.")
    counts = np.zeros((len(level.total), rows.sizes[child]), int)
    counts[level.context, level.values[-1]] = level.count
    return counts


def _checked_graph(parents: Sequence[Sequence[int]] | np.ndarray, columns: int) -> list[list[int]]:
    sets = [[int(parent) for parent in given if parent >= 0] for given in parents]
    placed: set[int] = set()
    for _ in sets:
        placed |= {node for node, needed in enumerate(sets) if placed.issuperset(needed)}
    if len(sets) != columns or len(placed) != columns:
        raise ValueError(f"parents must give an acyclic graph on the {columns} columns.")
    return sets


class GibbsKernel(Sweeps):
    """The sweep of `step`, for `numpyro.infer.MCMC`.

    `run(key, scores)` samples `edge`, parent by child, and `log_joint`.

    Examples
    --------
    >>> from numpyro.infer import MCMC
    >>> from oneshot_jax.bayesnet import family_scores
    >>> mcmc = MCMC(GibbsKernel(), num_warmup=10, num_samples=20, progress_bar=False)
    >>> scores = family_scores(np.array([[0, 0], [1, 1]] * 20), [2, 2], Prior.paper())
    >>> mcmc.run(jax.random.key(0), scores)
    >>> int(mcmc.get_samples()["edge"].sum())
    20
    """

    def _start(self, key: PRNGKeyArray, scores: Scores) -> State:
        return init(key, scores)

    def _step(self, key: PRNGKeyArray, state: State, scores: Scores) -> State:
        return step(key, state, scores)[0]

    def _sites(self, state: State, scores: Scores) -> dict[str, Array]:
        edge = membership(scores)[jnp.arange(len(state.graph)), state.graph].T
        return {"edge": edge.astype(jnp.int8), "log_joint": log_joint(state.graph, scores)}
