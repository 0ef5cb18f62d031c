"""The commands that ask a classifier for answers, and score them."""

import dataclasses
import enum
import itertools
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ._deferring import defer_import
from ._messages import counted, note
from ._options import (
    Data,
    Destination,
    Html,
    Keep,
    LabelledData,
    ModelFile,
    OptionalModel,
    Picture,
    Seed,
    Source,
    Texts,
)
from ._output import PAGES, PICTURES, TABLES, check_output, emit, save_page, save_picture, write_out
from ._running import command

if TYPE_CHECKING:
    from .._workflows import Answering
    from ..classifier import OneShotClassifier

_ADVICE = "Label what you like, download the CSV, and give it to oneshot add or oneshot fit."


@dataclasses.dataclass
class Wanted:
    rank: Annotated[
        str | None, typer.Option(help="Sort the inputs by how well they match this class.")
    ] = None
    top: Annotated[int | None, typer.Option(min=1, help="Keep only the first rows.")] = None
    best: Annotated[int, typer.Option(min=1, help="List this many labels for each input.")] = 1
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="Leave the label empty below this probability.")
    ] = 0.0
    max_novelty: Annotated[
        float, typer.Option(min=0, max=1, help="Leave the label empty above this novelty.")
    ] = 1.0
    novelty_prior: Annotated[
        float | None, typer.Option(help="The share of inputs that you expect to be of no class.")
    ] = None


@command
def predict(
    model: ModelFile,
    data: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            allow_dash=True,
            help="Images and folders of them, a table, an .npz, or - for lines of standard input.",
        ),
    ] = None,
    *,
    text: Texts = None,
    wanted: Wanted,
    keep: Keep = None,
    html: Html = None,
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

    classifier, data = _workflows.load_classifier(model), data or []
    if wanted.novelty_prior is not None:
        novelty_prior_odds(wanted.novelty_prior)  # A bad one is refused before inputs are encoded.
        classifier.set_params(novelty_prior=wanted.novelty_prior)
    rank = None if wanted.rank is None else _workflows.known_classes(classifier, [wanted.rank])[0]
    answering = _workflows.Answering(wanted.best, wanted.threshold, wanted.max_novelty, rank)
    if Path("-") in data:
        if len(data) > 1 or text or keep or html or to.output or wanted.rank:
            raise ValueError(
                "Lines of standard input are answered one by one on standard output, so - cannot "
                "go with other inputs, --keep, --html, --rank or -o."
            )
        return _answer_lines(classifier, answering, wanted.top, to, source)

    inputs = _workflows.read_inputs(data, text or [], source, classifier, False, note, keep or [])
    for path, suffixes in ((to.output, TABLES), (html, PAGES)):
        check_output(path, [model, *data, *inputs.files], suffixes)
    if html is not None:
        shown = min(len(inputs.names), wanted.top or sys.maxsize)
        _workflows.check_page_size(shown, "Use --top, or give fewer.")
    x = _workflows.features_for(classifier, inputs, source)
    report = _workflows.prediction_report(classifier, inputs, x, answering)
    if html is not None:
        cards = _workflows.answer_cards(classifier.explain(x).loc[report.index[: wanted.top]])
        if rank is None:
            cards.sort(key=lambda card: card.group)
        page = _workflows.Page("Predictions", _ADVICE, cards, classifier.classes_.tolist())
        save_page(page, inputs, html)
    emit(_workflows.with_blanks(report, inputs, last=rank is not None)[: wanted.top], to)


def _answer_lines(
    model: "OneShotClassifier",
    wanted: "Answering",
    most: int | None,
    to: Destination,
    source: Source,
) -> None:
    """A row of CSV, or an object of JSON, as soon as each line has come."""
    from .. import _workflows
    from ..data import as_csv

    lines = _workflows.line_inputs(sys.stdin.buffer, source, model)
    for number, inputs in enumerate(itertools.islice(lines, most)):
        report = _workflows.line_report(model, inputs, source, wanted)
        (row,) = report.astype(object).where(report.notna(), None).to_numpy().tolist()
        if to.as_json:
            write_out(json.dumps(dict(zip(report, row, strict=True)), ensure_ascii=False) + "\n")
        else:
            write_out(as_csv([row] if number else [list(report), row], guarded=not to.raw))


@command
def discover(
    model: ModelFile,
    data: Data = None,
    *,
    granularity: Annotated[
        float, typer.Option(help="Above 1 finds more and finer classes; below 1, fewer.")
    ] = 1.0,
    plot: Picture = None,
    html: Html = None,
    seed: Seed = 0,
    to: Destination,
    source: Source,
) -> None:
    """Sort unlabelled inputs into the model's classes and new ones. The model is not changed.

    Name the new classes on the --html page, and pass its download to `oneshot add`.

    Example: oneshot discover intents.oneshot unmatched.csv --html found.html
    """
    from .. import _workflows

    classifier = _workflows.load_classifier(model).set_params(random_state=seed)
    inputs = _workflows.read_inputs(
        data or [], [], source, classifier, needs_labels=False, say=note
    )
    for path, suffixes in ((to.output, TABLES), (plot, PICTURES), (html, PAGES)):
        check_output(path, [model, *(data or []), *inputs.files], suffixes)
    if html is not None:
        _workflows.check_page_size(len(inputs.names), "Give fewer, or leave out --html.")
    x = _workflows.features_for(classifier, inputs, source)
    found = classifier.discover(x, granularity=granularity)

    new = counted(len(found.typical), "new class")
    note(f"{found.is_new.sum():,} of {counted(len(x), 'input')} are in {new}.")
    for label, rows in list(found.typical.items())[:20]:
        name, value = inputs.names.columns[-1], str(inputs.names.iat[rows[0], -1])
        typical = f"{name} {value}" if inputs.kind == "numbers" else " ".join(value.split())[:90]
        note(f"  {label}: {(found.labels == label).sum():,}, such as {typical}")
    report = _workflows.discovery_report(classifier, inputs, found)
    if html is not None:
        cards = _workflows.discovery_cards(report)
        page = _workflows.Page("Discovered classes", _ADVICE, cards, classifier.classes_.tolist())
        save_page(page, inputs, html)
    emit(_workflows.with_blanks(report, inputs), to)
    if plot is not None:
        from .. import plots

        examples = {} if inputs.kind == "numbers" else {inputs.kind: inputs.items}
        save_picture(plots.discovery(classifier, found, **examples).figure, plot)


class _Rows(enum.StrEnum):
    CLASS, CONFUSION, THRESHOLD = "class", "confusion", "threshold"


@command
def evaluate(
    data: LabelledData,
    *,
    model: OptionalModel = None,
    by: Annotated[
        _Rows | None, typer.Option(help="With --model, what the rows are. The default is class.")
    ] = None,
    seed: Seed = 0,
    to: Destination,
    source: Source,
) -> None:
    """Score a saved model on labelled inputs, or measure how well your classes can be learned.

    Without --model, each third of the classes is withheld in turn, and then added from 1, 2 or 5
    examples. Accuracy is among all classes, beside nearest centroid and logistic regression.

    Example: oneshot evaluate test.csv --model intents.oneshot
    """
    import numpy as np

    from .. import _workflows
    from ..classifier import as_labels

    if model is None and by is not None:
        raise ValueError("--by is for scoring a saved model. Name that with --model.")
    classifier = None if model is None else _workflows.load_classifier(model)
    inputs = _workflows.read_inputs([data], [], source, classifier, needs_labels=True, say=note)
    check_output(to.output, [data, *inputs.files, *filter(None, [model])], TABLES)
    if classifier is None:
        labels = as_labels(_workflows.input_labels(inputs, None))
        _, (x,) = _workflows.model_and_features(None, [inputs], source)
        return emit(_workflows.few_shot_accuracy(np.asarray(x), labels, seed).round(3), to)
    truth = _workflows.input_labels(inputs, None, classifier.classes_)
    x = _workflows.features_for(classifier, inputs, source)
    scores = _workflows.Scores.of(classifier, x, truth)
    emit(getattr(scores, f"by_{by or _Rows.CLASS}")().round(3), to)
    note("\n".join(scores.summary()))
