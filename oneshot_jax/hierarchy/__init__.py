"""The Normal-Gamma hierarchy of Salakhutdinov et al. (2010), as pure functions of arrays.

The kernels work under `jit`, `vmap` and `scan`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._density import log_joint, log_predictive
from ._gibbs import init, run, step
from ._prior import Exponential, Gamma, Prior
from ._state import ClassStats, Groups, Hyper, Info, State, class_stats, grow

if TYPE_CHECKING:
    from ._numpyro import GibbsKernel, numpyro_model, site_values

__all__ = [
    "ClassStats",
    "Exponential",
    "Gamma",
    "GibbsKernel",
    "Groups",
    "Hyper",
    "Info",
    "Prior",
    "State",
    "class_stats",
    "grow",
    "init",
    "log_joint",
    "log_predictive",
    "numpyro_model",
    "run",
    "site_values",
    "step",
]


def __getattr__(name: str) -> Any:
    # NumPyro is loaded only for those who use it.
    if name in ("GibbsKernel", "numpyro_model", "site_values"):
        return getattr(importlib.import_module("._numpyro", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
