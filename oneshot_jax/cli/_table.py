"""The table model's commands, apart from those for wrong cells."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ._messages import counted, note
from ._options import Destination, Picture, Reading
from ._output import (
    PICTURES,
    TABLES,
    check_model_output,
    check_output,
    emit,
    on_terminal,
    save_picture,
)
from ._running import command
from ._table_options import (
    File,
    FileOrNone,
    Fitting,
    Saved,
    Subject,
    check_copy,
    given,
    show_instead,
    write_table,
)

if TYPE_CHECKING:
    from ..table import TableModel

Sweeps = Annotated[
    int | None,
    typer.Option(
        min=8, help="Of the sampler, beyond 12 columns. By default it stops when it has settled."
    ),
]
_GRAPHS = (".dot", ".gv")


@command
def fit(
    file: File,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="The model to write.")
    ],
    sweeps: Sweeps = None,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Learn a table once, for the other commands' --model. The model holds all its rows.

    Example: oneshot table fit orders.csv -o orders.oneshot
    """
    check_model_output(output, [file])
    Subject(file, None, fitting, reading).model(n_sweeps=sweeps).save(output)
    note(f"The model is in {output}")


@command
def relations(
    file: FileOrNone = None,
    *,
    threshold: Annotated[
        float, typer.Option(min=0.001, max=1, help="The least probability to list.")
    ] = 0.5,
    sweeps: Sweeps = None,
    plot: Picture = None,
    model: Saved = None,
    fitting: Fitting,
    to: Destination,
    reading: Reading,
) -> None:
    """List which columns depend on which, and which nearly determine another.

    An output named .dot or .gv gets the graph, for Graphviz.

    Example: oneshot table relations people.xlsx --plot graph.png
    """
    check_output(to.output, given(file, model), TABLES + _GRAPHS)
    check_output(plot, given(file, model), PICTURES)
    subject = Subject(_unless_saved(file, model), model, fitting, reading)
    report_relations(subject.model(n_sweeps=sweeps), threshold, plot, to)


def _unless_saved(file: Path | None, model: Path | None) -> Path | None:
    if file and model:
        note(f"The model answers by itself, so {file} is not read.")
    return None if model else file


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
    model: Saved = None,
    fitting: Fitting,
    to: Destination,
    reading: Reading,
) -> None:
    """Fill the empty cells. The others come back as they were typed.

    On a terminal it lists the fills. Into a pipe or a file it writes the whole table.

    Example: oneshot table fill people.csv --gap NA -o filled.csv
    """
    import pandas as pd

    from .. import _workflows

    check_copy(to, report, file, given(model))
    subject = Subject(file, model, fitting, reading)
    table, listed = subject.table, list[tuple[Any, ...]]()
    gaps = _workflows.gaps_to_fill(table, column or [], note)
    if gaps.any(axis=None):
        is_listed = report is not None or on_terminal(to)
        listed = _workflows.fill_typed(subject.model(), table, gaps, threshold, is_listed)
    if not on_terminal(to):
        left = write_table(table.sheet, {fill[:2]: fill[2] for fill in listed}, to, **table.style)
        listed = [fill for fill in listed if fill[:2] not in left]
    note(f"Filled {len(listed):,} of {counted(table.values.isna().sum().sum(), 'gap')}.")
    names = ["row", "column", "value", "probability", "low", "high"]
    fills = pd.DataFrame(listed, columns=names, dtype=object)
    if report is not None:
        emit(fills, Destination(report, raw=to.raw), **table.style)
    if on_terminal(to):
        show_instead(fills.dropna(axis=1, how="all") if listed else fills, report, to)


@command
def sample(
    file: FileOrNone = None,
    *,
    rows: Annotated[
        int | None, typer.Option("--rows", "-n", min=1, help="By default, as many as the file has.")
    ] = None,
    model: Saved = None,
    fitting: Fitting,
    to: Destination,
    reading: Reading,
) -> None:
    """Draw new rows like those of the file. They are not anonymous.

    Example: oneshot table sample people.csv -n 1000 -o more.csv
    """
    from .. import _workflows

    check_output(to.output, given(file, model), TABLES)
    subject = Subject(_unless_saved(file, model), model, fitting, reading)
    table = subject.table
    drawn = _workflows.sample_typed(subject.model(), table, rows or len(table.values), fitting.seed)
    note("These rows are not anonymous: they hold the file's values, and may repeat its rows.")
    header = [table.sheet.header[table.sheet.cells.columns.get_loc(name)] for name in drawn]
    emit(drawn, to, header=header, **table.style)
