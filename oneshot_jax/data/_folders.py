"""Finds the images in a folder, and their classes."""

import collections
import os
import unicodedata
from pathlib import Path
from typing import NamedTuple

_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
_SUFFIXES |= {".ppm", ".pgm", ".pbm"}
MOST_FILES = 2_000_000

# The database of Salakhutdinov et al. (2010) nests its 33 folders, which make their 24 classes.
_MSR_PARENTS = {"animals", "cars", "kitchen_utensils", "scenes"}
_MSR_UNUSED = {"miscellaneous", "cars/general"}


class Listing(NamedTuple):
    paths: list[Path]
    skipped: collections.Counter[str]
    """Hidden entries, and other files by their extension."""


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def list_images(folder: Path) -> Listing:
    """The images at any depth, in the order of their paths."""
    paths, seen, skipped = [], set(), collections.Counter[str]()

    def refuse(error: OSError) -> None:
        raise error

    for root, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        # A link may lead back to a folder above it.
        if (real := os.path.realpath(root)) in seen:
            folders.clear()
            continue
        seen.add(real)
        hidden = {name for name in (*folders, *files) if name.startswith((".", "__MACOSX"))}
        folders[:] = sorted(set(folders) - hidden)
        skipped.update(["hidden"] * len(hidden))
        for path in (Path(root, name) for name in files if name not in hidden):
            if is_image(path):
                paths.append(path)
            else:
                skipped[path.suffix.lower() or "no extension"] += 1
        if len(paths) + skipped.total() > MOST_FILES:
            raise ValueError(f"{folder} holds over {MOST_FILES:,} files, which is the limit.")
    return Listing(sorted(paths), skipped)


def subfolder(folder: Path, image: Path) -> str | None:
    """The name of the image's class; None if it lies in `folder` itself."""
    parts = image.relative_to(folder).parts
    # macOS stores an accented letter as two characters.
    return unicodedata.normalize("NFC", parts[0]) if len(parts) > 1 else None


def msr_root(folder: Path) -> Path | None:
    """Where the Microsoft Research Cambridge database begins, if `folder` holds it."""
    for root in (folder / "msrcorid", folder):
        if (root / "kitchen_utensils").is_dir() and (root / "animals").is_dir():
            return root
    return None


def msr_class(root: Path, image: Path) -> str | None:
    """The image's class among the 24, such as "animals/cows"; None if it has none."""
    parts = image.relative_to(root).parts[:-1]
    name = "/".join(parts[:2] if parts and parts[0] in _MSR_PARENTS else parts[:1])
    return name if name and name not in _MSR_UNUSED else None


def labelled_images(folder: Path) -> list[tuple[Path, str]]:
    """The images that have a class, with it."""
    root = msr_root(folder)
    classify = subfolder if root is None else msr_class
    pairs = ((path, classify(root or folder, path)) for path in list_images(root or folder).paths)
    found = [(path, label) for path, label in pairs if label is not None]
    if not found:
        raise ValueError(f"{folder} has no subfolders of images. It needs one for each class.")
    return found
