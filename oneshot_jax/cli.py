"""The `oneshot` command."""

import json
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    _check_picture(output)
    # Imported here, so that --help does not wait for JAX.
    from ._demo import run_demo

    _save_picture(run_demo(digit, seed), output)
    typer.echo(f"The picture is in {output}")


@app.command()
def diagnose(
    model: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A saved classifier or table model.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Where to save traces and ranks."),
    ] = None,
    chains: Annotated[int, typer.Option(min=2, max=32, help="Of a classifier.")] = 4,
    draws: Annotated[int, typer.Option(min=4, help="In each of a classifier's chains.")] = 1000,
    nuts: Annotated[bool, typer.Option(help="Compare with NUTS on a slice of the data.")] = True,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seeds the chains.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say whether a fit converged. The exit status is 0 if it did, and 1 if not.

    Example: oneshot diagnose digits.oneshot -o diagnosis.png
    """
    if output is not None:
        _check_picture(output)
        if output.resolve() == model.resolve():
            raise typer.BadParameter("that would overwrite the model", param_hint="--output")
    from . import diagnostics, load

    try:
        found = diagnostics.diagnose(
            load(model), chains=chains, draws=draws, nuts=nuts, random_state=seed
        )
    except (OSError, ValueError) as error:
        raise typer.BadParameter(str(error)) from error
    report = {
        "converged": found.converged,
        "findings": [finding._asdict() for finding in found.findings],
        "summary": json.loads(found.summary.to_json(orient="index")),
    }
    typer.echo(json.dumps(report, indent=1) if as_json else found)
    if output is not None:
        _save_picture(found.plot(), output)
        typer.echo(f"The picture is in {output}", err=True)
    raise typer.Exit(0 if found.converged else 1)


def _check_picture(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise typer.BadParameter(
            "use a name that ends in .png, .pdf or .svg", param_hint="--output"
        )
    if not path.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {path.parent}", param_hint="--output")


def _save_picture(figure: "Figure", path: Path) -> None:
    try:
        figure.savefig(path, dpi=120)
    except OSError as error:
        raise typer.BadParameter(str(error), param_hint="--output") from error
