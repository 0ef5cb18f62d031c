"""Copies of a workbook with some cells changed, or marked.

A changed copy is made from the sheet's own XML, and every other part is copied as it is. Saving
through openpyxl would lose the results of formulas, and whatever it does not know of.
"""

import datetime
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core import replacing
from ._workbook_cells import escaped
from ._writing import suits_a_workbook

Place = tuple[int, int]  # a row and a column, from 1
_TIMES = datetime.date, datetime.time, datetime.timedelta
_YELLOW = "FFFFEB9C"
# What follows calcPr in a workbook's XML, whose order is fixed.
_AFTER_CALCULATION = """oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes
    webPublishing fileRecoveryPr webPublishObjects extLst""".split()  # noqa: SIM905


def edit_workbook(
    source: Path, title: str, changes: Mapping[Place, Any], target: Path
) -> dict[Place, str]:
    """Writes the copy. Returns the cells that were left as they are, each with the cause."""
    from lxml import etree

    from ._workbook_parser import BookReader

    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
    with source.open("rb") as file:
        book = BookReader(file, read_only=True, data_only=True, keep_links=False)
        book.read()
        names, archive = book.parts(book.wb[title]), book.archive
        settings, sheet = (etree.fromstring(archive.read(name), parser) for name in names)
        left = _change(sheet, changes, book)
        has_formulas = any(
            b"<f" in archive.read(name) or b":f>" in archive.read(name)
            for name in archive.namelist()
            if "worksheets/" in name
        )
        if has_formulas and len(left) < len(changes):
            _ask_for_calculation(settings)
        edited = dict(zip(names, (settings, sheet), strict=True))
        with replacing(target) as out, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in dict.fromkeys(archive.namelist()):
                if name in edited:
                    copy.writestr(
                        name, etree.tostring(edited[name], encoding="UTF-8", standalone=True)
                    )
                else:
                    copy.writestr(name, archive.read(name))
    return left


def _change(sheet: Any, changes: Mapping[Place, Any], book: Any) -> dict[Place, str]:
    from openpyxl.utils import get_column_letter, range_boundaries

    spans = [(e.get("ref"), "is merged with others") for e in sheet.iterfind(".//{*}mergeCell")]
    spans += [(e.get("ref"), "holds a formula") for e in sheet.iterfind(".//{*}f[@t='array']")]
    bounds = [(range_boundaries(span), cause) for span, cause in spans]
    left = {
        (row, column): cause
        for (first, top, last, bottom), cause in bounds
        for row, column in changes
        if top <= row <= bottom and first <= column <= last
    }
    rows, number = {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        rows[number := int(float(row.get("r", number + 1)))] = row
    styles = dict[int, str]()
    for (number, column), value in sorted(item for item in changes.items() if item[0] not in left):
        cells = _cells(rows[number], number)
        if (cell := cells.get(column)) is None:
            cell = _child(rows[number], "c", sum(other < column for other in cells))
            cell.set("r", f"{get_column_letter(column)}{number}")
            rows[number].attrib.pop("spans", None)
        if cell.find("{*}f") is not None:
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


def _cells(row: Any, number: int) -> dict[int, Any]:
    """By their columns. A cell that lacks its address gets it, since a new cell could shift it."""
    from openpyxl.utils import coordinate_to_tuple, get_column_letter

    cells, column = {}, 0
    for cell in row.iterfind("{*}c"):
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


def _child(parent: Any, name: str, place: int = 0) -> Any:
    """A new element, in its parent's namespace."""
    child = parent.makeelement(f"{parent.tag.rpartition('}')[0]}}}{name}")
    parent.insert(place, child)
    return child


def _store(cell: Any, value: Any, epoch: datetime.datetime) -> None:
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
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = escaped(str(value))


def _ask_for_calculation(settings: Any) -> None:
    """The saved results of formulas may rest on the old cells."""
    if (calculation := settings.find("{*}calcPr")) is None:
        place = sum(
            str(child.tag).rpartition("}")[2] not in _AFTER_CALCULATION for child in settings
        )
        calculation = _child(settings, "calcPr", place)
    calculation.set("fullCalcOnLoad", "1")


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
