"""A saved model uses the network that it was fitted through, or fails. The networks are tiny."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from typer.testing import CliRunner

from oneshot_jax import _workflows, features, load
from oneshot_jax._core import read_archive, write_archive
from oneshot_jax.cli import app
from oneshot_jax.features._checkpoint import IMAGE_MODEL, PINNED_REVISIONS, TEXT_MODEL, Checkpoint
from oneshot_jax.features._identity import default_identity, fingerprint
from tests.networks.make import HERE

SAVED = Path(__file__).parent / "saved"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "red", "green"]
RELEASED_TEXTS = [[-0.31394, 0.13197, -0.01911], [0.02694, -0.13311, -0.05951]]
RELEASED_IMAGE = [[0.3138, 0.3355, 2.2816]]
WIDTH = 6  # of the sample classifier


def write_bert(folder, seed, words=WORDS, max_length=128):
    layer = [f"attention.self.{part}" for part in ("query", "key", "value")]
    layer += [f"{part}.dense" for part in ("attention.output", "intermediate", "output")]
    shapes = {f"encoder.layer.0.{name}": (WIDTH, WIDTH) for name in layer}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        shapes[f"{name}.LayerNorm"] = (WIDTH,)
    shapes |= {
        f"embeddings.{k}_embeddings": (128, WIDTH) for k in ("word", "position", "token_type")
    }
    rng, tensors = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = rng.standard_normal(shape, np.float32)
        tensors[f"{name}.bias"] = np.zeros(WIDTH, np.float32)
    config = {"model_type": "bert", "hidden_act": "gelu", "hidden_size": WIDTH}
    config |= {"max_position_embeddings": 128}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 1, "layer_norm_eps": 1e-12}
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": {w: i for i, w in enumerate(words)}}
    tokenizer = {
        "version": "1.0",
        "truncation": max_length
        and {"max_length": max_length, "strategy": "LongestFirst", "stride": 0},
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
        "model": model,
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    save_file(tensors, f"{folder}/model.safetensors")
    Path(folder, "config.json").write_text(json.dumps(config))
    Path(folder, "tokenizer.json").write_text(json.dumps(tokenizer))


def save_with(encoder, recorded=True):
    model = load(SAVED / "v2-paper.oneshot")
    model.encoder_ = encoder
    model.save("model")
    if not recorded:
        header, arrays = read_archive("model")
        del header["encoder"]["identity"]
        write_archive("model", header, arrays)


def run(arguments, status=0):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A function that puts a commit in an empty hub cache. Downloads fail, and are listed."""

    def publish(commit, seed, name="a/bert"):
        folder = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        write_bert(folder / "snapshots" / commit, seed)
        (folder / ".no_exist" / commit).mkdir(parents=True)
        for absent in ("modules.json", "tokenizer_config.json"):
            (folder / ".no_exist" / commit / absent).touch()
        (folder / "refs").mkdir(exist_ok=True)
        (folder / "refs/main").write_text(commit)

    def download(model, name, revision):
        publish.asked.append(revision)
        raise ConnectionError

    publish.asked = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.chdir(tmp_path)
    Path("texts.csv").write_text("text\nred\ngreen red\n")
    return publish


@pytest.mark.parametrize("recorded", [True, False])
def test_only_the_same_network_may_stand_in(hub, recorded):
    write_bert("own", 0)
    write_bert("other", 1)
    write_bert("reworded", 0, WORDS[:4] + WORDS[:3:-1])
    shutil.copytree("own", "copy")
    tensors = {f"bert.{k}": v for k, v in load_file("own/model.safetensors").items()}
    save_file(tensors | {"pooler.dense.bias": np.ones(1)}, "copy/model.safetensors")
    save_with(features.TextEncoder("own"), recorded)

    before = Path("model").read_bytes()
    for start in ("add --label 9", "predict", "discover"):
        for name in ("other", "reworded"):
            assert "other vectors" in run(f"{start} model texts.csv --encoder {name}", 2).stderr
    assert Path("model").read_bytes() == before
    expected, found = run("predict model texts.csv"), run("predict model texts.csv --encoder copy")
    assert (found.stdout, found.stderr) == (expected.stdout, "")


def test_a_folder_may_move_but_not_change(hub):
    write_bert("own", 0)
    save_with(features.TextEncoder("own"))
    expected = run("predict model texts.csv").stdout
    Path("own").rename("moved")
    run("rename model 5 6")
    run("rename model 6 5")
    write_bert("own", 1)
    for flag in ("", "--encoder own"):
        assert "Error" in run(f"predict model texts.csv {flag}", 2).stderr
    with pytest.raises(ValueError, match="has changed since the model was saved"):
        load("model").encoder_.transform(["red"])
    assert run("predict model texts.csv --encoder moved").stdout == expected


def test_a_stand_in_that_cannot_be_checked_is_noted(hub):
    write_bert("moved", 0)
    save_with(features.TextEncoder("gone/or/moved"))
    assert "was not checked" in run("predict model texts.csv --encoder moved").stderr


def test_a_model_keeps_its_commit_and_asks_the_hub_only_for_what_is_missing(hub):
    hub("a" * 40, 0)
    save_with(features.TextEncoder("a/bert"))
    expected, vectors = (
        run("predict model texts.csv").stdout,
        load("model").encoder_.transform("red"),
    )
    hub("b" * 40, 1)
    assert not np.allclose(features.encode_text("red", model="a/bert"), vectors)
    for flag in ("", "--encoder a/bert"):
        assert run(f"predict model texts.csv {flag}").stdout == expected
    assert hub.asked == []
    shutil.rmtree("hub/models--a--bert/snapshots/" + "a" * 40)
    run("predict model texts.csv", 2)
    assert hub.asked == ["a" * 40]


def test_a_released_model_gets_the_commit_of_its_time(hub):
    name = load(SAVED / "v2-texts.oneshot").encoder_.model
    hub("b" * 40, 1, name)
    shutil.copy(SAVED / "v2-texts.oneshot", "model")
    run("predict model texts.csv", 2)
    write_bert("other", 0)
    assert "other vectors" in run("predict model texts.csv --encoder other", 2).stderr
    assert hub.asked == [PINNED_REVISIONS[name]]


def test_textures_and_networks_do_not_stand_in_for_each_other():
    small = features.TextureEncoder(size=16)
    assert _workflows.chosen_encoder("images", "texture", small).size == 16
    for name, remembered in (("a/dino", small), ("texture", features.ImageEncoder())):
        with pytest.raises(ValueError, match="other vectors"):
            _workflows.chosen_encoder("images", name, remembered)


@pytest.mark.parametrize(("max_length", "room"), [(128, 126), (None, 126), (512, 126), (12, 10)])
def test_texts_that_are_cut_are_counted(hub, max_length, room):
    write_bert("own", 0, max_length=max_length)
    texts = ["red " * room, "green " * (room + 1), "red" + " " * 20_000 + "green", "red"]
    with pytest.warns(UserWarning, match="2 of 4 texts are longer.*begins 'green"):
        features.encode_text(texts, model="own", legacy=True)
    with pytest.warns(UserWarning, match="2 of 3 texts are longer.*128 tokens.*begins 'green"):
        features.encode_text(["red " * 126, "green " * 127, texts[2]], model="own")


@pytest.mark.slow
@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(("model", "takes"), [(IMAGE_MODEL, "images"), (TEXT_MODEL, "texts")])
def test_the_default_fingerprints_are_those_of_the_pinned_commits(model, takes, legacy):
    expected = default_identity(model, legacy).fingerprint
    assert fingerprint(Checkpoint.of(model), takes, legacy) == expected


def test_a_folder_with_other_pooling_is_another_network(hub):
    for name in ("own", "other"):
        shutil.copytree(HERE / "mpnet", name)
    Path("other/1_Pooling/config.json").write_text('{"pooling_mode": "cls"}')
    with pytest.raises(ValueError, match="other vectors"):
        _workflows.chosen_encoder("texts", "other", features.TextEncoder("own"))


@pytest.mark.slow
def test_a_released_model_keeps_the_vectors_that_it_was_fitted_on(tmp_path):
    load(SAVED / "v2-texts.oneshot").save(tmp_path / "again")
    model, texts = load(tmp_path / "again"), ["my card is lost", "word " * 300]
    with pytest.warns(UserWarning, match="at most 128 tokens"):
        found = model.encoder_.transform(texts)
    # As the release computed them.
    np.testing.assert_allclose(found[:, :3], RELEASED_TEXTS, atol=1e-4)
    with pytest.warns(UserWarning, match="legacy=True"):
        model.predict(features.encode_text(texts[0]))

    pixels = np.random.default_rng(0).integers(256, size=(1, 300, 260, 3), dtype=np.uint8)
    found = features.ImageEncoder(legacy=True).transform(pixels)
    np.testing.assert_allclose(found[:, :3], RELEASED_IMAGE, atol=1e-3)
