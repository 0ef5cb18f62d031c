"""Pictures of a fitted model. A function draws on the Axes given, or else on a new figure."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from ._discovery import Discovery
from ._labels import as_labels, check_known
from ._table.layout import clear_bend, positions
from ._tree_picture import Leaf, draw_tree, show_image
from .classifier import OneShotClassifier
from .features._images import Images, as_list
from .table import TableModel

__all__ = ["class_images", "discovery", "graph", "predictions", "reliability", "tree"]

_FITTED, _ADDED, _WRONG = "#333333", "#0072B2", "#D55E00"
_IMAGES_A_ROW, _MOST_IMAGES = 6, 120
_EDGES: dict[str, tuple[str, Any]] = {
    "near-deterministic": (_ADDED, "--"),
    "probabilistic": (_FITTED, "-"),
    "one of several": ("#A6CEE3", "--"),
}


def tree(model: OneShotClassifier, ax: Axes | None = None) -> Axes:
    """The classes under their super-categories, with their rows; those added later are in blue."""
    counts = dict(zip(model.classes_.tolist(), model.class_count_, strict=True))
    fitted = set(model._ledger.label[model._ledger.source >= 0].tolist())
    leaves = [
        Leaf(group, _counted(label, counts[label]), _FITTED if label in fitted else _ADDED)
        for label, group in model.super_categories_.items()
    ]
    return draw_tree(leaves, ax)


def discovery(
    model: OneShotClassifier,
    found: Discovery,
    ax: Axes | None = None,
    *,
    images: Images | None = None,
    texts: Sequence[str] | None = None,
    most: int = 30,
) -> Axes:
    """The new classes, in blue, under their super-categories, beside the known classes there.

    Parameters
    ----------
    images, texts
        One for each row that was sorted. A new class is shown with its most typical ones. Images
        may be paths, Pillow images or arrays.
    most
        Only this many of the largest new classes are drawn.
    """
    pictures, lines = [] if images is None else as_list(images), [] if texts is None else [*texts]
    for given in (pictures, lines):
        if len(given) not in (0, len(found.labels)):
            raise ValueError(f"{len(found.labels)} rows were sorted, but {len(given)} were given.")
    shown = dict(list(found.super_categories.items())[:most])
    known = model.super_categories_ if model.__sklearn_is_fitted__() else {}

    leaves = []
    for group in dict.fromkeys(shown.values()):
        if kin := [str(label) for label in known if known[label] == group]:
            leaves.append(Leaf(group, textwrap.fill(", ".join(kin), 75, max_lines=3), _FITTED))
    for label, group in shown.items():
        name, rows = label if isinstance(label, str) else f"new {label}", found.typical[label]
        text = _counted(name, np.sum(found.labels == label))
        quoted = [textwrap.shorten(lines[row], 75) for row in rows[:2]] if lines else []
        examples = [pictures[row] for row in rows[:6]] if pictures else []
        leaves.append(Leaf(group, "\n    ".join([text, *quoted]), _ADDED, examples))
    ax = draw_tree(leaves, ax, title_for=lambda group: "" if group in known.values() else "new ")
    count = len(found.super_categories)
    title = f"{count:,} new class{'' if count == 1 else 'es'}"
    ax.set_title(title if count <= most else f"The {most} largest of {title}")
    return ax


def _counted(label: Any, rows: int) -> str:
    return f"{label}  ({rows:,} row{'' if rows == 1 else 's'})"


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
    largest = model._ledger.largest_parts()[model.classes_ == label]
    images = model._predictor.portrait(model._ledger.take(largest))

    panels = pyplot.subplots(1, 2, figsize=(5, 2.8), layout="constrained")[1] if ax is None else ax
    for panel, name, image in zip(panels, ("mean", "variance"), images, strict=True):
        spanned = (image - image.min()) / (np.ptp(image) or 1)
        panel.imshow(spanned.reshape(shape), cmap="gray")
        panel.set_title(f"{label}: {name}", parse_math=False)
        panel.set_axis_off()
    return panels


def predictions(
    model: OneShotClassifier, X: ArrayLike, images: Images, y: ArrayLike | None = None
) -> Sequence[Axes]:
    """Up to 120 images on a new figure, each under its predicted label and its probability.

    Parameters
    ----------
    X, images
        Each image's features, and the image: a path, a Pillow image or an array.
    y
        The true labels. A wrong answer is then coloured, and gives the truth.
    """
    pictures = as_list(images)
    if len(pictures) > _MOST_IMAGES:
        raise ValueError(f"At most {_MOST_IMAGES} images can be drawn, not {len(pictures):,}.")
    answers = model.explain(X)
    truths = answers["label"] if y is None else as_labels(y)
    check_consistent_length(answers, pictures, truths)

    columns, rows = min(len(pictures), _IMAGES_A_ROW), -(-len(pictures) // _IMAGES_A_ROW)
    figure = pyplot.figure(figsize=(1.7 * columns, 2.1 * rows), layout="constrained")
    for picture, answer, truth in zip(pictures, answers.itertuples(), truths, strict=True):
        ax, right = figure.add_subplot(rows, columns, len(figure.axes) + 1), answer.label == truth
        show_image(ax, picture)
        lines = [f"{answer.label}, {answer.probability:.0%}", *[f"truly {truth}"] * (not right)]
        title = "\n".join(textwrap.fill(line, 22) for line in lines)
        ax.set_title(title, size=9, color=_FITTED if right else _WRONG, parse_math=False)
    return figure.axes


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
    drawn = model._posterior.linked(threshold)
    linked = drawn | drawn.T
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
