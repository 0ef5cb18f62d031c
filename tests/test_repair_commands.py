"""`table check` and `table repair`, workbooks that keep their other parts, and saved models."""

import datetime
import io
import json
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment

from benchmarks.errors import orders
from oneshot_jax.data import edit_workbook

from .table_files import run, written


def frame_of(text, **options):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, **options)


@pytest.fixture(scope="module")
def clean():
    table = orders(300, 12)[["id", "zip", "city", "state", "size", "date", "age"]].astype(str)
    days = pd.to_datetime(table.date).dt.strftime("%d/%m/%Y")
    return table.assign(zip="0" + table.zip.str[1:], date=days)


@pytest.fixture(scope="module")
def dirty(clean):
    table = clean.copy()
    table.loc[0, "city"], table.loc[1, "zip"] = clean.city[0] + "x", clean.zip[1] + "7"
    table.loc[2, "age"], table.loc[3, "size"] = "-999", clean["size"][3].replace("oz", "ounce")
    table.loc[4, "date"] = f"{pd.to_datetime(clean.date[4], dayfirst=True):%Y-%m-%d}"
    return table


@pytest.fixture(scope="module")
def files(tmp_path_factory, clean, dirty):
    """The two tables, the list of the dirty one's suspects, and the clean one's model."""
    folder = tmp_path_factory.mktemp("repairs")
    for name, table in (("clean", clean), ("dirty", dirty)):
        table.to_csv(folder / f"{name}.csv", index=False)
    run("table", "check", folder / "dirty.csv", "--key", "ID", "-o", folder / "list.csv")
    run("table", "fit", folder / "clean.csv", "-o", folder / "model")
    return folder


def test_check_gives_reasons_and_keys_and_repair_mends_only_those_cells(files, clean, dirty):
    listed = frame_of((files / "list.csv").read_text()).sort_values("row")
    assert list(listed) == ["row", "column", "value", "suggestion", "probability", "reason", "id"]
    assert listed.id.tolist() == clean.id[:5].tolist()
    assert listed.column.tolist() == ["city", "zip", "age", "size", "date"]
    result = run("table", "repair", files / "dirty.csv", "--report", files / "report.csv")
    assert result.stdout == clean.assign(age=dirty.age).to_csv(index=False, lineterminator="\n")
    assert "Changed 4 cells" in result.stderr
    assert "1 suspect cell." in result.stderr
    report = frame_of((files / "report.csv").read_text())
    assert report.iloc[0].tolist() == ["2", "city", dirty.city[0], clean.city[0]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json"])
def test_an_edited_list_is_applied_though_a_spreadsheet_dropped_its_zeros(
    files, clean, dirty, tmp_path, suffix
):
    listed = frame_of((files / "list.csv").read_text()).set_index("column", drop=False)
    listed.loc["age", "suggestion"], listed.loc["city", "suggestion"] = "<empty>", ""
    listed.loc["zip", ["value", "suggestion"]] = dirty.zip[1].lstrip("0"), clean.zip[1].lstrip("0")
    listed, path = listed.drop("size"), tmp_path / f"list.{suffix}"
    save = {"csv": listed.to_csv, "xlsx": listed.to_excel}.get(suffix)
    save(path, index=False) if save else listed.to_json(path, orient="records")
    expected = dirty.assign(zip=clean.zip, date=clean.date, age=dirty.age.replace("-999", ""))
    found = run("table", "repair", files / "dirty.csv", "--suspects", path).stdout
    assert found == expected.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda table: table[::-1], "no longer matches"),
        (lambda table: table[:3], "has no row"),
        (lambda table: table.assign(id=table.id + "0"), "in 'id'"),
        (lambda table: table.drop(columns="size"), "no column 'size'"),
    ],
)
def test_a_list_that_no_longer_matches_is_refused(files, dirty, tmp_path, edit, cause):
    path, out = written(tmp_path, edit(dirty).to_csv(index=False)), tmp_path / "out.csv"
    result = run("table", "repair", path, "--suspects", files / "list.csv", "-o", out, status=2)
    assert cause in result.stderr
    assert not out.exists()


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_an_empty_list_changes_nothing(files, tmp_path, suffix):
    path, listed = files / "clean.csv", tmp_path / f"list.{suffix}"
    run("table", "check", path, "--model", files / "model", "--fail", "-o", listed)
    assert run("table", "repair", path, "--suspects", listed).stdout == path.read_text()


def test_a_saved_model_reads_a_small_file_as_it_read_its_own(files, clean, tmp_path):
    # Alone, these rows show neither that the zip is a code, nor that the day comes first.
    new = clean[:3].assign(id=["ORD-200000", "ORD-200001", "x"], date="01/02/2021", note="hello")
    new.loc[0, "city"], new.loc[1, "age"] = clean.city[0].upper(), "forty"
    new.loc[2, "state"] = clean.state[clean.state != clean.state[2]].iloc[0]
    path = written(tmp_path, new.rename(columns={"city": "City"}).to_csv(index=False))
    result = run("table", "check", path, "--model", files / "model", "--json")
    found = {(e["row"], e["column"]): e["suggestion"] for e in json.loads(result.stdout)}
    assert found == {(3, "age"): None, (4, "state"): clean.state[2], (4, "id"): None}
    assert "does not have them: note" in result.stderr
    assert "Learning" not in result.stderr

    assert "Row 3 has 'forty'" in run(
        "table", "fill", written(tmp_path, new.assign(city="").to_csv(index=False)),
        "--model", files / "model", status=2,
    ).stderr  # fmt: skip
    path = written(tmp_path, clean[:3].assign(city="", size="", date="").to_csv(index=False))
    filled = frame_of(run("table", "fill", path, "--model", files / "model").stdout)
    assert filled.city.tolist() == clean.city[:3].tolist()
    assert filled["size"].str.fullmatch(r"\d+ oz").all()
    assert filled.date.str.fullmatch(r"\d\d/\d\d/202\d").all()


def test_a_saved_model_needs_no_file_to_sample_or_list_relations(files, clean):
    drawn = frame_of(run("table", "sample", "--model", files / "model", "-n", 20).stdout)
    assert set(drawn.zip) <= set(clean.zip)
    assert set(drawn["size"]) <= set(clean["size"])
    assert "zip" in run("table", "relations", "--model", files / "model").stdout
    assert "Give a table's file" in run("table", "sample", status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [("size,age\n3 lb,20\n4 lb,30\n", "is in 'lb'"), ("a,b\nx,y\n", "none of the model's")],
)
def test_a_file_that_does_not_suit_the_model_is_refused(files, tmp_path, text, cause):
    path = written(tmp_path, text)
    assert cause in run("table", "check", path, "--model", files / "model", status=2).stderr


@pytest.fixture
def workbook(tmp_path, clean):
    """A title, a margin, formats, a formula with its result, and a chart on another sheet."""
    book = openpyxl.Workbook()
    sheet, other = book.active, book.create_sheet("Totals")
    sheet.append(["Orders"])
    sheet.append([None, "zip", "city", "day", "age"])
    for each in clean.itertuples():
        day = pd.to_datetime(each.date, dayfirst=True).date()
        sheet.append([None, each.zip, each.city, day, int(each.age)])
        sheet.cell(sheet.max_row, 4).number_format = "d mmm yyyy"
    sheet["C3"], sheet["E4"] = clean.city[0] + "x", int(clean.age[1]) * 100
    sheet["E4"].number_format, sheet["C3"].comment = "0.0", Comment("Ask the shop.", "me")
    del sheet["D5"], sheet["C6"]
    other["A1"], chart = "=SUM(Sheet!E:E)", BarChart()
    chart.add_data(Reference(sheet, 5, 3, 5, 9))
    other.add_chart(chart)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(tmp_path / "in.xlsx", "w") as copy:
        for name in source.namelist():
            part = source.read(name).replace(b' fullCalcOnLoad="1"', b"")
            copy.writestr(name, re.sub(b"<v ?/>|<v></v>", b"<v>7</v>", part))
    return tmp_path / "in.xlsx"


def differences(first, second):
    sheets = (openpyxl.load_workbook(path).active for path in (first, second))
    pairs = (pair for rows in zip(*sheets, strict=True) for pair in zip(*rows, strict=True))
    return {
        new.coordinate: (new.value, new.number_format)
        for old, new in pairs
        if (old.value, old.number_format) != (new.value, new.number_format)
    }


def test_a_workbook_is_marked_repaired_and_filled_and_keeps_the_rest(workbook, clean, tmp_path):
    listed, marked = tmp_path / "list.csv", tmp_path / "marked.xlsx"
    mended, filled = tmp_path / "mended.xlsx", tmp_path / "filled.xlsx"
    run("table", "check", workbook, "--header-row", 2, "-o", listed, "--marked", marked)
    sheet = openpyxl.load_workbook(marked).active
    comments = {cell.coordinate: cell.comment.text for row in sheet for cell in row if cell.comment}
    assert comments.keys() == {"C3", "E4"}
    assert comments["C3"].startswith("Ask the shop.")
    assert "decimal point" in comments["E4"]
    assert sheet["E4"].fill.fill_type == "solid"
    assert not differences(workbook, marked)

    result = run("table", "repair", workbook, "--header-row", 2, "--suspects", listed, "-o", mended)
    assert "from before the changes" in result.stderr
    repairs = {"C3": (clean.city[0], "General"), "E4": (int(clean.age[1]), "0.0")}
    assert differences(workbook, mended) == repairs
    run("table", "fill", mended, "--header-row", 2, "-o", filled)
    fills = differences(mended, filled)
    assert fills.keys() == {"D5", "C6"}
    assert fills["C6"][0] == clean.city[3]
    assert (fills["D5"][0].year // 10, fills["D5"][1]) == (202, "d mmm yyyy")

    with zipfile.ZipFile(workbook) as old, zipfile.ZipFile(filled) as new:
        changed = {name for name in old.namelist() if old.read(name) != new.read(name)}
        assert changed == {"xl/worksheets/sheet1.xml", "xl/workbook.xml"}
        assert b"fullCalcOnLoad" in new.read("xl/workbook.xml")
    assert openpyxl.load_workbook(filled, data_only=True)["Totals"]["A1"].value == 7


def test_an_edit_leaves_formulas_and_merged_cells_and_writes_text_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["=1+1", "merged", None, "old", 1, 2])
    book.active.merge_cells("B1:C1")
    book.save(tmp_path / "in.xlsx")
    new = ["a", "b", "c", "=SUM(A1) <&>", None, True, datetime.time(12)]
    changes = {(1, column): value for column, value in enumerate(new, 1)}
    with pytest.warns(UserWarning, match="formulas"):
        left = edit_workbook(tmp_path / "in.xlsx", "Sheet", changes, tmp_path / "out.xlsx")
    assert left.keys() == {(1, 1), (1, 2), (1, 3)}
    (row,) = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in row] == ["=1+1", "merged", None, *new[3:6], "12:00:00"]
    assert row[3].data_type == "s"


def test_only_a_workbook_can_be_marked(files, tmp_path):
    arguments = "table", "check", files / "dirty.csv", "--marked", tmp_path / "a.xlsx"
    assert "needs a workbook" in run(*arguments, status=2).stderr
