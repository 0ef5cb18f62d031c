"""The network that learns from scratch, the squares that it sees, and the Omniglot experiment."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from PIL import Image, ImageDraw, ImageOps
from typer.testing import CliRunner

from oneshot_jax import load
from oneshot_jax._core import read_archive, write_archive
from oneshot_jax.cli import app
from oneshot_jax.experiments._omniglot import load_omniglot
from oneshot_jax.features import ConvEncoder, _learners
from oneshot_jax.features._conv_network import SIDE, new_weights
from oneshot_jax.features._ink import Look


def glyph(seed, size=60, paper="white", ink="black"):
    image = Image.new("RGB", (size, size), paper)
    points = np.random.default_rng(seed).uniform(0.15 * size, 0.85 * size, (5, 2))
    ImageDraw.Draw(image).line([*map(tuple, points)], ink, size // 15)
    return image


@given(seed=st.integers(0, 1000), margins=st.tuples(*[st.integers(0, 50)] * 4))
def test_margins_size_and_polarity_do_not_change_a_square(seed, margins):
    image = glyph(seed)
    others = [
        ImageOps.expand(image, margins, "white"),
        ImageOps.invert(image),
        image.resize((420, 420), Image.Resampling.NEAREST),
        glyph(seed, paper="beige", ink="navy"),
        glyph(seed + 1),
    ]
    first, *rest = Look(True, 1).squares([image, *others], SIDE).astype(float)
    assert first.max() > 100
    *alike, another = (np.abs(square - first).mean() for square in rest)
    assert max(alike) < another / 3


def test_the_training_images_decide_how_all_are_read():
    noise = np.random.default_rng(0).integers(256, size=(5, 20, 30, 3), dtype=np.uint8)
    assert Look.of([glyph(n, paper="beige") for n in range(5)]) == (True, 1)
    assert Look.of([glyph(n, ink="red") for n in range(5)]) == (True, 3)
    assert Look.of(noise) == (False, 3)
    assert Look.of(noise[..., 0]) == (False, 1)
    blank, dot = Image.new("L", (9, 40), 255), Image.new("L", (1, 1))
    assert not Look(True, 1).squares([blank, dot], SIDE).any()


def test_an_images_vector_depends_on_no_other():
    squares = Look(True, 1).squares([glyph(n) for n in range(4)], SIDE)
    weights = new_weights(1, np.random.default_rng(0))
    together, alone = (_learners.conv_vectors(weights, s) for s in (squares, squares[:1]))
    np.testing.assert_allclose(together[:1], alone, atol=1e-4)
    assert np.abs(together[0] - together[1]).max() > 0.1


def run(*arguments, status=0):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_the_command_says_what_training_needs(tmp_path):
    for name in "ab":
        (tmp_path / "images" / name).mkdir(parents=True)
        glyph(ord(name)).save(tmp_path / "images" / name / "1.png")
    (tmp_path / "numbers.csv").write_text("x,y,label\n1,2,a\n3,4,b\n")
    images, numbers, output = tmp_path / "images", tmp_path / "numbers.csv", ("-o", tmp_path / "m")
    for arguments, message in (
        (["fit", images, "--encoder", "conv", *output], "four or more examples"),
        (["fit", images, "--encoder", "texture", "--tune", *output], "no weights to tune"),
        (["fit", images, "--max-seconds", 5, *output], "limits the training"),
        (["fit", numbers, "--tune", *output], "no encoder to tune"),
        (["fit", "--label", "a", "--encoder", "conv", *output], "is for images"),
        (["suggest", images, "--encoder", "conv"], "has to learn from labelled images"),
        (["reproduce", "omniglot", "--data", images], "images_background.zip"),
    ):
        assert message in run(*arguments, status=2).stderr
    with pytest.raises(ValueError, match="not been trained"):
        ConvEncoder().transform([glyph(0)])


def test_the_authors_own_folders_are_read(tmp_path):
    names = [
        "images_background/Greek/character01/1.png",
        "images_background/Latin/character01/1.png",
    ]
    names += [
        f"all/run01/{kind}{n}.png" for kind in ("training/class0", "test/item0") for n in "12"
    ]
    for path in (tmp_path / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    lines = [f"run01/test/item0{a}.png run01/training/class0{b}.png\r\n" for a, b in ("12", "21")]
    (tmp_path / "all/run01/class_labels.txt").write_text("".join(lines))
    _, characters, (only,) = load_omniglot(str(tmp_path))
    assert characters.tolist() == ["Greek/character01", "Latin/character01"]
    assert only.answers.tolist() == [1, 0]
    assert only.tests == [tmp_path / name for name in names[-2:]]


@pytest.mark.slow
def test_a_short_training_beats_pixels_on_omniglot_and_is_saved(real_data, tmp_path, monkeypatch):
    images = real_data.path("images/omniglot_runs.npz").parent
    # A number of steps, and not the clock, ends this training.
    plan = _learners.CONV_PLAN._replace(epochs=1, fewest_steps=90, rounds=2)
    monkeypatch.setattr(_learners, "CONV_PLAN", plan)
    monkeypatch.setattr("oneshot_jax.experiments._omniglot._QUICK_SECONDS", 900)
    done = run("reproduce", "omniglot", "--quick", "--data", images, "-o", tmp_path)
    assert "did not help" not in done.stderr
    results = json.loads((tmp_path / "results.json").read_text())
    # Pixels give 69%, and 400 answers have a standard error of two points.
    assert results["accuracy"] > 0.78
    assert f"{results['accuracy']:.1%}" in done.stdout
    assert pyplot.imread(tmp_path / "mistakes.png").std() > 0

    path, first = tmp_path / "omniglot.oneshot", load_omniglot(str(images)).runs[0]
    model = load(path)
    model.partial_fit(first.examples, [f"new {n:02}" for n in range(20)])
    found = model.predict_proba(first.tests)[:, np.char.startswith(model.classes_, "new")]
    assert found.argmax(1).tolist() == results["choices"][0]

    glyph(0, 300).save(tmp_path / "new.jpg")
    glyph(0, 45, "black", "white").save(tmp_path / "other.png")
    run("add", path, tmp_path / "new.jpg", "--label", "scribble")
    assert "scribble" in run("predict", path, tmp_path / "other.png").stdout.splitlines()[1]
    assert "a network of its own" in run("show", path).stderr
    header, arrays = read_archive(path)
    write_archive(path, header, arrays | {"encoder.projection": np.zeros((3, 3))})
    with pytest.raises(ValueError, match="weights do not fit"):
        load(path)
