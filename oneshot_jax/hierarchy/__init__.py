"""The Normal-Gamma hierarchy of Salakhutdinov et al. (2010), as pure functions of arrays.

Everything here works under `jit`, `vmap` and `scan`.
"""

from ._density import log_joint, log_predictive
from ._gibbs import init, run, step
from ._prior import Exponential, Gamma, Prior
from ._state import ClassStats, Groups, Hyper, Info, State, class_stats, grow

__all__ = [
    "ClassStats",
    "Exponential",
    "Gamma",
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
    "run",
    "step",
]
