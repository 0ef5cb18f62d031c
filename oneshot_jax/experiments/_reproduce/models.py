"""Every model of the paper's tables, fitted without one class and then shown examples of it."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from ..._core import in_tiles, pad, padded_size, row_tile
from ...classifier import (
    INFERRED,
    ConjugatePredictor,
    FittedClassifier,
    MetricPredictor,
    Moments,
    OneShotClassifier,
    Prototypes,
    Stream,
    classifier_record,
    padded_params,
    prototype_stats,
)
from ...hierarchy import Prior, inherited_posterior, log_student_t
from ...metric import Head
from . import hdp
from .tasks import Task

LEARNED, WRONG = "HB, level 3 learned", "Wrong metric"
# Every super-category's mean is zero, so that they differ only in their variances.
_VARIANCES_ONLY = Prior.paper()._replace(tau0=1e6)
_FLOORS = (0.01, 0.05, 0.25, 1.0)
_SWEEPS_FOR_NEW_GROUP = 6


class Fold(NamedTuple):
    task: Task
    left_out: int
    episodes: list[np.ndarray]
    """Each is the rows of one draw of examples."""

    @property
    def familiar(self) -> np.ndarray:
        return np.flatnonzero(~self.task.is_test & (self.task.y != self.left_out))

    def rows_of(self, label: int) -> np.ndarray:
        return np.flatnonzero(~self.task.is_test & (self.task.y == label))


class Scores(NamedTuple):
    """For each test image, log scores that are comparable between classes."""

    known: np.ndarray
    new: np.ndarray
    """The new class, once for each episode."""
    density: np.ndarray
    """The new class's log density, which for most models is `new` itself."""


@functools.partial(jax.jit, static_argnames="odds")
def _scores(head: Head, x: jax.Array, odds: bool) -> jax.Array:
    return head.scores(x, odds)


class Hierarchy(NamedTuple):
    """A fitted hierarchy, and its familiar classes."""

    predictor: ConjugatePredictor | MetricPredictor
    known: Prototypes

    def shown(self, fold: Fold, episodes: list[np.ndarray], group: int = INFERRED) -> Prototypes:
        """A new class for each episode. No class's scores depend on another's rows."""
        numbers = np.repeat(np.arange(len(episodes)), list(map(len, episodes)))
        x = fold.task.x[np.concatenate(episodes)]
        moments = Moments.streamed(self.predictor.embed, x, numbers, len(episodes))
        new = Prototypes.of(np.arange(len(episodes)), np.full(len(episodes), group), moments)
        return new._replace(source=np.full(len(episodes), -1))

    def scores(self, fold: Fold, group: int = INFERRED) -> Scores:
        rows = self.predictor.scaling.apply(fold.task.x[fold.task.is_test])
        new = self.shown(fold, fold.episodes, group)

        def scored(classes: Prototypes, odds: bool) -> np.ndarray:
            head = padded_params(self.predictor, classes).head
            found = in_tiles(lambda x: _scores(head, x, odds), rows, row_tile(*rows.shape))
            return found[:, : len(classes.label)]

        density = scored(new, odds=False)
        if isinstance(self.predictor, ConjugatePredictor):
            return Scores(scored(self.known, odds=False), density, density)
        return Scores(scored(self.known, odds=True), scored(new, odds=True), density)

    def with_metric_of(self, fold: Fold, label: int) -> np.ndarray:
        """The new class's density, with the precisions that all training rows of `label` give."""
        predictor = self.predictor
        assert isinstance(predictor, ConjugatePredictor)
        new, lender = (
            inherited_posterior(
                predictor.frozen, prototype_stats(prototypes), predictor.place(prototypes)
            )
            for prototypes in (self.shown(fold, e) for e in (fold.episodes, [fold.rows_of(label)]))
        )
        lent = new._replace(shape=lender.shape, rate=lender.rate)
        rows = predictor.embed(fold.task.x[fold.task.is_test]).astype(np.float32)
        return np.asarray(jax.jit(log_student_t)(lent, rows))


def _fitted(fold: Fold, flat: bool = False, **settings: object) -> FittedClassifier:
    task, model = fold.task, OneShotClassifier().set_params(**settings)
    model.set_params(n_sweeps=task.design.sweeps, random_state=task.seed)
    tree = dict.fromkeys(range(len(task.names)), 0) if flat else None
    return classifier_record(model.fit(task.x[fold.familiar], task.y[fold.familiar], tree))


def _hierarchy(fitted: FittedClassifier) -> Hierarchy:
    return Hierarchy(fitted.predictor, fitted.prototypes)


def fit_ours(fold: Fold) -> dict[str, Hierarchy]:
    """The default, and the diagonal model on the same chain."""
    fitted = _fitted(fold)
    diagonal = ConjugatePredictor.fit(fitted.predictor.scaling, fitted.state, fitted.prior, False)
    raw = Prototypes.of(fitted.classes, fitted.prototypes.group, fitted.training.moments)
    return {LEARNED: Hierarchy(diagonal, raw), "Our default": _hierarchy(fitted)}


def paper_scores(fold: Fold) -> Iterator[tuple[str, Scores]]:
    """The hierarchy with the paper's constants, in all its settings."""
    hb = _hierarchy(_fitted(fold, preset="paper"))
    yield "HB", (scores := hb.scores(fold))
    yield "HB-Flat", _hierarchy(_fitted(fold, flat=True, preset="paper")).scores(fold, group=0)
    yield "HB-Var", _hierarchy(_fitted(fold, preset="paper", prior=_VARIANCES_ONLY)).scores(fold)
    lenders = {"Oracle": fold.left_out}
    if fold.left_out == fold.task.featured[0]:
        lenders[WRONG] = fold.task.wrong
    for name, label in lenders.items():
        density = hb.with_metric_of(fold, label)
        yield name, Scores(scores.known, density, density)
    assert isinstance(hb.predictor, ConjugatePredictor)
    plug_in = hb._replace(predictor=hb.predictor._replace(plug_in=np.array(True)))
    yield "HB, plug-in", plug_in.scores(fold)


def _gaussian(moments: Moments, floor: float | None, x: np.ndarray) -> np.ndarray:
    """Log densities with each class's own variances; with no floor, or one row, they are one."""
    size, mean, scatter = moments
    precision = np.ones_like(mean)
    if floor is not None:
        precision[size > 1] = 1 / (scatter[size > 1] / size[size > 1, None] + floor)
    constant = np.sum(np.log(precision) - precision * mean**2, 1)
    return (constant - x**2 @ precision.T) / 2 + x @ (precision * mean).T


def plain_scores(fold: Fold) -> Iterator[tuple[str, Scores]]:
    """Euclidean and MLE. The floor on MLE's variances is whichever classifies best."""
    task = fold.task
    x = Stream.of(task.x[fold.familiar]).standardised()[0].apply(task.x)
    y = np.unique(task.y[fold.familiar], return_inverse=True)[1]
    known = Moments.of(x[fold.familiar], y, y.max() + 1)
    numbers = np.repeat(np.arange(len(fold.episodes)), list(map(len, fold.episodes)))
    new = Moments.streamed(np.asarray, x[np.concatenate(fold.episodes)], numbers, numbers[-1] + 1)

    half, held_out = Moments.of(x[fold.familiar[::2]], y[::2], y.max() + 1), x[fold.familiar[1::2]]
    best = max(_FLOORS, key=lambda f: np.sum(_gaussian(half, f, held_out).argmax(1) == y[1::2]))
    for name, floor in (("Euclidean", None), ("MLE", best)):
        density = _gaussian(new, floor, x[task.is_test])
        yield name, Scores(_gaussian(known, floor, x[task.is_test]), density, density)


def hdp_scores(fold: Fold, words: np.ndarray) -> Scores:
    """The HDP learns the familiar classes, and then each episode's class given those."""
    task, key = fold.task, jax.random.key(fold.task.seed)
    vocabulary, y = task.design.words, np.unique(task.y[fold.familiar], return_inverse=True)[1]

    def tokens(rows: np.ndarray, groups: np.ndarray) -> hdp.Tokens:
        group, word = np.repeat(groups, words.shape[1]), words[rows].ravel()
        room = padded_size(len(rows)) * words.shape[1]
        return hdp.Tokens._make([pad(group + 1, room) - 1, pad(word, room)])

    slots = hdp.BLOCK * (4 + vocabulary // 100)
    while True:
        start = hdp.empty_state(y.max() + 1, slots, vocabulary)
        state, known = hdp.run(key, start, tokens(fold.familiar, y), task.design.sweeps)
        if np.count_nonzero(state.counts.tables) <= slots * 3 // 4:
            break
        slots *= 2
    start = state._replace(counts=hdp.empty_state(1, slots, vocabulary).counts)
    new = [
        hdp.run(key, start, tokens(rows, 0 * rows), _SWEEPS_FOR_NEW_GROUP, state.counts)[1]
        for rows in fold.episodes
    ]
    bags = np.array([np.bincount(image, minlength=vocabulary) for image in words[task.is_test]])
    density = bags @ np.concatenate(new, dtype=float).T
    return Scores(bags @ np.asarray(known, float).T, density, density)
