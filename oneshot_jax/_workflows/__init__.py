"""The command's work, from the user's files to tables of results. Nothing here prints."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .classifier_reports import (
        Answering,
        class_report,
        discovery_report,
        line_report,
        prediction_report,
        suspect_rows,
        with_blanks,
    )
    from .demo import METHODS, NewDigit, NewLanguage, learn_a_digit, learn_a_language
    from .encoding import (
        chosen_encoder,
        encoder_name,
        encoder_to_train,
        features_for,
        model_and_features,
    )
    from .evaluation import few_shot_accuracy
    from .inputs import Inputs, kind_of, line_inputs, read_inputs, stacked
    from .labels import input_labels, known_classes, rename_class
    from .loading import load, load_classifier
    from .page import (
        MOST_CARDS,
        Card,
        Page,
        answer_cards,
        check_page_size,
        discovery_cards,
        suspect_cards,
        write_page,
    )
    from .saved_table import load_table_model, own_table, read_for
    from .scoring import Scores
    from .table_repairs import listed_changes, remark, suggested_changes, suspect_report
    from .table_reports import (
        fill_typed,
        gaps_to_fill,
        relation_dot,
        relation_report,
        sample_typed,
    )
    from .teaching import lesson, named_classes, read_each
    from .typed_table import TypedTable, fit_typed, read_typed
    from .worksheets import has_labels, worksheet

# Imported on first use, so that a command waits only for what it needs.
_NAMES = {
    "classifier_reports": (
        "Answering",
        "class_report",
        "discovery_report",
        "line_report",
        "prediction_report",
        "suspect_rows",
        "with_blanks",
    ),
    "demo": ("METHODS", "NewDigit", "NewLanguage", "learn_a_digit", "learn_a_language"),
    "encoding": (
        "chosen_encoder",
        "encoder_name",
        "encoder_to_train",
        "features_for",
        "model_and_features",
    ),
    "evaluation": ("few_shot_accuracy",),
    "inputs": ("Inputs", "kind_of", "line_inputs", "read_inputs", "stacked"),
    "labels": ("input_labels", "known_classes", "rename_class"),
    "loading": ("load", "load_classifier"),
    "page": (
        "MOST_CARDS",
        "Card",
        "Page",
        "answer_cards",
        "check_page_size",
        "discovery_cards",
        "suspect_cards",
        "write_page",
    ),
    "saved_table": ("load_table_model", "own_table", "read_for"),
    "scoring": ("Scores",),
    "table_repairs": ("listed_changes", "remark", "suggested_changes", "suspect_report"),
    "table_reports": (
        "fill_typed",
        "gaps_to_fill",
        "relation_dot",
        "relation_report",
        "sample_typed",
    ),
    "teaching": ("lesson", "named_classes", "read_each"),
    "typed_table": ("TypedTable", "fit_typed", "read_typed"),
    "worksheets": ("has_labels", "worksheet"),
}


def __getattr__(name: str) -> Any:
    for home, names in _NAMES.items():
        if name in names:
            return getattr(importlib.import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
