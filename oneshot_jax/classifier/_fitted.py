"""The record of a fitted classifier, which the estimator holds and everything else reads."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from .. import hierarchy
from ..metric import Params
from ._labels import unused_numbers
from ._metric_predictor import MetricPredictor
from ._moments import Moments
from ._params import Predictor, padded_params
from ._prototypes import INFERRED, Prototypes


class TrainingSet(NamedTuple):
    """What `fit` sampled from. It is kept, so that more chains can be run."""

    label: np.ndarray
    moments: Moments
    learns_tree: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class FittedClassifier:
    """An edit makes a new record, with other `prototypes` and perhaps more `group_names`."""

    predictor: Predictor
    prototypes: Prototypes
    group_names: tuple[Hashable, ...]
    prior: hierarchy.Prior
    state: hierarchy.State
    training: TrainingSet
    feature_names: np.ndarray | None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def params(self) -> Params:
        """It is made for the first prediction, and stays on the device."""
        return padded_params(self.predictor, self.prototypes)

    @property
    def is_calibrated(self) -> bool:
        return isinstance(self.predictor, MetricPredictor) and not self.predictor.uncalibrated

    @property
    def features(self) -> int:
        return self.training.moments.mean.shape[1]

    @property
    def classes(self) -> np.ndarray:
        return self.prototypes.classes()[0]

    @property
    def class_counts(self) -> np.ndarray:
        return np.add.reduceat(self.prototypes.moments.size, self.prototypes.classes()[1])

    @property
    def is_outgrown(self) -> bool:
        """Whether edits have more than doubled the rows or the classes."""
        now, then = self.prototypes.moments.size, self.training.moments.size
        return bool(now.sum() > 2 * then.sum() or np.count_nonzero(now) > 2 * len(then))

    def super_categories(self) -> dict[Any, Hashable]:
        """Each class's group: the one that it was given, or else the most probable."""
        prototypes, names = self.prototypes, self.group_names
        placed = self.predictor.place(prototypes)
        unused = unused_numbers(names)
        groups = {}
        for label, row in zip(self.classes.tolist(), prototypes.largest(), strict=True):
            if prototypes.group[row] != INFERRED:
                groups[label] = names[prototypes.group[row]]
            elif prototypes.moments.size[row] > 0:
                is_new = placed[row] > self.predictor.parent.max()
                groups[label] = next(unused) if is_new else names[placed[row]]
        return groups

    def point_out_absurd_cells(self, x: np.ndarray) -> None:
        if isinstance(self.predictor, MetricPredictor):
            self.predictor.bounds.point_out(x, self.feature_names)

    def with_trust(self, trust: float) -> Self:
        """The paper's predictors are not calibrated, so they have none to correct."""
        if not isinstance(self.predictor, MetricPredictor):
            return self
        return dataclasses.replace(self, predictor=self.predictor._replace(trust=np.array(trust)))

    def with_prototypes(self, prototypes: Prototypes) -> Self:
        return dataclasses.replace(self, prototypes=prototypes)

    def with_classes(self, labels: np.ndarray) -> Self:
        """With an empty class for each label that is new."""
        return self.with_prototypes(self.prototypes.declare(labels))

    def with_rows(self, x: np.ndarray, labels: np.ndarray) -> Self:
        return self.with_prototypes(self.prototypes.add(self.predictor.embed, x, labels))

    def without_rows(self, x: np.ndarray, labels: np.ndarray) -> Self:
        return self.with_prototypes(self.prototypes.forget(self.predictor.embed, x, labels))

    def with_groups(self, tree: Mapping[Any, Hashable]) -> Self:
        """With these labels fixed under these super-categories, which may be new."""
        if not tree:
            return self
        names = tuple(dict.fromkeys([*self.group_names, *tree.values()]))
        numbers = {label: names.index(name) for label, name in tree.items()}
        return dataclasses.replace(
            self, prototypes=self.prototypes.assign(numbers), group_names=names
        )
