"""The command's work, from the user's files to tables of results. Nothing here prints."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .classifier_reports import class_report, discovery_report, prediction_report
    from .demo import METHODS, NewDigit, NewLanguage, learn_a_digit, learn_a_language
    from .encoding import chosen_encoder, feature_rows, features_for
    from .evaluation import few_shot_accuracy
    from .inputs import kind_of, read_inputs
    from .labels import input_labels, known_classes, rename_class
    from .loading import load, load_classifier
    from .saved_table import load_table_model, own_table, read_for
    from .table_repairs import listed_changes, remark, suggested_changes, suspect_report
    from .table_reports import (
        fill_typed,
        gaps_to_fill,
        relation_dot,
        relation_report,
        sample_typed,
    )
    from .typed_table import TypedTable, fit_typed, read_typed

# Imported on first use, so that a command waits only for what it needs.
_NAMES = {
    "classifier_reports": ("class_report", "discovery_report", "prediction_report"),
    "demo": ("METHODS", "NewDigit", "NewLanguage", "learn_a_digit", "learn_a_language"),
    "encoding": ("chosen_encoder", "feature_rows", "features_for"),
    "evaluation": ("few_shot_accuracy",),
    "inputs": ("kind_of", "read_inputs"),
    "labels": ("input_labels", "known_classes", "rename_class"),
    "loading": ("load", "load_classifier"),
    "saved_table": ("load_table_model", "own_table", "read_for"),
    "table_repairs": ("listed_changes", "remark", "suggested_changes", "suspect_report"),
    "table_reports": (
        "fill_typed",
        "gaps_to_fill",
        "relation_dot",
        "relation_report",
        "sample_typed",
    ),
    "typed_table": ("TypedTable", "fit_typed", "read_typed"),
}


def __getattr__(name: str) -> Any:
    for home, names in _NAMES.items():
        if name in names:
            return getattr(importlib.import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
