"""Checks jaxtyping's annotations while the tests run.

A general type checker would not look inside NamedTuples, which carry most of our shapes.
"""

import functools
import inspect
import types
import typing

import jax
import numpy as np
from jaxtyping import AbstractArray, install_import_hook, jaxtyped

ANNOTATED = [
    "oneshot_jax._core.random",
    "oneshot_jax._core.regrouping",
    "oneshot_jax.bayesnet",
    "oneshot_jax.classifier._discovery.kernels",
    "oneshot_jax.classifier._fitting.calibration",
    "oneshot_jax.classifier._pile.graph",
    "oneshot_jax.experiments._reproduce.hdp",
    "oneshot_jax.experiments._reproduce.words",
    "oneshot_jax.features",
    "oneshot_jax.hierarchy",
    "oneshot_jax.metric",
]
_CONTAINERS = tuple, list, dict


def check_on_import():
    """Each function of these modules then checks its shapes whenever it is traced or called."""
    install_import_hook(ANNOTATED, f"{__name__}.checked")


def is_array_type(kind):
    return isinstance(kind, type) and issubclass(kind, AbstractArray)


@functools.cache
def has_shapes(kind):
    if hasattr(kind, "_fields"):
        return any(map(has_shapes, kind.__annotations__.values()))
    return is_array_type(kind) or any(map(has_shapes, _arguments(kind)))


def _arguments(kind):
    return [argument for argument in typing.get_args(kind) if not isinstance(argument, list)]


def matches(value, kind):
    """Whether the value's shapes and dtypes agree with those of the annotation, and each other."""
    if not has_shapes(kind):
        return True
    if is_array_type(kind):
        # Kernels take the host's arrays as well as JAX's.
        array = value if hasattr(value, "shape") else np.asarray(value)
        return isinstance(array, kind.dtype[typing.Any, kind.dim_str])
    if hasattr(kind, "_fields"):
        # A record's axes are its own: two `Groups` in one call may differ in their slots.
        with jaxtyped("context"):
            return all(map(matches, value, kind.__annotations__.values()))
    origin, parts = typing.get_origin(kind), _arguments(kind)
    if origin is tuple and ... not in parts:
        return all(map(matches, value, parts))
    if origin in (list, tuple):
        return all(in_own_scope(item, parts[0]) for item in value)
    if origin in (typing.Union, types.UnionType):
        return value is None or any(matches(value, p) for p in parts if p is not type(None))
    return True


def in_own_scope(value, kind):
    with jaxtyped("context"):
        return matches(value, kind)


def checked(function):
    """jaxtyping calls this on a function's signature, in a scope that binds its axes' names."""
    signature = inspect.signature(function)
    kinds = {name: p.annotation for name, p in signature.parameters.items()}
    kinds["return"] = signature.return_annotation
    kinds = {name: kind for name, kind in kinds.items() if has_shapes(kind)}

    def check(name, value):
        if name in kinds and not matches(value, kinds[name]):
            found = jax.tree.map(lambda a: f"{np.result_type(a)}{list(np.shape(a))}", value)
            raise TypeError(f"{name} is {found}, not {kinds[name]}.")

    # The table model calls its kernels on the host, thousands of times with the same shapes.
    passed = set()

    @functools.wraps(function)
    def run(*arguments, **keywords):
        result = function(*arguments, **keywords)
        leaves, structure = jax.tree.flatten(
            (arguments, keywords, result), is_leaf=lambda node: not isinstance(node, _CONTAINERS)
        )
        form = structure, *((getattr(a, "shape", ()), getattr(a, "dtype", type(a))) for a in leaves)
        if form not in passed:
            for name, value in signature.bind(*arguments, **keywords).arguments.items():
                check(name, value)
            check("return", result)
            passed.add(form)
        return result

    return run if kinds else function
