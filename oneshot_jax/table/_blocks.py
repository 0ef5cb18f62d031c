"""The features that a parent gives a number, in blocks that each learn a variance."""

import numpy as np

from ._views import Smooth

# The parent with the most levels is eliminated in closed form. Another brings this many at most
# into the joint solution, whose cost is cubic in them.
JOINT_LEVELS = 48


def smooth_features(view: Smooth, place: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The centred basis; the features by rows, which are zero at gaps; and the blocks' sizes."""
    is_known = ~np.isnan(place)
    known = place[is_known] if is_known.any() else np.zeros(1)
    blocks = view.basis(known)
    basis = np.vstack(blocks)
    features = view.read(basis, np.where(is_known, place, 0))
    centre = (features @ is_known / len(known))[:, None]
    return basis - centre, (features - centre) * is_known, list(map(len, blocks))


def commonest_levels(place: np.ndarray, most: int) -> np.ndarray:
    counts = np.bincount(place[~np.isnan(place)].astype(np.intp))
    return np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]


def updated_precision(used: np.ndarray, square: np.ndarray) -> np.ndarray:
    """MacKay's step towards the precision with the most evidence.

    `used` is how many of a block's coefficients the rows determine, and `square` is the sum of
    their squares, in units of the noise.
    """
    return np.clip((np.maximum(used, 0) + 1e-3) / (square + 1e-5), 1e-8, 1e4)
