"""The demo: a new digit from one image, and a new language from one traveller."""

import copy

import numpy as np
import pandas as pd
from matplotlib.figure import Figure, SubFigure
from rich.console import Console
from rich.table import Table
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances_argmin
from sklearn.model_selection import train_test_split

from .classifier import OneShotClassifier
from .table import TableModel

_METHODS = ("oneshot_jax", "nearest centroid")
_SHOWN = 30
_LANGUAGES = {
    "Austria": "German",
    "Brazil": "Portuguese",
    "Chile": "Spanish",
    "Finland": "Finnish",
    "Greece": "Greek",
    "Italy": "Italian",
    "Japan": "Japanese",
    "Spain": "Spanish",
}
_RIGHT, _WRONG = "#0072B2", "#D55E00"


def run_demo(digit: int, seed: int) -> Figure:
    """Prints the story, and returns its picture."""
    console, figure = Console(highlight=False), Figure(figsize=(10, 9.5), layout="constrained")
    digits, travellers = figure.subfigures(2, 1, height_ratios=(7, 2.5), squeeze=False).flat
    _new_digit(console, digits, digit, seed)
    _randeria(console, travellers, seed)
    return figure


def _new_digit(console: Console, figure: SubFigure, digit: int, seed: int) -> None:
    images, labels = load_digits(return_X_y=True)
    x, x_test, y, y_test = train_test_split(
        images, labels, test_size=0.4, stratify=labels, random_state=seed
    )
    familiar, candidates, is_new = y != digit, x[y == digit], y_test == digit

    console.print(
        f"Learning nine digits from {familiar.sum():,} images, with no {digit} among them."
    )
    fitted = OneShotClassifier(random_state=seed).fit(x[familiar], y[familiar])
    console.print("Their super-categories: " + "  ".join(map(_braced, _groups(fitted))))

    def learn(example: np.ndarray) -> tuple[OneShotClassifier, list[np.ndarray]]:
        model = copy.copy(fitted).partial_fit([example], [digit])
        centroids = [example if d == digit else x[y == d].mean(0) for d in range(10)]
        return model, [model.predict(x_test), pairwise_distances_argmin(x_test, centroids)]

    model, answers = learn(candidates[0])
    (kin,) = (group for group in _groups(model) if digit in group)
    place = (
        f"joins {_braced([d for d in kin if d != digit])}" if len(kin) > 1 else "opens a new one"
    )
    console.print(f"Shown one image of a {digit}, which {place}.\n")

    # One example may be a lucky one, so the table also averages over many.
    right = np.array([learn(example)[1] for example in candidates[:_SHOWN]]) == y_test
    table = Table("Test images labelled correctly", *_METHODS)
    for name, rows in ((f"The new digit, {digit}", is_new), ("The other nine", ~is_new)):
        table.add_row(name, *(f"{count} of {rows.sum()}" for count in right[0][:, rows].sum(1)))
    table.add_section()
    for name, rows in (
        (f"The new digit, mean of {_SHOWN} examples", is_new),
        ("The other nine, likewise", ~is_new),
    ):
        table.add_row(name, *(f"{share:.0%}" for share in right[..., rows].mean((0, 2))))
    console.print(table)

    tree, *results = figure.subfigures(3, 1, height_ratios=(1, 1.4, 1.4), squeeze=False).flat
    means = {d: candidates[0] if d == digit else x[y == d].mean(0) for d in range(10)}
    _draw_groups(tree, _groups(model), means, digit)
    for panel, method, answer in zip(results, _METHODS, answers, strict=True):
        _draw_answers(panel, method, x_test[is_new], answer[is_new], digit)


def _randeria(console: Console, figure: SubFigure, seed: int) -> None:
    """The example of Maas and Kemp (2009), on made-up travellers."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"country": rng.permutation(np.resize(list(_LANGUAGES), 96))})
    people["language"] = people["country"].map(_LANGUAGES)
    people["hair"] = rng.choice(["black", "brown", "fair", "red"], len(people))
    stranger = {"country": "Randeria", "language": "Randerian", "hair": "red"}
    net = TableModel(random_state=seed).fit(people).partial_fit(stranger)
    console.print(
        f"\nAfter {len(people)} made-up travellers comes one from Randeria, who speaks Randerian "
        "and has red hair."
    )
    figure.suptitle("One traveller from Randeria speaks Randerian and has red hair. And the next?")
    table = Table("The next Randerian", "Probability")
    questions = {"language": "speaks Randerian", "hair": "has red hair"}
    for axes, (column, claim) in zip(figure.subplots(1, 2), questions.items(), strict=True):
        chances = net.predict_proba({"country": "Randeria"}, column).iloc[0]
        table.add_row(claim, f"{chances[stranger[column]]:.0%}")
        shown = chances.nlargest(4)[::-1]
        colours = [_RIGHT if value == stranger[column] else "0.7" for value in shown.index]
        names = [value if isinstance(value, str) else "another" for value in shown.index]
        axes.barh(names, shown, color=colours)
        axes.set(xlim=(0, 1), xlabel=f"Probability of each {column.replace('hair', 'hair colour')}")
    console.print(table)
    console.print("It learned that a country fixes the language, and says little about hair.")


def _groups(model: OneShotClassifier) -> list[list[int]]:
    tree = model.super_categories_
    return [[d for d in tree if tree[d] == group] for group in dict.fromkeys(tree.values())]


def _braced(digits: list[int]) -> str:
    return "{" + ", ".join(map(str, digits)) + "}"


def _draw_groups(
    panel: SubFigure, groups: list[list[int]], means: dict[int, np.ndarray], new: int
) -> None:
    panel.suptitle("The super-categories, with each digit's mean and the one example")
    boxes = panel.subfigures(
        1, len(groups), width_ratios=list(map(len, groups)), wspace=0.03, squeeze=False
    )
    for box, group in zip(boxes.flat, groups, strict=True):
        box.set_facecolor("0.88")
        for axes, digit in zip(box.subplots(1, len(group), squeeze=False).flat, group, strict=True):
            axes.imshow(means[digit].reshape(8, 8), cmap="Blues" if digit == new else "gray_r")
            axes.set(title=f"{digit} (new)" if digit == new else str(digit), xticks=[], yticks=[])


def _draw_answers(
    panel: SubFigure, method: str, images: np.ndarray, answers: np.ndarray, digit: int
) -> None:
    right = answers == digit
    panel.suptitle(
        f"{method}: {right.sum()} of the {len(right)} test images of a {digit} are right (blue)"
    )
    grid = panel.subplots(3, -(-len(images) // 3)).ravel()
    for axes in grid:
        axes.set_axis_off()
    for axes, image, answer in zip(grid, images, answers, strict=False):
        axes.imshow(image.reshape(8, 8), cmap="Blues" if answer == digit else "Oranges")
        axes.set_title(str(answer), fontsize=8, pad=1, color=_RIGHT if answer == digit else _WRONG)
