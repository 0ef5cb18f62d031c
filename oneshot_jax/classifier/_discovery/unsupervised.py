"""Discovery with no labelled rows."""

import numpy as np

from ...hierarchy import Prior
from .._clusters import clustered
from .._fitting import default_constants, scaled_sample, split_gain, unwhitened
from .._moments import Moments
from .._probabilities import expit
from .._stream import Stream
from .chain import DiscoveryOptions, Schedule, sample
from .consensus import consensus
from .result import Discovery, named
from .schedules import NestedSchedule, TemperedSchedule

_ROWS_TO_GUESS_FROM, _CLUSTER_ROWS = 2048, 20
# With no labelled rows to hold them, classes would melt at the classifier's usual temperature.
_TEMPERATURE_OVER_GAIN = 0.25


def discover_unsupervised(
    x: np.ndarray, exact: Prior | None, options: DiscoveryOptions
) -> Discovery:
    """Under the `exact` nested model with that prior, or else under the tempered one."""
    stream, no_classes = Stream.of(x), np.zeros(0, int)
    schedule: Schedule
    if exact is None:
        rng = np.random.default_rng(options.seed)
        rows = unwhitened(scaled_sample(stream, np.arange(len(x)), rng).rows)
        schedule = _guessed_schedule(rows, options.granularity, rng)
    else:
        rows, schedule = stream.standardised()[0].apply(x), NestedSchedule.checked(exact, options)
    nothing = Moments.of(rows[:0], no_classes, 0)
    found = consensus(sample(schedule, rows, nothing, no_classes, options), 0, 0)
    return named(found, rows, np.arange(len(found.parent)), range(len(found.parent)))


def _guessed_schedule(
    x: np.ndarray, granularity: float, rng: np.random.Generator
) -> TemperedSchedule:
    """Small k-means clusters stand in for familiar classes."""
    from sklearn.cluster import KMeans

    rows = x[rng.permutation(len(x))[:_ROWS_TO_GUESS_FROM]]
    clusters = KMeans(-(-len(rows) // _CLUSTER_ROWS), random_state=rng.integers(2**31))
    y = clustered(clusters, rows)
    total = max(np.mean(rows**2), 1e-12)
    within = max(clusters.inertia_ / max(len(y) - y.max() - 1, 1) / x.shape[1], 1e-4 * total)
    gain = split_gain(lambda members: members / np.sqrt(within), rows, y, rng)
    return TemperedSchedule(
        group_share=float(expit(default_constants(x.shape[1]).group_share)),
        temperature=max(1, _TEMPERATURE_OVER_GAIN * gain),
        within=within,
        signal=max(total / within - 1, 0.5),
        split_gain=gain,
        # Classes are presumed to be about as many as their rows.
        expected_size=np.sqrt(len(x)),
        granularity=granularity,
    )
