"""Pictures of a classifier."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from ..classifier import Discovery, OneShotClassifier, as_labels, check_known, classifier_record
from ..data import Images, as_list
from ._colours import BLUE, INK, ORANGE
from ._tree import Leaf, draw_tree, show_image

_IMAGES_A_ROW, _MOST_IMAGES = 6, 120
_NOVELTY_WORTH_SHOWING = 0.2


def tree(model: OneShotClassifier, ax: Axes | None = None) -> Axes:
    """The classes under their super-categories, with their rows; those added later are in blue."""
    fitted = classifier_record(model)
    counts = dict(zip(fitted.classes.tolist(), fitted.class_counts, strict=True))
    original = set(fitted.prototypes.label[fitted.prototypes.source >= 0].tolist())
    leaves = [
        Leaf(group, _counted(label, counts[label]), INK if label in original else BLUE)
        for label, group in fitted.super_categories().items()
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
            leaves.append(Leaf(group, textwrap.fill(", ".join(kin), 75, max_lines=3), INK))
    for label, group in shown.items():
        name, rows = label if isinstance(label, str) else f"new {label}", found.typical[label]
        text = _counted(name, np.sum(found.labels == label))
        quoted = [textwrap.shorten(lines[row], 75) for row in rows[:2]] if lines else []
        examples = [pictures[row] for row in rows[:6]] if pictures else []
        leaves.append(Leaf(group, "\n    ".join([text, *quoted]), BLUE, examples))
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
        The class. A merged class is drawn by its largest prototype.
    shape
        (height, width) or (height, width, 3) of the images whose pixels are the features. By
        default they are taken to be square and grey.
    ax
        Two Axes, for the mean and for the variance.
    """
    fitted = classifier_record(model)
    check_known([label], fitted.classes[fitted.class_counts > 0])
    features = fitted.features
    shape = (math.isqrt(features),) * 2 if shape is None else tuple(shape)
    if math.prod(shape) != features or len(shape) < 2 or shape[2:] not in ((), (1,), (3,)):
        raise ValueError(f"{features} features do not make an image of shape {shape}. Pass shape=.")
    largest = fitted.prototypes.largest()[fitted.classes == label]
    images = fitted.predictor.mean_and_variance(fitted.prototypes.take(largest))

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

    An image that is probably of no known class is captioned "none of these", with its novelty.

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
        ax = figure.add_subplot(rows, columns, len(figure.axes) + 1)
        show_image(ax, picture)
        lines, colour = [f"{answer.label}, {answer.probability:.0%}"], INK
        is_right = answer.label == truth
        if answer.novelty > 0.5:
            lines, colour = (
                [f"none of these, {answer.novelty:.0%}", f"or else {answer.label}"],
                BLUE,
            )
            is_right = y is None or truth not in model.classes_.tolist()
        elif answer.novelty >= _NOVELTY_WORTH_SHOWING:
            lines.append(f"novelty {answer.novelty:.0%}")
        title = "\n".join(
            textwrap.fill(line, 22) for line in lines + [f"truly {truth}"] * (not is_right)
        )
        ax.set_title(title, size=9, color=colour if is_right else ORANGE, parse_math=False)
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
    ax.plot(stated, observed, color=BLUE)
    ax.scatter(stated, observed, 10 + 300 * size / size.max(), BLUE, clip_on=False, zorder=3)
    error = np.average(np.abs(stated - observed), weights=size)
    ax.set(xlim=(0, 1.04), ylim=(0, 1.04), aspect=1, title=f"Calibration error {error:.3f}")
    ax.set(xlabel="Probability of the predicted class", ylabel="Share predicted correctly")
    return ax
