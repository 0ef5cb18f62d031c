"""The table commands on dates, amounts and questionnaires, as people type them."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oneshot_jax._workflows.typed_table import read_typed
from oneshot_jax.cli._options import Reading
from oneshot_jax.data import NumberStyle, as_numbers

from .table_files import run, values, written


def frame_of(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)


def column(tmp_path, cells, **settings):
    """A column's values, its way of writing a new one, and the notes about it."""
    text = pd.DataFrame({"x": cells, "other": "a"}).to_csv(index=False)
    notes = []
    table = read_typed(written(tmp_path, text), Reading(), [], notes.append, **settings)
    return table.values.x.tolist(), lambda value: table.written("x", value), " ".join(notes)


@pytest.mark.parametrize(
    ("cells", "new"),
    [
        (["2020-01-02", "2020-03-25"], "2021-04-05"),
        (["2020/01/02", "2020/03/25"], "2021/04/05"),
        (["02/01/2020", "25/03/2020"], "05/04/2021"),
        (["1/2/2020", "3/25/2020"], "4/5/2021"),
        (["1/2/20", "3/25/20"], "4/5/21"),
        (["02.01.2020", "25.03.2020"], "05.04.2021"),
        (["2 Jan 2020", " 25  Mar 2020"], "5 Apr 2021"),
        (["02-Jan-20", "25-Mar-20"], "05-Apr-21"),
        (["January 2, 2020", "March 25, 2020"], "April 5, 2021"),
        (["2020-01-02T00:00:00Z", "2020-03-25T00:00:00Z"], "2021-04-05T00:00:00Z"),
        (["2020-01-02 00:00:00+01:00", "2020-03-25 00:00:00+02:00"], "2021-04-05 00:00:00+01:00"),
        (["1/2/2020 12:00 AM", "3/25/2020 12:00 AM"], "4/5/2021 12:00 AM"),
        (["2020-01-02", "25 March 2020"], "2021-04-05"),
    ],
)
def test_dates_are_read_and_written_in_their_columns_style(tmp_path, cells, new):
    found, write, notes = column(tmp_path, cells)
    assert (found, notes) == ([pd.Timestamp(2020, 1, 2), pd.Timestamp(2020, 3, 25)], "")
    assert write(pd.Timestamp(2021, 4, 5)) == new


@pytest.mark.parametrize("cells", [["09:05", "17:30", "08:00"], ["9:05 AM", "5:30 PM", "8:00 AM"]])
def test_times_of_day_are_read(tmp_path, cells):
    found, write, _ = column(tmp_path, cells[:2])
    assert (found, write(datetime.time(8))) == (
        [datetime.time(9, 5), datetime.time(17, 30)],
        cells[2],
    )


def test_day_and_month_are_asked_about_only_if_nothing_settles_them(tmp_path):
    cells = ["01/02/2020", "01/03/2020"]
    with pytest.warns(UserWarning, match="does 01/02/2020 have.*--day-first or --month-first"):
        assert column(tmp_path, cells)[0] == cells
    assert column(tmp_path, cells, day_first=True)[0][0] == pd.Timestamp(2020, 2, 1)
    assert column(tmp_path, cells, day_first=False)[0][0] == pd.Timestamp(2020, 1, 2)
    settled = written(tmp_path, "a,b\n01/02/2020,25/03/2020\n01/03/2020,26/03/2020\n")
    assert values(settled)["a"][0] == pd.Timestamp(2020, 2, 1)


@pytest.mark.parametrize("stray", ["soon", "03/25/2020", "31/02/2020"])
def test_a_stray_among_dates_is_named(tmp_path, stray):
    found, _, notes = column(tmp_path, ["25/03/2020", "26/03/2020", stray, "27/03/2020"])
    assert (found[0], f"row 4 has {stray!r}" in notes) == ("25/03/2020", True)


@pytest.mark.parametrize(
    "cells",
    [
        ["May", "June"],
        ["1.2.3", "1.2.4"],
        ["A-10", "B-11"],
        ["3-1", "2-0"],
        ["5 kg", "6 lb"],
        ["007A", "008A"],
    ],
)
def test_what_only_looks_like_dates_or_amounts_stays_text(tmp_path, cells):
    assert [value.casefold() for value in column(tmp_path, cells)[0]] == [
        c.casefold() for c in cells
    ]


@pytest.mark.parametrize(
    ("cells", "new"),
    [
        (["$1,250.50", "-$3.00"], "-$12,345.60"),
        (["1.250,50 €", "-3,00 €"], "-12.345,60 €"),
        (["CHF 1'250.50", "CHF -3.00"], "-CHF 12'345.60"),
        (["1250.5kg", "-3kg"], "-12345.6kg"),
        (["1250.5 %", "-3.0 %"], "-12345.6 %"),
        (["1250.500", "-3.000"], "-12345.600"),
    ],
)
def test_amounts_are_read_and_written_in_their_columns_style(tmp_path, cells, new):
    found, write, _ = column(tmp_path, cells)
    assert (found, write(-12345.6)) == ([1250.5, -3], new)


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([".,", ",.", ", ", "."]),
    st.sampled_from([None, 3]),
)
def test_a_written_number_reads_back(digits, marks, decimals):
    text = NumberStyle(marks[0], marks[1:], decimals, ("", "")).written(digits / 1000)
    assert as_numbers(pd.Series([text]), marks[0]).item() == digits / 1000


@pytest.fixture(scope="module")
def sales():
    rng, day = np.random.default_rng(0), pd.date_range("2020-01-01", periods=120, freq="3D")
    shop = rng.choice(["North", "South"], 120)
    takings = 3000 + 1000 * (shop == "South") + 10 * np.arange(120) + 20 * rng.normal(size=120)
    table = pd.DataFrame({"day": day, "shop": shop, "takings": takings.round(2)})
    return table, table.mask(np.eye(120, 3, -60, dtype=bool))


def typed(table):
    takings = table.takings.map("${:,.2f}".format, na_action="ignore")
    return table.assign(day=table.day.dt.strftime("%d/%m/%Y"), takings=takings).to_csv(index=False)


def test_fill_writes_in_the_files_style_and_reports_its_doubt(sales, tmp_path):
    table, gappy = sales
    path = written(tmp_path, typed(gappy))
    filled = frame_of(run("table", "fill", path, "--report", tmp_path / "fills.csv"))
    assert filled.drop([60, 62]).equals(
        pd.read_csv(io.StringIO(typed(table)), dtype=str).drop([60, 62])
    )
    assert abs(pd.to_datetime(filled.day[60], format="%d/%m/%Y") - table.day[60]).days < 20
    day, shop, takings = pd.read_csv(tmp_path / "fills.csv").itertuples()
    assert (day.row, day.value, shop.probability > 0.9) == (62, filled.day[60], True)
    low, value, high = (
        float(text.strip("$").replace(",", ""))
        for text in (takings.low, takings.value, takings.high)
    )
    assert low < value < high < low + 100
    assert (takings.value, value) == (f"${value:,.2f}", pytest.approx(table.takings[62], abs=60))

    only = frame_of(run("table", "fill", path, "--column", "Shop"))
    assert (only.day[60], only.shop[61], only.takings[62]) == ("", table.shop[61], "")
    assert "nope" in run("table", "fill", path, "--column", "nope", status=2).output
    assert "overwrite the input" in run("table", "fill", path, "--report", path, status=2).output


def test_a_workbooks_fills_are_dates_and_numbers(sales, tmp_path):
    sales[1].to_excel(tmp_path / "in.xlsx", index=False)
    run("table", "fill", tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert abs(sheet["A62"].value - sales[0].day[60]).days < 20
    assert sheet["C64"].value == pytest.approx(sales[0].takings[62], abs=60)


def test_sample_draws_rows_in_the_files_style_and_warns(sales, tmp_path):
    result = run("table", "sample", written(tmp_path, typed(sales[1])), "-n", 200)
    drawn = frame_of(result)
    assert (drawn.shape, set(drawn.shop)) == ((200, 3), {"North", "South"})
    assert drawn.takings.str.fullmatch(r"\$\d,\d{3}\.\d\d").all()
    assert drawn.day.str.fullmatch(r"\d\d/\d\d/20\d\d").all()
    assert "not anonymous" in result.stderr


def test_gaps_that_another_column_explains_stay_unless_asked_for(tmp_path):
    rows = "no,,F\nyes,A,M\nno,,M\nyes,B,F\n" * 8 + "yes,,M\n"
    path = written(tmp_path, "smoker,brand,sex\n" + rows)
    result = run("table", "fill", path)
    assert "16 gaps in brand follow smoker" in result.stderr
    assert frame_of(result).brand.tolist() == ["", "A", "", "B"] * 8 + ["A"]
    assert "" not in set(frame_of(run("table", "fill", path, "--column", "brand")).brand)
    drawn = frame_of(run("table", "sample", path))
    assert (drawn.brand == "").equals(drawn.smoker == "no")


def test_relations_can_be_written_for_graphviz(tmp_path):
    path = written(tmp_path, '"a ""b"" \\N",x&y,odd\n' + "p,q,u\nr,s,u\np,q,v\nr,s,v\n" * 10)
    run("table", "relations", path, "-o", tmp_path / "graph.dot")
    first, *nodes, edge, last = (tmp_path / "graph.dot").read_text("utf-8").splitlines()
    assert (first, last) == ("digraph relations {", "}")
    assert nodes == [
        r'  n0 [label="a \"b\" \\N"];',
        '  n1 [label="x&amp;y"];',
        '  n2 [label="odd"];',
    ]
    assert edge in [f'  {pair} [label="1.00", style=bold];' for pair in ("n0 -> n1", "n1 -> n0")]
