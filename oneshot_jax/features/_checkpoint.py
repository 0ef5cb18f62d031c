"""Finds a pretrained network's files: in a folder, or at one commit on the Hugging Face hub."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

IMAGE_MODEL = "facebook/dinov2-small"
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# These never change: a saved model that records no revision was fitted through them.
PINNED_REVISIONS = {
    IMAGE_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    TEXT_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
MODULES = "modules.json"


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
            patterns = ("*.json", "*.safetensors", "[0-9]*/*.json", "[0-9]*/*.safetensors")
            stats = [path.stat() for each in patterns for path in sorted(Path(name).glob(each))]
            return cls(name, None, tuple((s.st_ino, s.st_size, s.st_mtime_ns) for s in stats))
        # The hub's cache keeps each commit's files in a folder of that name.
        return cls(name, model_file(name, CONFIG, revision).parent.name)

    def file(self, name: str) -> Path:
        return model_file(self.model, name, self.revision)

    def json(self, name: str) -> Any:
        path = self.file(name)
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is truncated or damaged. Download it again.") from error
        if not isinstance(content, list if name == MODULES else dict):
            raise ValueError(f"{path} is not what a file of that name holds.")
        return content

    def optional_json(self, name: str) -> Any:
        """It is empty if the model has no such file. A hub that cannot say raises an error."""
        if self.revision is None:
            return self.json(name) if Path(self.model, name).is_file() else {}
        absence = _cached(self.model, ".no_exist", self.revision, name)
        if absence.is_file():
            return {}
        try:
            return self.json(name)
        except OSError as error:
            if not _is_not_found(error):
                raise
        # The hub's client notes this too, but not when a mirror answers.
        with contextlib.suppress(OSError):
            absence.parent.mkdir(parents=True, exist_ok=True)
            absence.touch()
        return {}


def _is_not_found(error: BaseException | None) -> bool:
    """Whether the hub answered so. Its client wraps a mirror's answer in other errors."""
    if error is None:
        return False
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status == 404 or _is_not_found(error.__cause__)


def _cached(model: str | os.PathLike[str], *parts: str) -> Path:
    """A documented place in the hub's cache. The hub's client is slow to import."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, "--".join(["models", *str(model).split("/")]), *parts)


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
    revision = revision or PINNED_REVISIONS.get(str(model))
    is_commit = revision and re.fullmatch("[0-9a-f]{40}", revision)
    if revision and is_commit and (path := _cached(model, "snapshots", revision, name)).is_file():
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
