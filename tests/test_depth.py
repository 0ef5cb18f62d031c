"""A sweep's sequential depth does not grow with the classes or the rows."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.core import jaxprs_in_params

from oneshot_jax import hierarchy
from oneshot_jax._core import unoptimised
from oneshot_jax.experiments._benchmark import run, workloads
from oneshot_jax.experiments._benchmark.launches import counts

KEY = jax.random.key(0)


def loops(jaxpr):
    """The turns of the loops of known length, and how often one of unknown length is entered."""
    total = np.zeros(2, int)
    for equation in jaxpr.eqns:
        inner = sum(map(loops, jaxprs_in_params(equation.params)), np.zeros(2, int))
        if equation.primitive.name == "scan":
            inner = equation.params["length"] * (inner + np.array([1, 0]))
        total += inner + np.array([0, equation.primitive.name == "while"])
    return total


def traced_loops(kernel, *arguments):
    return loops(jax.make_jaxpr(kernel)(*arguments).jaxpr).tolist()


def problem(classes, features, prior):
    stats, parent = workloads.planted_stats(classes, features), workloads.planted_tree(classes)
    start = functools.partial(hierarchy.init, parent=parent, slots=2 * (int(parent.max()) + 1))
    return start, stats, prior


@pytest.mark.parametrize("prior", [hierarchy.Prior(), hierarchy.Prior.paper()])
def test_a_sweep_has_the_same_few_loops_at_any_number_of_classes(prior):
    found = []
    for start, *given in (problem(classes, 4, prior) for classes in (100, 10_000)):
        found.append(traced_loops(hierarchy.step, KEY, jax.eval_shape(start, KEY, *given), *given))
    assert found[0] == found[1]
    turns, rejection_loops = found[0]
    assert turns < 60
    assert rejection_loops <= 6


@pytest.mark.slow
@pytest.mark.parametrize("classes", [24, 1200])
def test_a_sweep_makes_at_most_a_hundred_turns_with_its_rejections(classes, monkeypatch):
    turns, right = [], lax.while_loop

    def counted(condition, body, start):
        return right(condition, lambda c: (jax.debug.callback(turns.append, 1), body(c))[1], start)

    start, *given = problem(classes, 384, hierarchy.Prior())
    state = unoptimised(start)(KEY, *given)
    fixed, _ = traced_loops(hierarchy.step, KEY, state, *given)
    monkeypatch.setattr(lax, "while_loop", counted)
    sweep, keys = unoptimised(lambda *a: hierarchy.step(*a)), jax.random.split(KEY, 5)
    for key in keys:
        state, _ = sweep(key, state, *given)
    jax.effects_barrier()
    assert 6 <= len(turns) / len(keys) <= 100 - fixed


def test_a_sweep_of_discovery_has_the_same_loops_at_any_number_of_rows():
    few, many = (workloads.discovery(rows, 100, 4) for rows in (200, 50_000))
    turns, open_loops = traced_loops(few.kernel, *few.arguments)
    assert traced_loops(many.kernel, *many.arguments) == [turns, open_loops]
    assert turns <= 100
    assert open_loops == 0


def test_launches_turns_and_waits_are_counted_from_the_compiled_program():
    def program(x):
        x = lax.fori_loop(0, 7, lambda _, x: jnp.sin(x @ x), x)
        x = lax.while_loop(lambda x: x[0, 0] < 1, lambda x: x @ x, x)
        return lax.cond(x[0, 1] > 0, lambda: x @ x, lambda: x.T @ x)

    plain = counts(jax.jit(lambda x: x @ x).lower(np.eye(64)).compile().as_text())
    assert plain == (1, 0, 0)
    launches, turns, waits = counts(jax.jit(program).lower(np.eye(64)).compile().as_text())
    assert (turns, waits) == (8, 2)
    assert 7 * 2 + 2 < launches < 80


def test_the_benchmark_does_without_a_cpu_that_jax_was_told_to_leave_out(monkeypatch):
    card = type("Card", (), {"platform": "gpu", "device_kind": "Card"})()

    def local_devices(backend=None):
        if backend == "cpu":
            raise RuntimeError("Unknown backend cpu")
        return [card]

    monkeypatch.setattr(jax, "local_devices", local_devices)
    monkeypatch.setattr(run, "backends", lambda: {"cuda": None})
    assert run.present_devices() == {"Card": card}
