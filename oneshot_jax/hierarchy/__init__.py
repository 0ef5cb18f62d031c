"""The Normal-Gamma hierarchy of Salakhutdinov et al. (2010), as pure functions of arrays.

The kernels work under `jit`, `vmap` and `scan`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._density import log_joint, log_predictive
from ._gibbs import init, run, step
from ._prior import Exponential, Gamma, Prior
from ._state import ClassStats, Groups, Hyper, Info, State, class_stats, grow

# isort: split
# These are not public. The folders above this one use them.
from ._density import class_posterior, log_student_t
from ._levels import representable, update_alpha, update_classes, update_groups, update_hyper
from ._one_shot import (
    Inheritance,
    freeze,
    inherited_posterior,
    log_density_of_classes,
    log_density_of_new_class,
    most_probable_parent,
)
from ._sites import learned_values, tree_summary
from ._split_merge import num_blocks
from ._state import ABSENT, take_groups
from ._visit import num_visits, visit_classes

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
