"""What the table model's commands share: their options, their model, and writing the table back."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ._messages import counted, note
from ._options import Destination, Reading, Seed
from ._output import TABLES, check_output, emit

if TYPE_CHECKING:
    import pandas as pd

    from .._workflows import TypedTable
    from ..data import Sheet
    from ..table import TableModel

_TABLE = "A .csv, .tsv, .xlsx, .parquet or .jsonl table."
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help=_TABLE)]
FileOrNone = Annotated[
    Path | None,
    typer.Argument(exists=True, dir_okay=False, help=f"{_TABLE} --model can take its place."),
]
Saved = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="Use what `table fit` saved, and do not fit."),
]
Report = Annotated[Path | None, typer.Option(dir_okay=False, help="List the changed cells here.")]


@dataclasses.dataclass
class Fitting:
    discrete: Annotated[
        list[str] | None,
        typer.Option(
            help="A column of categories, though it looks like numbers, dates or identifiers."
        ),
    ] = None
    day_first: Annotated[
        bool | None,
        typer.Option(
            "--day-first/--month-first",
            help="How to read 01/02/2020, if no other date settles it.",
            show_default=False,
        ),
    ] = None
    seed: Seed = 0


class Subject:
    """A command's table, and its model: a saved one, or else one that is fitted when needed."""

    def __init__(
        self, file: Path | None, saved: Path | None, fitting: Fitting, reading: Reading
    ) -> None:
        from .. import _workflows

        self._fitting, self._model = fitting, saved and _workflows.load_table_model(saved)
        if saved and fitting.discrete:
            raise ValueError(
                "The model has settled its columns' kinds. Give --discrete to table fit."
            )
        self.table: TypedTable
        if file and self._model:
            self.table = _workflows.read_for(self._model, file, reading, note, fitting.day_first)
        elif saved and self._model:
            self.table = _workflows.own_table(self._model, saved)
        elif file:
            discrete = fitting.discrete or []
            self.table = _workflows.read_typed(file, reading, discrete, note, fitting.day_first)
        else:
            raise ValueError("Give a table's file, or a saved model with --model.")

    def model(self, **settings: Any) -> "TableModel":
        from .. import _workflows

        discrete, seed = self._fitting.discrete or [], self._fitting.seed
        return self._model or _workflows.fit_typed(self.table, discrete, seed, note, **settings)


def given(*paths: Path | None) -> list[Path]:
    return [path for path in paths if path is not None]


def check_copy(to: Destination, report: Path | None, file: Path, others: Iterable[Path]) -> None:
    """Before any work: that the table and its report can be written."""
    inputs = [file, *others]
    check_output(to.output, inputs, TABLES + (".xlsm",) * (file.suffix.lower() == ".xlsm"))
    check_output(report, inputs, TABLES)
    if report and to.output and report.resolve() == to.output.resolve():
        raise ValueError("The table and the report need different names.")


def show_instead(changes: "pd.DataFrame", report: Path | None, to: Destination) -> None:
    """On a terminal, the changes take the table's place."""
    emit(changes, to)
    what = "Only the report" if report else "Nothing"
    note(f"{what} was written. For the whole table, use -o or a pipe.")


def write_table(
    sheet: "Sheet", changes: Mapping[tuple[int, Hashable], Any], to: Destination, **style: Any
) -> set[tuple[int, Hashable]]:
    """Writes the table with these cells changed. Returns any that had to stay as they were."""
    from ..data import edit_workbook

    left, suffix = set[tuple[int, Hashable]](), sheet.path.suffix.lower()
    if sheet.title is not None and to.output and to.output.suffix.lower() == suffix:
        places = {sheet.place(*cell): cell for cell in changes}
        edits = {place: changes[cell] for place, cell in places.items()}
        causes = edit_workbook(sheet.path, sheet.title, edits, to.output)
        left = {places[place] for place in causes}
        note(f"Wrote a copy of the workbook to {to.output}")
        if causes:
            (row, name), cause = places[min(causes)], causes[min(causes)]
            note(f"Left {counted(len(left), 'cell')} alone. In row {row}, {name} {cause}.")
        if not to.as_json:
            return left
        to = dataclasses.replace(to, output=None)
    cells = sheet.with_changes({cell: new for cell, new in changes.items() if cell not in left})
    emit(sheet.with_rows_aside(cells), to, header=sheet.header, **style)
    return left
