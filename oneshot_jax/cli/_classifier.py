"""The classifier's commands."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ._deferring import defer_import
from ._messages import counted, note
from ._options import Destination, ModelFile, Picture, Seed, Source
from ._output import PICTURES, TABLES, check_model_output, check_output, emit, save_picture
from ._running import command

if TYPE_CHECKING:
    from ..classifier import OneShotClassifier

LabelledData = Annotated[
    Path,
    typer.Argument(
        exists=True,
        help="A folder with a subfolder of images for each class; a table of texts or numbers "
        "with a label column; or an .npz with features and labels.",
    ),
]
Data = Annotated[
    list[Path] | None,
    typer.Argument(exists=True, help="Images and folders of them, a table, or an .npz."),
]
Texts = Annotated[list[str] | None, typer.Option("--text", help="A text, in place of files.")]
SavedAs = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="Save here, not in place.")
]


def _save(model: "OneShotClassifier", path: Path, changes: Sequence[str] = ()) -> None:
    """The `changes` are announced only once they are in the file."""
    model.save(path)
    classes, rows = counted(len(model.classes_), "class"), model.class_count_.sum()
    note("\n".join([*changes, f"Saved {path}: {classes}, from {counted(rows, 'example')}."]))


@contextlib.contextmanager
def _editing(
    model: Path, output: Path | None, inputs: Sequence[Path] = ()
) -> Iterator[tuple["OneShotClassifier", list[str]]]:
    """The classifier, and a list for what to announce. The lock lasts from load to save."""
    from .. import _workflows
    from .._core import locked

    target, changes = output or model, list[str]()
    check_model_output(output, inputs)
    with locked(target, lambda: note(f"Waiting for another edit of {target} to finish.")):
        classifier = _workflows.load_classifier(model)
        yield classifier, changes
        _save(classifier, target, changes)


@command
def fit(
    data: LabelledData,
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="Where to save the model.")
    ],
    source: Source,
    paper: Annotated[
        bool, typer.Option("--paper", help="Use the paper's model, not the calibrated default.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Learn classes from labelled images, texts or numbers.

    Example: oneshot fit photos -o animals.oneshot
    """
    from .. import _workflows
    from ..classifier import OneShotClassifier

    check_model_output(output, [data])
    inputs = _workflows.read_inputs([data], [], source, None, needs_labels=True, say=note)
    labels, encoder = (
        _workflows.input_labels(inputs, None),
        _workflows.chosen_encoder(inputs.kind, source.encoder),
    )
    note(
        f"Learning {counted(len(set(labels)), 'class')} from {len(labels):,} {_noun(inputs.kind)}."
    )
    model = OneShotClassifier("paper" if paper else "default", random_state=seed)
    model.fit(_workflows.feature_rows(inputs, encoder), labels).encoder_ = encoder
    _save(model, output)


def _noun(kind: str) -> str:
    return "rows of numbers" if kind == "numbers" else kind


@command
def add(
    model: ModelFile,
    data: Data = None,
    *,
    label: Annotated[str | None, typer.Option(help="The class of all these inputs.")] = None,
    text: Texts = None,
    output: SavedAs = None,
    source: Source,
) -> None:
    """Add new classes, or more examples of known ones. One example is enough.

    Example: oneshot add animals.oneshot photo.jpg --label gnu
    """
    from .. import _workflows

    with _editing(model, output, data or []) as (classifier, changes):
        inputs = _workflows.read_inputs(
            data or [], text or [], source, classifier, needs_labels=label is None, say=note
        )
        labels = _workflows.input_labels(inputs, label, classifier.classes_)
        new = sorted(set(labels) - set(classifier.classes_.tolist()))
        classifier.partial_fit(_workflows.features_for(classifier, inputs, source.encoder), labels)
        listed = f", with new classes {new[:10]}{' and more' * (len(new) > 10)}" if new else ""
        changes.append(f"Added {counted(len(labels), 'example')}{listed}.")


@command
def predict(
    model: ModelFile,
    data: Data = None,
    *,
    text: Texts = None,
    rank: Annotated[
        str | None, typer.Option(help="Sort the inputs by how well they match this class.")
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Keep only the first rows.")] = None,
    novelty_prior: Annotated[
        float | None, typer.Option(help="The share of inputs that you expect to be of no class.")
    ] = None,
    to: Destination,
    source: Source,
) -> None:
    """Give each input's label, its probability, and the probability of "none of these".

    Example: oneshot predict animals.oneshot holiday --rank gnu --top 10
    """
    # scikit-learn imports these for fits, and they would be a fifth of the wait for one answer.
    for package in ("scipy.special", "scipy.stats", "scipy.sparse.linalg"):
        defer_import(package)
    from .. import _workflows
    from ..classifier import novelty_prior_odds

    classifier = _workflows.load_classifier(model)
    if novelty_prior is not None:
        novelty_prior_odds(novelty_prior)  # A bad one is refused before the inputs are encoded.
        classifier.set_params(novelty_prior=novelty_prior)
    wanted = None if rank is None else _workflows.known_classes(classifier, [rank])[0]
    inputs = _workflows.read_inputs(
        data or [], text or [], source, classifier, needs_labels=False, say=note
    )
    check_output(to.output, [model, *(data or []), *inputs.files], TABLES)
    x = _workflows.features_for(classifier, inputs, source.encoder)
    emit(_workflows.prediction_report(classifier, inputs, x, wanted)[:top], to)


@command
def discover(
    model: ModelFile,
    data: Data = None,
    *,
    granularity: Annotated[
        float, typer.Option(help="Above 1 finds more and finer classes; below 1, fewer.")
    ] = 1.0,
    plot: Picture = None,
    seed: Seed = 0,
    to: Destination,
    source: Source,
) -> None:
    """Sort unlabelled inputs into the model's classes and new ones. The model is not changed.

    For images or texts, rename the new classes in the output, and pass it to `oneshot add`.

    Example: oneshot discover intents.oneshot unmatched.csv -o found.csv
    """
    from .. import _workflows

    classifier = _workflows.load_classifier(model).set_params(random_state=seed)
    inputs = _workflows.read_inputs(
        data or [], [], source, classifier, needs_labels=False, say=note
    )
    for path, suffixes in ((to.output, TABLES), (plot, PICTURES)):
        check_output(path, [model, *(data or []), *inputs.files], suffixes)
    x = _workflows.features_for(classifier, inputs, source.encoder)
    found = classifier.discover(x, granularity=granularity)

    new = counted(len(found.typical), "new class")
    note(f"{found.is_new.sum():,} of {counted(len(x), 'input')} are in {new}.")
    for label, rows in list(found.typical.items())[:20]:
        name, value = inputs.names.columns[-1], str(inputs.names.iat[rows[0], -1])
        typical = f"{name} {value}" if inputs.kind == "numbers" else " ".join(value.split())[:90]
        note(f"  {label}: {(found.labels == label).sum():,}, such as {typical}")
    emit(_workflows.discovery_report(classifier, inputs, found), to)
    if plot is not None:
        from .. import plots

        examples = {} if inputs.kind == "numbers" else {inputs.kind: inputs.items}
        save_picture(plots.discovery(classifier, found, **examples).figure, plot)


@command
def remove(
    model: ModelFile,
    labels: Annotated[list[str], typer.Argument(help="The classes to remove.")],
    output: SavedAs = None,
) -> None:
    """Remove classes.

    Example: oneshot remove animals.oneshot gnu yak
    """
    from .. import _workflows

    with _editing(model, output) as (classifier, _):
        classifier.remove_classes(_workflows.known_classes(classifier, labels))


@command
def rename(
    model: ModelFile,
    old: Annotated[str, typer.Argument(help="The class's name.")],
    new: Annotated[str, typer.Argument(help="Its new name. Another class's name merges the two.")],
    output: SavedAs = None,
) -> None:
    """Rename a class, or merge it into another.

    Example: oneshot rename animals.oneshot gnu wildebeest
    """
    if not new.strip():
        raise ValueError("The new name is empty.")
    from .. import _workflows

    with _editing(model, output) as (classifier, changes):
        _workflows.rename_class(classifier, old, new, changes.append)


@command
def evaluate(data: LabelledData, *, seed: Seed = 0, to: Destination, source: Source) -> None:
    """Measure, on your own classes, how well a new one is learned from 1, 2 or 5 examples.

    Each third of the classes is withheld in turn, and then added from a few examples. Accuracy is
    among all classes, beside nearest centroid and logistic regression.

    Example: oneshot evaluate messages.csv
    """
    import numpy as np

    from .. import _workflows
    from ..classifier import as_labels

    inputs = _workflows.read_inputs([data], [], source, None, needs_labels=True, say=note)
    check_output(to.output, [data, *inputs.files], TABLES)
    labels = as_labels(_workflows.input_labels(inputs, None))
    x = np.asarray(
        _workflows.feature_rows(inputs, _workflows.chosen_encoder(inputs.kind, source.encoder))
    )
    emit(_workflows.few_shot_accuracy(x, labels, seed).round(3), to)
