"""Finds a pretrained network's files: in a folder, or at one commit on the Hugging Face hub."""

import os
import re
from pathlib import Path
from typing import NamedTuple

IMAGE_MODEL = "facebook/dinov2-small"
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# These never change: a saved model that records no revision was fitted through them.
PINNED_REVISIONS = {
    IMAGE_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    TEXT_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"


class Checkpoint(NamedTuple):
    """One state of a network's files. What is loaded from it can be cached under it."""

    model: str
    revision: str | None
    """The commit on the hub, or None for a folder."""
    stamps: tuple[tuple[int, ...], ...] = ()
    """Each of a folder's files by number, size and time, since they may be replaced."""

    @classmethod
    def of(cls, model: str | os.PathLike[str], revision: str | None = None) -> "Checkpoint":
        name = os.fspath(model)
        if Path(name).is_dir():
            paths = (Path(name) / file for file in (CONFIG, WEIGHTS, TOKENIZER))
            stats = [path.stat() for path in paths if path.is_file()]
            return cls(name, None, tuple((s.st_ino, s.st_size, s.st_mtime_ns) for s in stats))
        # The hub's cache keeps each commit's files in a folder of that name.
        return cls(name, model_file(name, CONFIG, revision).parent.name)

    def file(self, name: str) -> Path:
        return model_file(self.model, name, self.revision)


def is_at_hand(model: str | os.PathLike[str]) -> bool:
    """Whether the model's weights can be read without a download."""
    from huggingface_hub import try_to_load_from_cache

    return Path(model).is_dir() or isinstance(try_to_load_from_cache(str(model), WEIGHTS), str)


def model_file(model: str | os.PathLike[str], name: str, revision: str | None = None) -> Path:
    """A file of the model in a folder, or on the hub, which is not asked if the file is cached."""
    if Path(model).is_dir():
        if not (Path(model) / name).is_file():
            raise FileNotFoundError(f"The encoder's folder {model} has no {name}.")
        return Path(model) / name
    from huggingface_hub import constants

    revision = revision or PINNED_REVISIONS.get(str(model))
    # The hub's client is slow to import, and a commit's file has a documented place in the cache.
    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        folder = "--".join(["models", *str(model).split("/")])
        if (path := Path(constants.HF_HUB_CACHE, folder, "snapshots", revision, name)).is_file():
            return path
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(str(model), name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(str(model), name, revision=revision))
    # The hub's client, and the HTTP library under it, have many kinds of error.
    except Exception as error:
        at = f" at revision {revision}" if revision else ""
        raise OSError(
            f"The encoder {model} is not a folder, and its {name}{at} could not be fetched from "
            f"the Hugging Face hub ({type(error).__name__}). Check the name and the network, or "
            "download the model's files to a folder and give that."
        ) from error
