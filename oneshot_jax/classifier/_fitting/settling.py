"""Tells when more sweeps would no longer improve the tree."""

import numpy as np

MOST_SWEEPS = 200
# In records of the tree: how far back to look, and how many to wait for the parameters' sake.
_WINDOW, _LEAST = 3, 5
_NEGLIGIBLE = 0.002


def has_settled(trees: list[np.ndarray]) -> bool:
    """Whether the last of these evenly spaced trees has stopped moving, or has turned back.

    With few features a chain never rests, and wanders among trees that are all probable. A chain
    that is still improving gets ever further from where it was.
    """
    from sklearn.metrics import adjusted_rand_score

    if len(trees) < _LEAST:
        return False
    recent, earlier = (
        1 - adjusted_rand_score(trees[-1], trees[max(len(trees) - 1 - back, 0)])
        for back in (_WINDOW, 2 * _WINDOW)
    )
    return recent <= _NEGLIGIBLE or earlier < recent - _NEGLIGIBLE
