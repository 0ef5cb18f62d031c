"""A column's distribution given the rest of a row, with the graph and the row's gaps summed out."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import softmax

from .._core import slices
from ..bayesnet import GAP, distinct
from ._net import Net
from ._particles import estimate

_CHUNK_ELEMENTS = 1 << 22
_BAG_WORK = 1 << 15


def answer_chunks(net: Net, rows: int, column: int) -> Iterator[slice]:
    """Runs of rows whose answers about a column are few enough to hold."""
    return slices(rows, _CHUNK_ELEMENTS // net.options[column])


def conditional(
    net: Net, rows: np.ndarray, column: int, exact_work: float, without: np.ndarray | None = None
) -> np.ndarray:
    """Rows by codes: p(column | the row's other cells). No row's answer depends on another row.

    A row's completions are enumerated, and summed over all graphs if that takes at most
    `exact_work` terms, or else over the bag. If they are too many for that, they are sampled.
    `without` has, for each row, a training row to leave out of the counts, or gaps.
    """
    # A column with one code is known without looking.
    rows = np.where(net.options == 1, 0, rows).astype(np.int32)
    rows[:, column] = GAP
    which, first = distinct([*rows.T, *(() if without is None else without.T)])
    rows, without = rows[first], None if without is None else without[first]

    hidden = rows == GAP
    with np.errstate(over="ignore"):
        completions = np.where(hidden, net.options, 1).prod(1, dtype=float)
        is_exact = net.is_exact & (completions * 3.0 ** rows.shape[1] <= exact_work)
        is_few = (hidden.sum(1) == 1) | (completions * len(net.in_bag) <= _BAG_WORK)
    result = np.empty((len(rows), net.options[column]))
    methods: list[tuple[Callable[..., np.ndarray], np.ndarray]] = [
        (functools.partial(_enumerated, exact=True), is_exact),
        (functools.partial(_enumerated, exact=False), is_few & ~is_exact),
        (estimate, ~is_few & ~is_exact),
    ]
    for method, chosen in methods:
        if chosen.any():
            left_out = None if without is None else without[chosen]
            result[chosen] = method(net, rows[chosen], column, left_out)
    return result[which]


def _enumerated(
    net: Net, rows: np.ndarray, column: int, without: np.ndarray | None, exact: bool
) -> np.ndarray:
    radix = np.where(rows == GAP, net.options, 1)
    radix[:, column] = 1
    starts = np.append(0, radix.prod(1).cumsum())
    families = len(net.members) if exact else len(net.in_bag)
    size = max(1, _CHUNK_ELEMENTS // (max(families, len(net.graphs)) * net.options[column]))
    total = np.full((len(rows), net.options[column]), -np.inf)
    for start in range(0, starts[-1], size):
        # A completion's number, written in the mixed radix of its row's gaps, gives their codes.
        number = np.arange(start, min(start + size, starts[-1]))
        row = np.searchsorted(starts, number, side="right") - 1
        filled, rest, weight = rows[row], number - starts[row], np.zeros(len(row))
        for other in np.flatnonzero((radix[row] > 1).any(0)).tolist():
            rest, code = np.divmod(rest, radix[row, other])
            is_gap = filled[:, other] == GAP
            filled[is_gap, other] = code[is_gap]
            weight += is_gap * net.log_multiplicity(other)[code]
        left_out = None if without is None else without[row]
        joint = (_over_all_graphs if exact else _over_the_bag)(net, filled, column, left_out)
        firsts = np.flatnonzero(np.diff(row, prepend=-1))
        summed = np.logaddexp.reduceat(joint + weight[:, None], firsts)
        total[row[firsts]] = np.logaddexp(total[row[firsts]], summed)
    return softmax(total + net.log_multiplicity(column), axis=1)


def _log_factors(
    net: Net, rows: np.ndarray, column: int, without: np.ndarray | None, families: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which families involve the column; the others' factors; and theirs, for each of its codes."""
    varies = net.involves[families, column]
    fixed = net.log_factors(*_items(net, rows, without, families[~varies])).reshape(len(rows), -1)
    answers, which = net.log_factors_along(column, *_items(net, rows, without, families[varies]))
    return varies, fixed, answers[which.reshape(len(rows), -1)]


def _items(
    net: Net, rows: np.ndarray, without: np.ndarray | None, families: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Every row with every family, as `Net.log_factors` takes them."""
    members = net.members[families]

    def cells(table: np.ndarray) -> np.ndarray:
        return (table[:, members] * (members >= 0)).reshape(-1, members.shape[1])

    return np.tile(families, len(rows)), cells(rows), None if without is None else cells(without)


def _over_all_graphs(
    net: Net, rows: np.ndarray, column: int, without: np.ndarray | None
) -> np.ndarray:
    varies, fixed, varying = _log_factors(net, rows, column, without, np.arange(len(net.members)))
    factors = np.empty((len(varies), len(rows), net.options[column]), np.float32)
    factors[~varies], factors[varies] = fixed.T[..., None], varying.transpose(1, 0, 2)
    return net.log_mean_over_graphs(factors.reshape(len(varies), -1).T).reshape(len(rows), -1)


def _over_the_bag(
    net: Net, rows: np.ndarray, column: int, without: np.ndarray | None
) -> np.ndarray:
    varies, fixed, varying = _log_factors(net, rows, column, without, net.in_bag)
    return _summed_over_the_bag(net, varies, fixed @ net.uses[:, ~varies].T.astype(float), varying)


def _summed_over_the_bag(
    net: Net, varies: np.ndarray, log_weight: np.ndarray, varying: np.ndarray
) -> np.ndarray:
    """Rows by codes: the log of the sum over the bag of each graph's product of factors.

    `varying` has the factors of the families that involve the column, as rows by families by codes.
    `log_weight` has the product of the others, as rows by graphs.
    """
    # Graphs that agree around the column differ only by a weight.
    around, kind = np.unique(net.uses[:, varies], axis=0, return_inverse=True)
    order = np.argsort(kind)
    starts = np.flatnonzero(np.diff(kind[order], prepend=-1))
    weight = np.logaddexp.reduceat(log_weight[:, order], starts, axis=1)
    peak = weight.max(1, keepdims=True)
    joint = around.astype(np.float32) @ varying + (weight - peak).astype(np.float32)[..., None]
    top = joint.max(1)
    joint -= top[:, None]
    return np.log(np.exp(joint, out=joint).sum(1)) + top + peak
