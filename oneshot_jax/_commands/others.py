"""The demo, the diagnosis of a fit, the paper's experiments, and the benchmark."""

import enum
import functools
import json
from pathlib import Path
from typing import Annotated

import typer

from .options import ModelFile, Seed, command
from .output import PICTURES, as_json, check_output, note, save_picture, write_out

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@command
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
    """Learn a digit from one image, and a language from one traveller. Needs no network.

    Example: oneshot demo --digit 4
    """
    check_output(output, [], PICTURES)
    from .._demo import run_demo

    save_picture(run_demo(digit, seed), output)


@command
def diagnose(
    model: ModelFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Where to save traces and ranks."),
    ] = None,
    chains: Annotated[int, typer.Option(min=2, max=32, help="Of a classifier.")] = 4,
    draws: Annotated[int, typer.Option(min=4, help="In each of a classifier's chains.")] = 1000,
    nuts: Annotated[bool, typer.Option(help="Compare with NUTS on a slice of the data.")] = True,
    seed: Seed = 0,
    in_json: Json = False,
) -> None:
    """Say whether a fit converged. The exit status is 0 if it did, and 1 if not.

    Example: oneshot diagnose digits.oneshot -o diagnosis.png
    """
    check_output(output, [model], PICTURES)
    from .. import diagnostics, load

    found = diagnostics.diagnose(
        load(model), chains=chains, draws=draws, nuts=nuts, random_state=seed
    )
    report = {
        "converged": found.converged,
        "findings": [finding._asdict() for finding in found.findings],
        "summary": json.loads(found.summary.to_json(orient="index")),
    }
    write_out(as_json(report) if in_json else f"{found}\n")
    if output is not None:
        save_picture(found.plot(), output)
    raise typer.Exit(0 if found.converged else 1)


class Experiment(enum.StrEnum):
    mnist = "mnist"
    msr = "msr"


@command
def reproduce(
    experiment: Annotated[
        Experiment, typer.Argument(help="mnist works on pixels, and msr on texture features.")
    ],
    data: Annotated[
        str | None,
        typer.Option(
            help="A folder of images by class, an .npz of images and labels, the MSR archive, a "
            "folder with mnist_train.npz and mnist_test.npz, or a name in tensorflow-datasets."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="By default, reproduce-EXPERIMENT."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out two classes, at small sizes.")
    ] = False,
    seed: Seed = 0,
    in_json: Json = False,
) -> None:
    """Rebuild the tables and figures of Salakhutdinov et al. (2010). Run it again to resume.

    Example: oneshot reproduce msr --data msrcorid.tar.gz
    """
    from .. import experiments
    from .._reproduce.report import as_text

    results = experiments.reproduce(
        experiment.value, data, output, quick=quick, seed=seed, say=note
    )
    write_out(as_json(results) if in_json else as_text(results))


# Compiling is one of the things that it times.
@functools.partial(command, keep_kernels=False)
def benchmark(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="By default, oneshot-benchmark."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Use tiny sizes, to see that everything runs.")
    ] = False,
    in_json: Json = False,
) -> None:
    """Time the CPU against the accelerator, if there is one, and against NumPy and NUTS.

    Example: oneshot benchmark -o speeds
    """
    from .. import experiments
    from .._benchmark.report import as_text

    results = experiments.benchmark(output, quick=quick, say=note)
    write_out(as_json(results) if in_json else as_text(results))
