"""A workbook's cells are read as a spreadsheet shows them, or the user is told."""

import zipfile

import openpyxl
import pytest

from oneshot_jax.data import Layout, read_sheet, write_rows

from .table_files import values


def saved(folder, rows, merged=(), formats=(), patches=()):
    """`patches` edit the XML, for what other programs write and openpyxl does not."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, code in dict(formats).items():
        book.active[cell].number_format = code
    book.save(folder / "plain.xlsx")
    with zipfile.ZipFile(folder / "plain.xlsx") as old:
        parts = {name: old.read(name).decode() for name in old.namelist()}
    for before, after in dict(patches).items():
        assert any(before in part for part in parts.values())
        parts = {name: part.replace(before, after) for name, part in parts.items()}
    with zipfile.ZipFile(folder / "t.xlsx", "w") as new:
        for name, part in parts.items():
            new.writestr(name, part)
    return folder / "t.xlsx"


def test_a_merged_cell_has_its_value_in_each_row(tmp_path):
    rows = [["a", "b"], ["x", 1], [None, 2], [None, 3], [None, 4]]
    assert values(saved(tmp_path, rows, ["A2:A4"]))["a"] == ["x", "x", "x", None]
    vast = saved(tmp_path, rows, ["A2:A4"], patches={"A2:A4": "A2:A1048576"})
    assert values(vast)["a"] == ["x"] * 4


def test_cells_merged_across_columns_are_pointed_out(tmp_path):
    rows = [["a", "b", "c"], ["Spring"], ["x", "both"], ["y", "p", "q"]]
    with pytest.warns(UserWarning, match="row 2 is one merged cell|row 3 has a cell merged"):
        found = values(saved(tmp_path, rows, ["A2:C2", "B3:C3"]))
    assert found == {"a": ["x", "y"], "b": ["both", "p"], "c": ["both", "q"]}
    with pytest.raises(ValueError, match="--header-row 2"):
        values(saved(tmp_path, [["who", "size"], ["a", "b", "c"], [1, 2, 3]], ["B1:C1"]))


@pytest.mark.parametrize("patches", [{}, {"</f><v />": "</f><v>0</v>"}], ids=["none", "zero"])
def test_a_formula_that_was_never_calculated_is_named(tmp_path, patches):
    path = saved(tmp_path, [["a", "b"], ["x", 1], ["y", "=6*7"]], patches=patches)
    with pytest.raises(ValueError, match=r"\(B3, =6\*7\) is a formula with no saved value. Open"):
        values(path)
    assert values(path, ignore=["b"]) == {"a": ["x", "y"]}


def test_a_formulas_saved_value_is_read_even_if_it_is_zero_or_empty(tmp_path):
    patches = {
        "6*7</f><v />": "6*7</f><v>42</v>",
        "1-1</f><v />": "1-1</f><v>0</v>",
        '<c r="B4">': '<c r="B4" t="str">',
    }
    rows = [["a", "b"], ["x", "=6*7"], ["y", "=1-1"], ["z", '=""']]
    assert values(saved(tmp_path, rows, patches=patches))["b"] == [42, 0, None]


def test_an_error_value_is_pointed_out(tmp_path):
    path = saved(tmp_path, [["a"], ["x"], ["#REF!"]])
    with pytest.warns(UserWarning, match="row 3 has the error value #REF! in 'a'"):
        assert values(path)["a"] == ["x", "#REF!"]
    assert values(path, gap=["#REF!"])["a"] == ["x", None]


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("00000", "00501"),
        ("00", "501"),
        ("000\\-00", "005-01"),
        ('"ID"0000', "ID0501"),
        ("00000;@", "00501"),
        ("0.00", 501),
        ("#,##0", 501),
        ("0", 501),
    ],
)
def test_a_code_is_read_as_its_format_shows_it(tmp_path, code, shown):
    path = saved(tmp_path, [["a"], [501]], formats={"A2": code})
    assert read_sheet(path, Layout()).cells.a.tolist() == [shown]


def test_escapes_are_read_as_their_characters(tmp_path):
    patches = {"one": "a_x000D_b", "two": "_x005F_x000D_", "three": "_xD83D__xDE00_"}
    patches = {f">{before}<": f">{after}<" for before, after in patches.items()}
    path = saved(tmp_path, [["a"], ["one"], ["two"], ["three"]], patches=patches)
    assert read_sheet(path, Layout()).cells.a.tolist() == ["a\rb", "_x000D_", "\U0001f600"]


def test_hidden_rows_are_pointed_out(tmp_path):
    path = saved(tmp_path, [["a"], [1], [2]], patches={'<row r="3"': '<row hidden="1" r="3"'})
    with pytest.warns(UserWarning, match="such as row 3, is read too"):
        assert values(path)["a"] == [1, 2]


def test_what_xml_or_a_spreadsheets_numbers_cannot_hold_is_written_as_text(tmp_path):
    path, cells = tmp_path / "t.xlsx", ["a\uffff", "\x01", 2**70, float("inf")]
    write_rows(path, [["a"], *([cell] for cell in cells)], ",", "utf-8", None, True)
    assert openpyxl.load_workbook(path).active["A2"].value == "a_xFFFF_"
    assert read_sheet(path, Layout()).cells.a.tolist() == list(map(str, cells))
