"""Reads NumPy's .npz archives."""

from pathlib import Path

import numpy as np

_MOST_BYTES = 8e9


def read_arrays(path: Path, needed: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The array of that name, and the `labels`, as their `label_names` if the file has those."""
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
            names, size = file.files, sum(member.file_size for member in file.zip.infolist())
            wanted = (needed, "labels", "label_names") if size <= _MOST_BYTES else ()
            arrays = {name: file[name] for name in wanted if name in names}
    except OSError:
        raise
    # A damaged archive can make zipfile or NumPy raise almost anything.
    except Exception as error:
        raise ValueError(
            f"{path} is not a whole .npz archive of plain arrays. Save it with numpy.savez, and "
            "give text labels the type str, not object."
        ) from error
    if size > _MOST_BYTES:
        raise ValueError(f"{path} holds {size / 1e9:.0f} GB of arrays, and the limit is 8 GB.")
    if needed not in arrays:
        raise ValueError(f"{path} has no array named {needed!r}, only {names}.")
    rows, labels = arrays[needed], arrays.get("labels")
    if labels is None:
        return rows, None
    if labels.shape not in (rows.shape[:1], (*rows.shape[:1], 1)):
        raise ValueError(
            f"{path} has {needed} of shape {rows.shape}, but labels of {labels.shape}."
        )
    labels = labels.ravel()
    if "label_names" in arrays and labels.dtype.kind in "iu":
        if not np.all((labels >= 0) & (labels < len(arrays["label_names"]))):
            raise ValueError(f"{path} has labels that are not positions among its label_names.")
        labels = arrays["label_names"][labels]
    return rows, labels.astype(str) if labels.dtype.kind == "S" else labels
