"""A whole fit: from a table's cells to the fitted record, with warnings about what it chose."""

import warnings
from collections.abc import Hashable, Mapping

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._cells import Cells
from ._choices import chosen_forms
from ._columns import label_edges, net_columns, training_codes
from ._fitted import FittedTable
from ._forms import net_forms, training_rows
from ._gaps import learn_with_gaps
from ._mixed_fit import learn_mixed
from ._posterior import CHAINS_APART, InferenceOptions, Posterior

# Warnings point at the line that called the estimator, this many frames up.
_CALLER = 5


class ColumnWarning(UserWarning):
    """A column was binned or set aside, which `column_kinds` settles, or it holds infinities."""


def fit_table(
    cells: Cells,
    kinds: list[str],
    expected: Mapping[Hashable, str],
    preset: str,
    options: InferenceOptions,
    seed: int,
) -> FittedTable:
    """Warns of any column that is binned or ignored, unless that is its `expected` kind."""
    rng = np.random.default_rng(seed)
    kinds, scales = chosen_forms(rng, cells, kinds, options.prior)
    edges = label_edges(cells, kinds)
    columns = net_columns(cells, kinds, edges)
    training = training_codes(cells, columns)
    _announce(dict(zip(cells.names, kinds, strict=True)), expected)
    _announce_infinities(cells, kinds)
    if any(scales):
        forms = net_forms(cells, columns, scales)
        posterior, families = learn_mixed(rng, forms, training_rows(cells, forms), options)
    else:
        posterior, families = learn_with_gaps(seed, *training, options), None
    _warn_if_apart(posterior, [cells.names[column.place] for column in columns])
    return FittedTable(preset, cells, kinds, edges, posterior, scales, families)


def _announce(kinds: dict[Hashable, str], known: Mapping[Hashable, str]) -> None:
    for kind, what in (
        ("binned", "These numeric columns have many values, and are binned"),
        ("ignored", "These columns look like identifiers, and are ignored"),
    ):
        if names := [name for name in kinds if kinds[name] == kind != known.get(name)]:
            warnings.warn(
                f"{what}: {names}. To keep a column's values as they are, pass "
                f"column_kinds={{{names[0]!r}: 'discrete'}}.",
                ColumnWarning,
                stacklevel=_CALLER,
            )


def _announce_infinities(cells: Cells, kinds: list[str]) -> None:
    columns = zip(cells.names, cells.values, kinds, strict=True)
    # The values are sorted, so any infinity is at an end.
    if names := [
        n for n, v, kind in columns if kind == "number" and {v[0], v[-1]} & {-np.inf, np.inf}
    ]:
        warnings.warn(
            f"These columns hold infinities, which are kept but not learned from: {names}.",
            ColumnWarning,
            stacklevel=_CALLER,
        )


def _warn_if_apart(posterior: Posterior, names: list[Hashable]) -> None:
    spread = posterior.chain_gaps()
    if spread.max() > CHAINS_APART:
        parent, child = np.unravel_index(spread.argmax(), spread.shape)
        warnings.warn(
            f"The chains disagree by up to {spread.max():.2f} on the probability of an edge "
            f"({names[parent]!r} to {names[child]!r}). Raise n_sweeps before relying on "
            "edge_probabilities_. Predictions average over the chains, and suffer less.",
            ConvergenceWarning,
            stacklevel=_CALLER,
        )
