"""The file format of saved models: a NumPy .npz archive of arrays, with a JSON header."""

import io
import json
import os
import typing
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._replacing import replacing

FORMAT, VERSION = "oneshot_jax", 2
_HEADER = "header.json"

Arrays = dict[str, np.ndarray]


def write(path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, indent=1)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays. A file that is foreign, damaged or newer raises ValueError."""
    foreign = ValueError(f"{path} is not a oneshot_jax model.")
    with open(path, "rb") as file:
        # The header comes first, so the first bytes tell a cut-off model from another file.
        if _HEADER.encode() not in file.read(64):
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(_HEADER))
                ours = isinstance(header, dict) and header.get("format") == FORMAT
                readable = ours and header["version"] <= VERSION
                arrays = {
                    name.removesuffix(".npy"): np.load(
                        io.BytesIO(archive.read(name)), allow_pickle=False
                    )
                    for name in archive.namelist()
                    if readable and name != _HEADER
                }
        # A flipped bit can make zipfile or NumPy raise almost anything.
        except Exception as error:
            raise ValueError(f"{path} is truncated or damaged: {error}") from error
    if not ours:
        raise foreign
    if not readable:
        raise ValueError(
            f"{path} has format version {header['version']}, and this release reads up to "
            f"{VERSION}. Upgrade oneshot_jax to open it."
        )
    return header, arrays


def _is_record(kind: Any) -> bool:
    return hasattr(kind, "_fields")


def flattened(name: str, value: Any) -> Arrays:
    """The arrays of nested NamedTuples, each under its path, such as `state.groups.mean`."""
    if not _is_record(type(value)):
        return {name: np.asarray(value)}
    return {
        path: array
        for field, child in value._asdict().items()
        for path, array in flattened(f"{name}.{field}", child).items()
    }


def rebuilt(name: str, kind: Any, arrays: Arrays) -> Any:
    """The inverse of `flattened`, for a NamedTuple class `kind`."""
    if not _is_record(kind):
        return arrays[name]
    hints = typing.get_type_hints(kind)
    return kind(*(rebuilt(f"{name}.{field}", hints[field], arrays) for field in kind._fields))
