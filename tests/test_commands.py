"""The commands, on numbers and tables. test_installed.py runs them on images and texts."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
import typer
from matplotlib import pyplot
from PIL import Image

from oneshot_jax import _workflows, load
from oneshot_jax.cli import _output, app
from oneshot_jax.cli._messages import note
from oneshot_jax.cli._options import Source
from oneshot_jax.features import TextEncoder

from .table_files import run

NAMES = np.array(["zero", "[bold]one", r"$\two$", "=three", "4", "five", "six", "7", "8", "9"])


def table_of(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments).stdout), keep_default_na=False)


def frame(x, y=None):
    return pd.DataFrame(x).add_prefix("p").assign(**({} if y is None else {"Label": NAMES[y]}))


@pytest.fixture(scope="module")
def files(digits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    frame(digits.x, digits.y).to_csv(folder / "train.csv", index=False, sep=";", decimal=",")
    frame(digits.x_test[:160]).iloc[:, ::-1].to_csv(folder / "test.csv", index=False)
    run("fit", folder / "train.csv", "-o", folder / "model")
    return folder


@pytest.fixture
def here(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    pyplot.close("all")


def test_predictions_are_the_librarys_in_every_form(here, digits):
    expected = load("model").explain(frame(digits.x_test[:160]))
    piped = table_of("predict", "model", "test.csv", "--raw")
    assert piped.columns.tolist() == ["row", "label", "probability", "novelty"]
    assert (piped.row[0], piped.label.tolist()) == (2, expected.label.tolist())
    np.testing.assert_allclose(piped.novelty, expected.novelty, atol=1e-4)
    assert json.loads(run("predict", "model", "test.csv", "--json").stdout) == piped.to_dict(
        "records"
    )
    assert "'=three" in run("predict", "model", "test.csv").stdout

    np.savez("test.npz", features=digits.x_test[:160])
    ranked = table_of("predict", "model", "test.npz", "--rank", "SIX", "--top", 5)
    assert digits.y_test[ranked["index"]].tolist() == [6] * 5
    assert ranked.match.is_monotonic_decreasing


def test_classes_are_added_renamed_merged_removed_and_shown(here, digits):
    frame(digits.x_pool[digits.y_pool == 7][:1]).to_excel("one.xlsx", index=False)
    run("add", "model", "one.xlsx", "--label", "seven")
    run("add", "model", "one.xlsx", "--label", " Seven")
    run("rename", "model", "seven", "SEVEN")
    assert "Merged five into six" in run("rename", "model", "five", "Six").stderr
    run("remove", "model", "zero", "4", "-o", "fewer")
    shown = table_of("show", "fewer", "--raw", "--plot", "tree.png").set_index("label").examples
    assert shown.index.tolist() == [r"$\two$", "=three", "SEVEN", "[bold]one", "six"]
    assert (shown["SEVEN"], shown["six"]) == (2, np.isin(digits.y, [5, 6]).sum())
    assert len(load("model").classes_) == 7


def test_discovery_lists_and_draws_new_classes(here, digits):
    found = table_of("discover", "model", "test.csv", "--plot", "found.png", "--raw")
    expected = load("model").discover(frame(digits.x_test[:160]))
    assert found.label.tolist() == expected.labels.tolist()
    assert found.is_new[digits.y_test[:160] > 6].mean() > 0.5
    assert found.label[found.is_new].str.startswith("new ").all()
    assert pyplot.imread("found.png").std() > 0


def test_evaluation_compares_three_methods(here):
    table = table_of("evaluate", "train.csv").pivot(
        index="examples", columns="method", values="new"
    )
    assert table.shape == (3, 3)
    assert all(table[method].is_monotonic_increasing for method in table)
    assert 0.5 < table.oneshot[1] > table["logistic regression"][1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit train.csv -o train.csv", "overwrite the input"),
        ("fit train.csv -o absent/model", "no folder absent"),
        ("fit test.csv -o new", "--label-column"),
        ("fit train.csv -o new --label-column p0", "row 2 has 'zero' in the column 'Label'"),
        ("fit train.csv -o new --encoder texture", "take no --encoder"),
        ("fit model -o new", "no kind that can be read"),
        ("fit . -o new", "no images"),
        ("predict model test.csv -o ./test.csv", "overwrite the input"),
        ("predict model test.csv -o out.doc", "must end in"),
        ("predict model test.csv --rank ten", "not among the classes"),
        ("predict model test.csv --novelty-prior 2", "between 0 and 1"),
        ("predict model --text hello", "fitted on numbers, and these are texts"),
        ("predict model", "Give either files"),
        ("predict test.csv test.csv", "not a oneshot_jax model"),
        ("add model test.csv", "--label"),
        ("add model train.csv -o train.csv", "overwrite the input"),
        ("remove model ten", "not among the classes"),
        ("table fill test.csv -o test.csv", "overwrite the input"),
        ("table check test.csv --ignore nothing", "no column 'nothing'"),
        ("demo -o demo.txt", "must end in"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(here, arguments, message):
    before = {path: path.read_bytes() for path in here.iterdir()}
    result = run(*arguments.split(), status=2)
    assert (result.stdout, message in result.stderr) == ("", True), result.stderr
    assert {path: path.read_bytes() for path in here.iterdir()} == before


def test_an_interrupted_add_leaves_the_model_whole(here, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in here.iterdir()}
    monkeypatch.setattr(np, "save", interrupt)
    run("add", "model", "test.csv", "--label", "any", status=130)
    assert {path: path.read_bytes() for path in here.iterdir()} == before


def test_a_model_remembers_its_encoder(here):
    model = load("model")
    model.encoder_ = TextEncoder(here, batch_size=7)
    model.save("model")
    run("rename", "model", "zero", "nought")
    assert load("model").encoder_.get_params() == TextEncoder(str(here), 7).get_params()


def test_a_folder_skips_what_is_no_image_and_a_damaged_one_is_named(tmp_path, capsys):
    for name in ("Cat/a.JPG", "cat /deeper/b.png", "dog/c.webp", "dog/._c.jpg", ".git/d.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    (tmp_path / "dog/notes.txt").touch()
    (tmp_path / "dog/loop").symlink_to(tmp_path)
    found = _workflows.read_inputs([tmp_path], [], Source(), None, needs_labels=True, say=note)
    with pytest.warns(UserWarning, match="such as 'Cat' and 'cat', are read as one"):
        assert _workflows.input_labels(found, None) == ["Cat", "Cat", "dog"]
    assert "Skipped 3 that are hidden or not images: 2 hidden, 1 .txt" in capsys.readouterr().err
    (tmp_path / "Cat/a.JPG").write_text("not a photograph")
    result = run("fit", tmp_path, "-o", tmp_path / "model", "--encoder", "texture", status=2)
    assert "a.JPG is damaged" in result.stderr


@pytest.fixture
def dirty(people, tmp_path):
    table = people.copy()
    spanish = table.index[table.language == "Spanish"]
    table.loc[spanish[:3], "language"] = ["", "Spanihs", " SPANISH"]
    table.to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv", table, spanish


def test_fill_changes_only_the_gaps(dirty, tmp_path):
    path, table, spanish = dirty
    table.loc[spanish[0], "language"] = "Spanish"
    assert run("table", "fill", path).stdout == table.to_csv(index=False)
    run("table", "fill", path, "-o", tmp_path / "filled.xlsx", "--threshold", 1)
    cells = list(openpyxl.load_workbook(tmp_path / "filled.xlsx").active.values)
    assert [cells[1 + row][1] for row in spanish[:3]] == [None, "Spanihs", " SPANISH"]


def test_a_fill_keeps_a_units_case_and_a_comments_place(people, tmp_path):
    units = people.language.replace({"Spanish": "mW", "French": "MW"})
    lines = people.assign(language=units).to_csv(index=False).splitlines()
    lines.insert(5, "# a remark,,,")
    (tmp_path / "t.csv").write_text("\n".join(lines).replace("mW", "", 1).replace("MW", "", 1))
    assert run("table", "fill", tmp_path / "t.csv").stdout.splitlines() == lines


def test_check_and_relations_find_what_was_planted(dirty, tmp_path):
    path, _, spanish = dirty
    found = json.loads(run("table", "check", path, "--json", "--fail", status=1).stdout)
    assert [list(row.values())[:4] for row in found] == [
        [spanish[1] + 2, "language", "Spanihs", "Spanish"]
    ]
    links = table_of("table", "relations", path, "--plot", tmp_path / "graph.svg")
    pairs = [{parent, child} for parent, child in zip(links.parent, links.child, strict=True)]
    assert pairs == [{"country", "language"}, {"hair", "eyes"}]
    assert links.near_deterministic.round().tolist() == [1, 0]
    pyplot.close("all")


def test_a_terminal_shows_labels_as_typed_without_their_controls(capsys):
    _output._print_table([["[red]name"], ["[/bold] $5 :smile:"], ["\x1b[2Jx"]])
    assert capsys.readouterr().out.split() == ["[red]name", "[/bold]", "$5", ":smile:", "[2Jx"]


def test_help_has_examples_and_loads_nothing_heavy():
    commands = typer.main.get_command(app).commands
    assert all(
        "xample" in c.help for c in (*commands.values(), *commands["table"].commands.values())
    )
    code = "import sys, oneshot_jax.cli; print({'jax', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
