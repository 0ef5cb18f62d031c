"""Families' conditional probability tables, held sparsely and read by NumPy or by JAX."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.special import softmax

from ._counts import GAP, Level, Rows, batches, count_levels, distinct, merged_rows
from ._likelihood import log_likelihoods
from ._lookup import Key, Lookup, build_lookup, find, multipliers
from ._prior import Prior

_LEAST_FAMILIES = 512
_LARGEST_DISCOUNT = 0.9


class Tables(NamedTuple):
    """The posterior predictive distributions of a list of families, followed by some padding.

    A level with concentration a and discount d gives a value of count c, in a context of n rows and
    t distinct values, the probability (c - d [c > 0] + (a + d t) p) / (a + n), where p comes from
    the level before. Each level averages over the posterior of its own a and d. That is exact for
    the Dirichlet priors, which have one level, and a uniform p. With back-off the first level has
    no parents, and gives a + d t to the values that it has not seen, with d t as in Good-Turing.
    """

    members: Int[Array, "families members"]  # the child, its parents, then -1
    depth: Int[Array, "levels families"]  # how many parents a level reads; -1 for no level
    size: Float[Array, " families"]
    concentration: Float[Array, "levels settings families"]
    weight: Float[Array, "levels settings families"]
    discount: Float[Array, "levels settings families"]  # times the weight
    lookup: Lookup


def count_tables(
    codes: Int[np.ndarray, "rows columns"],
    sizes: Sequence[int] | np.ndarray,
    prior: Prior,
    children: Int[np.ndarray, " families"],
    parents: Int[np.ndarray, "families depth"],
) -> Tables:
    """Count the rows for some families, on the host, into tables that `log_predictive` reads.

    A family is a child with a set of parents. Its table holds n_jv, the number of rows with the
    parents' values j and the child's value v, and the posterior over the prior's settings.

    Parameters
    ----------
    codes, sizes, prior
        As for `family_scores`, but a cell may be -1: a family uses the rows that have its cells.
    children, parents
        Each family's child, and its parents as in `Scores`.

    Examples
    --------
    >>> codes = np.array([[0, 0], [0, 0], [1, 1]])
    >>> tables = count_tables(codes, [2, 2], Prior.standard(), np.array([1]), np.array([[0]]))
    >>> tables.members[0].tolist()  # the child, and then its parent
    [1, 0]
    """
    return jax.tree.map(jnp.asarray, host_tables(codes, sizes, prior, children, parents))


def host_tables(
    codes: np.ndarray,
    sizes: Sequence[int] | np.ndarray,
    prior: Prior,
    children: np.ndarray,
    parents: np.ndarray,
) -> Tables:
    """`count_tables` as NumPy arrays, which `along` reads with nothing to compile."""
    rows, children, parents = merged_rows(codes, sizes), np.asarray(children), np.asarray(parents)
    room = max(_LEAST_FAMILIES, 1 << (len(children) - 1).bit_length())
    levels = parents.shape[1] + 1 if prior.back_off else 1
    shape = (levels, max(len(prior.concentrations), len(prior.back_off)), room)
    depth = np.full((levels, room), -1, np.int32)
    concentration, (weight, discount) = np.ones(shape), np.zeros((2, *shape))
    weight[:, 0] = 1

    entries = [(np.zeros((2, 0), np.uint32), np.zeros((2, 0), np.float32))]
    counts = (parents >= 0).sum(1)
    kind, examples = distinct([children, counts])
    for number, example in enumerate(examples):
        alike, child, count = np.flatnonzero(kind == number), children[example], counts[example]
        if (rows.codes[child] == GAP).all():
            continue
        for batch in batches(rows, len(alike)):
            family = alike[batch]
            counted = count_levels(rows, child, parents[family, :count], bool(prior.back_off))
            mixtures = _mixtures(counted, len(family), rows, child, prior)
            for index, (level, mixture) in enumerate(zip(counted[::-1], mixtures, strict=True)):
                depth[index, family] = len(level.values) - 1
                for target, part in zip((concentration, weight, discount), mixture, strict=True):
                    target[index][: len(part), family] = part
                entries += _entries(level, family, index)

    members = np.full((room, parents.shape[1] + 1), -1, np.int32)
    members[: len(children)] = np.column_stack([children, parents])
    floats = (rows.sizes[members[:, 0]], concentration, weight, discount)
    keys, values = (np.concatenate(parts, axis=1) for parts in zip(*entries, strict=True))
    del entries
    arrays = [members, depth, *(array.astype(np.float32) for array in floats)]
    return Tables._make([*arrays, build_lookup(keys, values)])


def log_predictive(tables: Tables, x: Int[Array, "rows columns"]) -> Float[Array, "rows families"]:
    """Each family's log probability of its child's cell, given its parents' cells, in each row.

    Under a Dirichlet prior it is (n_jv + lambda) / (n_j + V lambda) for a child of V values,
    averaged over the posterior of lambda. A row's log probability under a graph is the sum over
    that graph's families. Columns beyond the families that `count_tables` was given are zero.

    Parameters
    ----------
    tables
        From `count_tables`.
    x
        Rows of codes, as for `family_scores`.

    Examples
    --------
    >>> codes = np.array([[0, 0], [0, 0], [1, 1]])
    >>> tables = count_tables(codes, [2, 2], Prior.standard(), np.array([1]), np.array([[0]]))
    >>> jnp.exp(log_predictive(tables, jnp.array([[0, 0], [0, 1]])))[:, 0].round(2).tolist()
    [0.75, 0.25]
    """
    return _log_predictive(tables, x)


@jax.jit
def _log_predictive(tables: Tables, x: Array) -> Array:
    family = jnp.arange(len(tables.members))
    rows = jax.vmap(lambda row: along(tables, family, row[tables.members], 0 * family, None, 1))(x)
    return jnp.where(tables.members[None, :, 0] >= 0, rows[..., 0], 0)


def along(
    tables: Tables,
    family: Int[Any, " items"],
    values: Int[Any, "items members"],
    member: Int[Any, " items"],
    without: Int[Any, "items members"] | None,
    width: int,
) -> Float[Any, "items width"]:
    """Each item's log probability, as the code of its `member` rises by 0 to `width` - 1.

    `without` holds the cells of a row to leave out of the counts, or gaps. The work is done by the
    library whose arrays the tables hold.
    """
    xp = tables.size.__array_namespace__()
    rise, size = xp.arange(width, dtype=np.uint32)[:, None], tables.size[family][None]
    probability = 1 / size
    queries = _prepared(tables, family, values, member, without)
    for level, query in enumerate(jax.tree.map(lambda array: array[None], queries)):
        keys = jax.tree.map(lambda start, stride: start + rise * stride, query.start, query.stride)
        (n, t), (c, _) = (find(tables.lookup, key) for key in keys)
        if query.own is not None:
            in_context, in_cell = (
                (key[0] == own[0]) & (key[1] == own[1]) & (query.own_count > 0)
                for key, own in zip(keys, query.own, strict=True)
            )
            n, t, c = n - in_context, t - (in_context & (query.own_count == 1)), c - in_cell
        a, w, d = (part[level].take(family, axis=1)[:, None] for part in tables[3:6])
        if level == 0 and len(queries) > 1:
            a, d = a[0] * (t < size), d[0] * (t < size)
            probability = xp.where(c > 0, c - d, (a + d * t) / xp.maximum(size - t, 1)) / (a + n)
        else:
            lent = t * probability - (c > 0)
            terms = [
                (w[k] * (c + a[k] * probability) + d[k] * lent) / (a[k] + n) for k in range(len(a))
            ]
            probability = functools.reduce(xp.add, terms)
    return xp.log(xp.maximum(probability, np.finfo(np.float32).tiny)).T


class _Query(NamedTuple):
    """The items' keys at one level, each for the context and then for the cell."""

    start: tuple[Key, Key]
    stride: tuple[Key, Key]
    own: tuple[Key, Key] | None  # of the row left out
    own_count: Float[Array, " items"] | None  # of its cell; zero if it was not counted here


def _prepared(
    tables: Tables, family: Array, values: Array, member: Array, without: Array | None
) -> list[_Query]:
    words, number = multipliers(2 + values.shape[1]), family.astype(np.uint32)

    def keys(level: int, depth: Array, fields: list[Array], is_step: bool) -> tuple[Key, Key]:
        read = [field * (place <= depth) for place, field in enumerate(fields)]
        lanes = []
        for word in words:
            shared = sum(map(operator.mul, word[3:], read[1:]), 0 * number)
            lane = [shared, shared + word[2] * read[0]]
            if not is_step:
                tags = word[1] * np.array([_tag(level, False), _tag(level, True)])
                lane = [key + word[0] * number + tag for key, tag in zip(lane, tags, strict=True)]
            lanes.append(lane)
        return (lanes[0][0], lanes[1][0]), (lanes[0][1], lanes[1][1])

    def fields(cells: Array) -> list[Array]:
        return [(column - GAP).astype(np.uint32) for column in cells.T]

    asked, left_out = fields(values), None if without is None else fields(without)
    steps = [(member == place).astype(np.uint32) for place in range(values.shape[1])]
    queries, reached = [], family >= 0
    for level in reversed(range(len(tables.depth))):
        depth, own, own_count = tables.depth[level].take(family), None, None
        if left_out is not None:
            own = keys(level, depth, left_out, False)
            own_count = reached * find(tables.lookup, own[1])[0]
            # It counted at a lower level only if it was alone in its cell above.
            reached &= (depth < 0) | (own_count == 1)
        start = keys(level, depth, asked, False)
        queries.append(_Query(start, keys(level, depth, steps, True), own, own_count))
    return queries[::-1]


def _tag(level: int, cell: bool) -> np.uint32:
    return np.uint32(1 + 2 * level + cell)


def _entries(level: Level, family: np.ndarray, index: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The keys and counts of a level's cells and of its contexts."""
    words = multipliers(2 + len(level.values))
    fields = (level.values - GAP).astype(np.uint32)
    shared = words[:, :1] * family[level.family].astype(np.uint32) + words[:, 3:] @ fields[:-1]
    cells = shared + words[:, 1:2] * _tag(index, True) + words[:, 2:3] * fields[-1]
    contexts = shared[:, level.first] + words[:, 1:2] * _tag(index, False)
    return [
        (cells, np.array([level.count, 0 * level.count], np.float32)),
        (contexts, np.array([level.total, level.variety], np.float32)),
    ]


def _mixtures(
    levels: list[Level], families: int, rows: Rows, child: int, prior: Prior
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """From the root upwards: concentrations, their posterior weights, and weighted discounts."""
    size = int(rows.sizes[child])
    weight = softmax(log_likelihoods(levels, families, size, prior), axis=(1, 2, 3))
    discount = weight * np.array(prior.discounts)[:, None]
    concentration = np.array(prior.concentrations)[:, None] * (1 if prior.back_off else size)
    top = (concentration, weight.sum((2, 3)).T, discount.sum((2, 3)).T)
    if not prior.back_off:
        return [top]
    once = np.bincount(levels[-1].family, levels[-1].count == 1)
    discount_at_root = np.minimum(once / (levels[-1].variety + 1), _LARGEST_DISCOUNT)
    root = (np.ones((1, 1)), np.ones((1, 1)), discount_at_root[None])
    middle = (np.array(prior.back_off)[:, None], weight.sum((1, 2)).T, discount.sum((1, 2)).T)
    return [root, *[middle] * (len(levels) - 2), top][: len(levels)]
