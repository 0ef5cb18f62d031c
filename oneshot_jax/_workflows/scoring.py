"""How well a saved model does on labelled inputs that it has not seen."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..classifier import OneShotClassifier

_THRESHOLDS = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


class Scores(NamedTuple):
    answers: pd.DataFrame
    """What `explain` gives, with the `truth` and whether the model has that class."""

    @classmethod
    def of(cls, model: OneShotClassifier, x: Any, labels: list[Any]) -> "Scores":
        answers = model.explain(x).assign(truth=labels)
        is_known = answers.truth.isin(model.classes_.tolist())
        if not is_known.any():
            raise ValueError(
                f"None of these labels is among the model's classes. One is {labels[0]!r}."
            )
        return cls(answers.assign(is_known=is_known, right=answers.label == answers.truth))

    def by_class(self) -> pd.DataFrame:
        """The worst first. A class that the model lacks has no accuracy, and should be novel."""
        answers = self.answers.assign(novel=self.answers.novelty > 0.5)
        table = answers.groupby("truth").agg(
            inputs=("right", "size"), accuracy=("right", "mean"), novel=("novel", "mean")
        )
        table["accuracy"] = table.accuracy.where(answers.groupby("truth").is_known.all())
        table.insert(2, "precision", answers.groupby("label").right.mean())
        commonest = self.by_confusion().astype(object).drop_duplicates("label").set_index("label")
        table["mistaken_for"] = commonest.mistaken_for
        return table.sort_values("accuracy", kind="stable").reset_index(names="label")

    def by_confusion(self) -> pd.DataFrame:
        """The commonest first, with the share of the true class's inputs that each takes."""
        wrong = self.answers[~self.answers.right]
        table = wrong.groupby(["truth", "label"]).size().reset_index()
        table.columns = ["label", "mistaken_for", "inputs"]
        table["share"] = table.inputs / table.label.map(self.answers.truth.value_counts())
        return table.sort_values("inputs", ascending=False, kind="stable", ignore_index=True)

    def by_threshold(self) -> pd.DataFrame:
        """What `predict --threshold` would give. An answer about an unknown class is wrong."""
        answered = [self.answers.probability >= threshold for threshold in _THRESHOLDS]
        columns = {
            "threshold": _THRESHOLDS,
            "answered": list(map(np.mean, answered)),
            "accuracy": [self.answers.right[rows].mean() for rows in answered],
        }
        return pd.DataFrame(columns)

    def summary(self) -> list[str]:
        known, others = (self.answers[self.answers.is_known == flag] for flag in (True, False))
        lines = [f"{known.right.mean():.1%} of {len(known):,} inputs of known classes are right."]
        if len(others):
            lines.append(
                f"Another {len(others):,} are of classes that the model lacks. It finds "
                f"{np.mean(others.novelty > 0.5):.0%} of them novel, and "
                f"{np.mean(known.novelty > 0.5):.0%} of the rest."
            )
        for row in self.by_threshold().query("threshold in (0.5, 0.9)").dropna().itertuples():
            lines.append(
                f"With --threshold {row.threshold} it answers {row.answered:.0%} of all the "
                f"inputs, and {row.accuracy:.1%} of those answers are right."
            )
        confusions = self.by_confusion()[:5]
        lines += ["The commonest confusions:"] * (len(confusions) > 0)
        return lines + [
            f"  {row.label} is taken for {row.mistaken_for}: {row.inputs:,}"
            for row in confusions.itertuples()
        ]
