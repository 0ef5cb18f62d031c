"""Compiles without optimising, for kernels that would take longer to optimise than to run."""

import functools
from collections.abc import Callable
from typing import Any

import jax

_OPTIONS: dict[str, Any] = {"xla_backend_optimization_level": 0}
# The older code generator is much the quicker to compile. Later releases refuse this option.
if jax.__version_info__ < (0, 11):
    _OPTIONS["xla_cpu_use_fusion_emitters"] = False


@functools.cache
def unoptimised(kernel: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """The kernel with these static settings. It cannot be called from inside another.

    On a CPU it compiles several times sooner, and runs several times slower, apart from its matrix
    products. It also rounds differently, so the choice must depend only on a problem's size.
    """
    options = _OPTIONS if jax.default_backend() == "cpu" else None
    bound = functools.update_wrapper(functools.partial(kernel, **settings), kernel, updated=())
    return jax.jit(bound, compiler_options=options)
