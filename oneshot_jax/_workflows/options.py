"""What a user can say about how to read their files. The command's options have these fields."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeAlias

from ..data import MOST_COLUMNS, Layout

Say: TypeAlias = Callable[[str], None]
"""Is told what the user should know. Nothing here prints."""


class TableOptions(Protocol):
    header_row: int | None
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    quote: str | None
    decimal: str | None
    gap: list[str] | None
    ignore: list[str] | None
    keep_case: bool


class InputOptions(TableOptions, Protocol):
    """For a classifier's inputs."""

    label_column: str | None
    text_column: str | None
    join: list[str] | None
    encoder: str | None
    vectors: Path | None


def layout_of(given: TableOptions, most_columns: int = MOST_COLUMNS) -> Layout:
    return Layout(
        given.header_row, given.sheet, given.encoding, given.delimiter, given.quote, most_columns
    )
