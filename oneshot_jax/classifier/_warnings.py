"""What a classifier warns of when its answers may be worse than they look."""

import warnings

from ._fitted import FittedClassifier
from ._metric_predictor import MetricPredictor


class OutgrownFitWarning(UserWarning):
    """`partial_fit` has added more than `fit` saw, so a new fit would predict better."""


class UncalibratedFitWarning(UserWarning):
    """`fit` had too few rows to calibrate on, so the probabilities are rough."""


def warn_if_uncalibrated(fitted: FittedClassifier) -> None:
    """The paper's predictors are never calibrated, so there is nothing to say of them."""
    if isinstance(fitted.predictor, MetricPredictor) and not fitted.is_calibrated:
        warnings.warn(
            "The fit had too few examples to calibrate on, so its probabilities are rough and may "
            "be too sure. A fit on two or more classes that have four or more examples each, and "
            "24 in all, is calibrated. Unlabelled rows can make up that number.",
            UncalibratedFitWarning,
            stacklevel=4,
        )
