"""The diagnosis of a table model."""

import itertools

import numpy as np
import pandas as pd

from .._core import evenly_spaced
from ..bayesnet import GAP, distinct
from ..table import CHAINS_APART, FittedTable, replicated, table_draws
from ._figure import PlotData
from ._nuts import compared_with_closed_form
from ._report import Diagnosis, Finding, agreement, coverage, mixing, summarised

_REPLICATES, _MOST_ROWS, _MOST_PAIRS = 50, 500, 300
_NUTS_CONTEXTS, _NUTS_VALUES = 10, 5


def diagnose_table(fitted: FittedTable, with_nuts: bool, seed: int) -> Diagnosis:
    data, names = table_draws(fitted), fitted.names.tolist()
    values = {
        name: data["posterior"][name].to_numpy() for name in ("log_joint", "num_edges", "edge")
    }
    summary = summarised({"log_joint": values["log_joint"]})
    gap = fitted.posterior.chain_gaps()
    is_exact = fitted.posterior.is_summed
    uncertainty = values["edge"].std((0, 1)) if is_exact else gap
    parent, child = np.unravel_index(uncertainty.argmax(), gap.shape)
    if is_exact:
        findings = [
            Finding("Graphs", True, "All were summed exactly, so there is no chain to converge.")
        ]
    else:
        text = (
            f"The chains differ by at most {gap.max():.2f} on the probability of an edge "
            f"({names[parent]!r} to {names[child]!r}). The limit is {CHAINS_APART}."
        )
        findings = [
            Finding("Graphs", bool(gap.max() <= CHAINS_APART), text),
            mixing(summary, "Fit with more n_sweeps."),
        ]
    if fitted.net.has_gaps:
        text = "Graphs were learned from a few completions of the rows, which this does not check."
        findings.append(Finding("Gaps", None, text))

    observed, made = _agreeing_pairs(fitted, np.random.default_rng(seed))
    findings.append(coverage(observed, made, "counts of rows that agree on two columns"))
    comparison = None
    if with_nuts:
        comparison, finding = _against_nuts(fitted, seed)
        findings.append(finding)
    traces = {name: values[name] for name in ("log_joint", "num_edges")}
    traces[f"{names[parent]} to {names[child]}"] = values["edge"][..., parent, child]
    shown = PlotData(
        traces, pd.DataFrame(gap, names, names), "an edge", observed, made, "rows that agree"
    )
    return Diagnosis(findings, summary.drop(columns="element"), data, comparison, shown)


def _agreeing_pairs(fitted: FittedTable, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of columns, how many pairs of rows agree on both: observed, and in replicates."""
    net = fitted.net
    rows = rng.permutation(net.rows.codes.T.repeat(net.rows.weight, axis=0))[:_MOST_ROWS]
    made = replicated(fitted, _REPLICATES * len(rows), rng).reshape(_REPLICATES, *rows.shape)
    tables = np.concatenate([rows[None], made])
    pairs = np.array(list(itertools.combinations_with_replacement(range(rows.shape[1]), 2)))
    counts = []
    for pair in evenly_spaced(pairs, _MOST_PAIRS):
        cells = tables[:, (rows[:, pair] != GAP).all(1)][..., pair]
        table = np.arange(len(tables)).repeat(cells.shape[1])
        number, member = distinct([table, *cells.reshape(-1, 2).T])
        size = np.bincount(number)
        counts.append(np.bincount(table[member], size * (size - 1) / 2, len(tables)))
    return np.array(counts)[:, 0], np.array(counts).T[1:]


def _against_nuts(fitted: FittedTable, seed: int) -> tuple[pd.DataFrame | None, Finding]:
    """On the most probable edge, with its columns cut down to their commonest values."""
    edges, net = fitted.posterior.edges(), fitted.net
    if net.prior.back_off:
        return None, Finding("NUTS", None, "Back-off has no NumPyro model to compare with.")
    pair = np.unravel_index(edges.argmax(), edges.shape)
    codes = net.rows.codes[list(pair)].T.repeat(net.rows.weight, axis=0)
    codes = codes[(codes != GAP).all(1)]
    for side, most in enumerate((_NUTS_CONTEXTS, _NUTS_VALUES)):
        commonest = np.argsort(-np.bincount(codes[:, side]), kind="stable")[:most]
        codes = codes[np.isin(codes[:, side], commonest)]
        codes[:, side] = np.unique(codes[:, side], return_inverse=True)[1]
    if pair[0] == pair[1] or len(codes) == 0:
        return None, Finding("NUTS", None, "There is no edge to compare on.")
    table, divergences = compared_with_closed_form(codes, net.prior, seed)
    what = "part of the table of {1!r} given {0!r}".format(*fitted.names[list(pair)])
    return table, agreement(table, divergences, what)
