"""The table model's commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Destination, Picture, Reading, Seed, command
from .output import PICTURES, TABLES, check_output, counted, emit, note, on_terminal, save_picture

if TYPE_CHECKING:
    from ..table import TableModel

File = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A .csv, .tsv, .xlsx or .parquet table.")
]
Discrete = Annotated[
    list[str] | None,
    typer.Option(help="A column to keep as it is, neither binned nor taken for an identifier."),
]


@command
def relations(
    file: File,
    *,
    threshold: Annotated[
        float, typer.Option(min=0.001, max=1, help="The least probability to list.")
    ] = 0.5,
    discrete: Discrete = None,
    sweeps: Annotated[int, typer.Option(min=8, help="Of the sampler, beyond 12 columns.")] = 2000,
    plot: Picture = None,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """List which columns depend on which, and which nearly determine another.

    Example: oneshot table relations people.xlsx --plot graph.png
    """
    from .typed_table import fitted, read_typed

    check_output(to.output, [file], TABLES)
    check_output(plot, [file], PICTURES)
    model = fitted(read_typed(file, reading, discrete or []), discrete or [], seed, n_sweeps=sweeps)
    report_relations(model, threshold, plot, to)


def report_relations(
    model: "TableModel", threshold: float, plot: Path | None, to: Destination
) -> None:
    """A row for each linked pair of columns, in its more probable direction."""
    import numpy as np
    import pandas as pd

    from .._table.posterior import CHAINS_APART

    edges, posterior = model.edge_probabilities_, model._posterior
    forward, firm = edges.to_numpy(), posterior.edges(posterior.determinism)
    parent, child = posterior.linked(threshold).nonzero()
    columns = {
        "parent": edges.index[parent],
        "child": edges.columns[child],
        "probability": (forward + forward.T)[parent, child],
        "this_direction": forward[parent, child],
        "near_deterministic": (firm + firm.T)[parent, child],
    }
    table = pd.DataFrame(columns).round(3)
    emit(
        table.sort_values(["near_deterministic", "probability"], ascending=False, kind="stable"), to
    )
    if (gap := np.max(posterior.chain_gaps())) > CHAINS_APART:
        note(f"The sampler's chains differ by up to {gap:.2f} on a link. More --sweeps would help.")
    if plot is not None:
        from .. import plots

        save_picture(plots.graph(model, threshold=threshold).figure, plot)


@command
def fill(
    file: File,
    *,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="Leave a gap unless its value is this probable.")
    ] = 0.0,
    discrete: Discrete = None,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """Fill the empty cells. The others come back as they were typed.

    On a terminal it lists the fills. Into a pipe or a file it writes the whole table.

    Example: oneshot table fill people.csv --gap NA -o filled.csv
    """
    import pandas as pd

    from .typed_table import fitted, read_typed

    check_output(to.output, [file], TABLES)
    table, fills = read_typed(file, reading, discrete or []), []
    sheet, cells, gaps = table.sheet, table.sheet.cells.copy(), table.values.isna()
    if gaps.any(axis=None):
        model = fitted(table, discrete or [], seed)
        filled, chance = model.impute(table.values, return_confidence=True)
        for name, sure in (gaps & (chance >= threshold)).items():
            for row in sure.index[sure]:
                cells.at[row, name] = table.spelling[name][filled.at[row, name]]
                fills.append((row, name, cells.at[row, name], round(chance.at[row, name], 3)))
    note(f"Filled {len(fills):,} of {counted(gaps.sum().sum(), 'gap')}.")
    if on_terminal(to):
        emit(pd.DataFrame(fills, columns=["row", "column", "value", "probability"]), to)
        note("Nothing was written. For the whole table, use -o or a pipe.")
        return
    mark = table.mark if sheet.is_text else None
    emit(
        cells,
        to,
        header=sheet.header,
        delimiter=sheet.delimiter,
        encoding=sheet.encoding,
        mark=mark,
    )


@command
def check(
    file: File,
    *,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="How probable a suggestion must be.")
    ] = 0.9,
    discrete: Discrete = None,
    fail: Annotated[bool, typer.Option("--fail", help="Exit with 1 if a cell is listed.")] = False,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """List cells that look wrong, with suggestions. Rows are numbered as in a spreadsheet.

    Example: oneshot table check hospitals.csv -o suspects.csv
    """
    import pandas as pd

    from .typed_table import fitted, read_typed

    check_output(to.output, [file], TABLES)
    table = read_typed(file, reading, discrete or [])
    found, sheet = (
        fitted(table, discrete or [], seed).suspects(table.values, threshold),
        table.sheet,
    )
    rows = [
        (row, name, sheet.cells.at[row, name], table.spelling[name][value], round(chance, 4))
        for row, name, value, chance in zip(
            sheet.cells.index[found.row],
            found.column,
            found.suggestion,
            found.probability,
            strict=True,
        )
    ]
    note(f"Found {counted(len(rows), 'suspect cell')}. A true exception looks like an error.")
    listed = pd.DataFrame(rows, columns=found.columns, dtype=object)
    mark = table.mark if sheet.is_text else None
    emit(listed, to, delimiter=sheet.delimiter, encoding=sheet.encoding, mark=mark)
    if fail and rows:
        raise typer.Exit(1)
