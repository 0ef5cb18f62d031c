"""One self-contained web page, on which a person looks at inputs and labels them."""

import base64
import hashlib
import io
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from .._core import progress, replacing
from ..data import as_csv, rgb
from .inputs import Inputs
from .worksheets import worksheet

MOST_CARDS = 5000
_THUMBNAIL, _QUALITY, _FEATURES_SHOWN = (176, 176), 70, 6
# An answer is marked as unsure below the first probability, and as novel above the second.
_UNSURE, _NOVEL = 0.7, 0.5


class Card(NamedTuple):
    place: int
    """The input's position among all."""
    group: str
    suggestion: str = ""
    remark: str = ""
    mark: str = ""
    """Empty, "unsure" or "novel"."""


class Page(NamedTuple):
    title: str
    advice: str
    cards: list[Card]
    classes: list[Any]
    """The labels that are offered as a person types."""
    labels: list[Any] | None = None
    """Every input's present label. The download then has every input, corrected or not."""


def check_page_size(cards: int, advice: str) -> None:
    if cards > MOST_CARDS:
        raise ValueError(f"A page holds {MOST_CARDS:,} inputs, and these are {cards:,}. {advice}")


def answer_cards(answers: pd.DataFrame) -> list[Card]:
    """From `explain`. Novel inputs have a group of their own, so that no class's takes them."""
    cards = []
    for row in answers.itertuples():
        label, remark = str(row.label), f"{row.probability:.0%}"
        if row.novelty > _NOVEL:
            remark = f"{row.novelty:.0%}"
            cards.append(Card(row.Index, "None of the classes?", label, remark, "novel"))
        elif row.probability < _UNSURE:
            cards.append(Card(row.Index, label, label, f"{remark}, or {row.runner_up}", "unsure"))
        else:
            cards.append(Card(row.Index, label, label, remark))
    return cards


def discovery_cards(report: pd.DataFrame) -> list[Card]:
    """A new class has no name to suggest."""
    cards, size = [], report.groupby("label").label.transform("size")
    ordered = report.iloc[np.argsort(-size, kind="stable")][["label", "is_new", "probability"]]
    for place, label, is_new, probability in ordered.itertuples():
        mark = "unsure" if probability < _UNSURE else "novel" * is_new
        name = f"new {label}" if is_new and not isinstance(label, str) else str(label)
        cards.append(Card(place, name, "" if is_new else name, f"{probability:.0%}", mark))
    return cards


def suspect_cards(suspects: pd.DataFrame) -> list[Card]:
    return [
        Card(row.row, str(row.label), str(row.suggestion), f"{row.probability:.0%} wrong")
        for row in suspects.itertuples()
    ]


def _thumbnail(path: Path) -> str:
    image, content = rgb(path), io.BytesIO()
    image.thumbnail(_THUMBNAIL)
    image.save(content, "JPEG", quality=_QUALITY)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def _described(inputs: Inputs, place: int) -> dict[str, str]:
    names = inputs.names.iloc[place].dropna()
    caption = ", ".join(f"{name} {value}" for name, value in names.items() if name != "text")
    if inputs.kind == "images":
        image = _thumbnail(inputs.items[place])
        return {"image": image, "caption": caption, "text": Path(names["file"]).name}
    if inputs.kind == "texts":
        return {"text": inputs.items[place], "caption": caption}
    row = pd.DataFrame(inputs.items[place : place + 1]).iloc[0][:_FEATURES_SHOWN]
    return {"text": ", ".join(f"{k}: {v:g}" for k, v in row.items()), "caption": caption}


def write_page(path: Path, page: Page, inputs: Inputs) -> None:
    """Its download is a worksheet of the inputs that have been labelled."""
    places = sorted(c.place for c in page.cards) if page.labels is None else range(len(page.labels))
    table = (
        worksheet(inputs.kind, inputs.items, inputs.names, list(places)).iloc[:, 1:].astype(object)
    )
    lines = [as_csv([row]) for row in table.where(table.notna(), None).to_numpy().tolist()]
    labels = [""] * len(inputs.names) if page.labels is None else list(map(str, page.labels))

    groups: dict[str, list[dict[str, Any]]] = {}
    with progress("Making the page", len(page.cards)) as advance:
        for card in page.cards:
            shown = card._asdict() | _described(inputs, card.place)
            groups.setdefault(card.group, []).append(shown)
            advance(1)
    for cards in groups.values():
        cards.sort(key=lambda card: card["mark"] != "unsure")
    is_novel = {
        name: np.any([c["mark"] == "novel" for c in cards]) for name, cards in groups.items()
    }

    data = {
        # Work is kept under this, so it outlasts the page being written again for the same inputs.
        "key": hashlib.sha256(ascii([page.title, lines, labels]).encode()).hexdigest(),
        "header": as_csv([["label", *table.columns]]),
        "rows": [[place, labels[place], line] for place, line in zip(places, lines, strict=True)],
        "file": f"{path.stem}-labelled.csv",
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page_files"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    ordered = sorted(groups.items(), key=lambda group: not is_novel[group[0]])
    html = templates.get_template("page.html").render(
        page=page, groups=ordered, kind=inputs.kind, data=data
    )
    with replacing(path) as file:
        file.write(html.encode(errors="replace"))
