"""A fitted classifier as pure functions, which work under `jit`, `grad` and `vmap`.

`OneShotClassifier.to_jax` gives their parameters. The estimator's own answers come from them too.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._episodes import episode_loss
from ._params import Params, log_proba, novelty_score, scores

# isort: split
# These are not public. The folders above this one use them.
from ._components import CLASS, GROUP, POOLED, UNUSED, Components, Constants, Metric, components
from ._embedding import Embedding, embedded
from ._foreign import Extent, log_distance
from ._head import MetricHead, member_moments, novelty_log_odds
from ._params import FARTHEST, Head, answers
from ._predictive import Classes, along_axes, as_one_row, class_weights, log_odds, predictives

if TYPE_CHECKING:
    from ._numpyro import numpyro_model

__all__ = ["Params", "episode_loss", "log_proba", "novelty_score", "numpyro_model", "scores"]


def __getattr__(name: str) -> Any:
    # NumPyro is loaded only for those who use it.
    if name == "numpyro_model":
        return importlib.import_module("._numpyro", __name__).numpyro_model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
