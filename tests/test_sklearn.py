"""scikit-learn's conventions. No check is excused."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from oneshot_jax import OneShotClassifier


@pytest.mark.usefixtures("unoptimised")
@parametrize_with_checks([OneShotClassifier(n_sweeps=20)])
def test_check_estimator(estimator, check):
    check(estimator)


def test_a_pipeline_cross_validates(digits):
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), OneShotClassifier())
    assert cross_val_score(pipeline, digits.x, digits.y, cv=2, scoring="neg_log_loss").min() > -0.6
