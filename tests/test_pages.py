"""The page for labelling, in a real browser."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from oneshot_jax import _workflows
from oneshot_jax._workflows import Card, Inputs, Page, write_page
from oneshot_jax.cli._messages import note
from oneshot_jax.cli._options import Source

pytestmark = pytest.mark.slow

MARKUP = '</script><img src=x onerror="document.title=1"> {{ 7 * 7 }} &amp;'
TEXTS = ["=SUM(A1)", MARKUP, 'a "quote", and\na break', "naïve 猫", "plain", "last"]
INPUTS = Inputs("texts", TEXTS, pd.DataFrame({"row": range(2, 8), "text": TEXTS}), None)
ANSWERS = pd.DataFrame(
    {
        "label": ["cat", "cat", "cat", MARKUP, "cat", MARKUP],
        "probability": [0.9, 0.9, 0.5, 0.9, 0.99, 0.9],
        "runner_up": "dog",
        "novelty": [0, 0, 0, 0, 0.8, 0],
    }
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage"
    # Chromium does not start as root with its sandbox on.
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


@pytest.fixture
def opened(browser, tmp_path):
    def open_page(page, inputs=INPUTS):
        write_page(tmp_path / "page.html", page, inputs)
        settings = {"behavior": "allow", "downloadPath": str(tmp_path)}
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", settings)
        browser.get((tmp_path / "page.html").as_uri())
        browser.execute_script("localStorage.clear()")
        browser.refresh()

    return open_page


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def field(browser, place):
    return find(browser, f"[data-place='{place}'] input")[0]


def downloaded(browser, folder):
    """What `fit` reads from the download."""
    find(browser, "#download")[0].click()
    path = folder / "page-labelled.csv"
    WebDriverWait(browser, 30, 0.05).until(lambda _: path.exists())
    found = _workflows.read_inputs([path], [], Source(), None, True, note)
    path.rename(folder / "kept.csv")
    return found._replace(labels=_workflows.input_labels(found, None))


def predictions():
    return Page("Predictions", "", _workflows.answer_cards(ANSWERS), ["cat", MARKUP])


def test_inputs_are_grouped_and_marked_and_their_text_stays_text(browser, opened):
    opened(predictions())
    assert [h.text for h in find(browser, "h2")] == ["None of the classes?", "cat", MARKUP]
    assert [p.text for p in find(browser, ".text")] == [TEXTS[i] for i in (4, 2, 0, 1, 3, 5)]
    assert [b.text for b in find(browser, ".remark b")] == ["novel", "unsure"]
    assert (browser.title, find(browser, "img")) == ("Predictions", [])
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    browser.execute_script("document.body.style.paddingBottom = '2000px'")
    Select(find(browser, "#jump")[0]).select_by_visible_text("cat (3)")
    top = browser.execute_script(
        "return arguments[0].getBoundingClientRect().top", find(browser, "h2")[1]
    )
    assert 0 < top - find(browser, "header")[0].size["height"] < 30
    Select(find(browser, "#filter")[0]).select_by_value("unsure")
    assert [p.text for p in find(browser, ".text") if p.is_displayed()] == [TEXTS[2]]


def test_labels_typed_and_accepted_by_keyboard_survive_a_reload(browser, opened, tmp_path):
    opened(predictions())
    field(browser, 4).click()
    keys = '=new, "one"', Keys.ENTER, Keys.ENTER, Keys.ENTER, Keys.TAB
    ActionChains(browser).send_keys(*keys).perform()
    field(browser, 2).send_keys(Keys.ESCAPE)
    field(browser, 3).send_keys("größe")
    browser.refresh()
    found = downloaded(browser, tmp_path)
    assert dict(zip(found.items, found.labels, strict=True)) == {
        TEXTS[0]: "cat",
        TEXTS[3]: "größe",
        TEXTS[4]: '=new, "one"',
    }
    assert "\"'=new" in (tmp_path / "kept.csv").read_text("utf-8")
    assert find(browser, "#progress")[0].text == "3 of 6 labelled"


def test_a_groups_name_spares_labels_of_their_own_and_can_be_changed(browser, opened, tmp_path):
    opened(predictions())
    field(browser, 0).send_keys("dog", Keys.ENTER)
    _, cats, others = find(browser, ".heading input")
    cats.send_keys("mistake", Keys.ENTER)
    cats.send_keys(Keys.ESCAPE, "kitten", Keys.ENTER)
    assert browser.switch_to.active_element == others
    find(browser, ".heading button")[2].click()
    found = downloaded(browser, tmp_path)
    assert found.labels == ["dog", "kitten", "kitten", MARKUP, MARKUP]
    assert found.items == [TEXTS[i] for i in (0, 1, 2, 3, 5)]


def test_checked_photographs_all_come_back_with_their_corrections(browser, opened, tmp_path):
    files = [tmp_path / f"{name}.png" for name in ("a, b", "<c>", "d")]
    for file in files:
        Image.new("RGB", (400, 200), "red").save(file)
    inputs = Inputs("images", files, pd.DataFrame({"file": list(map(str, files))}), None)
    cards = [Card(1, "cow", "sheep"), Card(2, "cow", "sheep")]
    opened(Page("Check", "", cards, [], ["yak", "cow", "cow"]), inputs)
    assert [image.get_property("naturalWidth") for image in find(browser, "img")] == [176, 176]
    find(browser, ".card button")[0].click()
    found = downloaded(browser, tmp_path)
    assert (found.kind, list(map(Path, found.items))) == ("images", files)
    assert found.labels == ["yak", "sheep", "cow"]


def test_rows_of_numbers_come_back_exactly(browser, opened, tmp_path):
    x = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32) * 1e-7
    inputs = Inputs("numbers", x, pd.DataFrame({"index": range(3)}), None)
    opened(Page("Label", "", [Card(2, "all"), Card(0, "all")], []), inputs)
    find(browser, "#download")[0].click()
    assert "Nothing is labelled" in find(browser, "#progress")[0].text
    field(browser, 2).send_keys(Keys.ENTER)
    find(browser, ".heading input")[0].send_keys("7", Keys.ENTER)
    browser.refresh()
    assert find(browser, ".heading input")[0].get_property("value") == "7"
    np.testing.assert_allclose(downloaded(browser, tmp_path).items, x[[0, 2]], rtol=1e-12)
