"""Simulation-based calibration of the Gibbs sampler (Talts et al. 2018).

Each problem is drawn from the prior, and sampled from the usual start. If the sampler is right and
mixes, the truth's rank among the draws is uniform.
"""

import jax
import numpy as np
import pandas as pd
from scipy.stats import chisquare

from oneshot_jax import hierarchy

from .generative import PRIORS, draw_states, draw_stats, summaries

COUNTS, FEATURES, DRAWS, WARMUP = [1, 2, 4, 10], 2, 9, 3


def rank_tests(prior: hierarchy.Prior, problems: int, thin: int) -> pd.Series:
    """For each summary, the p-value of a chi-squared test of uniform ranks."""
    rng = np.random.default_rng(0)
    truth = draw_states(rng, prior, len(COUNTS), FEATURES, problems)
    stats = draw_stats(rng, truth, COUNTS)
    start, *keys = jax.random.split(jax.random.key(0), (1 + (WARMUP + DRAWS) * thin, problems))
    state = jax.vmap(lambda key, stats: hierarchy.init(key, stats, prior))(start, stats)
    sweep = jax.jit(jax.vmap(lambda *args: hierarchy.step(*args, prior, thorough=True)[0]))
    draws = []
    for number, key in enumerate(keys, 1):
        state = sweep(key, state, stats)
        if number % thin == 0:
            draws.append(summaries(state))

    p_values = {}
    for name, true in summaries(truth).items():
        drawn = np.array([draw[name] for draw in draws[WARMUP:]])
        tied = np.isclose(drawn, true).sum(0)
        rank = ((drawn < true) & ~np.isclose(drawn, true)).sum(0) + rng.integers(tied + 1)
        p_values[name] = chisquare(np.bincount(rank, minlength=DRAWS + 1)).pvalue
    return pd.Series(p_values)


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    for name, prior in PRIORS.items():
        p = rank_tests(prior, problems=4000, thin=30)
        print(f"{name}: the least of {len(p)} p-values is {p.min():.3f} ({p.idxmin()})")


if __name__ == "__main__":
    main()
