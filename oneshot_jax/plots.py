"""Pictures of a fitted model. Each function draws on the Axes given, or on a new figure."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from ._labels import as_labels, check_known
from ._table.layout import clear_bend, positions
from .classifier import OneShotClassifier
from .table import TableModel

__all__ = ["class_images", "graph", "reliability", "tree"]

_FITTED, _ADDED = "#333333", "#0072B2"
_EDGES: dict[str, tuple[str, Any]] = {
    "near-deterministic": (_ADDED, "--"),
    "probabilistic": (_FITTED, "-"),
    "one of several": ("#A6CEE3", "--"),
}


def tree(model: OneShotClassifier, ax: Axes | None = None) -> Axes:
    """The classes under their super-categories, with their rows; those added later are in blue."""
    groups = model.super_categories_
    counts = dict(zip(model.classes_.tolist(), model.class_count_, strict=True))
    fitted = set(model._ledger.label[model._ledger.source >= 0].tolist())
    names = list(dict.fromkeys(groups.values()))
    if ax is None:
        height = 0.4 + 0.21 * (len(groups) + len(names) / 2)
        ax = pyplot.subplots(figsize=(7, max(height, 2)), layout="constrained")[1]

    top, middles = 0.0, []
    for name in names:
        members = [label for label, group in groups.items() if group == name]
        places = top + np.arange(len(members))
        top, middle = places[-1] + 1.5, places.mean()
        middles.append(middle)
        ax.plot([0, 1.6], [middle, middle], [1.6, 1.6], places[[0, -1]], color="0.6")
        ax.hlines(places, 1.6, 2, color="0.6")
        title = name if isinstance(name, str) else f"group {name}"
        ax.text(
            0.8, middle, title, ha="center", va="center", backgroundcolor="white", parse_math=False
        )
        for label, place in zip(members, places, strict=True):
            colour = _FITTED if label in fitted else _ADDED
            text = f"{label}  ({counts[label]:,} row{'' if counts[label] == 1 else 's'})"
            ax.text(2.05, place, text, va="center", color=colour, parse_math=False)
    ax.vlines(0, middles[0], middles[-1], color="0.6")
    ax.set(xlim=(-0.1, 5), ylim=(top - 0.5, -1))
    ax.set_axis_off()
    return ax


def class_images(
    model: OneShotClassifier,
    label: Any,
    shape: tuple[int, ...] | None = None,
    ax: Sequence[Axes] | None = None,
) -> Sequence[Axes]:
    """A class's mean and its metric as images: Salakhutdinov et al. (2010), figure 2.

    The metric is drawn as each feature's variance. White pixels vary most, and count least.

    Parameters
    ----------
    label
        The class. A merged class is drawn by its largest part.
    shape
        (height, width) or (height, width, 3) of the images whose pixels are the features. By
        default they are taken to be square and grey.
    ax
        Two Axes, for the mean and for the variance.
    """
    check_known([label], model.classes_[model.class_count_ > 0])
    features = model.n_features_in_
    shape = (math.isqrt(features),) * 2 if shape is None else tuple(shape)
    if math.prod(shape) != features or len(shape) < 2 or shape[2:] not in ((), (1,), (3,)):
        raise ValueError(f"{features} features do not make an image of shape {shape}. Pass shape=.")
    ledger = model._ledger
    largest = np.argmax(ledger.moments.size * (ledger.label == label))
    images = model._predictor.portrait(ledger.take(np.array([largest])))

    panels = pyplot.subplots(1, 2, figsize=(5, 2.8), layout="constrained")[1] if ax is None else ax
    for panel, name, image in zip(panels, ("mean", "variance"), images, strict=True):
        spanned = (image - image.min()) / (np.ptp(image) or 1)
        panel.imshow(spanned.reshape(shape), cmap="gray")
        panel.set_title(f"{label}: {name}", parse_math=False)
        panel.set_axis_off()
    return panels


def reliability(
    model: OneShotClassifier, X: ArrayLike, y: ArrayLike, ax: Axes | None = None
) -> Axes:
    """How often the model is right, against how sure it is, on labelled rows that it has not seen.

    Rows of unknown classes are left out. A marker's area follows its number of rows.
    """
    labels, probabilities = as_labels(y), model.predict_proba(X)
    check_consistent_length(probabilities, labels)
    known = np.isin(labels, model.classes_)
    if not known.any():
        raise ValueError("None of these labels is among the model's classes.")
    confidence = probabilities.max(1)[known]
    right = (model.classes_[probabilities.argmax(1)] == labels)[known]
    bins = np.unique(np.minimum(confidence * 10, 9).astype(int), return_inverse=True)[1]
    size = np.bincount(bins)
    stated, observed = np.bincount(bins, confidence) / size, np.bincount(bins, right) / size

    if ax is None:
        ax = pyplot.subplots(figsize=(4.5, 4.5), layout="constrained")[1]
    ax.plot([0, 1], [0, 1], "--", color="0.6")
    ax.plot(stated, observed, color=_ADDED)
    ax.scatter(stated, observed, 10 + 300 * size / size.max(), _ADDED, clip_on=False, zorder=3)
    error = np.average(np.abs(stated - observed), weights=size)
    ax.set(xlim=(0, 1.04), ylim=(0, 1.04), aspect=1, title=f"Calibration error {error:.3f}")
    ax.set(xlabel="Probability of the predicted class", ylabel="Share predicted correctly")
    return ax


def graph(model: TableModel, ax: Axes | None = None, threshold: float = 0.5) -> Axes:
    """Which columns depend on which: Maas and Kemp (2009), figure 2.

    Two columns are joined if an edge between them has at least the probability `threshold`. The
    line is dashed if the edge is probably near-deterministic, and has an arrow if one direction is
    at least twice as probable as the other. A column that any of several others would determine
    gets a faint line from the most probable of them.
    """
    if not 0 < threshold <= 1:
        raise ValueError(f"threshold must be above 0 and at most 1, not {threshold!r}.")
    edges = model.edge_probabilities_
    names, forward = [str(name) for name in edges], edges.to_numpy()
    either, firm = forward + forward.T, model._posterior.edges(model._posterior.determinism)
    linked = either >= threshold - 1e-9
    drawn = linked & (np.triu(forward >= forward.T, 1) | np.tril(forward > forward.T, -1))
    for child, shared in enumerate((firm * ~linked).T):
        if shared.sum() >= threshold and not drawn[child, shared.argmax()]:
            drawn[shared.argmax(), child] = True

    places, widths = positions(drawn), np.array([0.2 + 0.08 * len(name) for name in names])
    (layers, rows), inches = places.max(0) + 1, np.array([0.7 + widths.max(), -0.8])
    if ax is None:
        size = (max(6, layers * inches[0]), 0.8 * (rows + 1.4))
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": _FITTED}
    boxes = [
        ax.text(x, y, name, ha="center", va="center", size=9, bbox=box, parse_math=False)
        for (x, y), name in zip(places, names, strict=True)
    ]
    room, key = np.column_stack([widths / 2 + 0.05, np.full(len(names), 0.2)]), {}
    for parent, child in zip(*np.nonzero(drawn), strict=True):
        is_firm = firm[parent, child] + firm[child, parent] > either[parent, child] / 2
        kind = "near-deterministic" if is_firm else "probabilistic"
        kind = kind if linked[parent, child] else "one of several"
        colour, dashes = _EDGES[kind]
        key[kind] = Line2D([], [], color=colour, linestyle=dashes, label=kind)
        style = {
            "arrowstyle": "-|>" if forward[parent, child] >= 2 * forward[child, parent] else "-",
            "linestyle": dashes,
            "color": colour,
            "connectionstyle": f"arc3,rad={clear_bend(places * inches, room, parent, child)}",
            "patchA": boxes[parent].get_bbox_patch(),
            "patchB": boxes[child].get_bbox_patch(),
        }
        ax.annotate("", tuple(places[child]), tuple(places[parent]), arrowprops=style, zorder=4)
    if key:
        ax.legend(handles=list(key.values()), loc="lower center", ncols=3, frameon=False)
    ax.set(xlim=(-0.5, layers - 0.5), ylim=(rows + 0.4, -1))
    ax.set_axis_off()
    return ax
