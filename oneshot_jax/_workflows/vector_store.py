"""A file that keeps an encoder's vectors, since each round of labelling needs the pile's again."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from .._core import progress, slices

# This many are encoded and then kept, so that an interrupted run loses little.
_BATCH = 512


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as store:
            tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            if tables not in ([], [("vectors",)]):
                raise sqlite3.DatabaseError("it is another program's database")
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            yield store
    except sqlite3.Error as error:
        raise ValueError(f"Cannot keep vectors in {path}: {error}.") from error


def stored_vectors(encoder: Any, items: list[Any], path: Path) -> np.ndarray:
    """The texts' or the image files' vectors. Only those that the file lacks are computed.

    A vector is kept under the release, the encoder's weights or settings, and the input's content.
    """
    prefix = f"{metadata.version('oneshot-jax')} {encoder.digest()} ".encode()
    contents = (i.read_bytes() if isinstance(i, Path) else ascii(i).encode() for i in items)
    keys = [hashlib.sha256(prefix + content).digest() for content in contents]
    with _opened(path) as store:

        def kept(key: bytes) -> Any:
            return store.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()

        lacking = [place for place, key in enumerate(keys) if kept(key) is None]
        with progress("Encoding", len(lacking)) as advance:
            for places in (lacking[part] for part in slices(len(lacking), _BATCH)):
                x = encoder.transform([items[place] for place in places]).astype("<f4")
                rows = [(keys[place], row.tobytes()) for place, row in zip(places, x, strict=True)]
                with store:
                    store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                advance(len(places))
        return np.stack([np.frombuffer(kept(key)[0], "<f4") for key in keys])
