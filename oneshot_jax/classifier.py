"""The classifier: labels and validation around the hierarchy's kernels."""

import itertools
import numbers
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from ._conjugate import ConjugatePredictor
from ._labels import as_labels, check_known
from ._ledger import INFERRED, Ledger
from ._moments import Moments
from ._sampling import sample_state
from ._scaling import Scaling, row_chunks
from .hierarchy import Prior

_PRESETS = {"default": (Prior(), "student_t"), "paper": (Prior.paper(), "student_t")}
_PREDICTIVES = ("student_t", "plug_in")


class OneShotClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that learns a new class from one example, by borrowing from similar classes.

    `fit` groups the classes into super-categories by Gibbs sampling, and freezes what each
    passes on to its members (Salakhutdinov et al. 2010). Later edits change only the classes'
    statistics, so they are quick and exact, and their order does not matter. All classes are
    equally likely beforehand, however many rows they have.

    Parameters
    ----------
    preset
        "default" learns all of level 3. "paper" has the paper's constants.
    prior
        A `hierarchy.Prior` to use in place of the preset's.
    predictive
        "student_t" integrates over a class's mean and precision. "plug_in" is the Gaussian of
        the paper's section 5. None takes the preset's, which is "student_t".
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

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = OneShotClassifier().fit(X[y < 9], y[y < 9])
    >>> model.partial_fit(X[y == 9][:1], [9]).classes_.tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        prior: Prior | None = None,
        predictive: str | None = None,
        n_sweeps: int = 200,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.prior = prior
        self.predictive = predictive
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, super_categories: Mapping[Any, Hashable] | None = None) -> Self:
        """Learn the hierarchy and its classes, discarding whatever was learned before.

        Parameters
        ----------
        X
            Rows by features. Their scale and origin do not matter.
        y
            A label for each row: text or whole numbers.
        super_categories
            ``{label: group}`` for every label, to fix the tree and not learn it.
        """
        return self._fit(X, y, None, super_categories)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        super_categories: Mapping[Any, Hashable] | None = None,
    ) -> Self:
        """Add new classes, or more rows of known ones. On an unfitted model this is `fit`.

        Parameters
        ----------
        classes
            All labels to expect, which must include those of `y`. It is never needed. A class
            has probability zero until it has a row.
        super_categories
            ``{label: group}`` for any labels whose super-category is known.
        """
        if not self.__sklearn_is_fitted__():
            return self._fit(X, y, classes, super_categories)
        x = self._checked(X)
        labels = _checked_labels(x, y)
        ledger = _declared(self._ledger, labels, classes).add(self._predictor.embed, x, labels)
        given = _checked_tree(super_categories)
        names = list(dict.fromkeys([*self._group_names, *given.values()]))
        if given:
            ledger = ledger.assign({label: names.index(name) for label, name in given.items()})
        self._ledger, self._group_names = ledger, names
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
        unused = (number for number in itertools.count() if number not in names)
        groups = {}
        # A merged class goes where its largest part does.
        parts = pd.Series(ledger.moments.size).groupby(ledger.label).idxmax()
        for label, part in zip(self.classes_.tolist(), parts, strict=True):
            if ledger.group[part] != INFERRED:
                groups[label] = names[ledger.group[part]]
            elif ledger.moments.size[part] > 0:
                is_new = placed[part] == self._predictor.num_groups
                groups[label] = next(unused) if is_new else names[placed[part]]
        return groups

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ledger")

    def _fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, super_categories: Mapping[Any, Hashable] | None
    ) -> Self:
        prior, predictive = self._settings()
        x = check_array(X, estimator=self, input_name="X")
        labels = _checked_labels(x, y)
        known, index = np.unique(labels, return_inverse=True)
        tree, names = _given_tree(known, super_categories)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))

        scaling = Scaling.fit(x)
        moments = Moments.streamed(scaling, x, index, len(known))
        state = sample_state(moments, prior, tree, self.n_sweeps, seed)
        parent = np.asarray(state.parent, int)
        predictor = ConjugatePredictor.fit(scaling, state, prior, predictive == "plug_in")
        ledger = _declared(Ledger.of(known, parent, moments), labels, classes)

        # Nothing is stored until nothing more can fail.
        validate_data(self, X, skip_check_array=True)
        self._predictor, self._ledger, self.state_ = predictor, ledger, state
        self._group_names = names or list(range(predictor.num_groups))
        return self

    def _settings(self) -> tuple[Prior, str]:
        if self.preset not in list(_PRESETS):
            raise ValueError(f"preset must be one of {list(_PRESETS)}, not {self.preset!r}.")
        if self.predictive not in (None, *_PREDICTIVES):
            raise ValueError(f"predictive must be one of {list(_PREDICTIVES)}, not {self.predictive!r}.")
        check_scalar(self.n_sweeps, "n_sweeps", numbers.Integral, min_val=1)
        prior, predictive = _PRESETS[self.preset]
        if self.prior is not None:
            prior = _checked_prior(self.prior)
        return prior, self.predictive or predictive

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def _map_scores(self, X: ArrayLike, finish: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """`finish(class scores, embedded rows)`, a chunk at a time, written into one array."""
        x = self._checked(X)
        score, starts = self._predictor.scorer(self._ledger), self._ledger.classes()[1]
        output = np.empty(0)
        for chunk in row_chunks(x, most=1024):
            rows = self._predictor.embed(x[chunk])
            parts = np.where(self._ledger.moments.size > 0, score(rows), -np.inf)
            result = finish(np.logaddexp.reduceat(parts, starts, axis=1, dtype=float), rows)
            if chunk.start == 0:
                output = np.empty((len(x), *result.shape[1:]), result.dtype)
            output[chunk] = result
        return output


def _checked_labels(x: np.ndarray, y: ArrayLike) -> np.ndarray:
    labels = as_labels(y)
    check_consistent_length(x, labels)
    return labels


def _declared(ledger: Ledger, labels: np.ndarray, classes: ArrayLike | None) -> Ledger:
    if classes is None:
        return ledger
    expected = as_labels(classes)
    check_known(labels, expected)
    return ledger.declare(expected)


def _checked_prior(prior: Prior) -> Prior:
    if not isinstance(prior, Prior):
        raise TypeError(f"prior must be a hierarchy.Prior, not {type(prior).__name__}.")
    for name, value in prior._asdict().items():
        for number in jax.tree.leaves(value):
            allowed = np.ndim(number) == 0 and (0 < number < np.inf or (number == 0 and name == "variance_floor"))
            if not allowed:
                raise ValueError(f"The prior's {name} needs positive, finite numbers, not {value}.")
    return prior


def _checked_tree(super_categories: Mapping[Any, Hashable] | None) -> dict[Any, Hashable]:
    """The mapping, with group names that a saved model can hold."""
    if super_categories is None:
        return {}
    if not isinstance(super_categories, Mapping | pd.Series):
        raise TypeError("super_categories must map labels to groups, as in {'cow': 'animal'}.")
    tree = {
        label: name.item() if isinstance(name, np.generic) else name
        for label, name in super_categories.items()
    }
    for label, name in tree.items():
        if not isinstance(name, str | int):
            raise ValueError(f"The super-category of {label!r} must be text or an integer, not {name!r}.")
    return tree


def _given_tree(
    classes: np.ndarray, super_categories: Mapping[Any, Hashable] | None
) -> tuple[np.ndarray | None, list[Hashable]]:
    """Each class's group as a number, and the groups' names. Entries for other labels are ignored."""
    if super_categories is None:
        return None, []
    tree = _checked_tree(super_categories)
    missing = [label for label in classes.tolist() if label not in tree]
    if missing:
        raise ValueError(f"super_categories has no group for these labels: {missing[:10]}.")
    parent, names = pd.factorize(np.array([tree[label] for label in classes.tolist()], object))
    return parent, names.tolist()
