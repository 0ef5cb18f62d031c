"""From scores to probabilities, on the host. SciPy's forms take longer to import than to answer."""

import numpy as np


def expit(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def log_softmax(scores: np.ndarray, axis: int) -> np.ndarray:
    shifted = scores - scores.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(scores: np.ndarray, axis: int) -> np.ndarray:
    return np.exp(log_softmax(scores, axis))
