"""Vectors of the texts and images, from the project's own encoders.

The published figures were measured on the vectors that `legacy` gives.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oneshot_jax import features

TEXTS_AN_INTENT, HWU_TEXTS_AN_INTENT, CIFAR_IMAGES_A_CLASS = 60, 45, 40


def _intents(texts: pd.Series, intents: ArrayLike, most: int) -> dict[str, np.ndarray]:
    """The vectors of at most so many random texts of each intent."""
    names, labels = np.unique(np.asarray(intents, str), return_inverse=True)
    rng, each = np.random.default_rng(0), (np.flatnonzero(labels == k) for k in range(len(names)))
    rows = np.concatenate([rng.permutation(own)[:most] for own in each])
    vectors = features.encode_text(texts.iloc[rows], legacy=True)
    return {"features": vectors.astype(np.float16), "labels": labels[rows], "label_names": names}


def banking77(path: Path) -> dict[str, np.ndarray]:
    table = pd.read_csv(path, keep_default_na=False)
    return _intents(table["text"], table["category"], TEXTS_AN_INTENT)


def hwu64(texts: Path, labels: Path) -> dict[str, np.ndarray]:
    lines, intents = (path.read_text("utf-8").splitlines() for path in (texts, labels))
    return _intents(pd.Series(lines), intents, HWU_TEXTS_AN_INTENT)


def flavia(path: Path) -> dict[str, np.ndarray]:
    """The leaves' measurements in their own units. No encoder is involved."""
    table = pd.read_csv(path, index_col=0)
    labels, names = pd.factorize(table["species"])
    values = table.select_dtypes("number").to_numpy(np.float32)
    return {"features": values, "labels": labels, "label_names": np.asarray(names, str)}


def off_topic() -> dict[str, np.ndarray]:
    """Model-written sentences that have nothing to do with banking."""
    texts = Path(__file__).with_name("off_topic.txt").read_text("utf-8").splitlines()
    vectors = features.encode_text(texts, legacy=True)
    return {"features": vectors.astype(np.float16), "labels": np.zeros(len(texts), np.int64)}


def cifar100(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as file:
        labels = file["labels"]
        classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
        rows = np.concatenate([own[:CIFAR_IMAGES_A_CLASS] for own in classes])
        return {
            "features": features.encode_images(file["images"][rows], legacy=True).astype(
                np.float16
            ),
            "labels": labels[rows],
            "label_names": file["label_names"],
            "coarse_labels": file["coarse_labels"][rows],
        }


def msrc(folder: Path) -> dict[str, np.ndarray]:
    paths = sorted(folder.glob("*/*.jpg"))
    names, labels = np.unique([path.parent.name for path in paths], return_inverse=True)
    vectors = features.encode_images(paths, legacy=True)
    return {"features": vectors.astype(np.float16), "labels": labels, "label_names": names}
