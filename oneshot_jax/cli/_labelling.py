"""The commands that say where a person's labelling is best spent."""

from pathlib import Path
from typing import Annotated

import typer

from ._messages import counted, note
from ._options import Destination, Html, Keep, LabelledData, OptionalModel, Seed, Source
from ._output import PAGES, TABLES, check_output, emit, save_page
from ._running import command


@command
def suggest(
    data: Annotated[
        list[Path],
        typer.Argument(exists=True, help="Images and folders of them, a table, or an .npz."),
    ],
    *,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many to suggest.")] = 30,
    model: OptionalModel = None,
    asked: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="Inputs that you have labelled or passed over already."),
    ] = None,
    keep: Keep = None,
    html: Html = None,
    seed: Seed = 0,
    to: Destination,
    source: Source,
) -> None:
    """Choose the inputs that are most worth labelling, with or without a model.

    Fill in the label column, and give the file to `oneshot fit` or `oneshot add`.

    Example: oneshot suggest messages.csv -n 40 -o first.csv
    """
    import pandas as pd

    from .. import _workflows

    if to.output is not None and to.output.exists() and _workflows.has_labels(to.output):
        raise ValueError(f"{to.output} has labels in it, which would be lost. Choose another name.")
    saved = None if model is None else _workflows.load_classifier(model)
    pile = _workflows.read_inputs(data, [], source, saved, False, note, keep or [])
    earlier = _workflows.read_each(
        asked or [], source, pile if saved is None else saved, False, note
    )
    read = [*data, *(asked or []), *pile.files, *filter(None, [model])]
    for path, suffixes in ((to.output, TABLES), (html, PAGES)):
        check_output(path, read, suffixes)
    if count > len(pile.names):
        note(f"The pile has only {counted(len(pile.names), 'input')}.")
    if html is not None:
        _workflows.check_page_size(min(count, len(pile.names)), "Ask for fewer with -n.")

    classifier, (x, *others) = _workflows.model_and_features(saved, [pile, *earlier], source)
    seen = _workflows.stacked(others) if others else None
    rows = classifier.set_params(random_state=seed).suggest(x, count, asked=seen)
    table = _workflows.worksheet(pile.kind, pile.items, pile.names, rows)
    cards = [_workflows.Card(row, "To label") for row in rows.tolist()]
    if saved is not None:
        answers = saved.explain(x.take(rows, axis=0)).set_axis(rows)
        guesses = answers[["label", "probability", "novelty"]].rename(
            columns={"label": "suggestion"}
        )
        table, cards = (
            pd.concat([table, guesses.round(4)], axis=1),
            _workflows.answer_cards(answers),
        )
    if html is not None:
        advice = "Label these, download the CSV, and give it to oneshot fit with --unlabelled."
        classes = [] if saved is None else saved.classes_.tolist()
        save_page(_workflows.Page("Inputs to label", advice, cards, classes), pile, html)
    emit(table, to)


@command
def check(
    data: LabelledData,
    *,
    model: OptionalModel = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="List labels that are wrong with this probability.")
    ] = 0.5,
    keep: Keep = None,
    html: Html = None,
    seed: Seed = 0,
    to: Destination,
    source: Source,
) -> None:
    """List the inputs whose labels look wrong, each with a likelier label.

    They are judged by each other, or by a --model that has not learned them.

    Example: oneshot check messages.csv --html check.html
    """
    from .. import _workflows

    saved = None if model is None else _workflows.load_classifier(model)
    inputs = _workflows.read_inputs([data], [], source, saved, True, note, keep or [])
    for path, suffixes in ((to.output, TABLES), (html, PAGES)):
        check_output(path, [data, *inputs.files, *filter(None, [model])], suffixes)
    labels = _workflows.input_labels(inputs, None, None if saved is None else saved.classes_)
    classifier, (x,) = _workflows.model_and_features(saved, [inputs], source)
    suspects = classifier.set_params(random_state=seed).suspects(x, labels, threshold)
    note(f"{len(suspects):,} of {counted(len(labels), 'label')} may be wrong.")
    if html is not None:
        advice = (
            "These are grouped by their present labels, which stay unless you give others. The "
            "download has all the inputs, with your corrections, for oneshot fit."
        )
        if len(suspects) > _workflows.MOST_CARDS:
            note(f"The page has only the {_workflows.MOST_CARDS:,} likeliest.")
        cards = _workflows.suspect_cards(suspects[: _workflows.MOST_CARDS])
        classes = sorted({*labels})
        save_page(_workflows.Page("Labels to check", advice, cards, classes, labels), inputs, html)
    emit(_workflows.suspect_rows(inputs, suspects), to)
