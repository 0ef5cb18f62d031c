"""A program written against a release keeps working. The files in `released/` never change."""

import copy
import json
from pathlib import Path

import pytest

from . import interface

RELEASES = sorted((Path(__file__).parent / "released").glob("*.json"))
# Samplers stop once they have settled, unless they are given a number of sweeps.
SWEEPS_BY_NEED = {
    "oneshot_jax.OneShotClassifier changed the default of n_sweeps",
    "oneshot_jax.TableModel changed the default of n_sweeps",
    "oneshot table relations changed --sweeps",
}


def parameter_breaks(old, new):
    """A call that bound to `old` must bind to `new` with the same meaning."""
    by_name = {name: (kind, default) for name, kind, default in new}
    for place, (name, kind, default) in enumerate(old):
        if name not in by_name:
            yield f"lost {name}"
        elif kind != "KEYWORD_ONLY" and new[place][:2] != [name, kind]:
            yield f"moved {name}"
        elif default is not None and by_name[name][1] != default:
            yield f"changed the default of {name}"
    for name in by_name.keys() - {name for name, _, _ in old}:
        if by_name[name][1] is None and not by_name[name][0].startswith("VAR"):
            yield f"now needs {name}"


def option_breaks(old, new):
    """Flags, or arguments by their position."""
    for name, was in old.items():
        now = new.get(name)
        if now is None:
            yield f"lost {name}"
            continue
        # A command's last argument may come to take any number of values.
        is_widened = name == len(new) - 1 and (was["values"], now["values"]) == (1, -1)
        if (
            (now["values"] != was["values"] and not is_widened)
            or now["repeats"] != was["repeats"]
            or now["required"] > was["required"]
            or (not was["required"] and now["default"] != was["default"])
        ):
            yield f"changed {name}"
    yield from (f"now needs {name}" for name in new.keys() - old.keys() if new[name]["required"])


def entry_breaks(old, new):
    for fact, was in old.items():
        if fact == "parameters":
            yield from parameter_breaks(was, new[fact])
        elif fact == "flags":
            yield from option_breaks(was, new[fact])
        elif fact == "arguments":
            yield from option_breaks(dict(enumerate(was)), dict(enumerate(new[fact])))
        # Programs unpack a NamedTuple, so even a field at its end would break them.
        elif new.get(fact) != was:
            yield f"changed its {fact}"


def breaks(old, new):
    return [
        f"{path} {fault}"
        for path, entry in old.items()
        for fault in (entry_breaks(entry, new[path]) if path in new else ["is gone"])
    ]


@pytest.fixture(scope="module")
def present():
    return interface.names() | interface.commands()


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_released_name_parameter_command_and_flag_is_kept(release, present):
    assert set(breaks(json.loads(release.read_text("utf-8")), present)) <= SWEEPS_BY_NEED


def test_each_kind_of_break_would_be_noticed(present):
    later = copy.deepcopy(present)
    del later["oneshot_jax.load"]
    later["oneshot_jax.OneShotClassifier.forget"]["parameters"].reverse()
    later["oneshot_jax.TableModel.suspects"]["parameters"][1][2] = "0.5"
    later["oneshot_jax.hierarchy.grow"]["parameters"].append(["key", "KEYWORD_ONLY", None])
    later["oneshot_jax.hierarchy.Info"]["fields"].append("more")
    del later["oneshot fit"]["flags"]["-o"]
    later["oneshot rename"]["arguments"].pop()
    assert sorted(breaks(present, later)) == [
        "oneshot fit lost -o",
        "oneshot rename lost 2",
        "oneshot_jax.OneShotClassifier.forget moved X",
        "oneshot_jax.OneShotClassifier.forget moved y",
        "oneshot_jax.TableModel.suspects changed the default of threshold",
        "oneshot_jax.hierarchy.Info changed its fields",
        "oneshot_jax.hierarchy.grow now needs key",
        "oneshot_jax.load is gone",
    ]
