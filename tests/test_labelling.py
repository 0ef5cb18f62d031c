"""Texts in every method, classes' names, and the commands that go from a pile to a classifier."""

import io
import json
import re
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import clone
from typer.testing import CliRunner

from oneshot_jax import OneShotClassifier, load, plots
from oneshot_jax.classifier import name_as_text
from oneshot_jax.cli import app
from oneshot_jax.features import TextEncoder, TextureEncoder

from .table_files import run

TOPICS = ["lost_card", "exchange_rate", "slow_transfer", "closing"]


def bag_of_words(self, texts):
    def word(text):
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=64)

    texts = [texts] if isinstance(texts, str) else np.ravel(texts)
    return np.array([np.mean([word(w) for w in text.split()], 0) for text in texts], np.float32)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.setattr(TextEncoder, "transform", bag_of_words)
    monkeypatch.chdir(tmp_path)


def messages(each, topics=TOPICS, start=0):
    rows = [
        (f"{name_as_text(t)} {t} x{t}{i}", t) for t in topics for i in range(start, start + each)
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


def table_of(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments).stdout), dtype=str, keep_default_na=False)


def fitted_to(table, **settings):
    return OneShotClassifier(encoder=TextEncoder(), **settings).fit(table.text, table.label)


def test_every_method_takes_texts_or_their_vectors():
    model, new = fitted_to(messages(1), names=False), messages(2, start=5).set_axis([*"abcdefgh"])
    x = TextEncoder().transform(new.text)
    for method in (model.predict, model.predict_proba, model.predict_set, model.novelty_score):
        for texts in (new.text, new[["text"]], new.text.tolist(), iter(new.text)):
            np.testing.assert_array_equal(method(texts), method(x))
    assert model.predict(x.tolist()).tolist() == new.label.tolist()
    assert model.score(new.text, new.label) == 1
    assert model.explain(new.text).index.equals(new.index)
    assert model.suspects(new.text, [*new.label[:-1], "lost_card"]).row.tolist() == ["h"]
    assert len({*new.label.iloc[clone(model).suggest(new.text, 4)]}) == 4
    assert "pin" in model.partial_fit(["my pin"], ["pin"]).predict("my pin")
    assert "pin" not in model.forget(["my pin"], ["pin"]).classes_
    batches = [(new.text[:3], new.label[:3]), ([], []), (new.text[3:], new.label[3:])]
    assert clone(model).fit_batches(batches).class_count_.tolist() == [2] * 4

    model.save("model")
    again = load("model")
    assert (again.names, type(again.encoder)) == (False, TextEncoder)
    assert again.predict(new.text).tolist() == new.label.tolist()


def test_images_go_through_their_encoder(monkeypatch, digits):
    monkeypatch.setattr(TextureEncoder, "transform", lambda _, X: np.reshape(X, (-1, 64)))
    images = digits.x[:7].reshape(-1, 8, 8)
    model = OneShotClassifier(encoder=TextureEncoder()).fit(images, digits.y[:7])
    assert model.predict(list(images)).tolist() == digits.y[:7].tolist()
    with pytest.raises(ValueError, match="only of texts"):
        model.set_params(names=True).fit(images, digits.y[:7])
    with pytest.raises(TypeError, match="encoder must be"):
        OneShotClassifier(encoder="texture").fit(images, digits.y[:7])


@pytest.mark.parametrize(
    ("renamed", "names", "counts"),
    [
        (TOPICS, None, [2, 2, 2, 2]),
        (TOPICS, False, [1, 1, 1, 1]),
        (["C17", "C18", "C19", "C20"], None, [1, 1, 1, 1]),
        (["C17", "C18", "C19", "C20"], True, [2, 2, 2, 2]),
        ([*TOPICS[1:], TOPICS[0]], None, [1, 1, 1, 1]),
        ([*TOPICS[:3], "C17"], None, [1, 2, 2, 2]),
    ],
)
def test_names_are_examples_where_they_help(renamed, names, counts):
    assert fitted_to(messages(1).assign(label=renamed), names=names).class_count_.tolist() == counts


def test_a_name_is_split_into_words():
    names = "card_swallowed", "cardSwallowed", "bills/top-up", "iPhone", "_"
    expected = ["card swallowed", "card Swallowed", "bills top-up", "iPhone", "_"]
    assert list(map(name_as_text, names)) == expected


def test_a_pile_becomes_a_classifier_in_two_rounds():
    pile = messages(12)
    truth = dict(zip(pile.text, pile.label, strict=True))
    parts = pile.text.str.split(n=1, expand=True).set_axis(["Subject", "body"], axis=1)
    parts.assign(id=[f"00{i}" for i in pile.index]).to_excel("pile.xlsx", startrow=1, index=False)
    reading = "--text-column", "subject", "--join", "body", "--header-row", 2

    def label(path, rows):
        sheet = pd.read_csv(path, dtype=str)
        sheet.assign(label=sheet.text[:rows].map(truth)).to_csv(path, index=False, sep=";")
        return sheet

    run("suggest", "pile.xlsx", *reading, "-n", 4, "--keep", "id", "-o", "first.csv")
    fit = "fit", "first.csv", "-o", "model", *reading
    assert "No input has a label" in run(*fit, "--unlabelled", "pile.xlsx", status=2).stderr
    first = label("first.csv", 3)
    assert first.columns.tolist() == ["label", "text", "pile_row", "id"]
    assert first.id.tolist() == [f"00{int(row) - 3}" for row in first.pile_row]
    assert "labels in it" in run("suggest", "pile.xlsx", "-o", "first.csv", status=2).stderr
    assert "With --unlabelled" in run(*fit, status=2).stderr
    assert "names of 3 classes" in run(*fit, "--unlabelled", "pile.xlsx").stderr

    again = "--model", "model", "--asked", "first.csv", "-o", "second.csv", "--html", "second.html"
    run("suggest", "pile.xlsx", *reading, "-n", 2, *again)
    assert not label("second.csv", 2).text.isin(first.text).any()
    assert "Took" in run("add", "model", "second.csv", "--unlabelled", "pile.xlsx", *reading).stderr
    assert load("model").score(pile.text, pile.label) == 1
    run(*fit, "second.csv", "--unlabelled", "pile.xlsx")
    assert load("model").classes_.tolist() == sorted(TOPICS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_a_worksheet_may_be_saved_in_its_piles_encoding(tmp_path, encoding):
    (tmp_path / "sheet.csv").write_text("label,text,pile_row\nдым,щит,2\nшип,джип,3\n", encoding)
    run("fit", "sheet.csv", "--encoding", "cp1251", "-o", "model")
    assert load("model").classes_.tolist() == ["дым", "шип"]


def test_a_worksheets_columns_may_be_moved_and_renamed(tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "Pile Row,suggestion,TEXT,Label\n2,x,a b,one\n3,y,c d,two\n"
    )
    run("fit", "sheet.csv", "--text-column", "body", "-o", "model")
    assert load("model").predict(["c d"]).tolist() == ["two"]


@pytest.fixture
def named():
    run("fit", *(part for t in TOPICS[:3] for part in ("--label", t)), "-o", "model")
    run("add", "model", "--label", "closing")
    assert load("model").class_count_.tolist() == [1] * 4


def test_predict_keeps_columns_lists_the_best_and_withholds_labels(named):
    texts = ["lost card", "", "lost card slow transfer", "fine weather"]
    pd.DataFrame({"ID": [*"wxyz"], "label": "old", "text": texts}).to_csv("new.csv", index=False)
    plain = table_of("predict", "model", "new.csv")
    assert plain.columns.tolist() == ["row", "text", "label", "probability", "novelty"]
    full = table_of("predict", "model", "new.csv", "--keep", "id", "--keep", "label", "--best", 2)
    assert (full.ID.tolist(), {*full.input_label}) == ([*"wxyz"], {"old"})
    assert full[plain.columns].equals(plain)
    assert {full.label_1[2], full.label_2[2]} == {"lost_card", "slow_transfer"}
    for flag, column, sign in (("--threshold", "probability", 1), ("--max-novelty", "novelty", -1)):
        values = pd.to_numeric(plain[column])
        cut = (values.min() + values.max()) / 2
        found = table_of("predict", "model", "new.csv", flag, cut)
        assert found.label.tolist() == plain.label.where(sign * values > sign * cut, "").tolist()

    lines = CliRunner().invoke(app, ["predict", "model", "-", "--json"], input="\r\n".join(texts))
    answers = [json.loads(line) for line in lines.stdout.splitlines()]
    assert [answer["label"] or "" for answer in answers] == plain.label.tolist()
    assert "standard input" in run("predict", "model", "-", "-o", "x.csv", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("fitted", ["paper"], indirect=True)
def test_a_line_is_answered_before_the_next_has_come(digits, fitted):
    fitted.save("model")
    command = [sys.executable, "-c", "from oneshot_jax.cli import app; app()", "predict", "model"]
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, "-", "--json"], stdin=pipe, stdout=pipe, text=True) as process:
        for row in digits.x[:2]:
            print(*row, sep=", ", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["label"] == fitted.predict([row])[0]
    assert process.returncode == 0


def test_a_saved_model_is_scored_by_class_by_confusion_and_by_threshold(named):
    test = messages(4)
    test.loc[:2, "label"], test.loc[15, "label"] = "Closing", "unheard of"
    test.to_csv("test.csv", index=False)
    scoring = "evaluate", "test.csv", "--model", "model"
    assert "80.0% of 15 inputs of known classes" in run(*scoring).stderr
    classes = table_of(*scoring).set_index("label")[["inputs", "accuracy", "precision"]]
    assert classes.loc["closing"].tolist() == ["6", "0.5", "0.75"]
    assert classes.loc["unheard of"].tolist() == ["1", "", ""]
    confusions = table_of(*scoring, "--by", "confusion").to_numpy().tolist()
    assert confusions == [
        ["closing", "lost_card", "3", "0.5"],
        ["unheard of", "closing", "1", "1.0"],
    ]
    assert table_of(*scoring, "--by", "threshold").iloc[0].tolist() == ["0.0", "1.0", "0.75"]
    assert "--model" in run("evaluate", "test.csv", "--by", "class", status=2).stderr


def test_check_lists_a_wrong_label_and_every_page_is_written(named, tmp_path):
    table = messages(8)
    table.loc[9, "label"] = "closing"
    table.to_csv("all.csv", index=False)
    for judge in ([], ["--model", "model"]):
        found = table_of("check", "all.csv", "--html", "page.html", *judge)
        assert found.iloc[:, :4].to_numpy().tolist() == [
            ["11", table.text[9], "closing", TOPICS[1]]
        ]
    for command, cards in (
        (["check"], 1),
        (["predict", "model", "--top", 5], 5),
        (["suggest"], 30),
    ):
        run(*command, "all.csv", "--html", "page.html")
        assert len(re.findall('class="card ', (tmp_path / "page.html").read_text("utf-8"))) == cards
    messages(1251).to_csv("many.csv", index=False)
    assert "holds 5,000" in run("predict", "model", "many.csv", "--html", "p.html", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("pile", ["pile.npz", "pile.csv"])
def test_suggested_rows_of_numbers_are_read_back(digits, pile):
    x, y = digits.x_pool[:200], digits.y_pool[:200]
    np.savez("pile.npz", features=x)
    pd.DataFrame(x).add_prefix("p").assign(id="a").to_csv("pile.csv", index=False)
    options = ["--ignore", "id"] * (pile == "pile.csv")
    sheet = table_of("suggest", pile, "-n", 12, *options, *(["--keep", "id"] if options else []))
    rows = sheet.pile_row.astype(int) - 2 * (pile == "pile.csv")
    sheet.assign(label=y[rows]).to_csv("labelled.csv", index=False)
    run("fit", "labelled.csv", "--unlabelled", pile, "-o", "model", *options)
    assert np.mean(table_of("predict", "model", pile).label.astype(int) == y) > 0.75


def test_kept_vectors_are_not_computed_again(named, monkeypatch, tmp_path):
    encoded = []
    monkeypatch.setattr(
        TextEncoder, "transform", lambda _, X: encoded.extend(X) or bag_of_words(_, X)
    )
    messages(2).to_csv("few.csv", index=False)
    messages(3).to_csv("more.csv", index=False)
    for name in ("few.csv", "more.csv"):
        found = table_of("predict", "model", name, "--vectors", "kept")
    assert sorted(encoded) == sorted(messages(3).text)
    assert found.equals(table_of("predict", "model", "more.csv"))
    before = (tmp_path / "few.csv").read_bytes()
    refusal = run("predict", "model", "more.csv", "--vectors", "few.csv", status=2).stderr
    assert "Cannot keep vectors in few.csv" in refusal
    assert (tmp_path / "few.csv").read_bytes() == before


def test_a_novel_image_is_captioned_so(digits):
    model = OneShotClassifier().fit(digits.x, digits.y)
    x = np.stack([digits.x[0], np.arange(64) % 2 * 16])
    known, novel = (ax.get_title() for ax in plots.predictions(model, x, x.reshape(2, 8, 8)))
    pyplot.close("all")
    assert known == "0, 100%"
    assert novel.startswith("none of these, ")
