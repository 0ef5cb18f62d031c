"""Runs an experiment, and writes its results, tables and pictures to a folder."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ._benchmark import benchmark_figure, benchmark_text, compare, present_devices
from ._omniglot import load_omniglot, mistakes_figure, omniglot_text, run_omniglot
from ._reproduce import (
    DESIGNS,
    caption,
    load_task,
    paper_text,
    reproduction_figures,
    reproduction_summary,
    run_folds,
)


def reproduce(
    experiment: str,
    data: str | os.PathLike[str] | None = None,
    folder: str | os.PathLike[str] | None = None,
    *,
    quick: bool = False,
    seed: int = 0,
    say: Callable[[str], None] = print,
) -> dict[str, Any]:
    """Rebuild a table of Salakhutdinov et al. (2010), and its figures. Call it again to resume.

    Or else learn features on Omniglot, and take the one-shot test of Lake et al. (2015).

    Parameters
    ----------
    experiment
        "mnist" works on pixels, "msr" on texture features, and "omniglot" trains a `ConvEncoder`.
    data
        Any source of `data.load_images`, or a folder with mnist_train.npz and mnist_test.npz. By
        default MNIST comes through tensorflow-datasets. The MSR images must be supplied, and so
        must Omniglot, as a folder with the authors' images_background and runs.
    folder
        Gets results.json, tables.txt and pictures. By default, reproduce-EXPERIMENT.
    quick
        Use small sizes, and for the paper leave out only two classes.
    say
        Is told of each step.

    Returns
    -------
    dict
        What results.json holds.
    """
    if experiment not in (known := [*DESIGNS, "omniglot"]):
        raise ValueError(f"experiment must be one of {known}, not {experiment!r}.")
    folder = Path(folder or f"reproduce-{experiment}")
    if data and folder.resolve().is_relative_to(Path(data).resolve()):
        raise ValueError(f"{folder} is within the data. Choose another folder for the output.")
    if experiment == "omniglot":
        omniglot = load_omniglot(os.fspath(data or ""))
        folder.mkdir(parents=True, exist_ok=True)
        say("Training the encoder on the background alphabets.")
        summary, model = run_omniglot(omniglot, quick, seed)
        model.save(folder / "omniglot.oneshot")
        pictures = [("mistakes", mistakes_figure(omniglot, summary))]
        return _written(folder, summary, omniglot_text(summary), pictures, say)
    design = DESIGNS[experiment]
    task = load_task(design.quickened() if quick else design, os.fspath(data or ""), seed)
    say(caption(task))
    found = {}
    for label, results in run_folds(task, folder):
        found[label] = results
        say(f"Left out {task.names[label]}.")
    summary = reproduction_summary(task, found)
    return _written(folder, summary, paper_text(summary), reproduction_figures(task, found), say)


def reproduction_text(results: dict[str, Any]) -> str:
    return (omniglot_text if results.get("experiment") == "omniglot" else paper_text)(results)


def benchmark(
    folder: str | os.PathLike[str] | None = None,
    *,
    quick: bool = False,
    say: Callable[[str], None] = print,
) -> dict[str, Any]:
    """Time the kernels on the CPU and on the accelerator, if there is one, beside NumPy and NUTS.

    It makes its own data, and takes a few minutes.

    Parameters
    ----------
    folder
        Gets results.json, tables.txt and speed.png. By default, oneshot-benchmark.
    quick
        Use tiny sizes, which show only that everything runs.
    say
        Is told of each step.

    Returns
    -------
    dict
        What results.json holds.
    """
    folder = Path(folder or "oneshot-benchmark")
    folder.mkdir(parents=True, exist_ok=True)
    results = compare(present_devices(), quick, say)
    pictures = [("speed", benchmark_figure(results))]
    return _written(folder, results, benchmark_text(results), pictures, say)


def _written(
    folder: Path,
    results: dict[str, Any],
    tables: str,
    figures: Iterable[tuple[str, Any]],
    say: Callable[[str], None],
) -> dict[str, Any]:
    text = json.dumps(results, indent=1)
    (folder / "results.json").write_text(text, "utf-8")
    (folder / "tables.txt").write_text(tables, "utf-8")
    for name, figure in figures:
        figure.savefig(folder / f"{name}.png", dpi=110)
    say(f"The results, tables and pictures are in {folder}")
    return json.loads(text)
