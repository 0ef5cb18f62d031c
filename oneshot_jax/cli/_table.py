"""The table model's commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ._messages import counted, note
from ._options import Destination, Picture, Reading, Seed
from ._output import PICTURES, TABLES, check_output, emit, on_terminal, save_picture
from ._running import command

if TYPE_CHECKING:
    from ..table import TableModel

File = Annotated[
    Path,
    typer.Argument(
        exists=True, dir_okay=False, help="A .csv, .tsv, .xlsx, .parquet or .jsonl table."
    ),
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
    sweeps: Annotated[
        int | None,
        typer.Option(
            min=8,
            help="Of the sampler, beyond 12 columns. By default it stops when it has settled.",
        ),
    ] = None,
    plot: Picture = None,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """List which columns depend on which, and which nearly determine another.

    Example: oneshot table relations people.xlsx --plot graph.png
    """
    from .. import _workflows

    check_output(to.output, [file], TABLES)
    check_output(plot, [file], PICTURES)
    table = _workflows.read_typed(file, reading, discrete or [], note)
    model = _workflows.fit_typed(table, discrete or [], seed, note, n_sweeps=sweeps)
    report_relations(model, threshold, plot, to)


def report_relations(
    model: "TableModel", threshold: float, plot: Path | None, to: Destination
) -> None:
    from .. import _workflows

    emit(_workflows.relation_report(model, threshold, note), to)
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
    from .. import _workflows

    check_output(to.output, [file], TABLES)
    table = _workflows.read_typed(file, reading, discrete or [], note)
    cells, fills = _workflows.fill_typed(table, discrete or [], seed, threshold, note)
    note(f"Filled {len(fills):,} of {counted(table.values.isna().sum().sum(), 'gap')}.")
    if on_terminal(to):
        emit(fills, to)
        note("Nothing was written. For the whole table, use -o or a pipe.")
    else:
        emit(table.sheet.with_rows_aside(cells), to, header=table.sheet.header, **table.style)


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
    from .. import _workflows

    check_output(to.output, [file], TABLES)
    table = _workflows.read_typed(file, reading, discrete or [], note)
    model = _workflows.fit_typed(table, discrete or [], seed, note)
    found = _workflows.suspect_report(model, table, threshold)
    note(f"Found {counted(len(found), 'suspect cell')}. A true exception looks like an error.")
    emit(found, to, **table.style)
    if fail and len(found):
        raise typer.Exit(1)
