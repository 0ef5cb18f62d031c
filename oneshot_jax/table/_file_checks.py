"""What a table model's file must be like, beyond being whole, for its answers to mean anything."""

import numpy as np

from .._core import Arrays, Spec, check_arrays, is_list_of, require
from ..bayesnet import GAP, MAX_EXACT_COLUMNS
from ._cells import MAX_COLUMNS, is_number
from ._columns import KINDS, ORDERED, observed, ordered_kind
from ._fitted import PRESETS, FittedTable
from ._posterior import Posterior

_ROUNDING = 1e-3


def _probabilities(axes: str) -> Spec:
    return Spec(axes, low=-_ROUNDING, high=1 + _ROUNDING)


_SPECS = {
    "codes": Spec("rows columns", "i", GAP),
    "posterior.child": Spec("families", "i", 0, "nodes"),
    "posterior.parents": Spec("families depth", "i", -1, "nodes"),
    "posterior.probability": _probabilities("families"),
    "posterior.determinism": _probabilities("families"),
    "posterior.log_weight": Spec("weights"),
    "posterior.draws": Spec("chains draws nodes", "i", 0, "families"),
    "posterior.log_joint": Spec("chains draws"),
    "posterior.chain_edges": _probabilities("chains nodes nodes"),
    "posterior.log_evidence": Spec(""),
}


def check_table(fitted: FittedTable, arrays: Arrays) -> None:
    """Raises ValueError unless the record, which was made from these arrays, fits together."""
    cells, columns = fitted.cells, len(fitted.cells.names)
    require(fitted.preset in PRESETS, f"its preset is {fitted.preset!r}")
    require(
        is_list_of(cells.names, object) and len(set(cells.names)) == columns <= MAX_COLUMNS,
        "its names are not a list of distinct columns",
    )
    for name, entries, kind in (
        ("values", cells.values, list),
        ("declared", cells.declared, bool),
        ("kinds", fitted.kinds, str),
        ("edges", fitted.bin_edges, list | None),
    ):
        require(is_list_of(entries, kind, columns), f"its {name} do not fit its columns")
    styles = fitted.styles
    require(
        styles is None or (is_list_of(styles, dict, columns) and all(map(_is_style, styles))),
        "its styles do not fit its columns",
    )
    # The evidence is NaN unless it is exact.
    evidence = np.nan_to_num(arrays["posterior.log_evidence"], posinf=np.inf, neginf=-np.inf)
    arrays = arrays | {"posterior.log_evidence": np.asarray(evidence)}
    check_arrays(arrays, _SPECS, columns=columns, nodes=columns - fitted.kinds.count("ignored"))
    for column in range(columns):
        _check_column(fitted, column)
    used = [kind != "ignored" for kind in fitted.kinds]
    require((cells.codes.max(0)[used] != GAP).any(), "its table has only gaps")
    _check_posterior(fitted.posterior)


def _is_style(style: dict[str, object]) -> bool:
    return is_list_of(style.get("unit", ["", ""]), str, 2) and isinstance(
        style.get("date", ""), str
    )


def _check_column(fitted: FittedTable, column: int) -> None:
    values, kind, edges = (
        fitted.cells.values[column],
        fitted.kinds[column],
        fitted.bin_edges[column],
    )
    whose = f"of the column {fitted.cells.names[column]!r}"
    require(kind in KINDS, f"the kind {whose} is {kind!r}")
    require(
        len({value for value in values if value is not None and value == value}) == len(values),
        f"the values {whose} are missing or repeated",
    )
    require(fitted.cells.codes[:, column].max() < len(values), f"a cell {whose} has no value")
    require(
        kind in ORDERED or (kind == "binned") == (edges is not None),
        f"the edges {whose} do not fit its kind",
    )
    if kind in ORDERED:
        require(
            ordered_kind(values) == kind and len(observed(fitted.cells, column)[0]) > 1,
            f"the values {whose} do not fit its kind",
        )
    if edges is not None:
        numbers = edges if kind == "date" else [*values, *edges]
        require(all(map(is_number, numbers)), f"the bins {whose} are not of numbers")
        require(np.all(np.diff([-np.inf, *edges, np.inf]) > 0), f"the edges {whose} do not rise")


def _check_posterior(posterior: Posterior) -> None:
    child, nodes = posterior.child, posterior.draws.shape[-1]
    check_graphs(child, posterior.parents, posterior.draws)
    total = np.bincount(child, posterior.probability, nodes)
    require(np.allclose(total, 1, atol=0.01), "its families' probabilities do not sum to one")
    if weights := len(posterior.log_weight):
        is_summable = nodes <= MAX_EXACT_COLUMNS and np.all(np.diff(child) >= 0)
        require(is_summable and weights == len(child), "its weights do not fit its families")


def check_graphs(child: np.ndarray, parents: np.ndarray, draws: np.ndarray) -> None:
    """The last axis of `draws` has each node's family."""
    nodes = draws.shape[-1]
    require(draws.size and parents.size, "it has no graphs")
    members = np.sort(np.column_stack([child, parents]))
    is_repeated = (np.diff(members) == 0) & (members[:, 1:] >= 0)
    follows_filler = (parents[:, :-1] < 0) & (parents[:, 1:] >= 0)
    require(not (is_repeated.any() or follows_filler.any()), "a family's parents are not a set")
    require(np.all(child[draws] == np.arange(nodes)), "a graph has another's family")
    # A node is placed once all its parents are. The last place stands for no parent.
    graphs = parents[draws.reshape(-1, nodes)]
    placed = np.tile(np.arange(nodes + 1) == nodes, (len(graphs), 1))
    while not placed.all():
        is_ready = placed[np.arange(len(graphs))[:, None, None], graphs].all(2)
        require((is_ready != placed[:, :-1]).any(), "a graph has a cycle")
        placed[:, :-1] = is_ready
