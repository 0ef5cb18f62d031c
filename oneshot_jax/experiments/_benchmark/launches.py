"""How much of a compiled program is sequential, which decides how well it can fill a GPU."""

import re
from typing import NamedTuple

import numpy as np

# Instructions that only name or arrange buffers.
_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier"}
_COMPUTATION = re.compile(r"^(ENTRY )?%?([\w.-]+) \(.*?\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_OPERATION = re.compile(r" = .*?[\])}] ([a-z][\w-]*)\(")
_CALLED = re.compile(r"(?:body|condition|to_apply|_computation)=%?([\w.-]+)")
_BRANCHES = re.compile(r"branch_computations=\{(.*?)\}")
_TURNS = re.compile(r'"known_trip_count":\{"n":"(\d+)"')


class Counts(NamedTuple):
    """A loop whose length depends on the data is counted as one turn, so these are least values."""

    launches: float
    turns: float
    waits: float
    """For the host to read a branch's condition, or that of a loop of unknown length."""


def counts(module: str) -> Counts:
    """Of one call of a program, from its text as XLA has compiled it."""
    found = _COMPUTATION.findall(module)
    bodies = {name: body for _, name, body in found}

    def within(name: str) -> np.ndarray:
        return sum(map(instruction, bodies[name].splitlines()), np.zeros(3))

    def instruction(line: str) -> np.ndarray:
        match = _OPERATION.search(line)
        if not match or match[1] not in ("while", "conditional", "call"):
            return np.array([bool(match and match[1] not in _FREE), 0, 0])
        names = _CALLED.findall(line) + re.findall(r"[\w.-]+", "".join(_BRANCHES.findall(line)))
        parts = [within(name) for name in names]
        if match[1] == "conditional":
            return np.max(parts, 0) + np.array([0, 0, 1])
        if match[1] == "call":
            return np.sum(parts, 0)
        known = _TURNS.search(line)
        return (np.sum(parts, 0) + np.array([0, 1, not known])) * (int(known[1]) if known else 1)

    return Counts(*within(next(name for entry, name, _ in found if entry)).tolist())
