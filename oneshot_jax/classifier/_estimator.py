"""The classifier: it checks arguments, and holds one fitted record."""

import copy
import functools
import numbers
import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self, cast

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core import SWAP_LOCK, Arrays, edit_lock, locked
from ..hierarchy import Prior, State
from ..metric import Params
from ._answers import explanations, label_sets, map_scores
from ._arguments import (
    Batches,
    checked_batches,
    checked_classes,
    checked_labels,
    checked_model,
    checked_probability,
    checked_tree,
    given_tree,
    is_empty,
    novelty_prior_odds,
    widened,
)
from ._discovery import Discovery, DiscoveryOptions, discover_semi_supervised, discover_unsupervised
from ._draws import classifier_draws
from ._encoding import inputs_to_learn, is_fitted, learned_vectors, own_copy, rehearsal_for, vectors
from ._file import EncoderReader, read_classifier, save_classifier
from ._fitted import FittedClassifier
from ._fitting import Rehearsal, fit_classifier
from ._labels import as_labels, labels_at
from ._mislabels import mislabels
from ._names import Examples, naming_encoder, text_starts, with_names
from ._params import public_params
from ._pile import claimed_in_edit, claimed_in_fit, suggested
from ._placement import checked_mesh
from ._probabilities import expit, log_softmax, softmax
from ._processes import ProcessGroup
from ._stream import Batch, Stream
from ._warnings import OutgrownFitWarning, warn_if_normalised, warn_if_uncalibrated


class _Gathered(NamedTuple):
    batches: list[Batch]
    trust: float
    rehearsal: Rehearsal | None


class OneShotClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that learns a new class from one example, by borrowing from similar classes.

    `fit` groups the classes into super-categories by Gibbs sampling, and freezes what each
    passes on to its members (Salakhutdinov et al. 2010). Later edits change only the classes'
    statistics, so they are quick and exact, and their order does not matter. All classes are
    equally likely beforehand, however many rows they have. Threads may share a model: edits take
    turns, and each answer comes from the model as it was before or after an edit.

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
        How many Gibbs sweeps `fit` makes. With None it stops when the tree has settled, or at 200.
    random_state
        Seeds the sampler, as in scikit-learn.
    encoder
        A scikit-learn transformer, which every method's inputs go through. `fit` fits a copy of
        it, unless it is fitted already. With an encoder of texts or images from
        `oneshot_jax.features`, every method takes the encoder's vectors as well.
    names
        With a `TextEncoder`, whether `fit` takes each class's name for an example of it. With None
        it takes those names that resemble their classes' examples.

    Attributes
    ----------
    classes_
        The sorted labels: the order of the columns of every output.
    class_count_
        How many rows each class has, with its name and any that it took from a pile.
    super_categories_
        ``{label: group}``. Groups that were not given a name are numbered from zero.
    calibrated_
        Whether the probabilities were calibrated. Too few rows prevent it, as does any `predictive`
        but the metric. They are then too sure.
    state_
        The last `hierarchy.State`, for the classes that `fit` saw, on centred and scaled features.
    encoder_
        The fitted transformer, or None. Ours are saved with the model.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = OneShotClassifier().fit(X[y < 9], y[y < 9])
    >>> model.partial_fit(X[y == 9][:1], [9]).classes_.tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    """

    _fitted: FittedClassifier
    encoder_: Any

    def __init__(
        self,
        preset: str = "default",
        *,
        prior: Prior | None = None,
        predictive: str | None = None,
        novelty_prior: float = 0.1,
        n_sweeps: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        encoder: Any = None,
        names: bool | None = None,
    ) -> None:
        self.preset = preset
        self.prior = prior
        self.predictive = predictive
        self.novelty_prior = novelty_prior
        self.n_sweeps = n_sweeps
        self.random_state = random_state
        self.encoder = encoder
        self.names = names

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        super_categories: Mapping[Any, Hashable] | None = None,
        *,
        unlabelled: ArrayLike | None = None,
        mesh: jax.sharding.Mesh | None = None,
    ) -> Self:
        """Learn the hierarchy and its classes, discarding whatever was learned before.

        Parameters
        ----------
        X
            Rows by features. Their scale and origin do not matter, and with the default preset
            each column may have its own unit.
        y
            A label for each row: text or whole numbers.
        super_categories
            ``{label: group}`` for every label, to fix the tree and not learn it.
        unlabelled
            A pile of rows without labels, which may hold other classes too. Labels spread to it
            from neighbour to neighbour, and the rows that they reach well are learned from.
        mesh
            Devices to split the sampler over. An axis named "classes" splits the classes, and any
            other the features. If it spans processes, each of them calls `fit` with its own rows,
            and all get one model of all the rows.
        """
        draft, is_alone = self._blank(), ProcessGroup.of(checked_mesh(mesh)).size == 1
        encoder = naming_encoder(draft.encoder_, self.names, is_alone)
        if not (is_alone or is_empty(unlabelled)):
            raise ValueError("A fit that spans processes cannot take unlabelled rows.")
        if not (is_alone or is_fitted(draft.encoder_)):
            raise ValueError("A fit that spans processes needs an encoder that is fitted already.")
        if not is_fitted(draft.encoder_):
            # A mistake should not cost the time of a training.
            self._checked_settings()
            given_tree(np.unique(as_labels(widened(y))), super_categories)

        # The first pass calls this, so that all processes hear of an error in one's rows.
        @functools.cache
        def gathered() -> _Gathered:
            (x, labels, is_name, _), rehearsal = draft._examples(X, y, encoder, self)
            if is_empty(unlabelled):
                return _Gathered([(x, labels)], 1.0, rehearsal)
            pile = draft._pile(unlabelled)
            claims = claimed_in_fit(x, labels, pile, self._rng(), is_name)
            claimed = [(pile[claims.rows], claims.labels)] if len(claims.rows) else []
            # A rehearsal tests only rows that have true labels.
            trust = 1.0 if rehearsal else claims.trust(labels)
            return _Gathered([(x, labels), *claimed], trust, rehearsal)

        with edit_lock(self):
            rehearsal = gathered().rehearsal if is_alone else None
            fitted = self._fit(draft, lambda: gathered().batches, super_categories, mesh, rehearsal)
            return self._adopt(fitted.with_trust(gathered().trust), draft.encoder_)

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
            Texts and images are encoded again in each pass, and classes' names are not used.
        """
        with edit_lock(self):
            draft = self._blank()
            if not is_fitted(draft.encoder_):
                raise ValueError(
                    "An encoder cannot learn from batches. Fit it first, on some rows."
                )
            read = functools.partial(checked_batches, batches, draft._rows)
            return self._adopt(self._fit(draft, read, super_categories, mesh), draft.encoder_)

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
            are probably its own, and keeps them as if they had been labelled.
        """
        with edit_lock(self):
            # The work is done on a copy, so that an error leaves the model as it was.
            draft = copy.copy(self)
            if not self.__sklearn_is_fitted__():
                fitted = classifier_record(draft.fit(X, y, super_categories, unlabelled=unlabelled))
                if classes is not None:
                    fitted = fitted.with_classes(checked_classes(classes, as_labels(widened(y))))
                return self._adopt(fitted, draft.encoder_)
            fitted, x = draft._read(X)
            labels = checked_labels(x, y)
            if classes is not None:
                fitted = fitted.with_classes(checked_classes(classes, labels))
            fitted.point_out_absurd_cells(x)
            fitted = fitted.with_rows(x, labels).with_groups(checked_tree(super_categories))
            if fitted.is_outgrown:
                warnings.warn(
                    "More classes or rows have been added than the model was fitted on. Its tree, "
                    "metric and calibration come from the fit alone: fit it again on all the data.",
                    OutgrownFitWarning,
                    stacklevel=2,
                )
            if not is_empty(unlabelled):
                pile = draft._pile(unlabelled)
                claims = claimed_in_edit(fitted, x, labels, pile, self._rng())
                if len(claims.rows):
                    fitted = fitted.with_rows(pile[claims.rows], claims.labels)
            return self._adopt(fitted, draft.encoder_)

    def forget(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take rows out of their classes' statistics. A class left without rows is removed.

        This undoes `partial_fit` exactly. Rows that `fit` saw keep their influence on the tree
        and the metric.
        """
        with edit_lock(self):
            fitted, x = self._read(X)
            self._fitted = fitted.without_rows(x, checked_labels(x, y))
        return self

    def remove_classes(self, labels: ArrayLike) -> Self:
        """Remove one class, or a list of them. The odds between the others do not move."""
        with edit_lock(self):
            fitted, removed = classifier_record(self), np.atleast_1d(np.asarray(labels, object))
            self._fitted = fitted.with_prototypes(fitted.prototypes.remove(removed))
        return self

    def relabel(self, names: Mapping[Any, Any]) -> Self:
        """Rename by ``{old: new}``. Classes given one name merge: their probabilities add."""
        with edit_lock(self):
            fitted = classifier_record(self)
            self._fitted = fitted.with_prototypes(fitted.prototypes.relabel(dict(names)))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable known class of each row."""
        fitted, x = self._read(X)
        return labels_at(fitted.classes, map_scores(fitted, x, lambda scores, _: scores.argmax(1)))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, given that the row is of a known one."""
        return map_scores(*self._read(X), lambda scores, _: softmax(scores, 1))

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`, without its underflow."""
        return map_scores(*self._read(X), lambda scores, _: log_softmax(scores, 1))

    def predict_set(self, X: ArrayLike, coverage: float = 0.9) -> np.ndarray:
        """Rows by classes: true for the few labels among which the right one probably is.

        A set has the row's most probable classes, and at least one. Over many rows, about the
        share `coverage` of the sets hold the right label. Like `predict_proba`, this assumes that
        the rows are of known classes.
        """
        checked_probability(coverage, "coverage")
        return map_scores(*self._read(X), lambda scores, _: label_sets(scores, coverage))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's unnormalised log posterior: its log odds against a class not yet seen.

        With two classes this is one column, the second class's less the first's.
        """
        return map_scores(*self._read(X), lambda s, _: s[:, 1] - s[:, 0] if s.shape[1] == 2 else s)

    def novelty_score(self, X: ArrayLike) -> np.ndarray:
        """The log odds that each row belongs to no known class, with `novelty_prior` included."""
        unseen = map_scores(*self._read(X), lambda _, unseen: unseen)
        return novelty_prior_odds(self.novelty_prior) + unseen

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
        table = explanations(*self._read(X), novelty_prior_odds(self.novelty_prior))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else table

    def suggest(self, pile: ArrayLike, n: int, *, asked: ArrayLike | None = None) -> np.ndarray:
        """The positions of the `n` rows most worth labelling, the best first; or of all, if fewer.

        Each row stands for many others, and for other ones than the rows before it. A fitted model
        prefers rows that it is unsure of, and rows that may be of a class that it lacks.

        Parameters
        ----------
        asked
            The rows that have been labelled or passed over already. A model keeps no rows, so it
            chooses better with them, and does not suggest them again while others are left.
        """
        check_scalar(n, "n", numbers.Integral, min_val=0)
        fitted, reader = self._reader()
        if is_empty(pile):
            return np.zeros(0, int)
        x = reader._rows(pile)
        return suggested(
            fitted, x, n, x[:0] if is_empty(asked) else reader._rows(asked), self._rng()
        )

    def suspects(self, X: ArrayLike, y: ArrayLike, threshold: float = 0.5) -> pd.DataFrame:
        """The rows whose labels look wrong, the likeliest first.

        A model judges rows that are new to it. Rows that it has learned, and any rows if it is
        unfitted, are judged by cross-validation among themselves, which takes as long as a fit.

        Returns
        -------
        DataFrame
            Each `row`, by its position or its pandas index; its `label`; the best other class as a
            `suggestion`; and the `probability`, at least `threshold`, that the label is wrong.
        """
        checked_probability(threshold, "threshold")
        fitted, reader = self._reader()
        x = reader._rows(X)
        if rehearsal_for(reader.encoder_, x):
            warnings.warn(
                "The encoder has been trained on these labels, wrong ones too, so few will look "
                "wrong. Ask a model whose encoder has not seen them.",
                stacklevel=2,
            )
        found = mislabels(fitted, x, checked_labels(x, y), threshold, self._rng())
        if isinstance(X, pd.DataFrame | pd.Series):
            found["row"] = cast(pd.Series, X).index[found.row].to_flat_index()
        return found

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
        options = DiscoveryOptions(granularity, new_super_categories, n_sweeps, self._seed())
        if self.__sklearn_is_fitted__():
            return discover_semi_supervised(*self._read(X), options)
        prior, predictive = self._checked_settings()
        x = self._blank()._rows(X)
        return discover_unsupervised(x, None if predictive == "metric" else prior, options)

    def to_jax(self) -> Params:
        """The model as it is now, as a pytree for the pure functions of `oneshot_jax.metric`."""
        fitted, odds = classifier_record(self), novelty_prior_odds(self.novelty_prior)
        return public_params(fitted.predictor, fitted.prototypes, odds)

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
        fitted = classifier_record(self)
        return classifier_draws(fitted, chains, draws, warmup, thin, features, random_state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `oneshot_jax.load` opens.

        The file holds statistics and not rows, but the mean of a class with one row is that row.
        """
        # Taking the file's lock first keeps an older record from being written over a newer one.
        with locked(path):
            model = copy.copy(self)
            save_classifier(
                path, classifier_record(model), model.get_params(deep=False), model.encoder_
            )

    @property
    def classes_(self) -> np.ndarray:
        return classifier_record(self).classes

    @property
    def class_count_(self) -> np.ndarray:
        return classifier_record(self).class_counts

    @property
    def super_categories_(self) -> dict[Any, Hashable]:
        return classifier_record(self).super_categories()

    @property
    def calibrated_(self) -> bool:
        return classifier_record(self).is_calibrated

    @property
    def state_(self) -> State:
        return classifier_record(self).state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __getstate__(self) -> dict[str, Any]:
        with SWAP_LOCK:
            return dict(super().__getstate__())

    def _fit(
        self,
        draft: "OneShotClassifier",
        read: Callable[[], Iterable[Batch]],
        super_categories: Mapping[Any, Hashable] | None,
        mesh: jax.sharding.Mesh | None,
        rehearsal: Rehearsal | None = None,
    ) -> FittedClassifier:
        """`read` gives rows that the `draft` has checked."""
        (prior, predictive), mesh = self._checked_settings(), checked_mesh(mesh)
        stream = Stream(read, ProcessGroup.of(mesh))
        names = getattr(draft, "feature_names_in_", None)
        fitted = fit_classifier(
            stream,
            super_categories,
            prior,
            predictive,
            self.n_sweeps,
            self._seed(),
            mesh,
            names,
            rehearsal,
        )
        warn_if_uncalibrated(fitted)
        return fitted

    def _adopt(self, fitted: FittedClassifier, encoder: Any) -> Self:
        """Swaps in a record, with the attributes by which scikit-learn checks inputs."""
        with SWAP_LOCK:
            self._fitted, self.encoder_, self.n_features_in_ = fitted, encoder, fitted.features
            if fitted.feature_names is None:
                self.__dict__.pop("feature_names_in_", None)
            else:
                self.feature_names_in_ = fitted.feature_names
        return self

    def _blank(self) -> "OneShotClassifier":
        """A stand-in, which learns the features' number and names and holds later rows to them."""
        draft = OneShotClassifier()
        draft.encoder_ = own_copy(self.encoder)
        return draft

    def _reader(self) -> tuple[FittedClassifier | None, "OneShotClassifier"]:
        """The record if there is one, and what checks rows for it."""
        model = copy.copy(self)
        return (model._fitted, model) if model.__sklearn_is_fitted__() else (None, model._blank())

    def _read(self, X: ArrayLike) -> tuple[FittedClassifier, np.ndarray]:
        """The record, and the rows once they are checked."""
        # In a copy, the record and the features' names are those of one fit.
        model = copy.copy(self)
        fitted, x = classifier_record(model), model._rows(X)
        warn_if_normalised(fitted, x)
        return fitted, x

    def _rows(self, X: Any) -> np.ndarray:
        is_first = not hasattr(self, "n_features_in_")
        return validate_data(self, vectors(self.encoder_, X), reset=is_first)

    def _examples(
        self, X: Any, y: ArrayLike, naming: Any, model: "OneShotClassifier"
    ) -> tuple[Examples, Rehearsal | None]:
        """A draft's first rows and the names that help, once its encoder has learned from both."""
        X = list(X) if self.encoder_ is not None and isinstance(X, Iterator) else X
        if naming is None or is_fitted(naming):
            x, rehearsal = learned_vectors(self.encoder_, X, as_labels(widened(y)), model._rng)
            x = validate_data(self, x)
            return with_names(naming, x, checked_labels(x, y), bool(model.names)), rehearsal
        x = self._rows(text_starts(texts := inputs_to_learn(naming, X)))
        examples = with_names(naming, x, checked_labels(x, y), bool(model.names))
        x, rehearsal = learned_vectors(
            naming, [*texts, *examples.names], examples.labels, model._rng
        )
        return examples._replace(x=x), rehearsal

    def _pile(self, unlabelled: Any) -> np.ndarray:
        try:
            return self._rows(unlabelled)
        except ValueError as error:
            raise ValueError(f"In the unlabelled rows: {error}") from error

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed())

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _checked_settings(self) -> tuple[Prior, str]:
        novelty_prior_odds(self.novelty_prior)
        if self.n_sweeps is not None:
            check_scalar(self.n_sweeps, "n_sweeps", numbers.Integral, min_val=1)
        return checked_model(self.preset, self.prior, self.predictive)


def classifier_record(model: OneShotClassifier) -> FittedClassifier:
    """The model's present record, which later edits do not change."""
    check_is_fitted(model)
    return model._fitted


def restored_classifier(
    header: dict[str, Any], arrays: Arrays, read_encoder: EncoderReader
) -> OneShotClassifier:
    """The estimator that a file holds."""
    fitted, settings, encoder = read_classifier(header, arrays, read_encoder)
    return OneShotClassifier(**settings)._adopt(fitted, encoder)
