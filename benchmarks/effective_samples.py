"""Effective samples a second from Gibbs and from NUTS, on MNIST's 10 classes x 784 features.

Both get the same statistics and the same tree. Warm-up and compilation are not timed.
"""

import sys
import time
from typing import Any

import jax
import numpy as np
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS

from oneshot_jax import hierarchy
from oneshot_jax._diagnostics.nuts import hierarchy_nuts

from . import data

TREE = np.array([0, 1, 2, 3, 4, 3, 2, 4, 3, 4])


def mnist_stats(features: Any = slice(None)) -> hierarchy.ClassStats:
    x, y = data.mnist("train", 100)
    return hierarchy.class_stats(((x - x.mean(0)) / x.var(0).mean() ** 0.5)[:, features], y, 10)


def rates(name: str, kernel: Any, prior: hierarchy.Prior, draws: int) -> np.ndarray:
    """The median and the least over all parameters, with positive ones as logarithms."""
    args = mnist_stats(), prior, TREE
    mcmc = MCMC(kernel, num_warmup=500, num_samples=1, progress_bar=False)
    mcmc.warmup(jax.random.key(0), *args)
    recover = kernel.postprocess_fn(args, {})

    def advance(state: Any, _: None) -> tuple[Any, Any]:
        state = kernel.sample(state, args, {})
        return state, (recover(state.z), getattr(state, "diverging", False))

    scan = jax.jit(lambda state: jax.lax.scan(advance, state, length=draws)[1])
    compiled = scan.lower(mcmc.last_state).compile()
    start = time.perf_counter()
    sites, diverging = jax.block_until_ready(compiled(mcmc.last_state))
    seconds = time.perf_counter() - start

    sizes = {
        site: effective_sample_size(
            np.asarray(x if site.endswith("mean") else np.log(x), float)[None]
        )
        for site, x in sites.items()
        if not site.endswith("_unit")
    }
    every = np.concatenate([np.ravel(size) for size in sizes.values()])
    # The estimate fails, below zero, for draws that alternate; those are the best mixed of all.
    every = np.where(every > 0, every, np.inf)
    worst = min(sizes, key=lambda site: np.min(np.where(sizes[site] > 0, sizes[site], np.inf)))
    result = np.array([np.median(every), every.min()]) / seconds
    print(
        f"{name}: {1000 * seconds / draws:.2f} ms a draw, median {result[0]:.2f} a second, "
        f"worst {result[1]:.2f} ({worst}), {int(diverging.sum())} divergences",
        flush=True,
    )
    return result


def main() -> None:
    priors = {"default": hierarchy.Prior(), "paper": hierarchy.Prior.paper()}
    for name in sys.argv[1:] or priors:
        gibbs = rates(f"{name}, Gibbs", hierarchy.GibbsKernel(), priors[name], 2000)
        kernels = {"as written": NUTS(hierarchy.numpyro_model), "standardised": hierarchy_nuts(0.8)}
        nuts = [rates(f"{name}, NUTS {form}", k, priors[name], 500) for form, k in kernels.items()]
        print(
            f"{name}, over the better NUTS, median and worst: {(gibbs / np.max(nuts, 0)).round()}"
        )


if __name__ == "__main__":
    main()
