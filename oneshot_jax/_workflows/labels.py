"""Labels as users type them, matched to those that a classifier has."""

import collections
import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..classifier import OneShotClassifier, check_known
from ..data import case_matters, commonest, folded, is_blank, note_joined, spaced, spellings, tidied
from .inputs import Inputs
from .options import Say

# In an array of labels, each takes the room of the longest.
_LONGEST_LABEL = 1000


def input_labels(inputs: Inputs, given: str | None, known: np.ndarray | None = None) -> list[Any]:
    """A label for every input, spelt as the model spells it if it is `known`."""
    labels = inputs.labels if given is None else [given] * len(inputs.names)
    if labels is None or (missing := [i for i, label in enumerate(labels) if is_blank(label)]):
        column, place = inputs.names.columns[0], 0 if labels is None else missing[0]
        advice = "Put each class's images in a subfolder" if inputs.files else "Label every row"
        raise ValueError(
            f"There is no label for {column} {inputs.names.iat[place, 0]}. {advice}"
            + ("." if known is None else ", or give one for all with --label.")
            + " With --unlabelled, fit and add take inputs that lack one."
        )
    for place, label in enumerate(labels):
        if isinstance(label, str) and len(label) > _LONGEST_LABEL:
            raise ValueError(
                f"The label for {inputs.names.columns[0]} {inputs.names.iat[place, 0]} has "
                f"{len(label):,} characters, and the limit is {_LONGEST_LABEL:,}."
            )
    if known is None and {*map(type, labels)} == {int}:
        return labels
    spelt = texts = _unified(labels, inputs.keep_case)
    if known is not None:
        spelt = _spelt_as_known(labels, texts, known, inputs.keep_case)
    for text, label in dict(zip(texts, map(str, spelt), strict=True)).items():
        if spaced(text) != spaced(label) and folded(text) == folded(label):
            note_joined("the labels", label, text)
            break
    return spelt


def _unified(labels: Sequence[Any], keep_case: bool) -> list[str]:
    """Each in the commonest of the spellings that mean the same."""
    keys = [spaced(label) for label in labels]
    spelling = commonest(keys, map(tidied, labels))
    same = {} if keep_case else spellings("the labels", collections.Counter(keys))
    return [spelling[same.get(key, key)] for key in keys]


def _spelt_as_known(
    labels: Sequence[Any], texts: Sequence[str], known: np.ndarray, keep_case: bool = False
) -> list[Any]:
    """Labels are text, unless the model's are numbers. A slip of case does not make a new one."""
    exact = {spaced(label): label for label in known.tolist()}
    alike = {folded(label): label for label in known.tolist()}
    # A model that has both a and A means its capitals.
    if keep_case or len(alike) < len(exact):
        alike = {}
    exact |= {str(label): label for label in known.tolist()}

    def spelt(typed: Any, text: str) -> Any:
        label = alike.get(folded(text), text)
        label = text if case_matters([str(label), text]) else label
        label = exact.get(str(typed), exact.get(spaced(text), label))
        if known.dtype.kind != "U" and isinstance(label, str):
            with contextlib.suppress(ValueError):
                return int(label)
            raise ValueError(f"The model's labels are whole numbers, and {label!r} is not one.")
        return label

    return list(map(spelt, labels, texts))


def known_classes(model: OneShotClassifier, names: list[str]) -> list[Any]:
    """The classes that the user means."""
    labels = _spelt_as_known(names, list(map(tidied, names)), model.classes_)
    check_known(labels, model.classes_)
    return labels


def rename_class(model: OneShotClassifier, old: str, new: str, say: Say) -> OneShotClassifier:
    """Another class's name merges the two."""
    (label,), classes = known_classes(model, [old]), model.classes_
    others = classes[classes != label]
    if classes.dtype.kind != "U" and not new.strip().lstrip("-").isdecimal():
        # A model's labels are of one kind, so the first name makes them all text.
        model.relabel({number: str(number) for number in classes.tolist()})
        label, others = str(label), others.astype(str)
    (name,) = _spelt_as_known([new], [tidied(new)], others)
    if name in others.tolist():
        say(f"Merged {label} into {name}.")
    return model.relabel({label: name})
