"""Real data for the benchmarks and tests, from a folder that is not part of the project.

The folder is `$ONESHOT_SHARED`, or `shared` beside the checkout.
docs/benchmarks.md gives its layout.
"""

import functools
import importlib
import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

_SHARED = Path(os.environ.get("ONESHOT_SHARED", Path(__file__).resolve().parents[2] / "shared"))
FOLDER = _SHARED / "data"


@functools.cache
def yardstick(name: str = "vectors") -> ModuleType:
    """A module that splits the data sets and holds the peers."""
    sys.path.append(str(_SHARED / "yardsticks"))
    return importlib.import_module(name)


def table(name: str) -> pd.DataFrame:
    """A table by its name or its path, as text. Empty cells are gaps."""
    path = FOLDER / (
        f"networks/{name}.csv.gz" if name.startswith("alarm") else f"tables/{name}.csv"
    )
    return pd.read_csv(
        path if path.exists() else name, dtype=str, keep_default_na=False, na_values=""
    )


def alarm_edges() -> set[tuple[str, str]]:
    """The parent and child of each edge of the network that the ALARM tables were drawn from."""
    text = (FOLDER / "networks/alarm.bif").read_text("utf-8")
    families = re.findall(r"probability \( (\w+) \| ([^)]*) \)", text)
    return {(parent, child) for child, parents in families for parent in parents.split(", ")}


def read_json(path: str) -> Any:
    return json.loads((_SHARED / path).read_text("utf-8"))


def mnist(split: str, per_class: int, seed: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Pixels and labels: each digit's first images, or with a seed a random sample."""
    with np.load(FOLDER / f"images/mnist_{split}.npz") as file:
        images, labels = file["images"], file["labels"].astype(int)
    order = (
        np.arange(len(labels))
        if seed is None
        else np.random.default_rng(seed).permutation(len(labels))
    )
    rows = np.concatenate([order[labels[order] == digit][:per_class] for digit in range(10)])
    return images[rows].reshape(len(rows), -1) / 255, labels[rows]


def embeddings(name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(FOLDER / f"embeddings/{name}.npz") as file:
        return file["features"].astype(float), file["labels"].astype(int)


def cifar_superclasses() -> np.ndarray:
    """The superclass of each of CIFAR-100's classes."""
    with np.load(FOLDER / "embeddings/cifar100_dinov2.npz") as file:
        return file["coarse_labels"][np.unique(file["labels"], return_index=True)[1]]
