"""The part of a table model's file that holds its numbers' scales and regressions."""

from typing import Any

import numpy as np

from .._core import Arrays, Spec, check_arrays, is_list_of, require
from ._columns import ORDERED
from ._families import Families, Family
from ._file_checks import check_graphs
from ._forms import Form, Numbers
from ._regression import FREEDOMS, Regression
from ._scales import Grid, Scale

_LARGEST = 1e30  # of an effect
_SPECS = {
    "families.parents": Spec("families depth", "i", -1, "nodes"),
    "families.child": Spec("families", "i", 0, "nodes"),
    "families.views": Spec("families depth", "i", 0),
    "families.freedom": Spec("families", "i", 0),
    "families.base": Spec("three families", "f", -_LARGEST, _LARGEST),
    "families.effects": Spec("three entries", "f", -_LARGEST, _LARGEST),
    "families.graphs": Spec("graphs nodes", "i", 0, "families"),
    "families.order": Spec("pairs two", "i", 0, "nodes"),
}


def scale_parts(scales: list[Scale | None]) -> tuple[list[Any], Arrays]:
    """The header's `grids`, and the arrays."""
    arrays: Arrays = {}
    for column, scale in enumerate(scales):
        if scale is not None:
            arrays[f"scale.{column}.map"] = np.array([scale.knots, scale.scores])
            arrays[f"scale.{column}.listed"] = scale.grid.listed
            arrays[f"scale.{column}.piles"] = scale.grid.piles
    return [
        scale and [*map(float, scale.grid[:3]), scale.grid.decimals] for scale in scales
    ], arrays


def read_scales(grids: Any, kinds: list[str], arrays: Arrays) -> list[Scale | None]:
    require(is_list_of(grids, list | None, len(kinds)), "its grids do not fit its columns")
    scales: list[Scale | None] = []
    for column, (grid, kind) in enumerate(zip(grids, kinds, strict=True)):
        fault = f"the scale of its column {column} does not fit"
        require((grid is not None) == (kind in ORDERED), fault)
        if grid is None:
            scales.append(None)
            continue
        require(is_list_of(grid, int | float, 4) and np.isfinite(grid).all(), fault)
        require(grid[0] < grid[1] and grid[2] > 0 and grid[3] in range(-1, 20), fault)
        pairs, listed, piles = (arrays[f"scale.{column}.{n}"] for n in ("map", "listed", "piles"))
        require(
            pairs.ndim == 2 == len(pairs) <= pairs.shape[1] and listed.ndim == piles.ndim == 1,
            fault,
        )
        require(all((np.diff(array) >= 0).all() for array in (pairs, listed)), fault)
        scales.append(Scale(Grid(grid[0], grid[1], grid[2], int(grid[3]), listed, piles), *pairs))
    return scales


def family_arrays(fitted: Families) -> Arrays:
    families = fitted.families
    shape = len(families), max(1, *(len(family.parents) for family in families))
    parents, views = np.full(shape, -1), np.zeros(shape, int)
    for index, family in enumerate(families):
        parents[index, : len(family.parents)] = family.parents
        views[index, : len(family.parents)] = family.views
    found = [family.regression or Regression(np.zeros(3), [], 0) for family in families]
    return {
        "families.child": np.array([family.child for family in families]),
        "families.parents": parents,
        "families.views": views,
        "families.freedom": np.array([each.freedom for each in found]),
        "families.base": np.column_stack([each.base for each in found]),
        "families.effects": np.hstack(
            [np.zeros((3, 0)), *(t for each in found for t in each.tables)]
        ),
        "families.graphs": fitted.graphs,
        "families.order": fitted.order,
    }


def read_families(forms: list[Form], arrays: Arrays) -> Families:
    own = {key: arrays[key] for key in _SPECS}
    check_arrays(own, _SPECS, nodes=len(forms), two=2, three=3)
    filled_up, child, views, freedom, base, effects, graphs, order = own.values()
    check_graphs(child, filled_up, graphs)
    is_number = np.array([isinstance(form, Numbers) for form in forms])
    require(
        np.array_equal(np.isin(freedom, FREEDOMS), is_number[child]) and is_number[order].all(),
        "its regressions do not fit its columns",
    )
    families, start = [], 0
    for index, node in enumerate(child.tolist()):
        parents, regression = [j for j in filled_up[index].tolist() if j >= 0], None
        seen = views[index, : len(parents)].tolist()
        if is_number[node]:
            ends = start + np.cumsum([0, *(v.size + 1 for j in parents for v in forms[j].views)])
            tables, start = np.split(effects, ends, axis=1)[1:-1], ends[-1]
            regression, seen = (
                Regression(base[:, index], tables, int(freedom[index])),
                [0] * len(seen),
            )
        require(
            all(view < len(forms[j].views) for j, view in zip(parents, seen, strict=True)),
            "a family has a view that its parent lacks",
        )
        families.append(Family(node, parents, seen, regression))
    require(start == effects.shape[1], "its effects do not fit its families")
    return Families(families, graphs, order)
