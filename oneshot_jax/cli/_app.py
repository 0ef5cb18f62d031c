"""Puts the subcommands together."""

import atexit
import gc
from typing import Annotated, Any

import typer

from ._answers import discover, evaluate, predict
from ._classifier import add, fit, remove, rename
from ._demo import demo
from ._diagnose import diagnose
from ._experiments import benchmark, reproduce
from ._labelling import check, suggest
from ._show import show
from ._table import fill, relations, sample
from ._table import fit as table_fit
from ._table_checks import check as table_check
from ._table_checks import repair


class _Program(typer.Typer):
    """The command as a process of its own."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Imports make half a million objects that never die. Searching them for garbage, as they
        # are made and again at the exit, would take a third of a short run.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)


app = _Program(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
_table = typer.Typer(
    no_args_is_help=True,
    help="Find a table's relations, fill its gaps, mend its wrong cells, or draw new rows.\n\n"
    "Example: oneshot table check hospitals.csv",
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"oneshot {metadata.version('oneshot-jax')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """One-shot learning with hierarchical Bayes.

    Results go to standard output, as CSV when piped. The exit status is 2 for a mistake in the
    arguments or the files. For example:

        oneshot fit photos -o animals.oneshot
        oneshot add animals.oneshot photo.jpg --label gnu
        oneshot predict animals.oneshot holiday
        oneshot table check hospitals.csv
    """


for _command in (
    fit,
    add,
    predict,
    suggest,
    check,
    discover,
    show,
    remove,
    rename,
    evaluate,
    demo,
    diagnose,
    reproduce,
    benchmark,
):
    app.command()(_command)
for _command in (relations, fill, table_check, repair, sample, table_fit):
    _table.command()(_command)
app.add_typer(_table, name="table")
