"""Pretrained encoders give what their own libraries give, or are refused."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from oneshot_jax import features
from oneshot_jax.features._checkpoint import Checkpoint
from oneshot_jax.features._tokens import batches, laid_out
from tests.networks.make import HERE, TEXTS, pictures

RECORDED = json.loads((HERE / "vectors.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore:.*longer than the encoder reads")


def encoded(model, **settings):
    if any(family in str(model).split("/")[-1] for family in ("dinov2", "vit")):
        return features.encode_images(pictures(), model=model, **settings)
    return features.encode_text(TEXTS, model=model, **settings)


def assert_close(found, expected, share):
    errors = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors.max() < share


@pytest.mark.parametrize("name", RECORDED)
def test_each_family_gives_its_librarys_vectors(name):
    assert_close(encoded(HERE / name), RECORDED[name], 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "intfloat/e5-small-v2",
        "google-bert/bert-base-uncased",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "facebook/dinov2-small",
        "google/vit-base-patch16-224",
    ],
)
def test_real_models_give_their_librarys_vectors(model, tmp_path):
    if not (python := os.environ.get("ONESHOT_TORCH_PYTHON")):
        pytest.skip("Set ONESHOT_TORCH_PYTHON to a Python that has sentence-transformers.")
    subprocess.run([python, HERE / "make.py", model, tmp_path / "x.npy"], check=True)
    assert_close(encoded(model), np.load(tmp_path / "x.npy"), 1e-4)


def edited(tmp_path, name, file, change):
    folder = shutil.copytree(HERE / name, tmp_path / name)
    content = json.loads((folder / file).read_text())
    (folder / file).write_text(
        json.dumps(change(content) if callable(change) else content | change)
    )
    return folder


def test_the_older_form_of_the_files_is_read(tmp_path):
    modes = "lasttoken weightedmean_tokens mean_sqrt_len_tokens mean_tokens max_tokens cls_token"
    older = {f"pooling_mode_{mode}": True for mode in modes.split()} | {"include_prompt": False}
    folder = edited(tmp_path, "bert", "1_Pooling/config.json", lambda _: older)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 48}')
    (folder / "tokenizer_config.json").write_text('{"model_max_length": 20}')
    assert_close(encoded(folder), RECORDED["bert"], 1e-4)


def test_a_prompt_is_a_name_or_a_text():
    model = HERE / "xlm-roberta"
    for prompt in ("query", "query: "):
        assert_close(encoded(model, prompt=prompt), RECORDED["xlm-roberta"], 1e-4)
    typed = features.encode_text([f"query: {text}" for text in TEXTS], model=model, prompt="")
    assert_close(typed, RECORDED["xlm-roberta"], 1e-4)
    assert np.abs(encoded(model, prompt="") - typed).max() > 0.01


@pytest.mark.parametrize(
    ("name", "file", "change", "message"),
    [
        ("bert", "config.json", {"model_type": "t5"}, "family t5"),
        ("bert", "config.json", {"position_embedding_type": "relative_key"}, "relative_key"),
        ("bert", "config.json", {"hidden_act": "silu"}, "hidden_act is 'silu'"),
        ("bert", "config.json", {"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ("bert", "modules.json", lambda m: [*m, {"type": "own.Normalize"}], "own.Normalize"),
        ("bert", "1_Pooling/config.json", {"pooling_mode": "median"}, "pooling is median"),
        ("bert", "2_Dense/config.json", {"activation_function": "torch.nn.Mish"}, "2_Dense"),
        ("bert", "2_Dense/config.json", {"use_residual": True}, "2_Dense"),
        ("bert", "sentence_bert_config.json", {"query_length": 8}, "sets query_length"),
        ("bert", "tokenizer_config.json", {"truncation_side": "left"}, "at their start"),
        ("dinov2", "config.json", {"use_swiglu_ffn": True}, "use_swiglu_ffn"),
        ("vit", "preprocessor_config.json", {"do_rescale": False}, "preprocessor"),
        ("vit", "preprocessor_config.json", {"size": {"height": 16, "width": 8}}, "not square"),
    ],
)
def test_what_is_not_followed_is_refused(tmp_path, name, file, change, message):
    with pytest.raises(ValueError, match=f"cannot be computed here.*{message}"):
        encoded(edited(tmp_path, name, file, change))


def test_missing_weights_are_named(tmp_path):
    path = shutil.copytree(HERE / "mpnet", tmp_path / "mpnet") / "model.safetensors"
    save_file({k: v for k, v in load_file(path).items() if "relative" not in k}, path)
    with pytest.raises(ValueError, match=r"no weights named encoder\.relative"):
        encoded(path.parent)


def test_a_file_is_taken_to_be_absent_only_when_the_hub_says_so(tmp_path, monkeypatch):
    def download(*_, **__):
        error = OSError()
        error.response = SimpleNamespace(status_code=statuses.pop(0))
        raise FileNotFoundError from error

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    checkpoint, statuses = Checkpoint("a/bert", "a" * 40), [503, 404]
    with pytest.raises(OSError, match="could not be fetched"):
        checkpoint.optional_json("modules.json")
    # The second answer is remembered.
    assert (
        checkpoint.optional_json("modules.json") == checkpoint.optional_json("modules.json") == {}
    )


@given(st.lists(st.integers(1, 300), min_size=1, max_size=80), st.integers(1, 2000))
def test_packing_holds_every_text_once_and_whole(sizes, tokens):
    texts, found = [np.arange(size) + 1000 * n for n, size in enumerate(sizes)], {}
    for packing, room in batches(np.array(sizes), tokens):
        ids, text, place = laid_out(texts, packing)
        assert len(packing.texts) <= room
        for number, which in enumerate(packing.texts):
            assert np.any(text == number, 1).sum() == 1
            assert which not in found
            found[which] = ids[text == number].tolist()
            assert place[text == number].tolist() == [*range(sizes[which])]
    assert found == {n: ids.tolist() for n, ids in enumerate(texts)}
