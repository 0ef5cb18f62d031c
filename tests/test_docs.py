"""The code in the README and the manual runs, and they miss no name and break no link."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

import oneshot_jax

ROOT = Path(__file__).parents[1]
ALL_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in ALL_PAGES if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})
    pyplot.close("all")


def test_every_public_name_is_in_the_api_page():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    sections = dict(re.findall(r"^## `(\S+)`\n(.*?)(?=^## |\Z)", page, re.DOTALL | re.MULTILINE))
    public = {"oneshot_jax": oneshot_jax.__all__}
    for name in set(dir(oneshot_jax)) - set(oneshot_jax.__all__):
        public[f"oneshot_jax.{name}"] = getattr(oneshot_jax, name).__all__
    for model in (oneshot_jax.OneShotClassifier, oneshot_jax.TableModel):
        # scikit-learn adds the `set_..._request` methods.
        public[model.__name__] = [n for n in vars(model) if not n.startswith(("_", "set_"))]
    assert sections.keys() == public.keys()
    for home, names in public.items():
        assert set(names) <= set(re.findall(r"`(\w+)", sections[home])), home


def test_every_link_leads_somewhere():
    for page in ALL_PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, anchor)
