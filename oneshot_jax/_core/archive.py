"""The file format of saved models: a NumPy .npz archive of arrays, with a JSON header."""

import contextlib
import io
import json
import operator
import os
import typing
import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .replacement import replacing

FORMAT, VERSION = "oneshot_jax", 4
_HEADER = "header.json"
# We write no compression, but another program may have packed the archive again.
_MOST_COMPRESSION = 100

Arrays = dict[str, np.ndarray]


def write_archive(path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, indent=1)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        # At the last moment, since other programs do not take the lock.
        check_replaceable(path)


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """A model may take the place of another, even a damaged one, or of an empty file."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        start = file.read(128)
        if not start or (_HEADER.encode() in start[:64] and FORMAT.encode() in start):
            return
        # Another program may have packed the archive again, with compression.
        with contextlib.suppress(Exception), zipfile.ZipFile(file) as archive:
            if FORMAT.encode() in archive.open(_HEADER).read(128):
                return
    raise FileExistsError(
        f"{path} is not a oneshot_jax model, so it was not overwritten. Choose another name, or "
        "delete it first."
    )


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays. A file that is foreign, damaged or newer raises ValueError."""
    foreign = ValueError(f"{path} is not a oneshot_jax model.")
    with open(path, "rb") as file:
        # The header comes first, so the first bytes tell a cut-off model from another file.
        if _HEADER.encode() not in file.read(64):
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
                if unpacked > _MOST_COMPRESSION * os.fstat(file.fileno()).st_size:
                    raise ValueError(f"it claims to hold {unpacked:,} bytes")
                header = json.loads(archive.read(_HEADER))
                ours = isinstance(header, dict) and header.get("format") == FORMAT
                if ours and not (type(header["version"]) is int and header["version"] >= 1):
                    raise ValueError(f"its version is {header['version']!r}")
                readable = ours and header["version"] <= VERSION
                arrays = {
                    name.removesuffix(".npy"): _parsed(archive.read(name))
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


def _parsed(content: bytes) -> np.ndarray:
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    # JAX and pandas take only this machine's byte order.
    return array.astype(array.dtype.newbyteorder("="), copy=False)


class ArrayMap(NamedTuple):
    """Where a file keeps the arrays of nested NamedTuples of one `kind`.

    The keys are part of the file format. The fields that they lead to may be renamed freely.
    """

    kind: Any
    fields: Mapping[str, str]
    """From a key in the file to a path of fields, such as "groups.mean"."""

    def arrays(self, record: Any) -> Arrays:
        return {
            key: np.asarray(operator.attrgetter(path)(record)) for key, path in self.fields.items()
        }

    def record(self, arrays: Arrays) -> Any:
        by_path = {path: arrays[key] for key, path in self.fields.items()}

        def built(kind: Any, prefix: str) -> Any:
            return kind(*(
                by_path[path] if (path := prefix + field) in by_path else built(hint, f"{path}.")
                for field, hint in typing.get_type_hints(kind).items()
            ))  # fmt: skip

        return built(self.kind, "")
