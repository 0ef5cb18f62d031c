"""A model's file that is whole, but whose contents make no sense, is refused by name."""

import functools
import operator
import zipfile
from pathlib import Path

import numpy as np
import pytest

from oneshot_jax import load
from oneshot_jax._core import read_archive, write_archive

SAVED = Path(__file__).parent / "saved"
SAMPLES = ["v2-default", "v1-paper", "v2-table-paper", "v4-table-numbers"]


@pytest.fixture
def loads(tmp_path, monkeypatch):
    """A function that says whether these contents load. If not, the error must name the file."""
    monkeypatch.setattr("os.fsync", lambda _: None)

    def attempt(header, arrays):
        write_archive(tmp_path / "model", header, arrays)
        try:
            load(tmp_path / "model")
        except ValueError as error:
            if "model is damaged" not in str(error) and "truncated or damaged" not in str(error):
                raise
            return False
        return True

    return attempt


def sample(name):
    return read_archive(SAVED / f"{name}.oneshot")


def with_first(array, value):
    changed = array.copy()
    changed.flat[0] = value
    return changed


@pytest.mark.parametrize("name", SAMPLES)
def test_every_array_is_checked_for_its_shape_and_values(name, loads):
    header, arrays = sample(name)
    assert loads(header, arrays)
    accepted = []
    for key, array in arrays.items():
        faults = [array[None, None]]
        if array.size and array.dtype.kind in "fi":
            # The evidence is NaN unless it is exact.
            wrong = np.inf if key == "posterior.log_evidence" else np.nan
            faults.append(with_first(array, -2 if array.dtype.kind == "i" else wrong))
        accepted += [key for fault in faults if loads(header, arrays | {key: fault})]
    assert accepted == []


@pytest.mark.parametrize(
    ("name", "key", "change"),
    [
        ("v2-default", "ledger.moments.mean", lambda a: a + np.inf),
        ("v2-default", "ledger.moments.mean", lambda a: a[:, 1:]),
        ("v2-default", "ledger.moments.size", lambda a: a * 0),
        ("v2-default", "ledger.moments.size", lambda a: a + 0.5),
        ("v2-default", "ledger.label", lambda a: a[::-1]),
        ("v2-default", "ledger.source", lambda a: a + 99),
        ("v2-default", "predictor.scaling.unit", lambda a: a * 0),
        ("v2-default", "predictor.metric.within", lambda a: -a),
        ("v2-table", "codes", lambda a: a + 1),
        ("v2-table", "codes", lambda a: a * 0 - 1),
        ("v2-table", "posterior.probability", lambda a: a / 2),
        ("v2-table", "posterior.parents", lambda a: a * 0),
        ("v2-table", "posterior.draws", lambda a: a[..., ::-1]),
        ("v4-table-numbers", "scale.2.map", lambda a: a[:, ::-1]),
        ("v4-table-numbers", "families.effects", lambda a: a[:, 1:]),
        ("v4-table-numbers", "families.freedom", lambda a: a + 1),
        ("v4-table-numbers", "families.graphs", lambda a: a[:, ::-1]),
    ],
)
def test_arrays_that_contradict_the_rest_are_refused(name, key, change, loads):
    header, arrays = sample(name)
    assert not loads(header, arrays | {key: np.asarray(change(arrays[key]))})


def test_a_graph_with_a_cycle_is_refused(loads):
    header, arrays = sample("v2-table")
    for node in (0, 1):
        is_cycle = (arrays["posterior.child"] == node) & (
            arrays["posterior.parents"] == 1 - node
        ).any(1)
        arrays["posterior.draws"][0, 0, node] = np.flatnonzero(is_cycle)[0]
    assert not loads(header, arrays)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("v2-default", ["version"], 0),
        ("v2-default", ["settings"], None),
        ("v2-default", ["settings", "unheard_of"], 1),
        ("v2-default", ["features"], 4),
        ("v2-default", ["feature_names"], ["a"]),
        ("v2-default", ["group_names"], []),
        ("v2-default", ["fitted_prior"], None),
        ("v2-default", ["fitted_prior", "nu", "rate"], []),
        ("v2-default", ["encoder", "settings", "batch_size"], None),
        ("v2-table", ["settings"], None),
        ("v2-table", ["fitted_preset"], "x"),
        ("v2-table", ["names", 0], "country"),
        ("v2-table", ["values", 1, 0], "Peru"),
        ("v2-table", ["values", 5, 0], {"decimal": ["x"]}),
        ("v2-table", ["kinds", 1], "binned"),
        ("v2-table", ["edges", 4], [30, 20]),
        ("v4-table-numbers", ["grids", 2], None),
        ("v4-table-numbers", ["grids", 2, 2], 0),
        ("v4-table-numbers", ["kinds", 2], "date"),
    ],
)
def test_a_header_that_makes_no_sense_is_refused(name, place, value, loads):
    header, arrays = sample(name)
    functools.reduce(operator.getitem, place[:-1], header)[place[-1]] = value
    assert not loads(header, arrays)


def test_a_small_file_that_unpacks_to_a_large_one_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", b" " * 10**6)
    with pytest.raises(ValueError, match="claims to hold 1,000,000 bytes"):
        load(tmp_path / "model")


def test_a_wrong_setting_costs_no_model_and_is_named_when_it_is_used(tmp_path):
    load(SAVED / "v2-paper.oneshot").set_params(novelty_prior=None).save(tmp_path / "model")
    with pytest.raises(ValueError, match="novelty_prior must lie between 0 and 1, not None"):
        load(tmp_path / "model").explain(np.ones((1, 6)))


@pytest.mark.parametrize("dtype", [">i4", "f2", "M8[D]", "U20000"])
def test_labels_of_any_type_that_fit_takes_are_opened(dtype, loads):
    header, arrays = sample("v2-paper")
    labels = {key: arrays[key].astype(dtype) for key in ("ledger.label", "problem.label")}
    assert loads(header, arrays | labels)


def test_a_precision_that_underflowed_under_a_vague_prior_is_opened(loads):
    header, arrays = sample("v2-paper")
    arrays["predictor.frozen.groups.precision"][-1, 0] = 0
    assert loads(header, arrays)


def test_finite_numbers_that_overflow_give_an_error_and_no_label(loads, tmp_path):
    header, arrays = sample("v2-paper")
    assert loads(header, arrays | {"predictor.frozen.nu": arrays["predictor.frozen.nu"] * 1e-40})
    with np.errstate(all="ignore"), pytest.raises(ValueError, match="gives no numbers"):
        load(tmp_path / "model").predict(np.ones((1, 6)))
