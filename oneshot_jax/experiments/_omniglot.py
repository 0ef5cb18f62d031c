"""The twenty one-shot runs of Lake et al. (2015), with features learned from other alphabets."""

import copy
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..classifier import OneShotClassifier
from ..data import read_arrays, rgb
from ..features import ConvEncoder

PUBLISHED = {"People": 0.955, "Bayesian program learning": 0.967}
_QUICK_CLASSES, _QUICK_SECONDS, _MISTAKES_SHOWN = 48, 60, 16


class Run(NamedTuple):
    """One drawing of each of some characters of one alphabet, and others to match with them."""

    examples: Any
    tests: Any
    answers: np.ndarray


class Omniglot(NamedTuple):
    images: Any
    characters: np.ndarray
    runs: list[Run]


def load_omniglot(data: str) -> Omniglot:
    """From our two .npz files, or from the authors' archives once they are unpacked."""
    folder = Path(data)
    background, runs = (folder / f"omniglot_{name}.npz" for name in ("background", "runs"))
    if data and background.is_file() and runs.is_file():
        images, labels = read_arrays(background, "images")
        with np.load(runs) as file:
            names = "train_images", "test_images", "test_labels"
            if labels is None or not set(names) <= set(file):
                raise ValueError(f"{background} needs labels, and {runs} needs {', '.join(names)}.")
            return Omniglot(images, labels, list(map(Run, *(file[name] for name in names))))
    paths = sorted(folder.glob("**/images_background/*/character*/[!.]*.png")) if data else []
    keys = sorted(folder.glob("**/run[0-9][0-9]/class_labels.txt")) if data else []
    if not (paths and keys):
        raise ValueError(
            "As the data, give a folder in which you have unpacked images_background.zip and "
            "all_runs.zip from github.com/brendenlake/omniglot, or one that has "
            "omniglot_background.npz and omniglot_runs.npz."
        )
    characters = np.array(["/".join(path.parts[-3:-1]) for path in paths])
    return Omniglot(paths, characters, list(map(_read_run, keys)))


def _read_run(key: Path) -> Run:
    """Each line of the key names a test image, and then the training image that it matches."""
    named = [key.parent.parent / name for name in key.read_text("utf-8-sig").split()]
    examples = sorted(key.parent.glob("training/[!.]*.png"))
    if not named or len(named) % 2 or not set(named[1::2]) <= set(examples):
        raise ValueError(f"{key} does not pair test images with the training images beside it.")
    return Run(examples, named[::2], np.array([examples.index(path) for path in named[1::2]]))


def chosen(model: OneShotClassifier, run: Run) -> np.ndarray:
    """The example that each test image is matched with, once the model has learned them."""
    names = [f"example {number:04}" for number in range(len(run.examples))]
    taught = copy.copy(model).partial_fit(run.examples, names).remove_classes(model.classes_)
    return np.searchsorted(names, taught.predict(run.tests))


def background_model(data: Omniglot, encoder: ConvEncoder, seed: int) -> OneShotClassifier:
    model = OneShotClassifier(encoder=encoder, random_state=seed)
    return model.fit(data.images, data.characters.astype(str))


def run_omniglot(
    data: Omniglot, quick: bool, seed: int
) -> tuple[dict[str, Any], OneShotClassifier]:
    encoder, began = ConvEncoder(random_state=seed), time.monotonic()
    if quick:
        few = np.random.default_rng(seed).permutation(np.unique(data.characters))[:_QUICK_CLASSES]
        rows = np.flatnonzero(np.isin(data.characters, few))
        data = Omniglot([data.images[row] for row in rows], data.characters[rows], data.runs)
        encoder.set_params(max_seconds=_QUICK_SECONDS)
    model = background_model(data, encoder, seed)
    seconds, choices = time.monotonic() - began, [chosen(model, run) for run in data.runs]
    by_run = [float(np.mean(c == run.answers)) for c, run in zip(choices, data.runs, strict=True)]
    results = {
        "experiment": "omniglot",
        "quick": quick,
        "seed": seed,
        "images": len(data.characters),
        "characters": len(model.classes_),
        "steps": int(model.encoder_.history_.steps.max()),
        "seconds": seconds,
        "accuracy": float(np.mean(by_run)),
        "runs": by_run,
        "choices": [choice.tolist() for choice in choices],
        "published": PUBLISHED,
    }
    return results, model


def omniglot_text(results: dict[str, Any]) -> str:
    rows = {"Ours": results["accuracy"]} | {
        f"{name} (published)": value for name, value in results["published"].items()
    }
    lines = [
        f"Omniglot: {len(results['runs'])} one-shot runs, after {results['seconds']:.0f} s of "
        f"learning from {results['images']:,} images of {results['characters']} other characters.",
        *["This was a quick run, whose accuracy is far below a full one's."] * results["quick"],
        "",
        *(f"{name:40}{value:6.1%}" for name, value in rows.items()),
    ]
    return "\n".join(lines) + "\n"


def mistakes_figure(data: Omniglot, results: dict[str, Any]) -> Any:
    from matplotlib.figure import Figure

    mistakes = [
        (run.tests[test], run.examples[choice], run.examples[run.answers[test]])
        for run, choices in zip(data.runs, results["choices"], strict=True)
        for test, choice in enumerate(choices)
        if choice != run.answers[test]
    ]
    shown = mistakes[:_MISTAKES_SHOWN]
    figure = Figure((2.5 + 0.75 * max(len(shown), 3), 3), layout="constrained")
    figure.suptitle(f"Mistakes: {len(shown)} of {len(mistakes)}")
    grid = figure.subplots(
        3, max(len(shown), 1), squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )
    for axes, images in zip(grid.T, shown, strict=False):
        for axis, image in zip(axes, images, strict=True):
            axis.imshow(rgb(image))
    for axis, name in zip(grid[:, 0], ("Test image", "Our choice", "Right answer"), strict=True):
        axis.set_ylabel(name, rotation=0, ha="right", va="center")
    return figure
