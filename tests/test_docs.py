"""The code in the README, the docs and the notebooks runs."""

import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [
    p
    for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in p.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})
    pyplot.close("all")


def test_the_quick_start_shows_what_it_says():
    names = runpy.run_path(str(ROOT / "notebooks/quick_start.py"))
    pyplot.close("all")
    novelty = names["answers"].groupby(names["y_test"])["novelty"].mean().to_numpy()
    assert novelty[8:].min() > 3 * novelty[:8].max()
