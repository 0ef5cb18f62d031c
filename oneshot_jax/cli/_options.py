"""Options that several commands share."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

_FILES = "Reading tables"

ModelFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A saved model.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seeds every random choice.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Picture = Annotated[
    Path | None, typer.Option("--plot", dir_okay=False, help="Draw it, as .png, .pdf or .svg.")
]
LabelledData = Annotated[
    Path,
    typer.Argument(
        exists=True,
        help="A folder with a subfolder of images for each class; a table of texts or numbers "
        "with a label column; or an .npz with features and labels.",
    ),
]
Data = Annotated[
    list[Path] | None,
    typer.Argument(exists=True, help="Images and folders of them, a table, or an .npz."),
]
Texts = Annotated[list[str] | None, typer.Option("--text", help="A text, in place of files.")]
OptionalModel = Annotated[
    Path | None, typer.Option("--model", exists=True, dir_okay=False, help="A saved model.")
]
Keep = Annotated[
    list[str] | None, typer.Option(help="A column of the table, such as an id, to show as well.")
]
Html = Annotated[
    Path | None, typer.Option(dir_okay=False, help="Write a page on which to look and to label.")
]


def _option(help: str, panel: str = _FILES, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=panel, show_default=False, **settings)


@dataclasses.dataclass
class Reading:
    """How to read a table, where the file does not say."""

    header_row: Annotated[
        int | None, _option("The header's row, below any title, or 0 if there is none.", min=0)
    ] = None
    sheet: Annotated[str | None, _option("The workbook's sheet, if not the first.")] = None
    encoding: Annotated[str | None, _option("If not UTF-8, UTF-16 or Windows-1252.")] = None
    delimiter: Annotated[str | None, _option("One character, or 'tab'.")] = None
    quote: Annotated[
        str | None, _option("How cells are quoted: double, single, backslash or none.")
    ] = None
    decimal: Annotated[str | None, _option("The decimal mark: a point or a comma.")] = None
    gap: Annotated[list[str] | None, _option("A text that means an empty cell, such as NA.")] = None
    ignore: Annotated[list[str] | None, _option("A column to leave out.")] = None
    keep_case: Annotated[
        bool, _option("Never take Yes and yes for one value.", _FILES, "--keep-case")
    ] = False

    def __post_init__(self) -> None:
        self.delimiter = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise typer.BadParameter("give one character, or 'tab'", param_hint="--delimiter")
        if self.quote not in (None, "double", "single", "backslash", "none"):
            raise typer.BadParameter("give double, single, backslash or none", param_hint="--quote")
        if self.decimal not in (None, ".", ","):
            raise typer.BadParameter("give a point or a comma", param_hint="--decimal")


@dataclasses.dataclass
class Source(Reading):
    """How to read a classifier's inputs."""

    label_column: Annotated[str | None, _option("If not named label, class or category.")] = None
    text_column: Annotated[str | None, _option("If not named text or message.")] = None
    join: Annotated[list[str] | None, _option("A column to add to the end of each text.")] = None
    encoder: Annotated[
        str | None,
        _option(
            "A model on the Hugging Face hub, or its folder. For images, also 'texture', or 'conv' "
            "to train a small network. A saved model remembers it.",
            "Options",
        ),
    ] = None
    vectors: Annotated[
        Path | None,
        _option(
            "A file that keeps the vectors of images or texts, so that each is encoded only once.",
            "Options",
            dir_okay=False,
        ),
    ] = None


@dataclasses.dataclass
class Destination:
    """Where a command's rows go: to a table on a terminal, and otherwise to CSV."""

    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", dir_okay=False, help="A .csv, .tsv, .xlsx, .parquet or .json."
        ),
    ] = None
    as_json: Json = False
    raw: Annotated[
        bool, typer.Option("--raw", help="In CSV, put no apostrophe before a would-be formula.")
    ] = False
