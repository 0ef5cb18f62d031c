"""A classifier's answers, as the tables that the command writes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..classifier import Discovery, OneShotClassifier
from .encoding import as_model_takes, features_for
from .inputs import Inputs
from .options import InputOptions


class Answering(NamedTuple):
    """Which answers `predict` gives."""

    best: int = 1
    threshold: float = 0.0
    max_novelty: float = 1.0
    rank_by: Any = None


def prediction_report(
    model: OneShotClassifier, inputs: Inputs, x: Any, wanted: Answering
) -> pd.DataFrame:
    """A row for each input, indexed by its place. The best matches to `rank_by` come first."""
    answers = model.explain(x)[["label", "probability", "novelty"]]
    is_given = (answers.probability >= wanted.threshold) & (answers.novelty <= wanted.max_novelty)
    answers["label"] = answers.label.astype(object).where(is_given, None)
    if wanted.best > 1:
        chances = model.predict_proba(x)
        order = np.argsort(-chances, 1, kind="stable")[:, : wanted.best]
        for rank, column in enumerate(order.T, 1):
            answers[f"label_{rank}"] = model.classes_[column]
            answers[f"probability_{rank}"] = chances[np.arange(len(column)), column]
    if wanted.rank_by is not None:
        log_match = model.predict_log_proba(x)[:, model.classes_.tolist().index(wanted.rank_by)]
        log_match -= np.logaddexp(0, model.novelty_score(x))
        answers = answers.assign(match=np.exp(log_match))
        answers = answers.iloc[np.argsort(-log_match, kind="stable")]
    return _beside(inputs.names, answers.round(4))


def line_report(
    model: OneShotClassifier, inputs: Inputs, source: InputOptions, wanted: Answering
) -> pd.DataFrame:
    """The one row for a line of standard input. An empty line has the same columns."""
    if inputs.items is not None:
        return prediction_report(model, inputs, features_for(model, inputs, source), wanted)
    x = as_model_takes(model, np.zeros((1, model.n_features_in_)))
    return inputs.names.reindex(columns=prediction_report(model, inputs, x, wanted).columns)


def _beside(names: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    return names.loc[answers.index].join(answers)


def discovery_report(model: OneShotClassifier, inputs: Inputs, found: Discovery) -> pd.DataFrame:
    """A row for each input."""
    tree = model.super_categories_ | found.super_categories
    return inputs.names.assign(
        label=found.labels,
        is_new=found.is_new,
        probability=found.probability.round(4),
        super_category=[tree[label] for label in found.labels.tolist()],
    )


def suspect_rows(inputs: Inputs, suspects: pd.DataFrame) -> pd.DataFrame:
    """The result of `suspects`, with the inputs' names in place of their positions."""
    return _beside(inputs.names, suspects.set_index("row").rename_axis(None).round(4))


def with_blanks(table: pd.DataFrame, inputs: Inputs, last: bool = False) -> pd.DataFrame:
    """With the rows of the empty texts, in their places or else last, and no answers in them."""
    if inputs.blanks is None:
        return table
    if last:
        return pd.concat([table.astype(object), inputs.blanks])
    places = pd.RangeIndex(len(table) + len(inputs.blanks)).drop(inputs.blanks.index)
    return pd.concat([table.astype(object).set_axis(places), inputs.blanks]).sort_index()


def class_report(model: OneShotClassifier) -> pd.DataFrame:
    """A row for each class."""
    tree, labels = model.super_categories_, model.classes_.tolist()
    columns = {
        "label": labels,
        "examples": model.class_count_,
        "super_category": pd.Series([tree.get(label) for label in labels], dtype=object),
    }
    return pd.DataFrame(columns)
