"""The table model's commands."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    typer.Option(
        help="A column of categories, though it looks like numbers, dates or identifiers."
    ),
]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first",
        help="How to read 01/02/2020, if no other date settles it.",
        show_default=False,
    ),
]
_GRAPHS = (".dot", ".gv")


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
    day_first: DayFirst = None,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """List which columns depend on which, and which nearly determine another.

    An output named .dot or .gv gets the graph, for Graphviz.

    Example: oneshot table relations people.xlsx --plot graph.png
    """
    from .. import _workflows

    check_output(to.output, [file], TABLES + _GRAPHS)
    check_output(plot, [file], PICTURES)
    table = _workflows.read_typed(file, reading, discrete or [], note, day_first)
    model = _workflows.fit_typed(table, discrete or [], seed, note, n_sweeps=sweeps)
    report_relations(model, threshold, plot, to)


def report_relations(
    model: "TableModel", threshold: float, plot: Path | None, to: Destination
) -> None:
    from .. import _workflows

    found = _workflows.relation_report(model, threshold, note)
    if to.output is not None and to.output.suffix.lower() in _GRAPHS:
        from .._core import replacing

        with replacing(to.output) as written:
            written.write(_workflows.relation_dot(model, found).encode())
        note(f"The graph is in {to.output}")
        to = dataclasses.replace(to, output=None)
    emit(found, to)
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
    column: Annotated[
        list[str] | None, typer.Option(help="A column to fill. By default, all of them.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="List the fills here, with probabilities or intervals."),
    ] = None,
    discrete: Discrete = None,
    day_first: DayFirst = None,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """Fill the empty cells. The others come back as they were typed.

    On a terminal it lists the fills. Into a pipe or a file it writes the whole table.

    Example: oneshot table fill people.csv --gap NA -o filled.csv
    """
    import pandas as pd

    from .. import _workflows

    check_output(to.output, [file], TABLES)
    check_output(report, [file], TABLES)
    if report and to.output and report.resolve() == to.output.resolve():
        raise ValueError("The table and the report need different names.")
    table = _workflows.read_typed(file, reading, discrete or [], note, day_first)
    gaps = _workflows.gaps_to_fill(table, column or [], note)
    cells, listed = table.sheet.cells, list[tuple[Any, ...]]()
    if gaps.any(axis=None):
        model = _workflows.fit_typed(table, discrete or [], seed, note)
        is_listed = report is not None or on_terminal(to)
        cells, listed = _workflows.fill_typed(model, table, gaps, threshold, is_listed)
    note(f"Filled {len(listed):,} of {counted(table.values.isna().sum().sum(), 'gap')}.")
    names = ["row", "column", "value", "probability", "low", "high"]
    fills = pd.DataFrame(listed, columns=names, dtype=object)
    if report is not None:
        emit(fills, Destination(report, raw=to.raw), **table.style)
    if on_terminal(to):
        emit(fills.dropna(axis=1, how="all") if listed else fills, to)
        what = "Only the report" if report else "Nothing"
        note(f"{what} was written. For the whole table, use -o or a pipe.")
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
    day_first: DayFirst = None,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """List cells that look wrong, with suggestions. Rows are numbered as in a spreadsheet.

    Example: oneshot table check hospitals.csv -o suspects.csv
    """
    from .. import _workflows

    check_output(to.output, [file], TABLES)
    table = _workflows.read_typed(file, reading, discrete or [], note, day_first)
    model = _workflows.fit_typed(table, discrete or [], seed, note)
    found = _workflows.suspect_report(model, table, threshold)
    note(f"Found {counted(len(found), 'suspect cell')}. A true exception looks like an error.")
    emit(found, to, **table.style)
    if fail and len(found):
        raise typer.Exit(1)


@command
def sample(
    file: File,
    *,
    rows: Annotated[
        int | None, typer.Option("--rows", "-n", min=1, help="By default, as many as the file has.")
    ] = None,
    discrete: Discrete = None,
    day_first: DayFirst = None,
    seed: Seed = 0,
    to: Destination,
    reading: Reading,
) -> None:
    """Draw new rows like those of the file. They are not anonymous.

    Example: oneshot table sample people.csv -n 1000 -o more.csv
    """
    from .. import _workflows

    check_output(to.output, [file], TABLES)
    table = _workflows.read_typed(file, reading, discrete or [], note, day_first)
    model = _workflows.fit_typed(table, discrete or [], seed, note)
    drawn = _workflows.sample_typed(model, table, rows or len(table.values))
    note("These rows are not anonymous: they hold the file's values, and may repeat its rows.")
    header = [table.sheet.header[table.sheet.cells.columns.get_loc(name)] for name in drawn]
    emit(drawn, to, header=header, **table.style)
