"""What a fit with numbers keeps: a few graphs, and the regression of every number in them."""

import itertools
from typing import NamedTuple

import numpy as np

from ._forms import Form, Numbers
from ._regression import Parent, Regression, regress
from ._views import Smooth, placed

# A drawn cell would vouch for itself in a level with fewer rows than this.
_RARE = 30
# Two columns are in order only if this many rows would break it, were they paired at random.
_BREAKS_EXPECTED = 10


class Family(NamedTuple):
    child: int
    parents: list[int]
    views: list[int]  # for a category, which view of each parent it counts
    regression: Regression | None  # for a number, on all the parents' views


class Families(NamedTuple):
    families: list[Family]
    graphs: np.ndarray  # [graphs, nodes], each node's family
    order: np.ndarray  # [pairs, 2]: the first node is never above the second


def fitted_families(
    forms: list[Form],
    rows: np.ndarray,
    completed: np.ndarray,
    graphs: np.ndarray,
    views: np.ndarray,
    share: np.ndarray,
) -> Families:
    """Fit each distinct family of some graphs.

    Parameters
    ----------
    rows, completed
        The training rows, and the same with their gaps drawn, or still there.
    graphs
        By graph and node, the parents, filled up with -1.
    views
        By child and parent, the view that a category counts.
    share
        How many rows each counts as.
    """
    nodes = len(forms)
    children = np.tile(np.arange(nodes), len(graphs))
    members = np.column_stack([children, graphs.reshape(len(children), -1)])
    members, number = np.unique(members, axis=0, return_inverse=True)
    seen = [[Parent(v, placed(v, completed[:, j])) for v in f.views] for j, f in enumerate(forms)]
    families = []
    for child, *filled_up in members.tolist():
        parents, form, regression = [j for j in filled_up if j >= 0], forms[child], None
        if isinstance(form, Numbers):
            used = _usable(rows, completed, child, {j: seen[j][0] for j in parents})
            regression = regress(
                form.scale.cell(completed[used, child]),
                [Parent(view, place[used]) for j in parents for view, place in seen[j]],
                share[used],
            )
        families.append(Family(child, parents, views[child, parents].tolist(), regression))
    return Families(families, number.reshape(-1, nodes), np.zeros((0, 2), int))


def refitted(
    fitted: Families,
    graph: int,
    forms: list[Form],
    rows: np.ndarray,
    completed: np.ndarray,
    share: np.ndarray,
) -> Families:
    """One of the graphs, fitted to another completion."""
    parents, views = np.full((2, len(forms), len(forms)), -1)
    for family in (fitted.families[index] for index in fitted.graphs[graph]):
        parents[family.child, : len(family.parents)] = family.parents
        views[family.child, family.parents] = family.views
    found = fitted_families(forms, rows, completed, parents[None], views, share)
    return found._replace(order=fitted.order)


def _usable(
    rows: np.ndarray, completed: np.ndarray, child: int, parents: dict[int, Parent]
) -> np.ndarray:
    is_drawn, is_used = np.isnan(rows[:, child]), ~np.isnan(completed[:, child])
    for node, (view, place) in parents.items():
        if not isinstance(view, Smooth):
            code = np.nan_to_num(place, nan=view.size).astype(np.intp)
            is_whole = ~is_drawn & ~np.isnan(rows[:, node])
            is_common = np.bincount(code, is_whole)[code] >= _RARE
            is_used &= is_whole | is_common | np.isnan(place)
    # The child's observed cells are never all lost.
    return np.flatnonzero(is_used if is_used.sum() >= 2 else ~is_drawn)


def joined(parts: list[Families], order: np.ndarray) -> Families:
    starts = np.cumsum([0, *(len(part.families) for part in parts[:-1])])
    graphs = np.vstack([part.graphs + start for part, start in zip(parts, starts, strict=True)])
    return Families([family for part in parts for family in part.families], graphs, order)


def ordered_pairs(forms: list[Form], rows: np.ndarray) -> np.ndarray:
    """Such as a day's minimum and maximum: columns that overlap, yet never cross in any row."""
    numbers = [(node, form) for node, form in enumerate(forms) if isinstance(form, Numbers)]
    pairs = []
    for (a, first), (b, second) in itertools.permutations(numbers, 2):
        if first.dates == second.dates and not (rows[:, a] > rows[:, b]).any():
            low, high = rows[~np.isnan(rows[:, a] + rows[:, b])][:, [a, b]].T
            if np.searchsorted(np.sort(high), low).sum() >= _BREAKS_EXPECTED * max(1, len(low)):
                pairs.append((a, b))
    return np.array(pairs, int).reshape(-1, 2)
