"""Images of every kind, the texture features, and the two pretrained encoders."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from benchmarks.texture import direct_features
from oneshot_jax import features
from oneshot_jax.data._images import rgb
from oneshot_jax.features._checkpoint import model_file

PIXELS = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
GREY = PIXELS[:, :10, 0]


def test_textures_equal_a_direct_convolution():
    found = features.texture_of_textures(
        [PIXELS, PIXELS[::-1], 0 * PIXELS + 200], size=16, log=False
    )
    assert found.shape == (3, 46_875)
    np.testing.assert_allclose(found[0], direct_features(PIXELS), rtol=2e-4)
    # Only the blur responds to a flat image.
    assert np.flatnonzero(found[2] > 1e-20).tolist() == [0, 25**3, 2 * 25**3]
    logs = features.TextureEncoder(size=16).transform([PIXELS, 0 * PIXELS])
    np.testing.assert_allclose(logs[0], np.log(found[0]), atol=1e-4)
    assert np.isfinite(logs).all()


def test_the_filters_are_a_blur_and_oriented_edges_and_bars():
    blur, *others = filters = features.texture_filters()
    assert blur.min() > 0
    assert len({f.round(6).tobytes() for f in filters}) == 25
    np.testing.assert_allclose(np.sum(others, (1, 2)), 0, atol=1e-12)
    np.testing.assert_allclose(filters[1:13], -filters[1:13, ::-1, ::-1], atol=1e-12)
    np.testing.assert_allclose(filters[13:], filters[13:, ::-1, ::-1], atol=1e-12)


def saved(image, path, **options):
    image.save(path, **options)
    return path


def test_every_kind_of_image_gives_the_same_pixels(tmp_path):
    grey, exif = Image.fromarray(GREY), Image.Exif()
    exif[0x0112] = 6
    deep = GREY.astype(np.uint16) * 257
    kinds = [GREY, GREY[..., None], GREY / 255, 1.0 * GREY, deep, grey, grey.convert("LA")]
    kinds += [
        saved(grey.convert("RGBA"), tmp_path / "alpha.PNG"),
        saved(grey.convert("P"), tmp_path / "palette.gif"),
        saved(grey.convert("CMYK"), tmp_path / "print.tif"),
        saved(Image.fromarray(deep), tmp_path / "deep.png"),
        saved(Image.fromarray(deep), tmp_path / "deep.tif"),
        str(saved(grey.rotate(90, expand=True), tmp_path / "turned.png", exif=exif)),
    ]
    for kind in kinds:
        np.testing.assert_array_equal(rgb(kind), np.dstack([GREY] * 3))
    assert np.min(rgb(Image.new("RGBA", (3, 3)))) == np.min(rgb(np.ones((3, 3), bool))) == 255


def test_bad_images_are_named(tmp_path, monkeypatch):
    whole = saved(Image.fromarray(PIXELS), tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:300])
    for images, message in (
        (tmp_path / "cut.png", r"cut\.png is damaged"),
        (PIXELS, "single image in a list"),
        ([np.zeros((4, 4, 7))], "four channels"),
        ([-1.0 * GREY], "from 0 to 1"),
        ([np.nan * GREY], "from 0 to 1"),
    ):
        with pytest.raises(ValueError, match=message):
            features.texture_of_textures(images, size=16)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(ValueError, match="million pixels"):
        rgb(whole)
    with pytest.raises(ValueError, match="multiple of 8"):
        features.texture_of_textures([PIXELS], size=20)


@pytest.mark.slow
def test_image_vectors_match_the_reference(real_data):
    paths = sorted(real_data.path("images/msrc_v2").glob("*/*.jpg"))[::70]
    with np.load(real_data.path("images/cifar100_subset.npz")) as file:
        thumbnails = file["images"][:3]
    found = features.encode_images([*paths, *thumbnails])
    references = (real_data.embeddings(f"{name}_dinov2")[0] for name in ("msrc", "cifar100"))
    expected = np.vstack([next(references)[::70], next(references)[:3]])
    assert np.sum(normalize(found) * normalize(expected), 1).min() > 0.999


@pytest.mark.slow
def test_text_vectors_match_the_reference(real_data):
    table = pd.read_csv(real_data.path("text/banking77_train.csv"))
    # The reference has all the texts of so small an intent.
    texts = table.text[table.category == table.category.value_counts().idxmin()]
    found, expected = features.encode_text(texts), real_data.embeddings("banking77_minilm")[0]
    assert np.max(normalize(found) @ normalize(expected).T, 1).min() > 0.999


@pytest.mark.slow
def test_a_folder_serves_as_the_text_encoder_in_a_pipeline(tmp_path):
    encoder, texts = features.TextEncoder(), ["my card is lost", "what is the exchange rate"]
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        with pytest.raises(FileNotFoundError, match=name):
            features.encode_text(texts, model=tmp_path)
        shutil.copy(model_file(encoder.model, name), tmp_path / name)
    pipeline = make_pipeline(clone(encoder).set_params(model=tmp_path), KNeighborsClassifier(1))
    pipeline.fit(pd.DataFrame({"text": texts}), ["card", "rate"])
    assert pipeline.predict(["euros to dollars", "someone stole it"]).tolist() == ["rate", "card"]
    # Padding, order and a very long neighbour change nothing.
    with pytest.warns(UserWarning, match="1 of 4 texts is longer"):
        together = features.encode_text(["word " * 5000, "", *texts], model=tmp_path)
    np.testing.assert_allclose(together[2:], pipeline[0].transform(texts), atol=1e-5)
    alone = features.encode_text(texts[0])
    np.testing.assert_allclose(normalize(together[2:3]), alone, atol=1e-5)
    with pytest.raises(ValueError, match="number 1 is nan"):
        features.encode_text(["fine", np.nan])
    with pytest.raises(ValueError, match="family bert, not dinov2"):
        features.encode_images([PIXELS], model=tmp_path)


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(OSError, match="to a folder and give that"):
        features.encode_text(["hello"], model="someone/something")
