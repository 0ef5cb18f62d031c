"""A table model's answers, as the tables that the command writes."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..table import CHAINS_APART, ORDERED, TableModel, table_record
from .options import Say
from .skip_logic import skips
from .typed_table import TypedTable


def relation_report(model: TableModel, threshold: float, say: Say) -> pd.DataFrame:
    """A row for each linked pair of columns, in its more probable direction."""
    fitted = table_record(model)
    posterior = fitted.posterior
    forward, firm = posterior.edges(), posterior.edges(posterior.determinism)
    parent, child = posterior.linked(threshold).nonzero()
    columns = {
        "parent": fitted.names[parent],
        "child": fitted.names[child],
        "probability": (forward + forward.T)[parent, child],
        "this_direction": forward[parent, child],
        "near_deterministic": (firm + firm.T)[parent, child],
    }
    if (gap := np.max(posterior.chain_gaps())) > CHAINS_APART:
        say(f"The sampler's chains differ by up to {gap:.2f} on a link. More --sweeps would help.")
    table = pd.DataFrame(columns).round(3)
    return table.sort_values(["near_deterministic", "probability"], ascending=False, kind="stable")


def relation_dot(model: TableModel, relations: pd.DataFrame) -> str:
    """The relations in Graphviz's language. A bold edge is near-deterministic."""
    node = {name: number for number, name in enumerate(table_record(model).names)}
    # A label reads backslashes and ampersands as escapes of its own.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": ""})
    lines = [f'n{number} [label="{str(name).translate(escapes)}"]' for name, number in node.items()]
    for link in relations.itertuples():
        style = "bold" if link.near_deterministic > 0.5 else "solid"
        edge = f"n{node[link.parent]} -> n{node[link.child]}"
        lines.append(f'{edge} [label="{link.probability:.2f}", style={style}]')
    return "digraph relations {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def gaps_to_fill(table: TypedTable, columns: list[str], say: Say) -> pd.DataFrame:
    """The gaps in these columns. With none named, all that no other column explains."""
    gaps, named = table.values.isna(), table.sheet.columns(columns)
    if unused := [name for name in named if name not in gaps]:
        raise ValueError(f"The column {unused[0]!r} is left out, so it cannot be filled.")
    gaps.loc[:, ~gaps.columns.isin(named or gaps.columns)] = False
    for skip in skips(table.values):
        if count := (is_skipped := gaps[skip.column] & skip.rows(table.values)).sum():
            shown = " or ".join(
                repr(str(table.written(skip.cause, v))[:40]) for v in skip.values[:3]
            )
            more = f" or {len(skip.values) - 3:,} more" * (len(skip.values) > 3)
            what = (
                "are filled as asked" if named else "stay empty, unless --column names their column"
            )
            say(
                f"{count:,} gaps in {skip.column} follow {skip.cause}: they are where it is "
                f"{shown}{more}. They {what}."
            )
            gaps[skip.column] &= ~is_skipped | bool(named)
    return gaps


def fill_typed(
    model: TableModel, table: TypedTable, gaps: pd.DataFrame, threshold: float, with_intervals: bool
) -> list[tuple[Any, ...]]:
    """The fills for the gaps where a value is that probable, in their columns' own styles.

    Each fill has its row, column and value, and then a probability, or a 90% interval's ends.
    """
    rows, fills = table.values[gaps.any(axis=1)], []
    for name in table.writers:
        if words := [(row, cell) for row, cell in rows[name].items() if isinstance(cell, str)]:
            raise ValueError(
                f"Row {words[0][0]} has {words[0][1][:40]!r} in {name!r}, where the model has no "
                "text. If that means an empty cell, name it with --gap."
            )
    filled, chance = model.impute(rows, return_confidence=True)
    for name, sure in (gaps.loc[rows.index] & (chance >= threshold)).items():
        chosen, written = sure.index[sure], functools.partial(table.written, name)
        values = list(map(written, filled.loc[chosen, name]))
        doubt = [(round(share, 3), None, None) for share in chance.loc[chosen, name]]
        if with_intervals and len(chosen) and model.column_kinds_[name] in ORDERED:
            ends = model.predict_quantiles(rows.loc[chosen], name, [0.05, 0.95])
            doubt = [(None, written(low), written(high)) for low, high in ends.itertuples(False)]
        fills += [
            (row, name, value, *rest)
            for row, value, rest in zip(chosen, values, doubt, strict=True)
        ]
    return fills


def sample_typed(model: TableModel, table: TypedTable, count: int, seed: int) -> pd.DataFrame:
    """New rows in the columns' own styles. Gaps that another column explains are kept."""
    rows = model.sample(count, random_state=seed)
    for skip in skips(table.values[rows.columns]):
        rows[skip.column] = rows[skip.column].astype(object).mask(skip.rows(rows))
    return pd.DataFrame({
        name: _objects(None if pd.isna(value) else table.written(name, value) for value in column)
        for name, column in rows.items()
    }, dtype=object)  # fmt: skip


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, object)
