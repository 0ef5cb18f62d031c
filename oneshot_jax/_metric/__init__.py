"""The host's side of the learned metric: its linear algebra, and calibration's trials."""

from .predictor import MetricPredictor

__all__ = ["MetricPredictor"]
