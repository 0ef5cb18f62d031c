"""A classifier's inputs from the user's files: images, texts or numbers, and their labels."""

import collections
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd

from ..classifier import OneShotClassifier, input_kind
from ..data import SUFFIXES, is_blank, is_image, list_images, read_arrays, subfolder, tidied
from .input_table import FILE_NAME, table_inputs
from .options import InputOptions, Say


class Inputs(NamedTuple):
    kind: str
    """Images, texts or numbers."""
    items: Any
    """A list of paths or of texts, or else a frame or an array."""
    names: pd.DataFrame
    """What tells the user which input a result is about."""
    labels: list[Any] | None
    """With None for an input that lacks one."""
    blanks: pd.DataFrame | None = None
    """The names of the empty texts, which are no items, indexed by their places among all."""
    keep_case: bool = False
    """Whether labels that differ only in letter case are always different classes."""
    path: Path | None = None
    """Their file, if they all come from one."""

    @property
    def files(self) -> list[Path]:
        return self.items if self.kind == "images" else []

    def take(self, is_taken: np.ndarray) -> "Inputs":
        places = np.flatnonzero(is_taken)
        is_list = isinstance(self.items, list)
        return self._replace(
            items=[self.items[i] for i in places] if is_list else self.items.take(places, axis=0),
            names=self.names.iloc[places].reset_index(drop=True),
            labels=self.labels and [self.labels[place] for place in places],
        )


def joined_inputs(parts: Sequence[Inputs]) -> Inputs:
    """Inputs of one kind, from several files. Their names then say which file each came from."""
    if len(parts) == 1:
        return parts[0]
    is_list = isinstance(parts[0].items, list)
    items = [i for p in parts for i in p.items] if is_list else stacked([p.items for p in parts])
    names = [
        f"{part.names.columns[0]} {name}" + f" of {part.path}" * (part.path is not None)
        for part in parts
        for name in part.names.iloc[:, 0]
    ]
    labels = [label for part in parts for label in part.labels or [None] * len(part.names)]
    return Inputs(parts[0].kind, items, pd.DataFrame({"the input": names}), labels)


def stacked(parts: Sequence[Any]) -> Any:
    """Rows of numbers, under the names that the first of them have, if any."""
    if len(widths := sorted({part.shape[1] for part in parts})) > 1:
        raise ValueError(f"The files differ in their number of features: {widths}.")
    x, names = np.concatenate(parts), getattr(parts[0], "columns", None)
    return x if names is None else pd.DataFrame(x, columns=names)


def kind_of(model: OneShotClassifier) -> str:
    return input_kind(model.encoder_) or "numbers"


def read_inputs(
    paths: Sequence[Path],
    texts: Sequence[str],
    source: InputOptions,
    like: OneShotClassifier | Inputs | None,
    needs_labels: bool,
    say: Say,
    keep: Sequence[str] = (),
) -> Inputs:
    """From folders and images, or one table, or one .npz, or else texts that were typed.

    They must be of the kind of the model or the inputs that they are `like`. A table's columns to
    `keep` join their names.
    """
    if bool(paths) == bool(texts):
        raise ValueError("Give either files and folders, or --text.")
    kind, features = None, []
    if isinstance(like, Inputs):
        kind, features = like.kind, list(getattr(like.items, "columns", []))
    elif like is not None:
        kind, features = kind_of(like), list(getattr(like, "feature_names_in_", []))
    if keep and not (paths and paths[0].suffix.lower() in SUFFIXES):
        raise ValueError("--keep names columns of a table, and these inputs are not in one.")
    if saved := next((path for path in paths if path.suffix.lower() == ".oneshot"), None):
        raise ValueError(f"{saved} is a model, and not data. See --help for where a model goes.")
    if texts:
        found = Inputs("texts", list(texts), pd.DataFrame({"text": texts}), None)
    elif all(path.is_dir() or is_image(path) for path in paths):
        found = _images(paths, say)
    elif len(paths) > 1:
        other = next(path for path in paths if not (path.is_dir() or is_image(path)))
        raise ValueError(f"{other} is not an image. Give one table or .npz at a time.")
    elif paths[0].suffix.lower() == ".npz":
        found = _arrays(paths[0])
    elif paths[0].suffix.lower() in SUFFIXES:
        found = Inputs(*table_inputs(paths[0], source, kind, features, needs_labels, keep))
    else:
        raise ValueError(
            f"{paths[0]} is of no kind that can be read. Give a folder, images such as .jpg or "
            ".png, a .csv, .tsv, .xlsx, .parquet or .jsonl table, a .txt or an .npz."
        )
    if kind not in (None, found.kind):
        others = "The other inputs are" if isinstance(like, Inputs) else "The model was fitted on"
        raise ValueError(f"{others} {kind}, and these are {found.kind}.")
    found = _without_blanks(found, say) if found.kind == "texts" else found
    return found._replace(keep_case=source.keep_case, path=paths[0] if len(paths) == 1 else None)


def line_inputs(
    stream: BinaryIO, source: InputOptions, model: OneShotClassifier
) -> Iterator[Inputs]:
    """An input for each line, as it comes: a text, an image's path, or numbers.

    An empty line has a name, and None for its items.
    """
    kind, encoding = kind_of(model), source.encoding or "utf-8-sig"
    try:
        for number, line in enumerate(io.TextIOWrapper(stream, encoding), 1):
            text = tidied(line)
            items: Any = None
            if text and kind == "numbers":
                items = np.array([re.split(r"\s*[,;]\s*|\s+", text)], float)
            elif text:
                items = [text if kind == "texts" else Path(text)]
            names = {"texts": {"row": number, "text": text}, "images": {FILE_NAME: text}}
            yield Inputs(kind, items, pd.DataFrame([names.get(kind, {"row": number})]), None)
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"Cannot read standard input: {error}. See --encoding.") from error


def _without_blanks(found: Inputs, say: Say) -> Inputs:
    is_empty = np.array([is_blank(text) for text in found.items])
    if not is_empty.any():
        return found
    if is_empty.all():
        raise ValueError("Every text is empty.")
    blanks = found.names[is_empty]
    first = f", the first in row {blanks.row.iloc[0]}" if "row" in blanks else ""
    say(f"Empty texts are neither labelled nor learned from: {len(blanks):,}{first}.")
    return found.take(~is_empty)._replace(blanks=blanks)


def _images(paths: Sequence[Path], say: Say) -> Inputs:
    labels: dict[Path, str | None] = {}
    skipped = collections.Counter[str]()
    for path in paths:
        if path.is_dir():
            listing = list_images(path)
            labels |= {image: subfolder(path, image) for image in listing.paths}
            skipped += listing.skipped
        else:
            labels[path] = None
    if skipped:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common(6))
        say(f"Skipped {skipped.total():,} that are hidden or not images: {kinds}.")
    if not labels:
        raise ValueError(f"There are no images in {paths[0]}.")
    names = pd.DataFrame({FILE_NAME: list(map(str, labels))})
    return Inputs("images", list(labels), names, list(labels.values()))


def _arrays(path: Path) -> Inputs:
    x, labels = read_arrays(path, "features")
    if x.ndim != 2 or x.dtype.kind not in "buif" or x.size == 0:
        raise ValueError(
            f"{path} needs features as numbers, rows by columns, not {x.dtype}{x.shape}."
        )
    if not (finite := np.isfinite(x).all(1)).all():
        raise ValueError(f"{path} has a NaN or an infinity in features[{finite.argmin()}].")
    names = pd.DataFrame({"index": np.arange(len(x))})
    return Inputs("numbers", x, names, None if labels is None else labels.tolist())
