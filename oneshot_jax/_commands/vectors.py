"""The classifier's commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import Destination, ModelFile, Picture, Seed, Source, command
from .output import PICTURES, TABLES, check_output, counted, emit, note, save_picture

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


def _classifier(path: Path) -> "OneShotClassifier":
    from .. import OneShotClassifier, load

    model = load(path)
    if not isinstance(model, OneShotClassifier):
        raise ValueError(f"{path} is a table model, and this command needs a classifier.")
    return model


def _classes(model: "OneShotClassifier", names: list[str]) -> list[Any]:
    from .._labels import check_known
    from .inputs import spelt_as_known

    labels = spelt_as_known(names, model.classes_)
    check_known(labels, model.classes_)
    return labels


def _save(model: "OneShotClassifier", path: Path) -> None:
    model.save(path)
    classes, rows = counted(len(model.classes_), "class"), model.class_count_.sum()
    note(f"Saved {path}: {classes}, from {counted(rows, 'example')}.")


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
    from .. import OneShotClassifier
    from .inputs import checked_labels, chosen_encoder, read_inputs, vectors

    check_output(output, [data])
    inputs = read_inputs([data], [], source, None, needs_labels=True)
    check_output(output, inputs.files)
    labels, encoder = checked_labels(inputs, None), chosen_encoder(inputs.kind, source.encoder)
    note(
        f"Learning {counted(len(set(labels)), 'class')} from {len(labels):,} {_noun(inputs.kind)}."
    )
    model = OneShotClassifier("paper" if paper else "default", random_state=seed)
    model.fit(vectors(inputs, encoder), labels).encoder_ = encoder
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
    from .inputs import checked_labels, chosen_encoder, read_inputs, vectors

    classifier = _classifier(model)
    inputs = read_inputs(data or [], text or [], source, classifier, needs_labels=label is None)
    check_output(output, [*(data or []), *inputs.files])
    labels = checked_labels(inputs, label, classifier.classes_)
    new = sorted(set(labels) - set(classifier.classes_.tolist()))
    encoder = chosen_encoder(inputs.kind, source.encoder, classifier.encoder_)
    classifier.partial_fit(vectors(inputs, encoder, classifier), labels)
    listed = f", with new classes {new[:10]}{' and more' * (len(new) > 10)}" if new else ""
    note(f"Added {counted(len(labels), 'example')}{listed}.")
    _save(classifier, output or model)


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
    import numpy as np

    from .inputs import chosen_encoder, read_inputs, vectors

    classifier = _classifier(model)
    if novelty_prior is not None:
        classifier.set_params(novelty_prior=novelty_prior)._novelty_log_prior()
    wanted = None if rank is None else _classes(classifier, [rank])[0]
    inputs = read_inputs(data or [], text or [], source, classifier, needs_labels=False)
    check_output(to.output, [model, *(data or []), *inputs.files], TABLES)
    x = vectors(
        inputs, chosen_encoder(inputs.kind, source.encoder, classifier.encoder_), classifier
    )
    answers = classifier.explain(x)[["label", "probability", "novelty"]]
    table = inputs.names.join(answers)
    if rank is not None:
        log_match = classifier.predict_log_proba(x)[:, classifier.classes_.tolist().index(wanted)]
        log_match -= np.logaddexp(0, classifier.novelty_score(x))
        table = table.assign(match=np.exp(log_match)).iloc[np.argsort(-log_match, kind="stable")]
    emit(table[:top].round(4), to)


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
    from .inputs import chosen_encoder, read_inputs, vectors

    classifier = _classifier(model).set_params(random_state=seed)
    inputs = read_inputs(data or [], [], source, classifier, needs_labels=False)
    for path, suffixes in ((to.output, TABLES), (plot, PICTURES)):
        check_output(path, [model, *(data or []), *inputs.files], suffixes)
    x = vectors(
        inputs, chosen_encoder(inputs.kind, source.encoder, classifier.encoder_), classifier
    )
    found = classifier.discover(x, granularity=granularity)

    new = counted(len(found.typical), "new class")
    note(f"{found.is_new.sum():,} of {counted(len(x), 'input')} are in {new}.")
    for label, rows in list(found.typical.items())[:20]:
        name, value = inputs.names.columns[-1], str(inputs.names.iat[rows[0], -1])
        typical = f"{name} {value}" if inputs.kind == "numbers" else " ".join(value.split())[:90]
        note(f"  {label}: {(found.labels == label).sum():,}, such as {typical}")
    tree = classifier.super_categories_ | found.super_categories
    table = inputs.names.assign(
        label=found.labels,
        is_new=found.is_new,
        probability=found.probability.round(4),
        super_category=[tree[label] for label in found.labels.tolist()],
    )
    emit(table, to)
    if plot is not None:
        from .. import plots

        examples = {} if inputs.kind == "numbers" else {inputs.kind: inputs.items}
        save_picture(plots.discovery(classifier, found, **examples).figure, plot)


@command
def show(model: ModelFile, *, plot: Picture = None, to: Destination) -> None:
    """List a model's classes, with their examples and super-categories.

    Example: oneshot show animals.oneshot --plot tree.png
    """
    import pandas as pd

    from .. import TableModel, load
    from .inputs import kind_of
    from .tables import report_relations

    check_output(to.output, [model], TABLES)
    check_output(plot, [model], PICTURES)
    fitted = load(model)
    if isinstance(fitted, TableModel):
        return report_relations(fitted, 0.5, plot, to)
    settings = {} if fitted.encoder_ is None else fitted.encoder_.get_params()
    encoder = f", through {settings.get('model', 'textures of textures')}" if settings else ""
    note(f"A classifier of {kind_of(fitted)}{encoder}, with {fitted.n_features_in_:,} features.")
    tree, labels = fitted.super_categories_, fitted.classes_.tolist()
    columns = {
        "label": labels,
        "examples": fitted.class_count_,
        "super_category": pd.Series([tree.get(label) for label in labels], dtype=object),
    }
    emit(pd.DataFrame(columns), to)
    if plot is not None:
        from .. import plots

        save_picture(plots.tree(fitted).figure, plot)


@command
def remove(
    model: ModelFile,
    labels: Annotated[list[str], typer.Argument(help="The classes to remove.")],
    output: SavedAs = None,
) -> None:
    """Remove classes.

    Example: oneshot remove animals.oneshot gnu yak
    """
    classifier = _classifier(model)
    _save(classifier.remove_classes(_classes(classifier, labels)), output or model)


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
    from .inputs import spelt_as_known

    classifier = _classifier(model)
    (label,), classes = _classes(classifier, [old]), classifier.classes_
    others = classes[classes != label]
    if classes.dtype.kind != "U" and not new.strip().lstrip("-").isdecimal():
        # A model's labels are of one kind, so the first name makes them all text.
        classifier.relabel({number: str(number) for number in classes.tolist()})
        label, others = str(label), others.astype(str)
    (name,) = spelt_as_known([new], others)
    if name in others.tolist():
        note(f"Merged {label} into {name}.")
    _save(classifier.relabel({label: name}), output or model)


@command
def evaluate(data: LabelledData, *, seed: Seed = 0, to: Destination, source: Source) -> None:
    """Measure, on your own classes, how well a new one is learned from 1, 2 or 5 examples.

    Each third of the classes is withheld in turn, and then added from a few examples. Accuracy is
    among all classes, beside nearest centroid and logistic regression.

    Example: oneshot evaluate messages.csv
    """
    import numpy as np

    from .._evaluation import few_shot_accuracy
    from .inputs import checked_labels, chosen_encoder, read_inputs, vectors

    inputs = read_inputs([data], [], source, None, needs_labels=True)
    check_output(to.output, [data, *inputs.files], TABLES)
    labels = np.array(checked_labels(inputs, None))
    x = np.asarray(vectors(inputs, chosen_encoder(inputs.kind, source.encoder)))
    emit(few_shot_accuracy(x, labels, seed).round(3), to)
