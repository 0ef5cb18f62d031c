"""The `oneshot` command."""

from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"oneshot {metadata.version('oneshot-jax')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """One-shot learning with hierarchical Bayes."""


@app.command()
def demo(
    digit: Annotated[
        int, typer.Option(min=0, max=9, help="The digit that is shown only once.")
    ] = 9,
    seed: Annotated[
        int,
        typer.Option(min=0, max=2**32 - 1, help="Chooses the split, the example and the chain."),
    ] = 0,
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="Where to save the picture.")
    ] = Path("oneshot-demo.png"),
) -> None:
    """Learn nine handwritten digits, then the tenth from one image. Needs no network."""
    if output.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise typer.BadParameter(
            "use a name that ends in .png, .pdf or .svg", param_hint="--output"
        )
    if not output.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    # Imported here, so that --help does not wait for JAX.
    from ._demo import run_demo

    figure = run_demo(digit, seed)
    try:
        figure.savefig(output, dpi=120)
    except OSError as error:
        raise typer.BadParameter(str(error), param_hint="--output") from error
    typer.echo(f"The picture is in {output}")
