"""Cross-validation over rows and classes at once, which gives calibration its trials."""

from typing import NamedTuple

import numpy as np

from ..._core import pad, padded_size
from ...metric import Classes
from .._metric_predictor import embed_rows
from .calibration import Trial
from .components import measure
from .tuning import ValidationSet
from .whitening import Regularisation, Whitening

# These bound a trial's cost. The metric itself is measured on all of a fold's training rows.
_MOST_FAMILIAR, _MOST_NEW, _MOST_ROWS, _MOST_ROWS_TO_CHOOSE = 96, 16, 768, 2048
_FEWEST_FOLDS, _MOST_FOLDS, _TEST_ROWS_IN_ALL = 4, 12, 4000
# Examples of a new class, by episode. A large class gives at most half of its rows.
_EXAMPLES = (1, 1, 1, 2, 5, 50)


class Fold(NamedTuple):
    """Row numbers to train and test on; the classes that are tested as familiar, and as new."""

    train: np.ndarray
    test: np.ndarray
    familiar: np.ndarray
    new: np.ndarray
    whitening: Whitening


def make_folds(
    x: np.ndarray, y: np.ndarray, base: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Each fold withholds some `base`, if there are four, and some rows of the others."""
    # The less data there is, the more a fold's loss of it would show, and the cheaper folds are.
    count = max(
        _FEWEST_FOLDS, min(len(base), _MOST_FOLDS, _TEST_ROWS_IN_ALL // np.isin(y, base).sum())
    )
    # Two where they can be spared, so that a new class is seen to draw in an unseen one's rows.
    per_fold = max(2, -(-len(base) // count)) if len(base) >= 6 else int(len(base) >= 4)
    shuffled = rng.permutation(base)
    size, rank = np.bincount(y), np.empty(len(y), int)
    rank[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y))
    # A class with fewer rows than folds reuses them, so that every fold tests every class.
    period = np.minimum(size, count)[y]

    folds = []
    for fold in range(count):
        withheld, kept = np.split(np.roll(shuffled, fold * len(base) // count), [per_fold])
        unseen = np.isin(y, withheld) | (np.isin(y, base) & (rank % period == fold % period))
        folds.append(_fold(x, y, unseen, kept, withheld, rng))
    return folds


def rehearsed_folds(
    x: np.ndarray, y: np.ndarray, unseen: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Folds that all withhold the `unseen` rows. They differ in which of those they test."""
    kept, withheld = np.intersect1d(y[unseen], y[~unseen]), np.setdiff1d(y[unseen], y[~unseen])
    return [_fold(x, y, unseen, kept, withheld, rng) for _ in range(_FEWEST_FOLDS)]


def _fold(
    x: np.ndarray,
    y: np.ndarray,
    unseen: np.ndarray,
    kept: np.ndarray,
    withheld: np.ndarray,
    rng: np.random.Generator,
) -> Fold:
    familiar = np.sort(rng.permutation(kept)[:_MOST_FAMILIAR])
    new = rng.permutation(withheld)[:_MOST_NEW]
    old_rows, new_rows = (
        rng.permutation(np.flatnonzero(unseen & np.isin(y, c))) for c in (familiar, new)
    )
    new_rows = new_rows[: max(_MOST_ROWS // 2, _MOST_ROWS - len(old_rows))]
    test, train = np.append(new_rows, old_rows)[:_MOST_ROWS], np.flatnonzero(~unseen)
    whitening = Whitening.fit(x[train], np.unique(y[train], return_inverse=True)[1])
    return Fold(train, test, familiar, new, whitening)


def validation_set(
    fold: Fold, x: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> ValidationSet:
    """A sample of the fold, on which to choose the embedding's regularisation."""
    train = rng.permutation(fold.train[np.isin(y[fold.train], fold.familiar)])
    # Every class keeps a row.
    keep = np.arange(len(train)) < _MOST_ROWS_TO_CHOOSE
    keep[np.unique(y[train], return_index=True)[1]] = True
    number = np.zeros(y.max() + 1, int)
    number[np.append(fold.familiar, fold.new)] = np.arange(len(fold.familiar) + len(fold.new))
    sides = [
        (fold.whitening.rotated(x[rows]), number[y[rows]]) for rows in (train[keep], fold.test)
    ]
    return ValidationSet(fold.whitening, *sides[0], *sides[1])


def _balanced(tested: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weights that count each class once; or a class's size would predict that it is the answer."""
    return tested / np.maximum(np.bincount(y, tested), 1)[y]


def make_trials(
    folds: list[Fold],
    x: np.ndarray,
    y: np.ndarray,
    regularisation: Regularisation,
    group: np.ndarray,
    own: np.ndarray,
    room: int,
    rng: np.random.Generator,
) -> list[Trial]:
    """A trial for each fold, all of one shape so that their loss compiles once."""
    most_familiar = padded_size(max(len(fold.familiar) for fold in folds))
    most_new = 2 * max(1, *(-(-len(fold.new) // 2) for fold in folds))
    most_rows = padded_size(max(64, *(len(fold.test) for fold in folds)))
    # With few classes to withhold, more draws of their examples steady the loss.
    episodes = _EXAMPLES * max(1, 8 // most_new)

    def trial(fold: Fold) -> Trial:
        present, index = np.unique(y[fold.train], return_inverse=True)
        embedding, metric, moments = measure(
            x[fold.train], index, fold.whitening, regularisation, group[present], own[present], room
        )
        total = most_familiar + len(episodes) * most_new
        size, mean, scatter = np.ones(total), np.zeros((total, x.shape[1])), np.zeros(total)
        known = np.searchsorted(present, fold.familiar)
        size[: len(known)], mean[: len(known)] = moments.size[known], moments.mean[known]
        scatter[: len(known)] = moments.scatter[known].sum(1)

        is_new = np.repeat(np.isin(y[fold.test], fold.new)[:, None], len(episodes), 1)
        drawn = {}
        for position, label in enumerate(fold.new):
            rows = np.flatnonzero(y == label)
            most = max(len(rows) // 2, min(len(rows) - 1, 5))
            for episode, wanted in enumerate(episodes):
                examples = rng.choice(rows, min(wanted, most), replace=False)
                drawn[most_familiar + episode * most_new + position] = examples
                is_new[np.isin(fold.test, examples), episode] = False
        batches = [fold.test, *drawn.values()]
        ends = np.cumsum([len(batch) for batch in batches])[:-1]
        test, *shown = np.split(embed_rows(embedding, x[np.concatenate(batches)]), ends)
        for slot, rows in zip(drawn, shown, strict=True):
            size[slot], mean[slot] = len(rows), rows.mean(0)
            scatter[slot] = np.sum((rows - mean[slot]) ** 2)

        def filled(values: np.ndarray, length: int) -> np.ndarray:
            return pad(values + 1, length) - 1

        added = 1.0 * (np.arange(total) >= most_familiar)
        components = (filled(level[fold.familiar], total) for level in (group, own))
        fields = [
            metric,
            Classes._make([size, mean, scatter, *components, added]),
            filled(fold.familiar, most_familiar),
            np.tile(filled(fold.new, most_new), (len(episodes), 1)),
            pad(test, most_rows),
            filled(y[fold.test], most_rows),
            pad(_balanced(np.isin(y[fold.test], fold.familiar), y[fold.test]), most_rows),
            pad(np.transpose([_balanced(tested, y[fold.test]) for tested in is_new.T]), most_rows),
        ]
        return Trial._make(fields)

    return [trial(fold) for fold in folds]
