"""The default predictor: a calibrated metric on top of the sampled tree."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import logsumexp

from .._ledger import INFERRED, Ledger
from .._padding import in_tiles, padded_size, row_tile, tiles
from .._progress import progress
from .._scaling import Scaling
from .._stream import Stream
from ..hierarchy import _calibration, _metric
from . import trials
from .components import FEWEST_ROWS, MOST_CLASSES_WITH_AXES, measure, split_gain, usual_split_gain
from .embedding import Embedding, Whitening
from .reduction import reduced
from .tuning import best_settings

_CLASS_TILE = 64
_FEWEST_ROWS_TO_CALIBRATE = 24
# Of more rows than this, a sample gives the metric and its calibration.
_MOST_ROWS = 2**16


def _too_few_to_calibrate(size: np.ndarray) -> bool:
    teachers = size[size >= FEWEST_ROWS]
    # Classes that can barely spare a test row say too little about how smaller ones compare.
    all_small = size.min() < FEWEST_ROWS == size.max()
    return bool(all_small or len(teachers) < 2 or teachers.sum() < _FEWEST_ROWS_TO_CALIBRATE)


class MetricPredictor(NamedTuple):
    """Scores classes from their counts and embedded means."""

    scaling: Scaling
    embedding: Embedding
    metric: _metric.Metric
    constants: _metric.Constants
    parent: np.ndarray
    """The super-category of each class that `fit` saw."""
    taught: np.ndarray
    """Whether that class had enough rows to shape the metric."""
    own: np.ndarray
    """That class's own component, or -1."""
    cold: np.ndarray
    """There were too few rows to calibrate on."""
    on_sphere: np.ndarray
    """The embedding gives all rows one length."""
    length: np.ndarray
    """What a typical row was divided by, with which pictures undo the embedding."""
    split_gain: np.ndarray
    """See `components.split_gain`. Discovery asks more than this of a new class."""

    @classmethod
    def fit(
        cls, stream: Stream, scaling: Scaling, parent: np.ndarray, seed: int
    ) -> "MetricPredictor":
        rng = np.random.default_rng(seed)
        keys = stream.sampled_keys(_MOST_ROWS, FEWEST_ROWS + 1, seed)
        rows, y, basis = reduced(stream, keys, scaling, rng)
        size = np.bincount(y)
        taught, cold = size >= FEWEST_ROWS, _too_few_to_calibrate(size)
        # With nothing to calibrate, every class may shape the groups that new ones are placed in.
        taught |= cold
        teachers, groups = np.flatnonzero(taught), parent.max() + 1
        group, own = np.where(taught, parent, -1), np.full(len(parent), -1)
        if not cold and len(teachers) <= MOST_CLASSES_WITH_AXES:
            own[teachers] = groups + np.arange(len(teachers))
        room = padded_size(int(max(groups, own.max() + 1)) + 1)

        with progress("Calibrating the metric", _calibration.STEPS) as advance:
            whitening = Whitening.fit(rows, y)
            settings = whitening.default_settings()
            constants = _calibration.cold_constants(rows.shape[1])
            if not cold:
                folds = trials.make_folds(rows, y, teachers, rng)
                settings = best_settings([trials.as_split(fold, rows, y, rng) for fold in folds])
                tests = trials.make_trials(folds, rows, y, settings, group, own, room, rng)
                constants = _calibration.calibrate(tests, len(teachers), advance)
            embedding, metric, _ = measure(rows, y, whitening, settings, group, own, room)

        gain = (
            usual_split_gain(rows.shape[1])
            if cold
            else split_gain(embedding.__call__, rows, y, rng)
        )
        length = np.sqrt(embedding.cushion * (1 + 1 / settings.cushion)) / embedding.radius
        transform = embedding.transform if basis is None else basis @ embedding.transform
        # The scaling has centred these rows already.
        embedding = embedding._replace(origin=np.array(0.0), transform=transform)
        return cls(
            scaling,
            embedding,
            metric,
            # Arrays, as after loading: some NumPy releases round scalars differently.
            jax.tree.map(np.asarray, constants),
            parent,
            taught,
            own,
            *map(np.array, (cold, settings.on_sphere, length, gain)),
        )

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self.embedding(self.scaling.apply(x))

    def place(self, ledger: Ledger) -> np.ndarray:
        """Each part's super-category; one past the last stands for a new one."""
        parent = ledger.known_parents(self.parent)
        unplaced = parent == INFERRED
        if unplaced.any():
            weights, _ = self._weights(ledger.take(unplaced))
            parent[unplaced] = np.minimum(weights.argmax(1), self.parent.max() + 1)
        return parent

    def scorer(self, ledger: Ledger, odds: bool = True) -> Callable[[np.ndarray], np.ndarray]:
        """From embedded rows to each part's log density, or its `odds` against an unseen class."""
        frozen = jax.device_put((self.metric, self.constants))
        blocks = [_metric.class_coefficients(*frozen, tile) for tile in self._class_tiles(ledger)]

        def score(rows: np.ndarray) -> np.ndarray:
            features = _metric.row_features(*frozen, rows, odds)
            scores = np.hstack([_metric.log_odds(features, block) for block in blocks])
            return scores[:, : len(ledger.label)]

        return lambda rows: in_tiles(score, rows, row_tile(len(rows)))

    def novelty(self, scores: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The log Bayes factor for an unseen class, from the scores of parts with `size` rows."""
        known = logsumexp(scores + self.constants.novelty_few_offset / size, 1) - np.log(len(size))
        return np.asarray(_calibration.novelty_log_odds(self.constants, known))

    def portrait(self, part: Ledger) -> tuple[np.ndarray, np.ndarray]:
        """One part's mean and variances, taken back to the features as nearly as they can be."""
        back = np.linalg.pinv(self.embedding.transform) * self.length * self.scaling.unit
        within = np.asarray(_metric.within_variances(self.metric, self.constants))
        _, (weights,) = self._weights(part)
        variance = weights @ within[:, -1] * (back**2).sum(0)
        for weight, axes, along in zip(weights, np.asarray(self.metric.axes), within, strict=True):
            variance += weight * (along[:-1] - along[-1]) @ (axes @ back) ** 2
        return self.scaling.origin + part.moments.mean[0] @ back, variance

    def _weights(self, ledger: Ledger) -> list[np.ndarray]:
        """Each part's weights on the super-categories, and on all components."""
        weigh = functools.partial(_metric.class_weights, self.metric, self.constants)
        by_tile = map(weigh, self._class_tiles(ledger))
        return [np.vstack(kind)[: len(ledger.label)] for kind in zip(*by_tile, strict=True)]

    def _class_tiles(self, ledger: Ledger) -> list[_metric.Classes]:
        taught = (ledger.source >= 0) & self.taught[ledger.source]
        group = np.where(taught | (ledger.group != INFERRED), ledger.known_parents(self.parent), -1)
        group[group > self.parent.max()] = len(self.metric.level) - 1
        own = np.where(taught, self.own[ledger.source], -1)
        size, mean, _ = ledger.moments
        if self.cold:
            # Uncalibrated densities favour some class sizes over others. Nearest means do not.
            size, lengths = np.ones(len(size)), np.linalg.norm(mean, axis=1, keepdims=True)
            if self.on_sphere:
                mean = mean * self.embedding.radius / np.maximum(lengths, 1e-12)
        padded = tiles((size, mean, group, own, 1.0 * ~taught), _CLASS_TILE)
        return [_metric.Classes(np.maximum(size, 1.0), *rest) for size, *rest in padded]
