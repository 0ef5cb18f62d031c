"""The type-learning Bayes net of Maas and Kemp (2009), as pure functions of arrays.

`init`, `step`, `run`, `log_joint` and `log_predictive` work under `jit`, `vmap` and `scan`.
Counting and the exact sum are called from the host.
"""

from ._exact import exact_draws, exact_posterior
from ._prior import Prior
from ._sampler import Info, State, init, run, step
from ._scores import Scores, family_scores, log_joint
from ._tables import Tables, count_tables, log_predictive

__all__ = [
    "Info",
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
    "run",
    "step",
]
