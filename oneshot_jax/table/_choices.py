"""What the evidence chooses for an ordered column: its scale, and whether it is a number at all."""

import datetime

import numpy as np

from .. import bayesnet
from ..bayesnet import Edges, Reach, log_student_mass
from ._cells import Cells
from ._columns import (
    ORDERED,
    UNDECIDED,
    label_edges,
    lists_values,
    net_columns,
    observed,
    ordered_kind,
    shows_all_values,
)
from ._dates import calendar, date_type, limits
from ._forms import net_forms, training_rows
from ._mixed_scores import MixedScores
from ._regression import Parent, log_evidence
from ._scales import Grid, Scale, candidate_scales, grid_of
from ._views import placed

_ROWS = 3000
_GREEDY = Reach(3, 8, pool=8)
# A column stays discrete unless the log evidence for numbers is higher by this much.
_MARGIN = 3.0
# Many whole numbers are codes only if other columns then tell this much more of each, in nats.
_CODE_MARGIN = 0.3


def chosen_forms(
    rng: np.random.Generator, cells: Cells, kinds: list[str], prior: bayesnet.Prior
) -> tuple[list[str], list[Scale | None]]:
    """Each column's kind, with none undecided, and each ordered column's scale."""
    ordered = [i for i, kind in enumerate(kinds) if kind in (*ORDERED, UNDECIDED)]
    scales: list[Scale | None] = [None] * len(kinds)
    if not ordered:
        return kinds, scales
    grids, chosen = {i: _grid(cells, i) for i in ordered}, list(kinds)
    candidates = {i: _candidates(cells, i, kinds[i], grids[i]) for i in ordered}
    for i in ordered:
        chosen[i] = str(ordered_kind(cells.values[i][:1]))
        scales[i] = _best_alone(candidates[i], *observed(cells, i))
    columns = net_columns(cells, chosen, label_edges(cells, chosen))
    forms = net_forms(cells, columns, scales)
    rows = training_rows(cells, forms)
    rows = rows[rng.permutation(len(rows))[:_ROWS]]
    scorer = MixedScores(forms, rows, prior, Edges())
    for node, i in enumerate(column.place for column in columns):
        known = rows[~np.isnan(rows[:, node])]
        if i not in candidates or len(known) < 3:
            continue
        found = scorer.of_number(node, _GREEDY)
        best = [j for j in found.parents[found.log_weight.argmax()].tolist() if j >= 0]
        parents = [Parent(view, placed(view, known[:, j])) for j in best for view in forms[j].views]
        evidence = [
            log_evidence(scale.cell(known[:, node]), parents) - _cost(free, len(known))
            for scale, free in candidates[i]
        ]
        scale, free = candidates[i][np.argmax(evidence)]
        scales[i] = scale
        if kinds[i] == UNDECIDED:
            as_number = max(evidence) + found.log_prior[found.log_weight.argmax()]
            as_category = scorer.as_category(node, rows[:, node], _GREEDY).log_weight
            if lists_values(cells, i):
                is_discrete = as_number < as_category.max() + _MARGIN
            else:
                # People favour round amounts, which only counting can learn. That makes no code.
                alone = log_evidence(scale.cell(known[:, node]), []) - _cost(free, len(known))
                lead = (as_category.max() - as_category[0]) - (as_number - alone)
                is_discrete = lead > _CODE_MARGIN * len(known)
            if is_discrete:
                chosen[i], scales[i] = "discrete", None
    return chosen, [scale and scale._replace(grid=grids[i]) for i, scale in enumerate(scales)]


def _grid(cells: Cells, column: int) -> Grid:
    (values, counts), dates = observed(cells, column), date_type(cells.values[column][:1])
    grid = grid_of(values, counts, limits(dates) if dates else None)
    if shows_all_values(cells, column):
        return grid._replace(listed=values)
    if dates is datetime.date:
        return grid._replace(listed=calendar(values, grid.low, grid.high))
    return grid


def _candidates(cells: Cells, column: int, kind: str, grid: Grid) -> list[tuple[Scale, int]]:
    (values, counts), dates = observed(cells, column), date_type(cells.values[column][:1])
    if kind == UNDECIDED and lists_values(cells, column):
        # The counted form is given the list of values, so its rival must have it too.
        grid = grid._replace(listed=values)
    return list(candidate_scales(values, counts, grid, dates in (None, datetime.timedelta)))


def _best_alone(scales: list[tuple[Scale, int]], values: np.ndarray, counts: np.ndarray) -> Scale:
    def evidence(candidate: tuple[Scale, int]) -> float:
        low, _, high = candidate[0].cell(values)
        return counts @ log_student_mass(low, high, 8) - _cost(candidate[1], counts.sum())

    return max(scales, key=evidence)[0]


def _cost(parameters: int, rows: int) -> float:
    """Schwarz's penalty, for parameters that each rest on their share of the rows."""
    return parameters * float(np.log1p(rows / max(1, parameters))) / 2
