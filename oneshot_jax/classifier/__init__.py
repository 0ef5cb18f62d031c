"""`OneShotClassifier`: the estimator, its fitted record and its file, fitting and discovery."""

from ._discovery import Discovery
from ._estimator import OneShotClassifier
from ._warnings import OutgrownFitWarning, UncalibratedFitWarning

# isort: split
# These are not public. The folders above this one use them.
from ._arguments import novelty_prior_odds
from ._clusters import clustered
from ._conjugate_predictor import ConjugatePredictor, prototype_stats
from ._discovery import Partition, TemperedModel, as_observations, sweep
from ._draws import chosen_features, classifier_draws
from ._encoding import Encoder, input_kind, is_fitted, vectors
from ._estimator import classifier_record, restored_classifier
from ._fitted import FittedClassifier
from ._fitting import (
    FEW_FEATURES,
    Rehearsal,
    default_constants,
    ranks_in_class,
    row_marks,
    rows_to_hold_out,
    sampled_tree,
    too_few_to_calibrate,
    training_head,
    unlimited_extent,
    whitened_by_default,
)
from ._labels import as_labels, check_known
from ._metric_predictor import MetricPredictor
from ._moments import Moments
from ._names import name_as_text, naming_encoder, text_starts, with_names
from ._params import padded_params
from ._probabilities import log_softmax
from ._prototypes import INFERRED, Prototypes
from ._stream import Stream
from ._warnings import warn_if_uncalibrated

__all__ = ["Discovery", "OneShotClassifier", "OutgrownFitWarning", "UncalibratedFitWarning"]
