"""What tuning an encoder gains, and what it costs new classes.

    python -m benchmarks.tuning few [SET ...] [SEED ...]      ten texts a class
    python -m benchmarks.tuning splits [SET ...] [SEED ...]   the splits of yardsticks/vectors.py
    python -m benchmarks.tuning speed                         encoding, without compiling

If ONESHOT_TORCH_PYTHON names a Python that has SetFit, `few` and `speed` run the peers in it.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone

from benchmarks import data
from benchmarks.yardsticks import vectors
from oneshot_jax import OneShotClassifier
from oneshot_jax.data import load_images
from oneshot_jax.features import ConvEncoder, ImageEncoder, TextEncoder, encode_text

_TEXT_FILES = {"banking77": "text/banking77_train.csv", "hwu64": "text/hwu64.csv"}


def _texts(file: str) -> pd.DataFrame:
    return pd.read_csv(data.path(file), keep_default_na=False).set_axis(["text", "label"], axis=1)


def _peer(task: str, **given: Any) -> Any:
    if not (python := os.environ.get("ONESHOT_TORCH_PYTHON")):
        return None
    command = [python, Path(__file__).with_name("torch_peers.py"), task]
    run = subprocess.run(
        command, input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(run.stdout.splitlines()[-1])


def few(name: str, seed: int) -> dict[str, Any]:
    """Banking77 has its official test set. HWU64 is tested on the texts that were not drawn."""
    table = _texts(_TEXT_FILES[name]).sample(frac=1, random_state=seed)
    is_drawn = table.groupby("label").cumcount() < 10
    train = table[is_drawn]
    test = _texts("text/banking77_test.csv") if name == "banking77" else table[~is_drawn]
    found: dict[str, Any] = {}
    for kind, tune in (("frozen", False), ("tuned", True)):
        began, encoder = time.monotonic(), TextEncoder(tune=tune, random_state=seed)
        model = OneShotClassifier(encoder=encoder).fit(train.text, train.label)
        found[f"{kind}_seconds"] = time.monotonic() - began
        proba = model.predict_proba(test.text)
        is_right = model.classes_[proba.argmax(1)] == test.label.to_numpy()
        found |= {
            kind: is_right.mean(),
            f"{kind}_ece": vectors.calibration_error(proba.max(1), is_right),
        }
    print(model.encoder_.history_, file=sys.stderr)
    given = {"train": train.to_dict("list"), "test": test.to_dict("list"), "seed": seed}
    return found | (_peer("setfit", **given, seconds=found["tuned_seconds"]) or {})


def _inputs(name: str) -> tuple[Any, np.ndarray, Any]:
    """The inputs behind one of the yardstick's sets, their labels, and the encoder to train."""
    if name in _TEXT_FILES:
        table = _texts(_TEXT_FILES[name]).sample(frac=1, random_state=0).groupby("label").head(60)
        return table.text.to_numpy(), table.label.to_numpy(), TextEncoder(tune=True)
    source, most, encoder = {
        "msrc": ("msrc_v2", 60, ImageEncoder(tune=True)),
        "cifar100": ("cifar100_subset.npz", 40, ImageEncoder(tune=True)),
        "mnist": ("mnist_test.npz", 150, ConvEncoder()),
        "omniglot": ("omniglot_background.npz", 20, ConvEncoder()),
    }[name]
    images, labels = load_images(data.path(f"images/{source}"))
    y = pd.Series(pd.factorize(labels)[0])
    is_used = ((y.groupby(y).cumcount() < most) & (y < 150)).to_numpy()
    return np.asarray(images)[is_used], labels[is_used], encoder


def splits(name: str, seed: int) -> dict[str, Any]:
    """Beside the frozen encoder; or beside pixels, for an encoder that learns from scratch."""
    inputs, labels, encoder = _inputs(name)
    rows = vectors.split(np.arange(len(labels)), labels, seed)
    if isinstance(encoder, ConvEncoder):
        frozen = vectors.glyphs(inputs) if name == "omniglot" else inputs.reshape(len(inputs), -1)
    else:
        frozen = clone(encoder).set_params(tune=False).transform(inputs)
    found = {}
    for kind, x, used in (("frozen", frozen, None), ("tuned", inputs, encoder)):
        model = OneShotClassifier(encoder=used).fit(x[rows.x], rows.y)
        model.partial_fit(x[rows.x_new], rows.y_new)
        test = x[rows.x_test] if used is None else model.encoder_.transform(x[rows.x_test])
        novelty, is_unseen = model.novelty_score(test), rows.y_test > rows.y_new.max()
        # At the share of unseen rows that the test has.
        chance = expit(novelty + np.log(9 * is_unseen.sum() / (~is_unseen).sum()))
        figures = vectors.figures(rows, model.predict_log_proba(test), novelty)
        figures["novelty_ece"] = vectors.calibration_error(chance, is_unseen)
        found |= {f"{kind}_{key}": value for key, value in figures.items()}
    print(model.encoder_.history_, file=sys.stderr)
    return found


def speed() -> None:
    short = _texts("text/banking77_test.csv").text.tolist()
    long = [" ".join(short[start : start + 10]) for start in range(0, 2000, 10)]
    for name, texts in (("short", short), ("long", long)):
        seconds = []
        for _ in range(3):
            began = time.monotonic()
            encode_text(texts)
            seconds.append(time.monotonic() - began)
        print(name, {"ours": min(seconds)} | (_peer("encode", texts=texts) or {}), flush=True)


def main() -> None:
    task, *rest = sys.argv[1:] or ["few"]
    if task == "speed":
        return speed()
    measure: Callable[[str, int], dict[str, Any]] = {"few": few, "splits": splits}[task]
    for name in [word for word in rest if not word.isdigit()] or _TEXT_FILES:
        for seed in [int(word) for word in rest if word.isdigit()] or vectors.SEEDS:
            found = "  ".join(f"{key} {value:.3f}" for key, value in measure(name, seed).items())
            print(f"{name} seed {seed}: {found}", flush=True)


if __name__ == "__main__":
    main()
