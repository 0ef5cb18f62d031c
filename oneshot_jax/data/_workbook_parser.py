"""Extends openpyxl's streaming reader, whose public form hides merges and missing results.

Its other reader has both, but makes an object of every cell, even of a merged range's.
"""

from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

Formulas = dict[tuple[int, int], str]


class SheetParser(WorkSheetParser):
    """Keeps the formulas that have no result, or only a zero in its place."""

    def __init__(self, is_stale: bool, *args: Any) -> None:
        super().__init__(*args)
        self._missing: Formulas = {}
        self._zeros: Formulas = {}
        self._zeros_are_placeholders = is_stale

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        if (formula := element.find(FORMULA_TAG)) is None:
            return cell
        place, text = (self.row_counter, cell["column"]), f"={formula.text or '...'}"
        saved = element.findtext(VALUE_TAG)
        if cell["value"] is None and (saved is None or element.get("t") != "str"):
            self._missing[place] = cell["value"] = text
        elif saved != "0":
            self._zeros_are_placeholders = False
        elif self._zeros_are_placeholders:
            self._zeros[place] = text
        return cell

    def uncalculated(self) -> Formulas:
        """XlsxWriter saves 0 for every formula, and asks the spreadsheet to calculate them."""
        return self._missing | (self._zeros if self._zeros_are_placeholders else {})


class BookReader(ExcelReader):
    def read_strings(self) -> None:
        """openpyxl's own drops the escape that protects a text such as _x000D_."""
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    def sheet_parser(self, sheet: Any) -> SheetParser:
        book = self.wb
        # openpyxl takes this setting to be true when it is absent.
        settings = fromstring(self.archive.read(self.parser.workbook_part_name)).find("{*}calcPr")
        is_stale = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
        dates = book.epoch, book._date_formats, book._timedelta_formats  # noqa: SLF001
        source = sheet._get_source()  # noqa: SLF001
        return SheetParser(is_stale, source, self.shared_strings, True, *dates)

    def part_of(self, sheet: Any) -> str:
        """The name of a sheet's XML in the archive."""
        return sheet._worksheet_path  # noqa: SLF001

    def format_of(self, style: int) -> str:
        if not style:
            return "General"
        return ReadOnlyCell(self.wb.worksheets[0], 0, 0, None, style_id=style).number_format
