"""The folds' results as the paper's tables, in JSON and as text."""

from typing import Any

import numpy as np

from .folds import RULES, Results
from .models import LEARNED
from .published import PUBLISHED
from .tasks import EXAMPLES, Task

MODELS = (*PUBLISHED["msr"], "HB, plug-in", LEARNED, "Our default")
_RANKED_BY = {
    "posterior": "ranked by the posterior of the new class",
    "density": "ranked by the new class's density alone",
}


def caption(task: Task) -> str:
    """What the data are, and how they fall short of the paper's."""
    design, classes = task.design, len(task.names)
    train, test = (np.bincount(task.y[task.is_test == side]) for side in (False, True))

    def span(counts: np.ndarray) -> str:
        return f"{counts.min()}" + (f" to {counts.max()}" if np.ptp(counts) else "")

    text = f"{task.source}: {classes} classes, "
    text += f"{span(train)} training and {span(test)} test images each."
    if design.name == "msr" and (classes, train.min(), test.min()) != (24, 25, 15):
        text += " This is not the paper's set, which has 24 classes, with 25 and 15."
    return text + (" A quick run." if design.quick else "")


def _cell(values: Any, published: int | None) -> dict[str, float | None]:
    error = np.std(values, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else None
    return {
        "auroc": float(np.mean(values)),
        "standard_error": None if error is None else float(error),
        "published": None if published is None else published / 100,
    }


def reproduction_summary(task: Task, folds: dict[int, Results]) -> dict[str, Any]:
    """Standard errors are over draws of examples for a class, and over classes for the average."""
    names, published = task.names.tolist(), PUBLISHED[task.design.name]
    models = [name for name in MODELS if f"auroc/{name}/{RULES[0]}" in next(iter(folds.values()))]

    def draws(label: int, model: str, rule: str, count: int) -> np.ndarray:
        return folds[label][f"auroc/{model}/{rule}"][folds[label]["examples"] == count]

    def row(label: int | None, model: str, rule: str) -> dict[int, Any]:
        panel = 2 if label is None else task.paper_panel(label)
        theirs = published[model][panel] if model in published and panel is not None else [None] * 4
        return {
            count: _cell(
                [draws(c, model, rule, count).mean() for c in folds]
                if label is None
                else draws(label, model, rule, count),
                figure,
            )
            for count, figure in zip(EXAMPLES, theirs, strict=True)
        }

    def table(label: int | None) -> dict[str, Any]:
        return {rule: {model: row(label, model, rule) for model in models} for rule in RULES}

    return {
        "experiment": task.design.name,
        "data": caption(task),
        "fewest_training_images": int(np.bincount(task.y[~task.is_test]).min()),
        "seed": task.seed,
        "sweeps": task.design.sweeps,
        "features": task.x.shape[1],
        "featured": [names[label] for label in task.featured],
        "average": table(None),
        "classes": {names[label]: table(label) for label in folds},
    }


def paper_text(results: dict[str, Any]) -> str:
    """The featured classes and the average, under both rules."""
    panels = {f"Class {name}": results["classes"][name] for name in results["featured"]}
    panels[f"Average of {len(results['classes'])} classes"] = results["average"]
    lines = [results["data"], "AUROC +- its standard error, with the published figure in brackets."]
    if results["fewest_training_images"] < max(EXAMPLES):
        lines.append("A class with fewer than 20 training images gives all that it has.")
    for title, panel in panels.items():
        for rule, table in panel.items():
            lines += ["", f"{title}, {_RANKED_BY[rule]}", _line("Examples", map(str, EXAMPLES))]
            lines += [_line(model, map(_shown, row.values())) for model, row in table.items()]
    return "\n".join(lines) + "\n"


def _line(name: str, cells: Any) -> str:
    return (f"{name:21}" + "".join(f"{cell:22}" for cell in cells)).rstrip()


def _shown(cell: dict[str, Any]) -> str:
    error = " " * 8 if cell["standard_error"] is None else f" +-{cell['standard_error']:.3f}"
    return f"{cell['auroc']:.3f}{error}" + (
        f" ({cell['published']:.2f})" if cell["published"] else ""
    )
