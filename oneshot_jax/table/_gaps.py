"""Learning graphs from rows with gaps, by drawing the gaps and the graphs in turn."""

import numpy as np

from ..bayesnet import GAP
from ._net import Net
from ._particles import draw
from ._posterior import WIDE, InferenceOptions, Posterior, learn, mixed, unlinked

_ROUNDS = 4
_LARGE_CELLS = 200_000


def learn_with_gaps(
    seed: int, codes: np.ndarray, seen: np.ndarray, reserved: np.ndarray, options: InferenceOptions
) -> Posterior:
    """The posterior given rows with or without gaps. It is exact only for those without."""
    shown = np.array([len(np.unique(column[column != GAP])) for column in codes.T])
    sizes, rng = np.where(shown > 0, seen + reserved, 1), np.random.default_rng(seed)
    # A constant's edges say nothing, but the Dirichlet presets' sum is over all graphs.
    isolated = unlinked(shown <= bool(options.prior.back_off), options.edges)
    codes = np.where(sizes == 1, 0, codes)
    codes[:, isolated] = np.maximum(codes[:, isolated], 0)
    incomplete = (codes == GAP).any(1)
    if not incomplete.any():
        return learn(rng, codes, sizes, isolated, options)

    # With many cells, one completion's graphs are much like another's.
    rounds = 1 if codes.size > _LARGE_CELLS or len(sizes) > WIDE else _ROUNDS
    warm = options._replace(schedule=options.schedule.shared(8), graphs=options.graphs // 4)
    kept = options._replace(
        schedule=options.schedule.shared(rounds), graphs=options.graphs // rounds
    )
    filled, parts = codes.copy(), []
    # To begin with, a gap is one more value.
    start = np.where(codes == GAP, sizes, codes)
    posterior = learn(rng, start, sizes + (codes == GAP).any(0), isolated, warm)
    for settings in [warm] + [kept] * rounds:
        sampled = posterior._replace(log_weight=np.zeros(0))
        net = Net(sampled, codes, seen, reserved, options.prior)
        filled[incomplete] = draw(net, codes[incomplete], rng)
        posterior = learn(rng, filled, sizes, isolated, settings)
        parts.append(posterior)
    return mixed(parts[-rounds:])
