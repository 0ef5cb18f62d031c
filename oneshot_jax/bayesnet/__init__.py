"""The type-learning Bayes net of Maas and Kemp (2009), as pure functions of arrays.

Counting and the exact sum are called from the host. The rest works under `jit`, `vmap` and `scan`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._exact import exact_draws, exact_posterior
from ._number import NumberPosterior, NumberStats, log_student_mass, normal_gamma
from ._prior import Prior
from ._sampler import Info, State, init, run, step
from ._scores import Scores, family_scores, log_joint
from ._tables import Tables, count_tables, log_predictive

# isort: split
# These are not public. The folders above this one use them.
from ._counts import GAP, distinct, merged_rows
from ._exact import MAX_EXACT_COLUMNS, Circuit, build_circuit, weighted_sums
from ._number import log_student
from ._scores import category_likelihood, category_scores, gathered, in_back_off_order
from ._search import RULED_OUT, Candidates, Edge, Edges, Likelihood, Reach, search
from ._tables import along, host_tables

if TYPE_CHECKING:
    from ._numpyro import GibbsKernel, number_model, numpyro_model

__all__ = [
    "GibbsKernel",
    "Info",
    "NumberPosterior",
    "NumberStats",
    "Prior",
    "Scores",
    "State",
    "Tables",
    "count_tables",
    "exact_draws",
    "exact_posterior",
    "family_scores",
    "init",
    "log_joint",
    "log_predictive",
    "log_student_mass",
    "normal_gamma",
    "number_model",
    "numpyro_model",
    "run",
    "step",
]


def __getattr__(name: str) -> Any:
    # NumPyro is loaded only for those who use it.
    if name in ("GibbsKernel", "number_model", "numpyro_model"):
        return getattr(importlib.import_module("._numpyro", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
