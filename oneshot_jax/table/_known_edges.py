"""The edges that the user requires or forbids, checked and numbered."""

import graphlib
from collections.abc import Hashable
from typing import Any

from ..bayesnet import Edge, Edges
from ._cells import places


def known_edges(
    required: Any, forbidden: Any, names: list[Hashable], kinds: list[str], most_parents: int
) -> Edges:
    nodes = [name for name, kind in zip(names, kinds, strict=True) if kind != "ignored"]
    needed, barred = (
        _pairs(required, "required_edges", names),
        _pairs(forbidden, "forbidden_edges", names),
    )
    if both := [edge for edge in needed if edge in barred]:
        raise ValueError(f"The edge {both[0]!r} is both required and forbidden.")
    if ignored := [name for edge in needed for name in edge if name not in nodes]:
        raise ValueError(
            f"required_edges names the column {ignored[0]!r}, which is ignored. Fit with "
            f"column_kinds={{{ignored[0]!r}: 'discrete'}}."
        )
    parents = {child: {a for a, b in needed if b == child} for _, child in needed}
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " to ".join(map(repr, error.args[1]))
        raise ValueError(f"required_edges form a cycle: {cycle}.") from None
    for child, its in parents.items():
        if len(its) > most_parents:
            raise ValueError(
                f"required_edges gives {child!r} {len(its)} parents, and max_parents allows "
                f"{most_parents}."
            )

    def numbered(edges: list[tuple[Hashable, Hashable]]) -> frozenset[Edge]:
        return frozenset(
            (nodes.index(a), nodes.index(b)) for a, b in edges if a in nodes and b in nodes
        )

    return Edges(numbered(needed), numbered(barred))


def _pairs(edges: Any, setting: str, names: list[Hashable]) -> list[tuple[Hashable, Hashable]]:
    edges = () if edges is None else edges
    if not isinstance(edges, list | tuple | set | frozenset) or not all(
        isinstance(edge, list | tuple) and len(edge) == 2 for edge in edges
    ):
        raise TypeError(
            f"{setting} must list pairs of a parent and a child, as in [('zip', 'city')]."
        )
    try:
        places([name for edge in edges for name in edge], names)
    except ValueError as error:
        raise ValueError(f"In {setting}: {error}") from None
    return [(parent, child) for parent, child in edges]
