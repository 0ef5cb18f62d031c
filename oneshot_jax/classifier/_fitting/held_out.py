"""Models that have not seen some of the rows, by which those rows can be judged."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._answers import Scorer
from .._params import padded_params
from .._prototypes import INFERRED, Prototypes
from .._stream import Stream
from .metric import fit_metric
from .sample import metric_sample


def held_out_scorers(
    x: np.ndarray, y: np.ndarray, held: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[Scorer]:
    """One for each mask of held-out rows, which must leave every class a row.

    They have one super-category, and the first one's tuning, which saves most of a fit's time.
    """
    tuning = None
    for is_held in held:
        batches = [(x[~is_held], y[~is_held])]
        stream = Stream(batches.__iter__)
        sample, parent = metric_sample(stream, int(rng.integers(2**31)))[0], 0 * stream.classes
        predictor, tuning = fit_metric(sample, parent, rng, tuning)
        moments = stream.moments(predictor.embed)
        prototypes = Prototypes.of(stream.classes, parent + INFERRED, moments)
        yield Scorer(predictor, padded_params(predictor, prototypes), stream.classes)
