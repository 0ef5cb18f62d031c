"""The commands for the paper's experiments and the hardware benchmark."""

import enum
import functools
from pathlib import Path
from typing import Annotated

import typer

from ._messages import note
from ._options import Json, Seed
from ._output import as_json, write_out
from ._running import command


class Experiment(enum.StrEnum):
    mnist = "mnist"
    msr = "msr"
    omniglot = "omniglot"


@command
def reproduce(
    experiment: Annotated[
        Experiment,
        typer.Argument(
            help="mnist works on pixels, and msr on textures. omniglot learns features."
        ),
    ],
    data: Annotated[
        str | None,
        typer.Option(
            help="A folder of images by class, an .npz of images and labels, the MSR archive, a "
            "folder with mnist_train.npz and mnist_test.npz, or a name in tensorflow-datasets. "
            "For omniglot, a folder with the authors' images_background and runs."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="By default, reproduce-EXPERIMENT."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Use small sizes, to see that it runs.")
    ] = False,
    seed: Seed = 0,
    in_json: Json = False,
) -> None:
    """Rebuild the results of Salakhutdinov et al. (2010), or take Omniglot's one-shot test.

    The paper's experiments resume if you run them again.

    Example: oneshot reproduce msr --data msrcorid.tar.gz
    """
    from .. import experiments

    results = experiments.reproduce(
        experiment.value, data, output, quick=quick, seed=seed, say=note
    )
    write_out(as_json(results) if in_json else experiments.reproduction_text(results))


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

    results = experiments.benchmark(output, quick=quick, say=note)
    write_out(as_json(results) if in_json else experiments.benchmark_text(results))
