"""The host's side of the learned metric: the linear algebra and the trials that `fit` needs once."""

from .predictor import MetricPredictor

__all__ = ["MetricPredictor"]
