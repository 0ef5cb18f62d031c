"""Results to standard output or a file."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._messages import CONTROLS, counted, note
from ._options import Destination

if TYPE_CHECKING:
    import pandas as pd

    from .._workflows import Inputs, Page

TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".json")
PICTURES = (".png", ".pdf", ".svg")
PAGES = (".html", ".htm")
_ROWS_ON_A_TERMINAL, _LONGEST_CELL = 100, 70


def check_output(
    path: Path | None, inputs: Iterable[Path], suffixes: Sequence[str] | None = None
) -> None:
    """Refuses, before any work is done, a file that could not be written or is an input."""
    if path is None:
        return
    if path.exists() and any(path.samefile(given) for given in inputs):
        raise ValueError(f"Writing {path} would overwrite the input. Choose another name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"The name {path} must end in one of {', '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")


def check_model_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """`check_output`, and that only a model would be overwritten."""
    from .._core import check_replaceable

    check_output(path, inputs)
    if path is not None:
        check_replaceable(path)


def save_picture(figure: Any, path: Path) -> None:
    from .._core import replacing

    with replacing(path) as file:
        figure.savefig(file, format=path.suffix.lower()[1:], dpi=120)
    note(f"The picture is in {path}")


def save_page(page: "Page", inputs: "Inputs", path: Path) -> None:
    from .._workflows import write_page

    write_page(path, page, inputs)
    note(f"Open {path} in a browser.")


def write_out(text: str) -> None:
    """As UTF-8 with plain line feeds, on any system."""
    rest = memoryview(text.encode("utf-8", "surrogateescape"))
    sys.stdout.flush()
    # Bytes left in a buffer after an error would fail again, noisily, when Python exits.
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    try:
        # A raw stream may take only a part. The next write then says why.
        while rest:
            rest = rest[stream.write(rest) :]
    except OSError as error:
        raise OSError(error.errno, error.strerror, "Standard output") from error


def as_json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, default=str) + "\n"


def on_terminal(to: Destination) -> bool:
    return to.output is None and not to.as_json and sys.stdout.isatty()


def emit(
    frame: "pd.DataFrame",
    to: Destination,
    *,
    header: Sequence[Any] | None = None,
    delimiter: str = ",",
    encoding: str = "utf-8",
    mark: str | None = None,
) -> None:
    """Writes the rows. The keywords, which `write_rows` explains, are for a user's own table."""
    from .._core import replacing
    from ..data import as_csv, is_formula, write_rows

    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    suffix = ".csv" if to.output is None else to.output.suffix.lower()
    if to.as_json or suffix == ".json":
        records = as_json([dict(zip(frame.columns, row, strict=True)) for row in rows])
    table = [list(frame.columns if header is None else header), *rows]
    if suffix == ".json" and to.output:
        with replacing(to.output) as file:
            file.write(records.encode())
    elif to.output:
        write_rows(to.output, table, delimiter, encoding, mark, not to.raw)
    if to.as_json:
        write_out(records)
    elif on_terminal(to):
        _print_table(table)
        return
    elif to.output is None:
        write_out(as_csv(table, guarded=not to.raw))
    if to.output:
        note(f"Wrote {counted(len(rows), 'row')} to {to.output}")
    wrote_csv = suffix in (".csv", ".tsv") and (to.output or not to.as_json)
    if wrote_csv and not to.raw and (guarded := sum(is_formula(c) for row in table for c in row)):
        note(
            f"An apostrophe keeps {counted(guarded, 'cell')} from being a formula; --raw omits it."
        )


def _print_table(rows: list[list[Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def shown(cell: Any) -> Text:
        text = " ".join(CONTROLS.sub(" ", "" if cell is None else str(cell)).split())
        half = _LONGEST_CELL // 2
        return Text(text if len(text) <= _LONGEST_CELL else f"{text[:half]}...{text[-half:]}")

    table = Table(*(Column(shown(name), overflow="fold") for name in rows[0]), box=None)
    for row in rows[1 : _ROWS_ON_A_TERMINAL + 1]:
        table.add_row(*map(shown, row))
    Console().print(table)
    if (more := len(rows) - 1 - _ROWS_ON_A_TERMINAL) > 0:
        note(f"And {more:,} more. For them all, use -o or a pipe.")
