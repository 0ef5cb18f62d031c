"""The classifier: labels and validation around the hierarchy's kernels."""

import copy
import functools
import numbers
import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _classifier_file
from ._arguments import (
    Batches,
    checked_batches,
    checked_labels,
    checked_prior,
    checked_tree,
    declared,
    given_tree,
)
from ._conjugate import ConjugatePredictor
from ._discovery import Discovery, Settings, discover_alone, discover_beside
from ._labels import as_labels, unused_numbers
from ._ledger import INFERRED, Ledger
from ._metric import MetricPredictor
from ._padding import row_chunks
from ._placement import checked_mesh
from ._sampling import Problem, sample_state
from ._stream import Batch, Stream
from ._team import Team
from .hierarchy import Prior

_PRESETS = {"default": (Prior(), "metric"), "paper": (Prior.paper(), "student_t")}
_PREDICTIVES = ("metric", "student_t", "plug_in")
# Sharpening: a class of one example is seldom sure of any row, so a claim needs little certainty.
_ROWS_THAT_SUFFICE, _CLAIM, _SHARPENING_ROUNDS = 10, 0.25, 3

Check = Callable[[Any], np.ndarray]


class OutgrownFitWarning(UserWarning):
    """`partial_fit` has added more than `fit` saw, so a new fit would predict better."""


class OneShotClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that learns a new class from one example, by borrowing from similar classes.

    `fit` groups the classes into super-categories by Gibbs sampling, and freezes what each
    passes on to its members (Salakhutdinov et al. 2010). Later edits change only the classes'
    statistics, so they are quick and exact, and their order does not matter. All classes are
    equally likely beforehand, however many rows they have.

    Parameters
    ----------
    preset
        "default" learns all of level 3, and a calibrated metric. "paper" has the paper's
        constants, and its diagonal metric.
    prior
        A `hierarchy.Prior` to use in place of the preset's.
    predictive
        "metric", the default preset's, gives each super-category its own axes and is calibrated.
        "student_t", the paper preset's, integrates over a class's mean and diagonal precision.
        "plug_in" is the Gaussian of the paper's section 5. None takes the preset's.
    novelty_prior
        The expected share of inputs that belong to no known class. It may be changed after `fit`.
    n_sweeps
        How many Gibbs sweeps `fit` makes.
    random_state
        Seeds the sampler, as in scikit-learn.

    Attributes
    ----------
    classes_
        The sorted labels: the order of the columns of every output.
    class_count_
        How many rows each class has.
    super_categories_
        ``{label: group}``. Groups that were not given a name are numbered from zero.
    state_
        The last `hierarchy.State`, for the classes that `fit` saw, on centred and scaled features.
    encoder_
        The `features` transformer that the command puts images or texts through. It is saved with
        the model. `fit` sets it to None, and no method applies it.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = OneShotClassifier().fit(X[y < 9], y[y < 9])
    >>> model.partial_fit(X[y == 9][:1], [9]).classes_.tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    """

    _predictor: MetricPredictor | ConjugatePredictor
    _ledger: Ledger
    _group_names: list[Hashable]
    _problem: Problem
    _prior: Prior
    encoder_: Any

    def __init__(
        self,
        preset: str = "default",
        *,
        prior: Prior | None = None,
        predictive: str | None = None,
        novelty_prior: float = 0.1,
        n_sweeps: int = 200,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.prior = prior
        self.predictive = predictive
        self.novelty_prior = novelty_prior
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        super_categories: Mapping[Any, Hashable] | None = None,
        *,
        mesh: jax.sharding.Mesh | None = None,
    ) -> Self:
        """Learn the hierarchy and its classes, discarding whatever was learned before.

        Parameters
        ----------
        X
            Rows by features. Their scale and origin do not matter.
        y
            A label for each row: text or whole numbers.
        super_categories
            ``{label: group}`` for every label, to fix the tree and not learn it.
        mesh
            Devices to split the sampler over. An axis named "classes" splits the classes, and any
            other the features. If it spans processes, each of them calls `fit` with its own rows,
            and all get one model of all the rows.
        """

        @functools.cache
        def whole(check: Check) -> list[Batch]:
            x = check(X)
            return [(x, checked_labels(x, y))]

        return self._fit(whole, super_categories, mesh)

    def fit_batches(
        self,
        batches: Batches,
        super_categories: Mapping[Any, Hashable] | None = None,
        *,
        mesh: jax.sharding.Mesh | None = None,
    ) -> Self:
        """`fit`, for more rows than memory holds. It makes up to five passes over them.

        Parameters
        ----------
        batches
            Pairs ``(X, y)`` of any sizes: a function that returns an iterator of them, or anything
            that can be iterated more than once. Every pass must give the same rows, in any order.
        """
        return self._fit(functools.partial(checked_batches, batches), super_categories, mesh)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        super_categories: Mapping[Any, Hashable] | None = None,
        *,
        unlabelled: ArrayLike | None = None,
    ) -> Self:
        """Add new classes, or more rows of known ones. On an unfitted model this is `fit`.

        Parameters
        ----------
        classes
            All labels to expect, which must include those of `y`. It is never needed. A class
            has probability zero until it has a row.
        super_categories
            ``{label: group}`` for any labels whose super-category is known.
        unlabelled
            More rows, of any classes. Each class of `y` with fewer than ten rows takes those that
            are probably its own, and keeps them as if they had been labelled. This is the
            semi-supervised mode.
        """
        if unlabelled is not None:
            # The work is done on a copy, so that bad rows leave the model as it was.
            added = copy.copy(self).partial_fit(X, y, classes, super_categories)
            added._sharpen(as_labels(y), unlabelled)
            self.__dict__.update(added.__dict__)
            return self
        if not self.__sklearn_is_fitted__():
            fitted = copy.copy(self).fit(X, y, super_categories)
            fitted._ledger = declared(fitted._ledger, fitted.classes_, classes)
            self.__dict__.update(fitted.__dict__)
            return self
        x = self._checked(X)
        labels = checked_labels(x, y)
        ledger = declared(self._ledger, labels, classes).add(self._predictor.embed, x, labels)
        given = checked_tree(super_categories)
        names = list(dict.fromkeys([*self._group_names, *given.values()]))
        if given:
            ledger = ledger.assign({label: names.index(name) for label, name in given.items()})
        outgrown = ledger.moments.size.sum() > 2 * self._problem.moments.size.sum()
        if outgrown or np.count_nonzero(ledger.moments.size) > 2 * len(self._predictor.parent):
            warnings.warn(
                "More classes or rows have been added than the model was fitted on. Its tree, "
                "metric and calibration come from the fit alone: fit it again on all the data.",
                OutgrownFitWarning,
                stacklevel=2,
            )
        self._ledger, self._group_names = ledger, names
        return self

    def forget(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take rows out of their classes' statistics. A class left without rows is removed.

        This undoes `partial_fit` exactly. Rows that `fit` saw keep their influence on the tree
        and the metric.
        """
        x = self._checked(X)
        self._ledger = self._ledger.forget(self._predictor.embed, x, checked_labels(x, y))
        return self

    def remove_classes(self, labels: ArrayLike) -> Self:
        """Remove one class, or a list of them. The odds between the others do not move."""
        check_is_fitted(self)
        self._ledger = self._ledger.remove(np.atleast_1d(np.asarray(labels, object)))
        return self

    def relabel(self, names: Mapping[Any, Any]) -> Self:
        """Rename by ``{old: new}``. Classes given one name merge: their probabilities add."""
        check_is_fitted(self)
        self._ledger = self._ledger.relabel(dict(names))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable known class of each row."""
        best = self._map_scores(X, lambda scores, _: scores.argmax(1))
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, given that the row is of a known one."""
        return self._map_scores(X, lambda scores, _: softmax(scores, 1))

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`, without its underflow."""
        return self._map_scores(X, lambda scores, _: log_softmax(scores, 1))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's unnormalised log posterior: its log odds against a class not yet seen.

        With two classes this is one column, the second class's less the first's.
        """
        return self._map_scores(X, lambda s, _: s[:, 1] - s[:, 0] if s.shape[1] == 2 else s)

    def novelty_score(self, X: ArrayLike) -> np.ndarray:
        """The log odds that each row belongs to no known class, with `novelty_prior` included."""
        return self._map_scores(X, lambda _, parts: self._novelty(parts))

    def novelty_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability that each row belongs to no known class."""
        return expit(self.novelty_score(X))

    def explain(self, X: ArrayLike) -> pd.DataFrame:
        """Why each row got its label.

        Returns
        -------
        DataFrame
            For each row: `label` and its `probability`; the `runner_up` and its
            `runner_up_probability`; the `super_category` whose metric the label uses; the number
            of `examples` behind the label; and `novelty`, the probability of no known class.
        """

        def summarise(scores: np.ndarray, parts: np.ndarray) -> np.ndarray:
            # The added column is the runner-up of a model with one class.
            scores = np.pad(scores, ((0, 0), (0, 1)), constant_values=-np.inf)
            top = np.argsort(-scores, 1, kind="stable")[:, :2]
            chances = np.take_along_axis(softmax(scores, 1), top, 1)
            return np.column_stack([top, chances, expit(self._novelty(parts))])

        summary = self._map_scores(X, summarise)
        best, second = summary[:, :2].T.astype(int)
        labels, tree = self.classes_, self.super_categories_
        columns = {
            "label": labels[best],
            "probability": summary[:, 2],
            "runner_up": labels[second] if len(labels) > 1 else None,
            "runner_up_probability": summary[:, 3],
            "super_category": [tree[label] for label in labels[best].tolist()],
            "examples": self.class_count_[best],
            "novelty": summary[:, 4],
        }
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def discover(
        self,
        X: ArrayLike,
        *,
        granularity: float = 1.0,
        new_super_categories: bool = True,
        n_sweeps: int = 60,
    ) -> Discovery:
        """Sort unlabelled rows into known classes and new ones, and place the new ones in the tree.

        The number of new classes is inferred. The model is not changed: name the classes that you
        want, and pass their rows to `partial_fit`. On an unfitted model every class is new.
        Salakhutdinov et al. (2010), sections 3.1, 4 and 6.3.

        Parameters
        ----------
        granularity
            Above one finds more and finer classes, and below one fewer. It divides the price of a
            new class, which the paper's exact model does not have.
        new_super_categories
            If false, new classes go under the super-categories that the model has.
        n_sweeps
            The first half warm the chain up, and the second give the labels and probabilities.
        """
        check_scalar(n_sweeps, "n_sweeps", numbers.Integral, min_val=2)
        if not (isinstance(granularity, numbers.Real) and 0 < granularity < np.inf):
            raise ValueError(f"granularity must be a positive number, not {granularity!r}.")
        fitted = self.__sklearn_is_fitted__()
        if fitted:
            prior, exact = self._prior, isinstance(self._predictor, ConjugatePredictor)
        else:
            prior, predictive = self._settings()
            exact = predictive != "metric"
        if exact and granularity != 1:
            raise ValueError(
                "The paper's exact model has no granularity. Set its prior's concentration instead."
            )
        settings = Settings(granularity, new_super_categories, n_sweeps, self._seed())
        if not fitted:
            x = check_array(X, estimator=self, input_name="X")
            return discover_alone(x, prior if exact else None, settings)
        known = self._predictor, self._ledger, self.super_categories_, self._group_names
        return discover_beside(self._checked(X), *known, prior, settings)

    def to_arviz(
        self,
        chains: int = 4,
        draws: int = 500,
        *,
        warmup: int = 200,
        thin: int = 1,
        features: int | ArrayLike = 16,
        random_state: int = 0,
    ) -> Any:
        """Run several chains on the classes that `fit` saw, and give their draws to ArviZ.

        The first chain starts from the fitted tree, and the others from very different ones.
        Nothing that is recorded depends on the numbering of the groups.

        Parameters
        ----------
        warmup, thin
            How many sweeps come before the first draw, and from one draw to the next.
        features
            Every feature is sampled, but only these are recorded, so that the draws fit in memory:
            a list of positions, or how many to spread over them. So are at most 100 classes.

        Returns
        -------
        InferenceData, or with ArviZ 1 a DataTree
            docs/diagnostics.md lists its variables.
        """
        from ._diagnostics.vector_draws import vector_draws

        check_is_fitted(self)
        return vector_draws(self, chains, draws, warmup, thin, features, random_state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `oneshot_jax.load` opens.

        The file holds statistics and not rows, but the mean of a class with one row is that row.
        """
        check_is_fitted(self)
        _classifier_file.save(self, path)

    @property
    def classes_(self) -> np.ndarray:
        check_is_fitted(self)
        return self._ledger.classes()[0]

    @property
    def class_count_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.add.reduceat(self._ledger.moments.size, self._ledger.classes()[1])

    @property
    def super_categories_(self) -> dict[Any, Hashable]:
        check_is_fitted(self)
        ledger, names = self._ledger, self._group_names
        placed = self._predictor.place(ledger)
        unused = unused_numbers(names)
        groups = {}
        for label, part in zip(self.classes_.tolist(), ledger.largest_parts(), strict=True):
            if ledger.group[part] != INFERRED:
                groups[label] = names[ledger.group[part]]
            elif ledger.moments.size[part] > 0:
                is_new = placed[part] > self._predictor.parent.max()
                groups[label] = next(unused) if is_new else names[placed[part]]
        return groups

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ledger")

    def _fit(
        self,
        read: Callable[[Check], Iterable[Batch]],
        super_categories: Mapping[Any, Hashable] | None,
        mesh: jax.sharding.Mesh | None,
    ) -> Self:
        (prior, predictive), mesh = self._settings(), checked_mesh(mesh)
        # A stand-in learns the features' number and names, and holds later batches to them.
        columns = OneShotClassifier()

        def check(X: Any) -> np.ndarray:
            return validate_data(columns, X, reset=not hasattr(columns, "n_features_in_"))

        stream = Stream(lambda: read(check), Team.of(mesh))
        tree, names = given_tree(stream.classes, super_categories)
        seed = int(stream.team.agreed(self._seed()))
        scaling, moments = stream.standardised()
        problem = Problem(stream.classes, moments, np.array(tree is None))
        state = sample_state(moments, prior, tree, self.n_sweeps, seed, mesh)
        predictor: MetricPredictor | ConjugatePredictor
        if predictive == "metric":
            parent = np.asarray(state.parent)
            predictor = stream.team.agreed(MetricPredictor.fit(stream, scaling, parent, seed))
            moments = stream.moments(predictor.embed)
        else:
            predictor = ConjugatePredictor.fit(scaling, state, prior, predictive == "plug_in")
        given = np.full(len(stream.classes), INFERRED) if tree is None else tree
        # One device may have no room for the state that a mesh has sampled.
        state = jax.device_put(state) if mesh is None else state

        # Nothing is stored until nothing more can fail.
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({k: v for k, v in vars(columns).items() if k.endswith("_in_")})
        self._predictor, self.state_ = predictor, state
        self._ledger = Ledger.of(stream.classes, given, moments)
        self._group_names = names or [*range(predictor.parent.max() + 1)]
        self._problem, self._prior, self.encoder_ = problem, prior, None
        return self

    def _sharpen(self, labels: np.ndarray, unlabelled: ArrayLike) -> None:
        labelled, classes, x = self._ledger, self.classes_, self._checked(unlabelled)
        small = np.isin(classes, labels) & (self.class_count_ < _ROWS_THAT_SUFFICE)

        def claim(scores: np.ndarray, parts: np.ndarray) -> np.ndarray:
            chance = softmax(scores, 1).max(1) * expit(-self._novelty(parts))
            return np.where(small[scores.argmax(1)] & (chance > _CLAIM), scores.argmax(1), -1)

        for _ in range(_SHARPENING_ROUNDS):
            owner = self._map_scores(unlabelled, claim)
            self._ledger, taken = labelled, owner >= 0
            if taken.any():
                self._ledger = labelled.add(self._predictor.embed, x[taken], classes[owner[taken]])

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _settings(self) -> tuple[Prior, str]:
        if self.preset not in list(_PRESETS):
            raise ValueError(f"preset must be one of {list(_PRESETS)}, not {self.preset!r}.")
        if self.predictive not in (None, *_PREDICTIVES):
            raise ValueError(
                f"predictive must be one of {list(_PREDICTIVES)}, not {self.predictive!r}."
            )
        self._novelty_log_prior()
        check_scalar(self.n_sweeps, "n_sweeps", numbers.Integral, min_val=1)
        prior, predictive = _PRESETS[self.preset]
        if self.prior is not None:
            prior = checked_prior(self.prior)
        return prior, self.predictive or predictive

    def _novelty_log_prior(self) -> float:
        if not (isinstance(self.novelty_prior, numbers.Real) and 0 < self.novelty_prior < 1):
            raise ValueError(f"novelty_prior must lie between 0 and 1, not {self.novelty_prior!r}.")
        return logit(self.novelty_prior)

    def _novelty(self, parts: np.ndarray) -> np.ndarray:
        size = self._ledger.moments.size
        return self._novelty_log_prior() + self._predictor.novelty(
            parts[:, size > 0], size[size > 0]
        )

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def _map_scores(
        self, X: ArrayLike, finish: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """`finish(scores by class, scores by part)`, a chunk at a time, written into one array."""
        x = self._checked(X)
        score, starts = self._predictor.scorer(self._ledger), self._ledger.classes()[1]
        output = np.empty(0)
        for chunk in row_chunks(x, most=1024):
            rows = self._predictor.embed(x[chunk])
            parts = np.where(self._ledger.moments.size > 0, score(rows).astype(float), -np.inf)
            result = finish(np.logaddexp.reduceat(parts, starts, axis=1), parts)
            if chunk.start == 0:
                output = np.empty((len(x), *result.shape[1:]), result.dtype)
            output[chunk] = result
        return output
