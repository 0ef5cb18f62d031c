"""What a classifier warns of when its answers may be worse than they look."""

import warnings

import numpy as np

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


def warn_if_normalised(fitted: FittedClassifier, x: np.ndarray) -> None:
    """The mean of rows of unit length is shorter than they are, so the fit's were not such rows."""
    rows = x[:8].astype(float)
    is_unit = np.all(rows != 0) and np.allclose(np.hypot.reduce(rows, 1), 1, atol=1e-3)
    if is_unit and x.shape[1] >= 64 and np.hypot.reduce(fitted.predictor.scaling.origin) > 1.1:
        warnings.warn(
            "These rows have unit length, and the model was fitted on longer ones, so its answers "
            "will be wrong. If it was fitted on an earlier release's encode_text or TextEncoder, "
            "give that legacy=True, or fit the model again.",
            stacklevel=4,
        )
