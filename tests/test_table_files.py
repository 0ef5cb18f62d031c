"""Tables as people save them, read and written."""

import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oneshot_jax.data import _limits, _sheets
from oneshot_jax.data._writing import as_csv, write_rows

from .table_files import values, written

CLEAN = (
    'city,zip,size,note\nZürich,08001,1.5,NA\nSão Paulo,01000,-2,"two\nlines"\nZürich,08001,,None\n'
)
VALUES = {
    "city": ["Zürich", "São Paulo", "Zürich"],
    "zip": ["08001", "01000", "08001"],
    "size": [1.5, -2, None],
    "note": ["NA", "two lines", "None"],
}
SEMICOLONS = CLEAN.replace(",", ";").replace("1.5", "1,5")


@pytest.mark.filterwarnings("ignore:In .CITY., texts that differ only in case")
@pytest.mark.filterwarnings("ignore:.*was read as windows-1252")
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        SEMICOLONS,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n,,,\n" + CLEAN.replace("NA\n", "NA\n\n , ,,\n") + "\n\n",
        CLEAN.replace("city,zip", " CITY , Zip").replace("\nZürich", "\n ZU\u0308RICH ", 1),
        CLEAN.replace("note", "note,,").replace("NA", "NA,,"),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    read = values(written(tmp_path, content))
    # Of two spellings that are as common, either may stand for both.
    assert read | {"city": [city.title() for city in read["city"]]} == VALUES
    assert read["city"][0] == read["city"][2]


@pytest.mark.parametrize(
    "cells", ["1,250.5;0.25;3,000", "1.250,5;0,25;3.000", "1 250,5;,25;3\xa0000", "1'250.5;.25;3e3"]
)
def test_thousands_separators_are_understood(tmp_path, cells):
    rows = "".join(f"x;{cell}\n" for cell in cells.split(";"))
    assert values(written(tmp_path, "a;b\n" + rows))["b"] == [1250.5, 0.25, 3000]


def test_a_word_among_numbers_is_pointed_out(tmp_path, capsys):
    path = written(tmp_path, "a,b\n" + "x,1.5\n" * 5 + "x,#DIV/0!\n")
    with pytest.warns(UserWarning, match="row 7 has the error value #DIV/0!"):
        assert values(path)["b"][0] == "1.5"
    assert "b is read as text, since row 7 has '#DIV/0!'" in capsys.readouterr().err
    assert values(path, gap=["#DIV/0!"])["b"][0] == 1.5


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "-$3", "$ 7"], [1234.5, -3, 7]),
        (["12,5\xa0€", "3 €"], [12.5, 3]),
        (["5%", "12.5%"], [5, 12.5]),
        (["70 kg", "81.5kg"], [70, 81.5]),
        (["1st", "2nd"], ["1st", "2nd"]),
        (["A1", "A2"], ["A1", "A2"]),
    ],
)
def test_numbers_that_share_a_unit_are_numbers(tmp_path, cells, expected):
    path = written(tmp_path, "a,b\n" + "".join(f'x,"{cell}"\n' for cell in cells))
    assert values(path)["b"] == expected


@pytest.mark.parametrize("stray", ["n/a", "150 lb", "70"])
def test_a_cell_without_its_columns_unit_is_pointed_out(tmp_path, capsys, stray):
    path = written(tmp_path, f"a,b\nx,70 kg\nx,{stray}\nx,81.5kg\nx,64 kg\n")
    assert values(path)["b"][0] == "70 kg"
    assert f"b is read as text, since row 3 has {stray!r}" in capsys.readouterr().err
    assert values(path, gap=[stray])["b"] == [70, None, 81.5, 64]


def test_a_row_of_totals_is_pointed_out_and_kept(tmp_path):
    with pytest.warns(UserWarning, match="row 5 begins with 'Total:'"):
        assert values(written(tmp_path, "a,b,c\nx,y,1\nx,z,2\n\n,Total:,3\n"))["c"] == [1, 2, 3]
    assert values(written(tmp_path, "eclipse,n\ntotal,1\npartial,2\ntotal,3\n"))["n"] == [1, 2, 3]


@given(st.lists(st.sampled_from(["±2", "$%#", "é", "€a", "charset=windows-1252"]), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, cells):
    path = written(tmp_path_factory.mktemp("utf8"), "a,b\n" + "".join(f"{c},x\n" for c in cells))
    assert values(path)["a"] == cells


def test_options_say_what_the_file_does_not(tmp_path):
    assert values(written(tmp_path, "Our table\n\n" + CLEAN), header_row=3) == VALUES
    assert values(written(tmp_path, CLEAN), gap=["na"])["note"] == [None, "two lines", "None"]
    assert list(values(written(tmp_path, CLEAN), ignore=["ZIP"])) == ["city", "size", "note"]
    russian = written(tmp_path, "a,b\nДжип,1\n".encode("cp1251"))
    assert values(russian, encoding="cp1251")["a"] == ["Джип"]
    assert values(written(tmp_path, "a;b\nx;1,234\n"), decimal=",")["b"] == [1.234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Our table\n\n" + CLEAN, "title above the header.*--header-row 3"),
        ("Our table,,,\n" + CLEAN, "title above the header.*--header-row 2"),
        (CLEAN + "a,b,c,d,e\n", "row 5 has 5 cells"),
        (CLEAN + 'a,"b,c,d\n', "line 6"),
        ("a;b\nx;1,234\ny;12,500\n", "--decimal"),
        ("", "no rows"),
        ("a,b\n", "no rows"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (",".join(map(str, range(201))) + "\n", "more than 200 columns"),
    ],
    ids=range(9),
)
@pytest.mark.filterwarnings("ignore:.*was read as windows-1252")
def test_a_doubtful_file_gets_its_cause_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        values(written(tmp_path, content))


def test_limits_and_damage_are_named(tmp_path, monkeypatch):
    for name in ("table.xlsx", "table.parquet"):
        with pytest.raises(ValueError, match="not a whole"):
            values(written(tmp_path, CLEAN, name))
    with pytest.raises(ValueError, match=r"Save it as \.csv"):
        values(written(tmp_path, CLEAN, "table.xls"))
    for limit, message in (("ROWS", "2 rows"), ("CELLS", "2 cells"), ("BYTES", "limit is 1 GB")):
        with monkeypatch.context() as patch:
            patch.setattr(_limits, f"MOST_{limit}", 2)
            with pytest.raises(ValueError, match=message):
                values(written(tmp_path, CLEAN))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_every_format_returns_what_was_written(tmp_path, suffix):
    write_rows(
        tmp_path / f"t{suffix}", list(csv.reader(io.StringIO(CLEAN))), ",", "utf-8", ".", True
    )
    assert values(tmp_path / f"t{suffix}") == VALUES


def test_a_workbooks_sheets_dates_and_margins(tmp_path):
    book, day = openpyxl.Workbook(), datetime.date(2020, 2, 29)
    book.active.append(["nothing here"])
    for row in ([], [None, "day", "n"], [None, day, 3]):
        (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
    book.save(tmp_path / "t.xlsx")
    sheet = _sheets.read_sheet(tmp_path / "t.xlsx", _sheets.Layout(sheet="data"))
    assert sheet.cells.to_dict("index") == {3: {"day": day, "n": 3}}
    with pytest.raises(ValueError, match="no sheet 'other'"):
        values(tmp_path / "t.xlsx", sheet="other")


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "+44 20", "-x", "@home", "-", "-5", "-1.50", "007", "#N/A", -3]
    guarded = ["'=1+1", "'+44 20", "'-x", "'@home", *map(str, cells[4:])]
    assert as_csv([cells]) == ",".join(guarded) + "\n"
    write_rows(tmp_path / "t.xlsx", [["=a"], cells], ",", "utf-8", ".", True)
    header, row = openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows
    assert [cell.value for cell in row] == [*cells[:5], -5, -1.5, *cells[7:]]
    assert "".join(cell.data_type for cell in (header[0], *row)) == "ssssssnnssn"
    assert row[6].number_format == "0.00"


@given(st.lists(st.lists(st.text('ab ,;"\r\n=é', max_size=5), min_size=2, max_size=2), max_size=4))
def test_csv_keeps_any_text(rows):
    assert list(csv.reader(io.StringIO(as_csv(rows, guarded=False), newline=""))) == rows
