"""Discovery beside the classes of a fitted model."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr, expit, softmax

from .._conjugate import ConjugatePredictor
from .._labels import new_labels, unused_numbers
from .._ledger import Ledger
from .._metric import MetricPredictor
from .._moments import Moments
from .._padding import row_chunks
from ..hierarchy import Prior
from .chain import Plan, Settings, sample
from .consensus import consensus
from .plans import NestedPlan, SoftenedPlan
from .result import Discovery, named


def discover_beside(
    x: np.ndarray,
    predictor: MetricPredictor | ConjugatePredictor,
    ledger: Ledger,
    tree: dict[Any, Hashable],
    group_names: Sequence[Hashable],
    prior: Prior,
    settings: Settings,
) -> Discovery:
    """Sort rows among the ledger's classes, which `tree` places, and new ones."""
    parts = ledger.take(ledger.moments.size > 0)
    parent, groups = pd.factorize(np.array([tree[name] for name in parts.label.tolist()], object))
    rows = np.concatenate([predictor.embed(x[rows]).astype(np.float32) for rows in row_chunks(x)])
    plan: Plan
    if isinstance(predictor, MetricPredictor):
        plan = _fitted_plan(predictor, parts, rows, settings.granularity)
        rows, known = _evened(predictor, rows, parts.moments)
    else:
        plan, known = NestedPlan(prior), parts.moments
    draws = sample(plan, rows, known, parent, settings)
    found = consensus(draws, len(parent), len(groups))

    new_groups = itertools.islice(unused_numbers([*group_names, *groups]), len(found.parent))
    labels = parts.label
    if len(found.parent):
        labels = np.concatenate([labels, new_labels(ledger.label, len(found.parent))])
    return named(found, rows, labels, [*groups, *new_groups])


def _fitted_plan(
    predictor: MetricPredictor, parts: Ledger, rows: np.ndarray, granularity: float
) -> SoftenedPlan:
    score, sizes = predictor.scorer(parts), np.zeros(len(parts.label))
    for chunk in row_chunks(rows, most=1024):
        scores = score(rows[chunk])
        sizes += expit(-predictor.novelty(scores, parts.moments.size)) @ softmax(scores, 1)
    return SoftenedPlan(
        group_share=float(expit(predictor.constants.group_share)),
        temperature=max(1, float(np.exp(-predictor.constants.scale))),
        within=1,
        signal=float(predictor.metric.signal),
        split_gain=float(predictor.split_gain),
        # The geometric mean over rows, on which classes that the pile lacks have no effect.
        expected_size=np.exp(-entr(sizes).sum() / max(sizes.sum(), 1)),
        granularity=granularity,
    )


def _evened(
    predictor: MetricPredictor, rows: np.ndarray, known: Moments
) -> tuple[np.ndarray, Moments]:
    """Features scaled toward equal variance within classes, as far as calibration trusts that."""
    scatter, trust = known.scatter.sum(0) + 1e-12, expit(predictor.constants.within_trust)
    precision = 1 / (1 + trust * (scatter / scatter.mean() - 1))
    precision /= np.average(precision, weights=scatter)
    weight = np.sqrt(precision)
    evened = Moments(known.size, known.mean * weight, known.scatter * precision)
    return rows * weight.astype(np.float32), evened
