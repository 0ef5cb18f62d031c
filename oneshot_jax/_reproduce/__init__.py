"""Rebuilds the tables and figures of Salakhutdinov et al. (2010) from images."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import report
from .figures import figures
from .folds import run_folds
from .tasks import DESIGNS, load_task


def reproduce(
    name: str, data: str | None, folder: Path, quick: bool, seed: int, say: Callable[[str], None]
) -> dict[str, Any]:
    """Writes results.json, tables.txt and the figures to `folder`, and returns the results."""
    task = load_task(DESIGNS[name].quickened() if quick else DESIGNS[name], data, seed)
    say(report.caption(task))
    folds = {}
    for label, results in run_folds(task, folder):
        folds[label] = results
        say(f"Left out {task.names[label]}.")
    summary = report.summary(task, folds)
    (folder / "results.json").write_text(json.dumps(summary, indent=1), "utf-8")
    (folder / "tables.txt").write_text(report.as_text(summary), "utf-8")
    for title, figure in figures(task, folds):
        figure.savefig(folder / f"{title}.png", dpi=110)
    return summary
