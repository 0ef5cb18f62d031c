"""What `fit` and `add` learn from: labelled files, classes' names, and a pile."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..classifier import OneShotClassifier, name_as_text
from ..data import is_blank, is_image
from .inputs import Inputs, joined_inputs, read_inputs
from .labels import input_labels
from .options import InputOptions, Say


class Lesson(NamedTuple):
    inputs: Inputs
    labels: list[Any]
    pile: Inputs | None


def read_each(
    paths: Sequence[Path],
    source: InputOptions,
    like: OneShotClassifier | Inputs | None,
    needs_labels: bool,
    say: Say,
) -> list[Inputs]:
    """The inputs of all the images together, and of each other file. They must be of one kind."""
    images = [path for path in paths if path.is_dir() or is_image(path)]
    found: list[Inputs] = []
    for group in filter(None, [images, *([path] for path in paths if path not in images)]):
        first = like if like is not None or not found else found[0]
        found.append(read_inputs(group, [], source, first, needs_labels, say))
    return found


def named_classes(labels: Sequence[str]) -> Inputs:
    """Each class's name, as a text of that class."""
    texts = list(map(name_as_text, labels))
    return Inputs("texts", texts, pd.DataFrame({"--label": list(map(repr, labels))}), list(labels))


def lesson(
    parts: Sequence[Inputs],
    label: str | None,
    unlabelled: Sequence[Path],
    source: InputOptions,
    model: OneShotClassifier | None,
    say: Say,
) -> Lesson:
    """Given a pile, inputs that lack a label join it. A `label` is that of all the inputs."""
    known = None if model is None else model.classes_
    pile = read_each(unlabelled, source, parts[0] if model is None else model, False, say)
    if pile and label is None:
        lacks = [
            np.array([*map(is_blank, part.labels or [None] * len(part.names))]) for part in parts
        ]
        if all(map(np.all, lacks)):
            raise ValueError("No input has a label. Fill in some of the label column first.")
        if count := sum(map(np.count_nonzero, lacks)):
            say(f"Inputs without a label join the unlabelled ones: {count:,}.")
        pile += [part.take(rows) for part, rows in zip(parts, lacks, strict=True) if rows.any()]
        parts = [
            part.take(~rows) for part, rows in zip(parts, lacks, strict=True) if not rows.all()
        ]
    inputs = joined_inputs(parts)._replace(keep_case=source.keep_case)
    return Lesson(inputs, input_labels(inputs, label, known), joined_inputs(pile) if pile else None)
