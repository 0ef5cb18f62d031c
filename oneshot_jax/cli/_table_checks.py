"""The commands that find a table's wrong cells, and mend them."""

from pathlib import Path
from typing import Annotated

import typer

from ._messages import counted, note
from ._options import Destination, Reading
from ._output import TABLES, check_output, emit, on_terminal
from ._running import command
from ._table_options import (
    File,
    Fitting,
    Report,
    Saved,
    Subject,
    check_copy,
    given,
    show_instead,
    write_table,
)

Threshold = Annotated[
    float, typer.Option(min=0, max=1, help="How probable it must be that a cell is wrong.")
]
_DOUBTFUL, _CHANGES_SHOWN = 0.5, 5


@command
def check(
    file: File,
    *,
    threshold: Threshold = 0.9,
    key: Annotated[
        list[str] | None, typer.Option(help="A column to show beside each cell, such as an id.")
    ] = None,
    marked: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Copy the workbook here, with the reasons as comments."),
    ] = None,
    fail: Annotated[bool, typer.Option("--fail", help="Exit with 1 if a cell is listed.")] = False,
    model: Saved = None,
    fitting: Fitting,
    to: Destination,
    reading: Reading,
) -> None:
    """List cells that look wrong, with reasons and suggestions.

    Rows are numbered as in a spreadsheet.

    Example: oneshot table check hospitals.csv -o suspects.csv
    """
    from .. import _workflows
    from ..data import mark_workbook

    check_output(to.output, given(file, model), TABLES)
    if marked and file.suffix.lower() not in (".xlsx", ".xlsm"):
        raise ValueError(f"--marked needs a workbook, and {file} is none. List its cells with -o.")
    check_output(marked, given(file, model), list(dict.fromkeys([".xlsx", file.suffix.lower()])))
    if marked and to.output and marked.resolve() == to.output.resolve():
        raise ValueError("The list and the marked copy need different names.")
    subject = Subject(file, model, fitting, reading)
    table, sheet = subject.table, subject.table.sheet
    keys = list(dict.fromkeys(sheet.columns(key or [])))
    doubted = _workflows.suspect_report(subject.model(), table, min(threshold, _DOUBTFUL), keys)
    found = doubted[doubted.probability >= threshold]
    note(f"Found {counted(len(found), 'suspect cell')}. A true exception looks like an error.")
    if more := len(doubted) - len(found):
        note(f"--threshold {_DOUBTFUL} would list {more:,} more.")
    emit(found, to, **table.style)
    if marked and sheet.title is not None:
        remarks = {
            sheet.place(cell.row, cell.column): _workflows.remark(cell)
            for cell in found.itertuples()
        }
        mark_workbook(file, sheet.title, remarks, marked)
        note(f"The marked copy, which is only for looking at, is in {marked}")
    if fail and len(found):
        raise typer.Exit(1)


@command
def repair(
    file: File,
    *,
    suspects: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="Apply this list from `check`, which you may edit."
        ),
    ] = None,
    threshold: Threshold = 0.9,
    report: Report = None,
    model: Saved = None,
    fitting: Fitting,
    to: Destination,
    reading: Reading,
) -> None:
    """Put suggestions in place of wrong cells. The others come back as they were typed.

    On a terminal it lists the changes. Into a pipe or a file it writes the whole table.

    Example: oneshot table repair hospitals.csv --suspects suspects.csv -o mended.csv
    """
    import pandas as pd

    from .. import _workflows

    check_copy(to, report, file, given(suspects, model))
    subject = Subject(file, model, fitting, reading)
    table, unsure = subject.table, 0
    if suspects:
        changes = _workflows.listed_changes(suspects, table.sheet)
    else:
        found = _workflows.suspect_report(subject.model(), table, threshold, [])
        changes = _workflows.suggested_changes(found)
        unsure = len(found) - len(changes)
    if not on_terminal(to):
        left = write_table(table.sheet, {c[:2]: c.new for c in changes}, to, **table.style)
        changes = [change for change in changes if change[:2] not in left]
    changes.sort(key=lambda change: change.row)
    listed = pd.DataFrame(changes, columns=["row", "column", "was", "now"], dtype=object)
    if report is not None:
        emit(listed, Destination(report, raw=to.raw), **table.style)
    if on_terminal(to):
        show_instead(listed, report, to)
    else:
        note(f"Changed {counted(len(changes), 'cell')}{':' if changes else '.'}")
        for row, name, *both in changes[:_CHANGES_SHOWN]:
            was, now = ("nothing" if cell is None else repr(str(cell)[:40]) for cell in both)
            note(f"  row {row}, {name}: {was} to {now}")
        if len(changes) > _CHANGES_SHOWN and report is None:
            note("  and more. --report FILE lists them all.")
    if unsure:
        note(
            f"No sure suggestion was found for {counted(unsure, 'suspect cell')}. See table check."
        )
