"""The evidence for a number's sets of parents, all from one matrix of sums of products."""

import numpy as np
from scipy import sparse
from scipy.special import gammaincc

from ..bayesnet import Likelihood, NumberStats, normal_gamma
from ._blocks import JOINT_LEVELS, commonest_levels, smooth_features, updated_precision
from ._forms import Form, Numbers
from ._regression import Parent, log_evidence
from ._views import Smooth, placed

_ALL_LEVELS, _LEAST_LEVELS = 2000, 12  # that are counted, over all columns and in each
_ITERATIONS = 3
_PER_PARENT = 1.5  # The variances are fitted and not summed over, which would favour large sets.
_NEAR_DETERMINISTIC = 0.1**2  # the noise's variance, beside a column's own of one
_FARTHEST = 4.0  # The scores assume Normal noise, so outliers are drawn in.
_KEY_GAIN = 0.15  # in nats a row, below which a category is no key
_BATCH_ELEMENTS = 1 << 21


class NumberScores:
    """Features are numbered: an unused one, the constant, the smooth ones, and then the levels.

    A parent's gap has no effect on the child.
    """

    def __init__(self, forms: list[Form], rows: np.ndarray) -> None:
        views = [(node, view) for node, form in enumerate(forms) for view in form.views]
        levelled = [(node, view) for node, view in views if not isinstance(view, Smooth)]
        dense, sizes, owners = [np.zeros(len(rows)), np.ones(len(rows))], [1, 1], [-1, -1]
        self._line, self._hidden, self._rows = {}, {}, len(rows)
        self._forms, self._cells = forms, rows
        for node, view in views:
            if not isinstance(view, Smooth):
                continue
            features, blocks = smooth_features(view, placed(view, rows[:, node]))[1:]
            form = forms[node]
            if view is form.views[0] and isinstance(form, Numbers):
                features[0] = np.clip(features[0], -_FARTHEST, _FARTHEST)
                low, _, high = form.scale.cell(rows[~np.isnan(rows[:, node]), node])
                self._line[node] = sum(sizes)
                self._hidden[node] = (np.minimum(high - low, 2) ** 2).sum() / 12
            dense.append(features)
            sizes, owners = sizes + blocks, owners + [node] * len(blocks)

        hot, self._levels = [sparse.csr_array((0, len(rows)))], {}
        for node, view in levelled:
            place = placed(view, rows[:, node])
            levels = commonest_levels(place, max(_LEAST_LEVELS, _ALL_LEVELS // len(levelled)))
            (row,) = np.nonzero(~np.isnan(place))
            entries = np.ones(len(row)), (place[row].astype(np.intp), row)
            hot.append(sparse.csr_array(entries, shape=(view.size, len(rows)))[levels])
            self._levels[node] = sum(sizes) + np.arange(len(levels))
            sizes, owners = [*sizes, len(levels)], [*owners, -1]

        smooth, hots = np.vstack(dense), sparse.vstack(hot, "csr")
        across = hots @ smooth.T
        self._gram = np.block([[smooth @ smooth.T, across.T], [across, (hots @ hots.T).toarray()]])
        self._block, owner = np.repeat(np.arange(len(sizes)), sizes), np.repeat(owners, sizes)
        self._smooth = [np.flatnonzero(owner == node) for node in range(len(forms))]

    def likelihood(self, child: int) -> Likelihood:
        normal = self._normal_likelihood(child)
        key, bonus = self._key(child, normal)

        def scored(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            log_likelihood, determinism = normal(sets)
            return log_likelihood + bonus * (sets == key).any(1), determinism

        return scored

    def _key(self, child: int, normal: Likelihood) -> tuple[int, float]:
        """The category that tells the child most, and how much more it tells under heavy tails.

        A product may fix its price exactly, and a few gaps or slips hide that from Normal noise.
        """
        form, known = self._forms[child], self._cells[~np.isnan(self._cells[:, child])]
        keys = [j for j, other in enumerate(self._forms) if not isinstance(other, Numbers)]
        if not keys or len(known) < 3:
            return -1, 0.0
        assert isinstance(form, Numbers)
        gains = normal(np.array(keys)[:, None])[0] - normal(np.zeros((1, 0), int))[0]
        if gains.max() < _KEY_GAIN * self._rows:
            return -1, 0.0
        key, cell = keys[gains.argmax()], form.scale.cell(known[:, child])
        parent = Parent(self._forms[key].views[0], known[:, key])
        robust = log_evidence(cell, [parent]) - log_evidence(cell, []) - _PER_PARENT
        return key, max(0.0, robust - gains.max())

    def _normal_likelihood(self, child: int) -> Likelihood:
        def scored(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            alike: dict[int, list[int]] = {}
            for index, parents in enumerate(sets.tolist()):
                widths = [(len(self._levels[j]), j) for j in parents if j in self._levels]
                width, node = max(widths, default=(0, -1))
                # A few levels cost less in the joint solution than in a batch of their own.
                alike.setdefault(node if width > _LEAST_LEVELS else -1, []).append(index)
            result = np.empty((2, len(sets)))
            for widest, indices in alike.items():
                result[:, indices] = self._scored(child, sets[indices], widest)
            return result[0] - _PER_PARENT * sets.shape[1], result[1]

        return scored

    def _features(self, parents: list[int], widest: int) -> np.ndarray:
        levels = [
            self._levels[j][:JOINT_LEVELS] for j in parents if j in self._levels and j != widest
        ]
        return np.concatenate([[1], *(self._smooth[j] for j in parents), *levels])

    def _scored(self, child: int, sets: np.ndarray, widest: int) -> np.ndarray:
        lists = [self._features(parents, widest) for parents in sets.tolist()]
        index = np.zeros((len(sets), max(map(len, lists)) + 1), np.intp)
        for row, features in zip(index, lists, strict=True):
            row[: len(features)] = features
        index[:, -1] = self._line[child]
        groups = self._levels.get(widest, np.zeros(0, np.intp))
        batches = -(-index.size * (index.shape[1] + len(groups)) // _BATCH_ELEMENTS)
        parts = np.array_split(index, min(batches, len(index)))
        return np.hstack([self._batch(child, part, groups) for part in parts])

    def _batch(self, child: int, index: np.ndarray, groups: np.ndarray) -> np.ndarray:
        gram = self._gram[index[:, :, None], index[:, None]]
        gram[:, -1, -1] += self._hidden[child]
        sums = self._gram[groups[:, None], index[:, None]]
        counts = np.broadcast_to(self._gram[groups, groups], sums.shape[:2])
        stats = NumberStats(gram, sums, counts, np.full(len(index), float(self._rows)))
        # Blocks are numbered anew, across the batch.
        block = np.cumsum(np.diff(self._block[index[:, :-1]], prepend=-1) != 0) - 1
        precision, offset_precision = np.full(index[:, :-1].shape, 0.3), np.full(len(index), 0.3)
        for _ in range(_ITERATIONS):
            found = normal_gamma(stats, precision, offset_precision)
            noise = (found.rate / found.shape)[:, None]
            parts = 1 - precision * found.slope_variance, found.slopes**2 / noise
            precision = updated_precision(*(np.bincount(block, part.ravel()) for part in parts))
            precision = precision[block].reshape(len(index), -1)
            offset_precision = updated_precision(
                (1 - offset_precision[:, None] * found.offset_variance).sum(1),
                (found.offsets**2 / noise).sum(1),
            )
        determinism = gammaincc(found.shape, found.rate / _NEAR_DETERMINISTIC)
        return np.array([found.log_evidence, determinism])
