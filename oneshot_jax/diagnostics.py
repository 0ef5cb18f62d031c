"""Whether a fit converged, in plain words."""

import numbers

from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from ._diagnostics.report import Diagnosis
from ._diagnostics.tables import diagnose_table
from ._diagnostics.vectors import diagnose_classifier
from .classifier import OneShotClassifier
from .table import TableModel

__all__ = ["Diagnosis", "diagnose"]


def diagnose(
    model: OneShotClassifier | TableModel,
    *,
    chains: int = 4,
    draws: int = 1000,
    nuts: bool = True,
    random_state: int = 0,
) -> Diagnosis:
    """Check a fitted model's sampler by R-hat and ESS, against NUTS, and against its data.

    Print the result, test its `converged`, or call its `plot`. The model is not changed.

    Parameters
    ----------
    chains, draws
        A classifier runs this many new chains. A table model is judged by those of its fit.
    nuts
        Whether to compare with NUTS on a slice of the data, which takes about half a minute.
    """
    if not isinstance(model, OneShotClassifier | TableModel):
        raise TypeError(
            f"Expected a OneShotClassifier or a TableModel, not {type(model).__name__}."
        )
    check_is_fitted(model)
    check_scalar(chains, "chains", numbers.Integral, min_val=2)
    if isinstance(model, TableModel):
        return diagnose_table(model, nuts, random_state)
    return diagnose_classifier(model, chains, draws, nuts, random_state)
