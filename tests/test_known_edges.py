"""Required and forbidden edges."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from oneshot_jax import TableModel, bayesnet

from . import all_graphs

CODES = all_graphs.related_codes(0, 30, [2, 3, 2, 3])
TABLE = pd.DataFrame(CODES, columns=list("abcd")).astype("category")
KNOWN = {"required_edges": [("d", "a"), ("c", "a")], "forbidden_edges": [("b", "c"), ("c", "b")]}


@pytest.mark.parametrize(("method", "error"), [("exact", 1e-6), ("sample", 0.04)])
def test_the_posterior_is_that_of_the_graphs_that_agree(method, error):
    scores = bayesnet.family_scores(CODES, CODES.max(0) + 1, bayesnet.Prior.paper())
    weight = [
        {frozenset(p[p >= 0].tolist()): w for p, w in zip(parents, weights, strict=True)}
        for parents, weights in zip(scores.parents, scores.log_weight, strict=True)
    ]
    graphs = [
        graph
        for graph in all_graphs.acyclic_graphs(4)
        if {2, 3} <= set(graph[0]) and 1 not in graph[2] and 2 not in graph[1]
    ]
    shares = softmax([sum(weight[j][frozenset(p)] for j, p in enumerate(g)) for g in graphs])
    edges = np.array([[[parent in p for p in g] for parent in range(4)] for g in graphs])
    found = TableModel("paper", method=method, **KNOWN).fit(TABLE).edge_probabilities_
    np.testing.assert_allclose(found, np.tensordot(shares, edges, 1), atol=error)


@pytest.mark.parametrize("with_numbers", [False, True])
def test_known_edges_hold_against_the_data_and_with_gaps(with_numbers):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("xyz"), (100, 3)), columns=list("abd"))
    table["c"] = (table.b == "x") + 0.1 * rng.normal(size=100) if with_numbers else table.b
    gappy = table.mask(rng.random(table.shape) < 0.05)
    model = TableModel(**KNOWN).fit(gappy)
    edges = model.edge_probabilities_
    assert [edges.a.d, edges.a.c, edges.c.b, edges.b.c] == pytest.approx([1, 1, 0, 0])
    assert model.impute(gappy).notna().all(axis=None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"required_edges": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: '.' to '.' to '.' to"),
        ({"required_edges": [("a", "a")]}, "cycle"),
        ({"required_edges": [("a", "z")]}, r"required_edges: Unknown columns \['z'\]"),
        ({"forbidden_edges": [("z", "a")]}, r"forbidden_edges: Unknown columns \['z'\]"),
        ({"required_edges": ("a", "b")}, "must list pairs"),
        ({"required_edges": [("a", "b")], "forbidden_edges": [("a", "b")]}, "both required"),
        (
            {"required_edges": [("a", "b")], "column_kinds": {"a": "ignored"}},
            "'a', which is ignored",
        ),
        (KNOWN | {"max_parents": 1}, "gives 'a' 2 parents"),
    ],
)
def test_edges_that_cannot_hold_are_refused(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TableModel(**settings).fit(TABLE)
