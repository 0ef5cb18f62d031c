"""The training loop, on a linear encoder and on tiny pretrained networks."""

import copy
import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from typer.testing import CliRunner

from oneshot_jax import OneShotClassifier, load
from oneshot_jax._core import read_archive, write_archive
from oneshot_jax.classifier import rows_to_hold_out
from oneshot_jax.cli import app
from oneshot_jax.features import ImageEncoder, JaxEncoder, TextEncoder, _learners
from oneshot_jax.features._training import Plan, loop
from oneshot_jax.features._training.episodes import Episodes
from tests.networks.make import HERE

pytestmark = pytest.mark.slow


def linear(weights, x):
    return x @ weights


def buried(rows, seed, classes=range(16)):
    """Classes differ in six features, among 90 of louder noise."""
    y = np.tile(classes, rows)
    x = 1.5 * np.random.default_rng(seed).normal(size=(len(y), 96))
    x[:, :6] = x[:, :6] / 3 + np.random.default_rng(99).normal(size=(40, 6))[y]
    return x, y


START = np.random.default_rng(0).normal(0, 0.1, (96, 12))
ENCODER = JaxEncoder(linear, START, learning_rate=0.03, epochs=100)


@pytest.fixture(scope="module")
def trained():
    return OneShotClassifier(encoder=ENCODER).fit(*buried(20, 0))


def test_training_finds_the_features_that_serve_new_classes(trained):
    def one_shot(model):
        grown = copy.copy(model).partial_fit(*buried(1, 2, range(16, 30)))
        return grown.remove_classes(range(16)).score(*buried(40, 3, range(16, 30)))

    untrained = copy.copy(trained.encoder_)
    untrained.weights_ = START
    assert (
        one_shot(trained) > one_shot(OneShotClassifier(encoder=untrained).fit(*buried(20, 0))) + 0.2
    )
    history = trained.encoder_.history_
    assert history.loss[history.is_best].item() < history.loss[0] / 1.5
    assert not hasattr(ENCODER, "weights_")


def test_probabilities_are_calibrated_on_rows_that_the_encoder_has_not_seen(trained):
    (x, y), (x_test, y_test) = buried(20, 0), buried(100, 1)
    encode = trained.encoder_.transform
    misled = OneShotClassifier().fit(encode(x), y).predict_proba(encode(x_test))
    ours = trained.predict_proba(x_test)
    excess = [p.max(1).mean() - np.mean(p.argmax(1) == y_test) for p in (ours, misled)]
    # The rehearsal has about 100 rows, whose accuracy has a standard error of 0.045.
    assert abs(excess[0]) < 0.09 < excess[1]
    assert log_loss(y_test, ours) < log_loss(y_test, misled)


def test_a_fitted_encoder_is_kept_and_its_own_rows_are_recognised(trained):
    (x, y), test = buried(20, 0), buried(20, 1)[0]
    again = OneShotClassifier(encoder=trained.encoder_).fit(x[::-1], y[::-1])
    assert again.encoder_.weights_ is trained.encoder_.weights_
    sureness = [model.predict_proba(test).max(1).mean() for model in (again, trained)]
    assert sureness[0] == pytest.approx(sureness[1], abs=0.02)
    assert not trained.encoder_.rehearsal_.applies_to(trained.encoder_.transform(test))
    with pytest.warns(UserWarning, match="trained on these labels"):
        trained.suspects(x, y)


def test_a_seed_fixes_the_weights_and_a_pipeline_is_warned(trained):
    with pytest.warns(UserWarning, match="will be too sure"):
        x = clone(ENCODER).fit_transform(*buried(20, 0))
    np.testing.assert_allclose(x, trained.encoder_.transform(buried(20, 0)[0]), atol=1e-5)


def test_the_clock_cuts_training_short(trained, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(loop.time, "monotonic", lambda: next(ticks))
    encoder = clone(ENCODER).set_params(max_seconds=100).fit(*buried(20, 0))
    assert 10 < encoder.history_.steps.max() <= 45 < trained.encoder_.history_.steps.max()
    assert next(ticks) < 110
    with pytest.warns(UserWarning, match="did not help"), pytest.warns(match="Raise max_seconds"):
        clone(ENCODER).set_params(max_seconds=1, learning_rate=1e-6).fit(*buried(20, 0))


def test_training_that_does_harm_stops_and_is_undone():
    best = np.eye(96, 12) * (np.arange(12) < 6)
    encoder = JaxEncoder(linear, best, learning_rate=30.0)
    with pytest.warns(UserWarning, match="did not help"):
        encoder.fit(*buried(20, 0))
    assert encoder.weights_ is best
    assert encoder.history_.is_best.tolist() == [True, False, False, False]


def test_an_interrupted_fit_leaves_the_model_as_it_was(trained, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "step", interrupt)
    model, (x, y) = copy.deepcopy(trained), buried(10, 5)
    for fitted in (model, model.encoder_):
        with pytest.raises(KeyboardInterrupt):
            fitted.fit(x, y)
    np.testing.assert_array_equal(model.predict_proba(x), trained.predict_proba(x))


def test_what_cannot_be_learned_from_is_named(trained, tmp_path):
    x, y = buried(5, 0)
    for inputs, labels, message in (
        (x, 0 * y, "two or more classes"),
        (x[:16], y[:16], "four or more examples"),
        (x, y[1:], "80 inputs, and 79 labels"),
        (x, None, "y is None"),
        (x * np.nan, y, "finite"),
    ):
        with pytest.raises(ValueError, match=message):
            clone(ENCODER).fit(inputs, labels)
    for setting in ("max_seconds", "learning_rate", "epochs"):
        with pytest.raises(ValueError, match=setting):
            clone(ENCODER).set_params(**{setting: 0}).fit(x, y)
    with pytest.raises(NotFittedError):
        ENCODER.transform(x)
    with pytest.raises(ValueError, match="inputs of shape"):
        trained.predict(x[:, :12])
    with pytest.raises(ValueError, match="Fit it first"):
        OneShotClassifier(encoder=ENCODER).fit_batches([(x, y)])
    with pytest.raises(ValueError, match="holds no code"):
        trained.save(tmp_path / "model")
    assert not any(tmp_path.iterdir())


@given(sizes=st.lists(st.integers(1, 30), min_size=2, max_size=30), anchor=st.sampled_from([0, 1]))
def test_episodes_never_hold_a_row_that_is_held_out_or_a_class_twice(sizes, anchor):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(len(sizes) + 2).repeat([*sizes, 12, 12]))
    is_held = rows_to_hold_out(y, rng)
    assert 0 < is_held.sum() < len(y)
    episodes, seen = Episodes(y, is_held, Plan(1, 0, 1, 1, 1, 2, 4, 3, 1, anchor)), set()
    for _ in range(150):
        rows, _ = episodes.draw(rng)
        assert np.all(y[rows] == y[rows[:, :1]])
        assert len(set(y[rows[:, 0]])) == len(rows)
        seen |= set(rows.ravel())
        if anchor:
            assert set(y[np.setdiff1d(np.flatnonzero(~is_held), rows)]) == set(y[~is_held])
    assert seen == set(np.flatnonzero(~is_held & (np.bincount(y, ~is_held)[y] > 1)))


def test_a_family_is_a_super_category_and_its_neighbours():
    y, rng = np.arange(12).repeat(3), np.random.default_rng(0)
    episodes = Episodes(y, y < 0, Plan(1, 0, 1, 1, 1, families=1, ways=4, shots=3, sharpness=1))
    # Super-categories of two classes, in pairs that lie together.
    episodes.follow(np.arange(12) // 2, np.eye(3).repeat(4, 0))
    families = {frozenset(y[episodes.draw(rng)[0][:, 0]] // 4) for _ in range(9)}
    assert families == {frozenset([number]) for number in range(3)}


def lettered(rows, seed):
    """A text's class is its one letter that is not noise."""
    rng, labels = np.random.default_rng(seed), list("cdlm") * rows
    texts = [
        " ".join(rng.permutation([letter, *rng.choice(list("aeiost"), 3)])) for letter in labels
    ]
    return pd.DataFrame({"text": texts, "label": labels})


def run(arguments, status=0):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_tuned_encoder_is_saved_and_stays_with_its_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(HERE / "mpnet", "own")
    lettered(150, 0).to_csv("train.csv", index=False)
    (test := lettered(100, 1)).to_csv("test.csv", index=False)
    assert "Trained the encoder" in run("fit train.csv --encoder own --tune -o tuned").stderr
    run("fit train.csv --encoder own -o plain")
    assert "with tuning" in run("show tuned").stderr
    tuned, plain = load("tuned"), load("plain")
    losses = [log_loss(test.label, model.predict_proba(test.text)) for model in (tuned, plain)]
    assert losses[0] < losses[1] - 0.02

    # The vectors that are kept for one model must not reach the other.
    expected = run("predict tuned test.csv").stdout
    run("predict plain test.csv --vectors kept")
    assert run("predict tuned test.csv --vectors kept").stdout == expected
    shutil.move("own", "moved")
    assert run("predict tuned test.csv --encoder moved").stdout == expected
    run("add tuned --text q --label q --encoder moved")
    assert load("tuned").encoder_.digest() == tuned.encoder_.digest()
    assert "other vectors" in run(f"predict tuned test.csv --encoder {HERE / 'bert'}", 2).stderr
    with pytest.raises(ValueError, match="changed since it was tuned"):
        tuned.encoder_.set_params(model=HERE / "bert").transform(["a"])

    header, arrays = read_archive("tuned")
    for change in (
        {"encoder.key.up": np.zeros(3)},
        {"encoder.key.up": np.nan * arrays["encoder.key.up"]},
    ):
        write_archive("broken", header, arrays | change)
        with pytest.raises(ValueError, match="is damaged"):
            load("broken")


def test_an_image_encoder_is_tuned_in_its_last_layers(tmp_path, monkeypatch):
    # Each class is two opposite colours. A network without pretraining needs a freer hand.
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    tint = rng.choice([-0.3, 0.3], (len(y), 1)) * np.eye(3)[y]
    x = rng.uniform(0.35, 0.65, (len(y), 16, 16, 3)) + tint[:, None, None]
    plan = _learners.IMAGE_PLAN._replace(rate=0.02, anchor=0.01, fewest_steps=90)
    monkeypatch.setattr(_learners, "IMAGE_PLAN", plan)
    encoder = ImageEncoder(HERE / "vit", 64, tune=True)
    model = OneShotClassifier(encoder=encoder).fit(x, y)
    history = model.encoder_.history_
    assert history.loss[history.is_best].item() < history.loss[0] / 2
    assert {len(stack) for stack in model.encoder_.weights_.values()} == {2}
    assert model.encoder_.rehearsal_.applies_to(model.encoder_.transform(x))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(x), model.predict_proba(x))


def test_too_few_examples_leave_a_pretrained_encoder_as_it_is(tmp_path):
    table, encoder = lettered(1, 0), TextEncoder(HERE / "mpnet", tune=True)
    with pytest.warns(UserWarning, match="not tuned, since that needs two or more classes"):
        model = OneShotClassifier(encoder=encoder).fit(table.text, table.label)
    model.save(tmp_path / "model")
    plain = TextEncoder(HERE / "mpnet").transform(table.text)
    np.testing.assert_array_equal(load(tmp_path / "model").encoder_.transform(table.text), plain)
    assert len(OneShotClassifier(encoder=encoder).suggest(table.text, 2)) == 2
    with pytest.raises(ValueError, match="from the texts themselves"):
        OneShotClassifier(encoder=encoder).fit(plain, table.label)
