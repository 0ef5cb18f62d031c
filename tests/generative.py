"""The hierarchy's generative model in NumPy, written apart from the kernels that it checks."""

import jax
import jax.numpy as jnp
import numpy as np

from oneshot_jax.hierarchy import ClassStats, Exponential, Gamma, Groups, Hyper, State


def draw_state(rng, prior, classes, features, parent=None):
    def level3(given, size=()):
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


def draw_states(rng, prior, classes, features, count):
    states = [draw_state(rng, prior, classes, features) for _ in range(count)]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


def draw_stats(rng, state, counts):
    """Statistics of fresh rows, for one state or a stack of them."""
    mean, precision = np.asarray(state.mean, float), np.asarray(state.precision, float)
    n = np.asarray(counts, float)[:, None]
    scatter = 2 * rng.gamma(np.maximum(n - 1, 0) / 2, 1 / precision)
    mean = rng.normal(mean, (np.maximum(n, 1) * precision) ** -0.5) * (n > 0)
    count = np.broadcast_to(n[:, 0], mean.shape[:-1])
    return ClassStats(*map(jnp.asarray, (count, mean, scatter)))


def partition(parent):
    """A tree as a tuple that ignores the numbering of its groups."""
    first_seen = {}
    return tuple(first_seen.setdefault(int(k), len(first_seen)) for k in parent)
