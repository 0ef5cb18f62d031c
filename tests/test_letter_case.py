"""Texts that differ only in case are one value or two, and the user is told which."""

import numpy as np
import pandas as pd
import pytest

from oneshot_jax._workflows import input_labels
from oneshot_jax._workflows.inputs import Inputs

from .table_files import values, written


def labelled(labels, known=None, keep_case=False):
    inputs = Inputs("texts", labels, pd.DataFrame({"row": range(len(labels))}), labels)
    return input_labels(inputs._replace(keep_case=keep_case), None, known and np.array(known))


@pytest.mark.parametrize(
    "cells",
    [
        ["MW"] * 9 + ["mW"],
        ["5 MPa", "5 mPa"],
        ["Mb", "MB"] * 3,
        ["AA", "Aa", "aa"],
        ["a", "A", "b", "B"],
        ["xK9fQ", "Xk9Fq"],
    ],
)
def test_symbols_and_codes_keep_their_case(tmp_path, cells):
    with pytest.warns(UserWarning, match="are read as different values"):
        assert values(written(tmp_path, "\n".join(["unit", *cells])))["unit"] == cells
    with pytest.warns(UserWarning, match="are read as different values"):
        assert labelled(cells) == cells


@pytest.mark.parametrize(
    "cells", [["Yes", "yes", "YES", "No", "no"], ["UK"] * 9 + ["uk"], ["iPhone", "iphone"]]
)
def test_words_and_slips_are_folded_unless_asked(tmp_path, cells):
    path = written(tmp_path, "\n".join(["said", *cells]))
    with pytest.warns(UserWarning, match="--keep-case keeps them apart"):
        read = values(path)["said"]
    assert [cell.lower() for cell in read] == [cell.lower() for cell in cells]
    assert len(set(read)) == len({cell.lower() for cell in cells})
    assert values(path, keep_case=True)["said"] == labelled(cells, keep_case=True) == cells


def test_words_that_the_other_columns_tell_apart_stay_apart(tmp_path):
    rows = "word,kind\n" + "Polish,language\npolish,verb\n" * 10
    with pytest.warns(UserWarning, match="are read as different values"):
        assert values(written(tmp_path, rows))["word"] == ["Polish", "polish"] * 10
    unrelated = written(tmp_path, rows + "polish,language\nPolish,verb\n" * 10)
    with pytest.warns(UserWarning, match="are read as one"):
        assert set(values(unrelated)["word"]) == {"Polish"}


def test_a_new_label_joins_a_known_class_only_by_a_slip():
    with pytest.warns(UserWarning, match="such as 'Cat' and 'cat'"):
        assert labelled(["cat", "MW"], ["Cat", "mW"]) == ["Cat", "MW"]
    assert labelled(["cat"], ["Cat"], keep_case=True) == ["cat"]
    assert labelled(["b", " a"], ["a", "A", "B"]) == ["b", "a"]


def test_a_very_long_label_is_refused():
    assert labelled(["x" * 1000]) == ["x" * 1000]
    with pytest.raises(ValueError, match="row 1 has 20,000 characters, and the limit is 1,000"):
        labelled(["a", "x" * 20_000])
