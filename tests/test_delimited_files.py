"""CSV and TSV as other programs write them. No row disappears."""

import tracemalloc

import pytest

from oneshot_jax.data import _limits

from .table_files import run, values, written

SAID = {"said": ['a "b", c', "d"], "n": [1, 2]}


@pytest.mark.parametrize(
    ("name", "content", "quote"),
    [
        ("t.csv", 'said, n\n"a ""b"", c", 1\nd, 2\n', None),
        ("t.csv", '"said", "n"\n  "a ""b"", c",  "1"\n"d", "2"\n', None),
        ("t.csv", 'said,n\n"a \\"b\\", c",1\nd,2\n', "backslash"),
        ("t.csv", "said,n\n'a \"b\", c',1\nd,2\n", "single"),
        ("t.csv", 'sep=;\nsaid;n\na "b", c;1\nd;2\n', None),
        ("t.tsv", 'said\tn\na "b", c\t1\nd\t2\n', None),
        ("t.tsv", 'said\tn\n"a ""b"", c"\t1\nd\t2\n', None),
        ("t.txt", '"said" "n"\n"a ""b"", c" 1\n"d" 2\n', None),
    ],
)
def test_each_way_of_quoting_gives_the_same_cells(tmp_path, name, content, quote):
    assert values(written(tmp_path, content, name), quote=quote) == SAID


def test_commas_in_a_tsv_are_text(tmp_path):
    both = written(tmp_path, "last, first\tjob, grade\na, b\tc, d\ne, f\tg, h\n", "t.tsv")
    assert values(both) == {"last, first": ["a, b", "e, f"], "job, grade": ["c, d", "g, h"]}
    assert values(written(tmp_path, "who\na, b\nc, d\n", "t.tsv")) == {"who": ["a, b", "c, d"]}


@pytest.mark.parametrize(
    "last", [("fourth", "y"), ('a 15"', "y"), ("fourth", 'a 15"'), ('"fourth" too', "y")]
)
def test_a_stray_quotation_mark_is_named_with_the_option_that_reads_it(tmp_path, last):
    rows = [("first", "x"), ('"second', "y"), ("third", "x"), last]
    path = written(tmp_path, "a\tb\n" + "".join(f"{a}\t{b}\n" for a, b in rows), "t.tsv")
    with pytest.raises(ValueError, match=r"line 3: .*quotation mark.*--quote none"):
        values(path)
    assert list(zip(*values(path, quote="none").values(), strict=True)) == rows


def test_a_quoted_text_whose_lines_look_like_rows_is_pointed_out(tmp_path):
    path = written(tmp_path, 'a,b\n"well, no\nthanks",x\n')
    with pytest.warns(UserWarning, match="line 2: a quotation mark makes one row of 2 lines"):
        assert values(path)["a"] == ["well, no thanks"]
    assert values(path, quote="double")["a"] == ["well, no thanks"]


def test_comments_and_short_rows_are_kept_and_not_filled(tmp_path):
    lines = ["town,land", *["Graz,AT", "Bern,CH"] * 8, "# paused", "Graz", "town,land", "Bern,CH"]
    result = run("table", "fill", written(tmp_path, "\n".join(["# by hand", *lines])))
    assert result.stdout.splitlines() == [*lines[:-4], "# paused,", "Graz,", lines[0], "Bern,CH"]
    assert "Filled 0 of 0 gaps" in result.stderr
    for said in ("down to row 1", "row 19 is a comment", "row 20 has too few", "row 21 repeats"):
        assert said in result.stderr


def test_a_cell_may_begin_like_a_comment(tmp_path):
    path = written(tmp_path, "#,colour\n#1,#ff0000\n#2,\n")
    assert values(path) == {"#": ["#1", "#2"], "colour": ["#ff0000", None]}


def test_repeated_names_are_all_read_and_written_back(tmp_path):
    path = written(tmp_path, content := "a,a,A,a.1\n1,2,3,4\n")
    result = run("table", "fill", path, "--ignore", "a.2")
    assert result.stdout == content
    assert "The second is called 'a.2'" in result.stderr


def test_numbers_among_accountants_negatives_are_not_silently_text(tmp_path, capsys):
    assert values(written(tmp_path, "a\n1.5\n(2.5)\n3\n"))["a"] == ["1.5", "(2.5)", "3"]
    assert "a is read as text, since row 3 has '(2.5)'" in capsys.readouterr().err


def test_a_missing_header_is_pointed_out(tmp_path):
    path = written(tmp_path, "5.1,3.5,x\n4.9,3,y\n")
    with pytest.warns(UserWarning, match="--header-row 0"):
        values(path)
    assert values(path, header_row=0)["column 1"] == [5.1, 4.9]


def test_one_column_settles_anothers_decimal_mark(tmp_path):
    with pytest.warns(UserWarning, match="2,400 is read as 2400, since 'a' has 1,000.5"):
        assert values(written(tmp_path, 'a,b\n"1,000.5","2,400"\n'))["b"] == [2400]
    with pytest.warns(UserWarning, match="2.400 is read as 2400, since 'a' has 0,5"):
        assert values(written(tmp_path, "a;b\n0,5;2.400\n"))["b"] == [2400]
    assert values(written(tmp_path, "a;b\n0,5;2.5\n")) == {"a": [0.5], "b": [2.5]}


@pytest.mark.parametrize(
    ("actual", "given", "message"),
    [
        ("cp1251", "utf-8", "is not in utf-8"),
        ("utf-8", "ascii", "is not in ascii"),
        ("utf-8", "utf-16", "is not in utf-16"),
        ("utf-16", "cp1251", "not plain text in cp1251"),
        ("utf-8", "klingon", "no text encoding 'klingon'"),
        ("utf-8", "base64", "no text encoding 'base64'"),
    ],
)
def test_an_encoding_that_does_not_fit_is_refused(tmp_path, actual, given, message):
    with pytest.raises(ValueError, match=message):
        values(written(tmp_path, "a,b\nщи,12\n".encode(actual)), encoding=given)


def test_an_encoding_is_obeyed_even_where_another_would_fit(tmp_path):
    assert values(written(tmp_path, "a\nЖ©\n".encode("cp1251")), encoding="cp1251") == {"a": ["Ж©"]}


def test_an_overlong_cell_is_named(tmp_path):
    assert len(values(written(tmp_path, "a,b\nx," + "y" * 131_072))["b"][0]) == 131_072
    with pytest.raises(ValueError, match="line 2: a cell has more than 131,072 characters"):
        values(written(tmp_path, "a,b\nx," + "y" * 131_073))


def test_too_many_rows_are_refused_before_they_are_kept(tmp_path, monkeypatch):
    values(written(tmp_path, "a\nimports\n"))
    monkeypatch.setattr(_limits, "MOST_ROWS", 10_000)
    path = written(tmp_path, "ab,cd\n" * 10_002)
    tracemalloc.start()
    with pytest.raises(ValueError, match="more than 10,000 rows"):
        values(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The rows would take 2.5 MB.
    assert peak < 1e6
