"""The diagnosis of a classifier."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from .. import hierarchy
from .._core import evenly_spaced
from ..classifier import FittedClassifier, MetricPredictor, chosen_features, classifier_draws
from ._figure import PlotData
from ._nuts import compared, hierarchy_nuts, run_mcmc
from ._report import Diagnosis, Finding, agreement, coverage, mixing, summarised

_FEATURES, _TREES_APART = 8, 0.3
_SMALL = 2000  # classes x features
_NUTS_CLASSES, _NUTS_FEATURES = 10, 4


def diagnose_classifier(
    fitted: FittedClassifier, chains: int, draws: int, with_nuts: bool, seed: int
) -> Diagnosis:
    # A small problem's trees are less sharply apart, and its sweeps are cheap.
    thin = 3 if fitted.training.moments.mean.size < _SMALL else 1
    data = classifier_draws(fitted, chains, draws, max(200, draws // 2), thin, _FEATURES, seed)
    values = {name: x.to_numpy() for name, x in data["posterior"].data_vars.items()}
    labels = data["posterior"]["class"].to_numpy().tolist()
    together, groups = values.pop("together").mean(1), values.pop("num_groups")
    tree = _tree(together, groups, labels, bool(fitted.training.learns_tree))
    summary = summarised(values)
    advice = "Run more draws." if tree.passed else "Different trees are enough to cause that."

    # One row has no variance to check.
    sizes = evenly_spaced(fitted.training.moments.size, len(labels))
    observed, replicated = (
        np.concatenate(
            [
                group["sample_mean"].to_numpy(),
                group["sample_variance"].to_numpy()[..., sizes > 1, :],
            ],
            -2,
        )
        for group in (data["observed_data"], data["posterior_predictive"])
    )
    observed, replicated = observed.ravel(), replicated.reshape(-1, observed.size)
    findings = [
        tree,
        mixing(summary, advice),
        coverage(observed, replicated, "classes' means and variances"),
    ]
    comparison = None
    if with_nuts:
        comparison, finding = _against_nuts(fitted, seed)
        findings.append(finding)
    findings.append(_scope(fitted, values["mean"].shape[-2:]))

    worst = summary.r_hat.drop("log_joint").idxmax()
    traces = {
        "log_joint": values["log_joint"],
        "num_groups": groups,
        f"{worst}, at its worst": values[worst].reshape(chains, draws, -1)[
            ..., summary.element[worst]
        ],
    }
    pairs = pd.DataFrame(np.ptp(together, axis=0), labels, labels)
    shown = PlotData(
        traces, pairs, "sharing a group", observed, replicated, "classes' means and variances"
    )
    return Diagnosis(findings, summary.drop(columns="element"), data, comparison, shown)


def _scope(fitted: FittedClassifier, recorded: tuple[int, ...]) -> Finding:
    """A verdict on the sampler is easily taken for one on the predictions."""
    text = (
        "These checks are of the sampler of the tree, on the {} classes and {} features that the "
        "fit saw, of which {} and {} were recorded. ".format(
            *fitted.training.moments.mean.shape, *recorded
        )
    )
    if isinstance(fitted.predictor, MetricPredictor):
        text += (
            "Predictions take only the tree from it. The metric and its calibration are not "
            "sampled, and are not checked here; nor are later edits."
        )
    else:
        text += "Predictions use one of its draws. Their accuracy and later edits are not checked."
    return Finding("Scope", None, f"{text} Judge the predictions on rows that were held out.")


def _tree(together: np.ndarray, groups: np.ndarray, labels: list, is_learned: bool) -> Finding:
    if not is_learned:
        return Finding("Tree", True, "It was given.")
    gap, means = np.ptp(together, axis=0), groups.mean(1)
    counts = ", ".join(f"{mean:.1f}" for mean in means)
    if gap.max() <= _TREES_APART and np.ptp(means) <= max(0.5, groups.std(1).mean()):
        return Finding("Tree", True, f"The chains agree on it. They average {counts} groups.")
    first, second = np.unravel_index(gap.argmax(), gap.shape)
    shares = together[:, first, second]
    is_stuck = np.minimum(shares, 1 - shares).max() < 0.02
    return Finding(
        "Tree",
        False,
        f"The chains {'are stuck on different trees' if is_stuck else 'change trees too seldom'}. "
        f"They average {counts} groups, and disagree on {np.triu(gap > _TREES_APART).sum()} pairs "
        f"of classes, most on {labels[first]!r} and {labels[second]!r}. Read super_categories_ as "
        f"one plausible tree, or give your own.{'' if is_stuck else ' More draws may settle it.'}",
    )


def _against_nuts(fitted: FittedClassifier, seed: int) -> tuple[pd.DataFrame, Finding]:
    size, mean, scatter = fitted.training.moments
    classes = evenly_spaced(np.arange(len(size)), _NUTS_CLASSES)
    cells = np.ix_(classes, chosen_features(fitted.training.moments, _NUTS_FEATURES))
    stats = hierarchy.ClassStats(
        *(jnp.asarray(x, float) for x in (size[classes], mean[cells], scatter[cells]))
    )
    args = stats, jax.tree.map(float, fitted.prior), np.asarray(fitted.state.parent)[classes]
    gibbs = run_mcmc(hierarchy.GibbsKernel(), seed, 4, 500, 1000, *args, thin=5)
    reference = run_mcmc(hierarchy_nuts(), seed, 4, 500, 1000, *args)
    table = compared(gibbs.draws, reference.draws)
    what = "{} classes x {} features with the fitted tree".format(*stats.mean.shape)
    return table, agreement(table, reference.divergences, what)
