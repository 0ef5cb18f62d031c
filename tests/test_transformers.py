"""Any scikit-learn transformer can be the encoder, and ours behave as theirs do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from oneshot_jax import OneShotClassifier, load
from oneshot_jax.features import ImageEncoder, TextEncoder, TextureEncoder
from tests.networks.make import HERE

TEXTS, LABELS = ["my card is lost", "what is the euro rate"], ["card", "rate"]


@pytest.mark.slow
def test_a_transformer_gives_what_a_pipeline_would(digits, tmp_path):
    model = OneShotClassifier(encoder=PCA(12, random_state=0)).fit(digits.x, digits.y)
    pipeline = make_pipeline(PCA(12, random_state=0), OneShotClassifier()).fit(digits.x, digits.y)
    expected = pipeline.predict_proba(digits.x_test)
    np.testing.assert_allclose(model.predict_proba(digits.x_test), expected, atol=1e-6)
    assert not hasattr(model.encoder, "components_")
    model.partial_fit(digits.x_pool[digits.y_pool == 9][:3], [9] * 3)
    assert 9 in pickle.loads(pickle.dumps(model)).predict(digits.x_test)
    with pytest.raises(ValueError, match="cannot hold a PCA"):
        model.save(tmp_path / "model")
    assert len(OneShotClassifier(encoder=PCA(12)).suggest(digits.x, 3)) == 3


def test_sparse_vectors_and_fitted_transformers_are_taken():
    encoder = make_pipeline(TfidfVectorizer(), "passthrough", Normalizer())
    model = OneShotClassifier(encoder=encoder).fit(TEXTS, LABELS)
    assert model.predict(["euro", "lost card"]).tolist() == ["rate", "card"]
    fitted = TfidfVectorizer().fit([*TEXTS, "close this account"])
    for encoder in (fitted, FrozenEstimator(fitted)):
        model = OneShotClassifier(encoder=encoder).fit(TEXTS, LABELS)
        assert model.partial_fit(["close account"], ["closing"]).predict(["close"]) == ["closing"]
    for encoder in (PCA, "texture", len):
        with pytest.raises(TypeError, match="scikit-learn transformer"):
            OneShotClassifier(encoder=encoder).fit(TEXTS, LABELS)


@pytest.mark.slow
def test_a_transformer_that_learns_from_labels_does_not_make_the_model_too_sure():
    rng, y = np.random.default_rng(0), np.arange(3000) % 5
    x = rng.normal(size=(len(y), 150)) + np.eye(5, 150)[y]
    excess = []
    for model in (
        OneShotClassifier(encoder=LinearDiscriminantAnalysis()),
        make_pipeline(LinearDiscriminantAnalysis(), OneShotClassifier()),
    ):
        proba = model.fit(x[:400], y[:400]).predict_proba(x[400:])
        excess.append(proba.max(1).mean() - np.mean(proba.argmax(1) == y[400:]))
    # Calibration has 80 rows here, whose accuracy has a standard error of 0.055.
    assert abs(excess[0]) < 0.11 < 0.2 < excess[1]


def test_our_encoders_name_their_features(tmp_path):
    table = pd.DataFrame({"text": TEXTS, "amount": [1.0, 2.0]}, index=[7, 9])
    encoder = TextEncoder(HERE / "xlm-roberta")
    for column in ("text", ["text"]):
        joined = make_column_transformer((encoder, column), remainder="passthrough")
        found = joined.set_output(transform="pandas").fit_transform(table)
        assert found.index.tolist() == [7, 9]
        assert found.columns[4:].tolist() == ["textencoder__textencoder4", "remainder__amount"]
    np.testing.assert_array_equal(found.iloc[:, :5], encoder.transform(TEXTS))
    assert ImageEncoder(HERE / "vit").get_feature_names_out()[-1] == "imageencoder7"
    assert len(TextureEncoder().get_feature_names_out()) == 46_875

    framed = FrozenEstimator(encoder.set_output(transform="pandas"))
    OneShotClassifier(encoder=framed).fit(TEXTS, LABELS).save(tmp_path / "model")
    assert load(tmp_path / "model").predict(TEXTS).tolist() == LABELS
