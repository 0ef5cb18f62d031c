"""The hierarchy's generative model in NumPy, written apart from the kernels that it checks."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from oneshot_jax.hierarchy import ClassStats, Exponential, Gamma, Groups, Hyper, Prior, State

# Tighter than the presets, whose prior draws leave the range of floats. No floor: it is
# not part of the generative model.
PRIORS = {
    "default": Prior(
        nu=Gamma(4.0, 4.0),
        tau0=Gamma(4.0, 4.0),
        a0=Gamma(6.0, 1.5),
        scale=Gamma(4.0, 3.0),
        alpha=Gamma(6.0, 1.5),
        variance_floor=0.0,
    ),
    "paper": Prior.paper()._replace(
        tau0=Gamma(4.0, 4.0), a0=3.0, alpha=Exponential(Gamma(10.0, 200.0)), variance_floor=0.0
    ),
}


def draw_state(
    rng: np.random.Generator, prior: Prior, classes: int, features: int, parent: Any = None
) -> State:
    def level3(given: Any, size: Any = ()) -> Any:
        if isinstance(given, Gamma):
            return rng.gamma(given.shape, 1 / given.rate, size)
        return np.full(size, given)

    per_feature = isinstance(prior.alpha, Exponential)
    hyper = Hyper(
        nu=level3(prior.nu),
        tau0=level3(prior.tau0),
        a0=level3(prior.a0),
        scale=level3(prior.scale, features),
        alpha0=level3(prior.alpha.rate if per_feature else 1.0),
        concentration=level3(prior.concentration),
    )
    if parent is None:
        parent = np.zeros(classes, int)
        for c in range(1, classes):
            weights = np.append(np.bincount(parent[:c]), hyper.concentration)
            parent[c] = rng.choice(len(weights), p=weights / weights.sum())
    size = (classes, features)
    groups = Groups(
        rng.normal(0, hyper.tau0**-0.5, size),
        hyper.a0 * hyper.scale / rng.gamma(hyper.a0, 1, size),
        rng.exponential(1 / hyper.alpha0, size) if per_feature else level3(prior.alpha),
    )
    alpha = groups.alpha[parent] if per_feature else groups.alpha
    precision = np.maximum(rng.gamma(alpha, groups.precision[parent] / alpha), 1e-100)
    mean = rng.normal(groups.mean[parent], (hyper.nu * precision) ** -0.5)
    return State(parent, mean, precision, groups, hyper)


def draw_states(
    rng: np.random.Generator, prior: Prior, classes: int, features: int, count: int
) -> State:
    states = [draw_state(rng, prior, classes, features) for _ in range(count)]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


def draw_stats(rng: np.random.Generator, state: State, counts: list[int]) -> ClassStats:
    """Statistics of fresh rows, for one state or a stack of them."""
    mean, precision = np.asarray(state.mean, float), np.asarray(state.precision, float)
    n = np.asarray(counts, float)[:, None]
    scatter = 2 * rng.gamma(np.maximum(n - 1, 0) / 2, 1 / precision)
    mean = rng.normal(mean, (np.maximum(n, 1) * precision) ** -0.5) * (n > 0)
    count = np.broadcast_to(n[:, 0], mean.shape[:-1])
    return ClassStats(*map(jnp.asarray, (count, mean, scatter)))


def partition(parent: Any) -> tuple[int, ...]:
    """A tree as a tuple that ignores the numbering of its groups."""
    first_seen = {}
    return tuple(first_seen.setdefault(int(k), len(first_seen)) for k in parent)


def summaries(state: State) -> dict[str, np.ndarray]:
    """Numbers from every level of a stack of states, which ignore the numbering of groups."""
    state = jax.tree.map(np.asarray, state)
    chain = np.arange(len(state.parent))
    found = {
        "groups": np.array([len(set(parent)) for parent in state.parent]),
        "together": state.parent[:, 0] == state.parent[:, 2],
        **{
            name: value.reshape(len(chain), -1)[:, 0]
            for name, value in state.hyper._asdict().items()
        },
    }
    for c in (0, 2):
        m, t, alpha = (v[chain, state.parent[:, c], 0] if v.ndim > 1 else v for v in state.groups)
        mean, precision = state.mean[:, c, 0], state.precision[:, c, 0]
        found |= {
            f"mean {c}": mean,
            f"precision {c}": precision,
            f"m {c}": m,
            f"t {c}": t,
            f"alpha {c}": alpha,
            f"mean about m {c}": (mean - m) ** 2 * precision * state.hyper.nu,
            f"precision about t {c}": np.log(precision / t) ** 2 * alpha,
            f"m about zero {c}": m**2 * state.hyper.tau0,
            f"t about scale {c}": np.log(t / state.hyper.scale[:, 0]) ** 2 * state.hyper.a0,
        }
    return found
