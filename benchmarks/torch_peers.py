"""The peers of `benchmarks.tuning`, which runs this file in a Python that has SetFit.

It reads its task's data as JSON from standard input, and prints its figures as JSON.
"""

import json
import sys
import tempfile
import time
from typing import Any

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def encode(texts: list[str]) -> dict[str, float]:
    from sentence_transformers import SentenceTransformer

    model, seconds = SentenceTransformer(MODEL), []
    for _ in range(3):
        began = time.monotonic()
        model.encode(texts)
        seconds.append(time.monotonic() - began)
    return {"sentence_transformers": min(seconds)}


def setfit(train: Any, test: Any, seed: int, seconds: float) -> dict[str, float]:
    """With its defaults, and as many steps as fit the time at the pace of a short training."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    def trained(steps: int) -> tuple[Any, float]:
        model = SetFitModel.from_pretrained(MODEL)
        with tempfile.TemporaryDirectory() as folder:
            settings = TrainingArguments(
                folder, max_steps=steps, seed=seed, save_strategy="no", report_to="none"
            )
            trainer = Trainer(model, settings, train_dataset=Dataset.from_dict(train))
            began = time.monotonic()
            trainer.train_embeddings(train["text"], train["label"], args=settings)
            taken = time.monotonic() - began
            trainer.train_classifier(train["text"], train["label"], args=settings)
        return model, taken

    steps = int(20 * seconds / trained(20)[1])
    model, taken = trained(steps)
    right = [a == b for a, b in zip(model.predict(test["text"]), test["label"], strict=True)]
    return {
        "setfit": float(sum(right) / len(right)),
        "setfit_steps": steps,
        "setfit_seconds": taken,
    }


if __name__ == "__main__":
    print(json.dumps({"encode": encode, "setfit": setfit}[sys.argv[1]](**json.load(sys.stdin))))
