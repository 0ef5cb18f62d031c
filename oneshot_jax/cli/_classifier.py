"""The commands that make a classifier, and edit it."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ._messages import counted, note
from ._options import Data, ModelFile, Seed, Source, Texts
from ._output import check_model_output
from ._running import command

if TYPE_CHECKING:
    from ..classifier import OneShotClassifier

Pile = Annotated[
    list[Path] | None,
    typer.Option(exists=True, help="A pile of inputs without labels, to learn from as well."),
]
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
    data: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            help="Folders with a subfolder of images for each class; tables of texts, images or "
            "numbers with a label column; or .npz files with features and labels.",
        ),
    ] = None,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="Where to save the model.")
    ],
    unlabelled: Pile = None,
    label: Annotated[
        list[str] | None, typer.Option(help="A class of texts that has only its name so far.")
    ] = None,
    names: Annotated[
        bool | None,
        typer.Option(
            "--names/--no-names",
            help="Take the names of classes of texts for examples. By default, where they help.",
            show_default=False,
        ),
    ] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="Train the pretrained encoder on these classes too.")
    ] = False,
    max_seconds: Annotated[
        float | None,
        typer.Option(min=1, help="The time for training: by default 240, and for conv 900."),
    ] = None,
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
    from ..classifier import (
        OneShotClassifier,
        as_labels,
        naming_encoder,
        text_starts,
        vectors,
        with_names,
    )

    data, unlabelled = data or [], unlabelled or []
    if not (data or label):
        raise ValueError("Give labelled DATA, or name classes of texts with --label.")
    check_model_output(output, [*data, *unlabelled])
    parts = _workflows.read_each(data, source, None, True, note)
    if (label or names) and parts and parts[0].kind != "texts":
        raise ValueError(f"A name is an example only of texts, and these are {parts[0].kind}.")
    parts += [_workflows.named_classes(label)] if label else []
    inputs, labels, pile = _workflows.lesson(parts, None, unlabelled, source, None, note)
    note(
        f"Learning {counted(len(set(labels)), 'class')} from {len(labels):,} {_noun(inputs.kind)}"
        + ("." if pile is None else f", and {len(pile.names):,} without labels.")
    )
    trained = _workflows.encoder_to_train(inputs.kind, source.encoder, tune, max_seconds, seed)
    parts = [inputs, *filter(None, [pile])]
    if trained is None:
        model, (x, *rest) = _workflows.model_and_features(None, parts, source)
    else:
        model, (x, *rest) = OneShotClassifier(encoder=trained), [part.items for part in parts]
    model.set_params(preset="paper" if paper else "default", random_state=seed, names=names)
    model.fit(x, labels, unlabelled=rest[0] if rest else None)
    named = 0
    if encoder := naming_encoder(model.encoder, names, is_alone=True):
        x = x if trained is None else vectors(encoder, text_starts(x))
        named = len(with_names(encoder, x, as_labels(labels), bool(names)).names)
    changes = _training(model.encoder_)
    changes += [f"Took the names of {counted(named, 'class')} for examples."] if named else []
    _save(model, output, changes + _taken(model.class_count_.sum() - len(labels) - named))


def _training(encoder: Any) -> list[str]:
    if (history := getattr(encoder, "history_", None)) is None:
        return []
    before, after = history.iloc[0], history[history.is_best].iloc[0]
    if before.is_best:
        return ["Training did not help on the examples held out, so the encoder is unchanged."]
    return [
        f"Trained the encoder. On the examples held out, its log loss went from {before.loss:.2f} "
        f"to {after.loss:.2f}, and its accuracy from {before.accuracy:.0%} to {after.accuracy:.0%}."
    ]


def _taken(count: int) -> list[str]:
    return [f"Took {counted(count, 'example')} from the unlabelled inputs."] if count else []


def _noun(kind: str) -> str:
    return "rows of numbers" if kind == "numbers" else kind


@command
def add(
    model: ModelFile,
    data: Data = None,
    *,
    label: Annotated[str | None, typer.Option(help="The class of all these inputs.")] = None,
    text: Texts = None,
    unlabelled: Pile = None,
    output: SavedAs = None,
    source: Source,
) -> None:
    """Add new classes, or more examples of known ones. One example is enough.

    For texts, so is a name: give --label alone.

    Example: oneshot add animals.oneshot photo.jpg --label gnu
    """
    from .. import _workflows

    data, unlabelled = data or [], unlabelled or []
    with _editing(model, output, [*data, *unlabelled]) as (classifier, changes):
        if label is not None and not (data or text) and _workflows.kind_of(classifier) == "texts":
            parts = [_workflows.named_classes([label])]
        elif data and not text:
            parts = _workflows.read_each(data, source, classifier, label is None, note)
        else:
            parts = [_workflows.read_inputs(data, text or [], source, classifier, False, note)]
        inputs, labels, pile = _workflows.lesson(parts, label, unlabelled, source, classifier, note)
        new, before = (
            sorted(set(labels) - set(classifier.classes_.tolist())),
            classifier.class_count_.sum(),
        )
        _, (x, *rest) = _workflows.model_and_features(
            classifier, [inputs, *filter(None, [pile])], source
        )
        classifier.partial_fit(x, labels, unlabelled=rest[0] if rest else None)
        listed = f", with new classes {new[:10]}{' and more' * (len(new) > 10)}" if new else ""
        changes.append(f"Added {counted(len(labels), 'example')}{listed}.")
        changes += _taken(classifier.class_count_.sum() - before - len(labels))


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
