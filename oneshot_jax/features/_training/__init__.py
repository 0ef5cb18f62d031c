"""Trains an encoder through the classifier's head."""

from .learner import Learner, Plan
from .loop import Method, train
