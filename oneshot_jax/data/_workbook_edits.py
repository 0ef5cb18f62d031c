"""Copies of a workbook with some cells changed, or marked.

A changed copy is made from the sheet's own XML, and every other part is copied as it is. Saving
through openpyxl would lose the results of formulas, and whatever it does not know of.
"""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from .._core import replacing
from ._workbook_cells import escaped
from ._writing import suits_a_workbook

Place = tuple[int, int]  # a row and a column, from 1
_TIMES = datetime.date, datetime.time, datetime.timedelta
_FORMULA = re.compile(rb"<(\w+:)?f[ />]")
_YELLOW = "FFFFEB9C"
# What follows calcPr in a workbook's XML, whose order is fixed.
_AFTER_CALCULATION = """oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes
    webPublishing fileRecoveryPr webPublishObjects extLst""".split()  # noqa: SIM905


def edit_workbook(
    source: Path, title: str, changes: Mapping[Place, Any], target: Path
) -> dict[Place, str]:
    """Writes the copy. Returns the cells that were left as they are, each with the cause."""
    from ._workbook_parser import BookReader

    with source.open("rb") as file:
        book = BookReader(file, read_only=True, data_only=True, keep_links=False)
        book.read()
        names, archive = (
            (book.parser.workbook_part_name, book.part_of(book.wb[title])),
            book.archive,
        )
        settings, sheet = (_parsed(archive.read(name)) for name in names)
        left = _change(sheet, changes, book)
        sheets = (archive.read(book.part_of(each)) for each in book.wb.worksheets)
        if len(left) < len(changes) and any(map(_FORMULA.search, sheets)):
            _ask_for_calculation(settings)
            warnings.warn(
                "The formulas' saved results are from before the changes. Excel is asked to renew "
                "them when it opens the copy. In LibreOffice, choose Data > Calculate > "
                "Recalculate Hard.",
                stacklevel=2,
            )
        edited = dict(zip(names, (settings, sheet), strict=True))
        with replacing(target) as out, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in dict.fromkeys(archive.namelist()):
                copy.writestr(name, _xml(edited[name]) if name in edited else archive.read(name))
    return left


def _parsed(xml: bytes) -> Element:
    """Without regard to namespaces: Excel refuses a part whose prefixes have been renamed."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(xml, True)
    return builder.close()


def _xml(root: Element) -> bytes:
    return tostring(root, "utf-8", xml_declaration=True).replace(b"\r", b"&#13;")


def _name(element: Element) -> str:
    return element.tag.rpartition(":")[2]


def _named(elements: Iterable[Element], name: str) -> list[Any]:
    return [element for element in elements if _name(element) == name]


def _change(sheet: Element, changes: Mapping[Place, Any], book: Any) -> dict[Place, str]:
    from openpyxl.utils import get_column_letter, range_boundaries

    spans = [(e.get("ref"), "is merged with others") for e in _named(sheet.iter(), "mergeCell")]
    arrays = [formula for formula in _named(sheet.iter(), "f") if formula.get("t") == "array"]
    spans += [(formula.get("ref"), "holds a formula") for formula in arrays]
    bounds = [(range_boundaries(span), cause) for span, cause in spans]
    left = {
        (row, column): cause
        for (first, top, last, bottom), cause in bounds
        for row, column in changes
        if top <= row <= bottom and first <= column <= last
    }
    rows, number = {}, 0
    for row in _named(_named(sheet, "sheetData")[0], "row"):
        rows[number := int(float(row.get("r", number + 1)))] = row
    styles = dict[int, str]()
    for (number, column), value in sorted(item for item in changes.items() if item[0] not in left):
        cells = _cells(rows[number], number)
        if (cell := cells.get(column)) is None:
            cell = _child(rows[number], "c", sum(other < column for other in cells))
            cell.set("r", f"{get_column_letter(column)}{number}")
            rows[number].attrib.pop("spans", None)
        if _named(cell, "f"):
            left[number, column] = "holds a formula"
            continue
        # An empty cell seldom has its column's format, without which a date shows as a number.
        if not len(cell) and book.format_of(int(cell.get("s", 0))) == "General":
            if column not in styles:
                styles[column] = _usual_style(rows, column, book)
            cell.attrib.update({"s": styles[column]} if styles[column] else {})
        is_bare = book.format_of(int(cell.get("s", 0))) == "General"
        _store(cell, str(value) if is_bare and isinstance(value, _TIMES) else value, book.wb.epoch)
    return left


def _cells(row: Element, number: int) -> dict[int, Any]:
    """By their columns. A cell that lacks its address gets it, since a new cell could shift it."""
    from openpyxl.utils import coordinate_to_tuple, get_column_letter

    cells, column = {}, 0
    for cell in _named(row, "c"):
        column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
        cell.set("r", f"{get_column_letter(column)}{number}")
        cells[column] = cell
    return cells


def _usual_style(rows: dict[int, Any], column: int, book: Any) -> str:
    """The commonest that has a number format, among some of the column's filled cells."""
    some = (
        _cells(rows[number], number).get(column) for number in list(rows)[:: 1 + len(rows) // 200]
    )
    styles = [cell.get("s", "0") for cell in some if cell is not None and len(cell)]
    usual = max(styles[::-1], key=styles.count, default="0")
    return "" if book.format_of(int(usual)) == "General" else usual


def _child(parent: Element, name: str, place: int = 0) -> Any:
    """A new element, in its parent's namespace."""
    child = Element(parent.tag.removesuffix(_name(parent)) + name)
    parent.insert(place, child)
    return child


def _store(cell: Element, value: Any, epoch: datetime.datetime) -> None:
    from openpyxl.utils.datetime import to_excel

    del cell[:]
    for name in ("t", "cm", "vm"):
        cell.attrib.pop(name, None)
    if isinstance(value, bool):
        cell.set("t", "b")
        _child(cell, "v").text = str(int(value))
    elif suits_a_workbook(value):
        _child(cell, "v").text = str(to_excel(value, epoch) if isinstance(value, _TIMES) else value)
    elif value is not None:
        cell.set("t", "inlineStr")
        text = _child(_child(cell, "is"), "t")
        text.set("xml:space", "preserve")
        text.text = escaped(str(value))


def _ask_for_calculation(settings: Element) -> None:
    """The saved results of formulas may rest on the old cells."""
    place = sum(_name(child) not in _AFTER_CALCULATION for child in settings)
    found = _named(settings, "calcPr") or [_child(settings, "calcPr", place)]
    found[0].set("fullCalcOnLoad", "1")


def mark_workbook(source: Path, title: str, remarks: Mapping[Place, str], target: Path) -> None:
    """Writes a copy in which these cells are yellow, and have the remarks as comments."""
    import openpyxl
    from openpyxl.comments import Comment
    from openpyxl.styles import PatternFill

    book = openpyxl.load_workbook(source, keep_vba=target.suffix.lower() == ".xlsm", rich_text=True)
    sheet = book[title]
    for (row, column), remark in remarks.items():
        cell = sheet.cell(row, column)
        for merged in sheet.merged_cells.ranges:
            cell = sheet.cell(merged.min_row, merged.min_col) if cell.coordinate in merged else cell
        earlier = f"{cell.comment.text}\n\n" if cell.comment else ""
        cell.comment = Comment(earlier + escaped(remark), "oneshot", height=130, width=320)
        cell.fill = PatternFill("solid", _YELLOW)
    with replacing(target) as file:
        book.save(file)
