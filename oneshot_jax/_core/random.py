"""Random draws over whole arrays, written so that XLA fuses them with the arithmetic around them.

On a CPU `jax.random.gamma` loops over elements, and JAX's Threefry is a loop that XLA cannot
fuse. Together they would be most of a sweep.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from .special import log1p

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_KEY_PARITY = 0x1BD11BDA
_ODD_MULTIPLIER, GOLDEN = 0x85EBCA6B, 0x9E3779B9
_FEW_DRAWS = 2**14
_SLICE_WIDTH = 4.0
_SLICE_TRIES = 100


def threefry(
    seed: UInt32[Array, " 2"], low: UInt32[Array, "..."], high: UInt32[Array, "..."]
) -> tuple[UInt32[Array, "..."], UInt32[Array, "..."]]:
    """Threefry-2x32 with 20 rounds (Salmon et al. 2011), unrolled. The bits equal JAX's."""
    schedule = (seed[0], seed[1], seed[0] ^ seed[1] ^ jnp.uint32(_KEY_PARITY))
    low, high = low + schedule[0], high + schedule[1]
    for index in range(20):
        turn = _ROTATIONS[index % 8]
        low = low + high
        high = ((high << turn) | (high >> (32 - turn))) ^ low
        if index % 4 == 3:
            injection = index // 4 + 1
            low = low + schedule[injection % 3]
            high = high + (schedule[(injection + 1) % 3] + injection)
    return low, high


def seeded_keys(seed: int, count: int) -> list[PRNGKeyArray]:
    """Independent keys, made on the host so that nothing is compiled for them."""
    words = np.random.default_rng(seed).integers(2**32, size=(count, 2), dtype=np.uint32)
    return [jax.random.wrap_key_data(pair, impl="threefry2x32") for pair in words]


def subkeys(key: PRNGKeyArray, count: int) -> list[PRNGKeyArray]:
    """Keys for independent draws, which cost XLA no kernel as `jax.random.split` does.

    They need only differ: Threefry's bits are unrelated under keys that are related.
    """
    first, second = jax.random.key_data(key)[-2:]
    mixed = first * jnp.uint32(_ODD_MULTIPLIER)
    words = ([second, mixed + jnp.uint32((i + 1) * GOLDEN % 2**32)] for i in range(count))
    return [jax.random.wrap_key_data(jnp.stack(pair), impl="threefry2x32") for pair in words]


def _positions(shape: tuple[int, ...]) -> UInt32[Array, "..."]:
    """Each element's flat index. Made axis by axis, it splits over devices as the array does."""
    position = jnp.zeros(shape, jnp.uint32)
    for axis, length in enumerate(shape):
        position = position * length + lax.broadcasted_iota(jnp.uint32, shape, axis)
    return position


def uniform_pair(key: PRNGKeyArray, like: Array, stream: int | Array = 0) -> tuple[Array, Array]:
    """Two independent arrays, uniform strictly inside (0, 1). Streams are independent too."""
    words = jax.random.key_data(key)[-2:]
    return _uniforms(words, jnp.asarray(stream, jnp.uint32), like.shape, like.dtype)


@functools.partial(jax.jit, static_argnums=(2, 3))
def _uniforms(
    seed: Array, stream: Array, shape: tuple[int, ...], dtype: Any
) -> tuple[Array, Array]:
    words = threefry(seed, _positions(shape), stream)
    if math.prod(shape) <= _FEW_DRAWS:
        # XLA would otherwise compile a copy of the generator for each use of a draw.
        words = lax.optimization_barrier(jnp.stack(words))
    bits = min(jnp.finfo(dtype).nmant, 31)
    first, second = (
        ((word >> (32 - bits)).astype(jnp.int32).astype(dtype) + 0.5) / 2.0**bits for word in words
    )
    return first, second


def _to_normal(uniform: Array) -> Array:
    return math.sqrt(2) * lax.erf_inv(2 * uniform - 1)


def draw_uniform(key: PRNGKeyArray, like: Array, stream: int | Array = 0) -> Array:
    """Uniform draws on (0, 1) with the shape and dtype of `like`. Each `stream` is independent."""
    return uniform_pair(key, like, stream)[0]


def draw_gumbel(key: PRNGKeyArray, like: Array) -> Array:
    """Noise that makes the argmax of log weights a draw. Draw it outside the loop that uses it.

    LLVM can take hours to compile an argmax into which XLA has fused the generator.
    """
    return -jnp.log(-jnp.log(draw_uniform(key, like)))


def draw_choice(
    key: PRNGKeyArray, weight: Float[Array, "#rows options"], rows: int
) -> Int[Array, " _"]:
    """Each row's option, in proportion to its weight. Rounding never gives one of weight zero."""
    before = jnp.cumsum(weight, 1) - weight
    mark = draw_uniform(key, jnp.zeros((rows, 1))) * weight.sum(1, keepdims=True)
    return jnp.where((weight > 0) & (before <= mark), jnp.arange(weight.shape[1])[None], 0).max(1)


def draw_normal(key: PRNGKeyArray, like: Array) -> Array:
    """Standard normal draws with the shape and dtype of `like`."""
    return _to_normal(draw_uniform(key, like))


def draw_gamma(key: PRNGKeyArray, shape: Array, current: Array | None = None) -> Array:
    """Gamma(shape, 1) draws by Marsaglia and Tsang (2000), in rounds over the whole array.

    Parameters
    ----------
    shape
        Positive. Draws too small for the dtype are raised to its smallest normal number.
    current
        An array to which `shape` broadcasts. A positive entry is a valid draw already, and stays
        if the first round rejects: that leaves the distribution invariant without more rounds.
        A zero is always replaced by an exact, independent draw. The default is all zeros.
    """
    current = jnp.zeros_like(shape) if current is None else current
    small = shape < 1
    offset = jnp.where(small, shape + 1, shape) - 1 / 3
    slope = lax.rsqrt(9 * offset)

    def attempt(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        stream, draws = carry
        first, second = uniform_pair(key, draws, stream)
        x = _to_normal(first)
        step = slope * x
        # 1 - v + log v for v = (1 + step)^3, expanded so that large shapes keep their precision.
        bound = 0.5 * x**2 + offset * (3 * (log1p(step) - step) - step**2 * (3 + step))
        # Written so that a shape of NaN is accepted and passed on, and the loop ends.
        rejected = (step <= -1) | (jnp.log(second) >= bound)
        settled = (draws != 0) & (stream > 1)
        # Given acceptance, this is the log of another uniform draw, as a shape below one needs.
        boost = jnp.where(small, jnp.exp((jnp.log(second) - bound) / shape), 1)
        fresh = jnp.maximum(offset * (1 + step) ** 3 * boost, jnp.finfo(draws.dtype).tiny)
        return stream + 1, jnp.where(rejected | settled, draws, fresh)

    def unfinished(carry: tuple[Array, Array]) -> Array:
        stream, draws = carry
        return (stream == 1) | (jnp.min(draws) == 0)

    return lax.while_loop(unfinished, attempt, (jnp.uint32(1), current))[1]


def slice_log_ratio(key: PRNGKeyArray, log_ratio: Callable[[Array], Array]) -> Array:
    """One slice-sampling step from zero, by shrinkage of a window of fixed width (Neal 2003).

    `log_ratio(step)` is the log density at `step` less that at zero. Taking the difference in
    the formula keeps float32 accurate when the density sums a million terms.
    """

    def shrink(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        stream, low, high, height, _, _ = carry
        # The first turn draws the height and the window too, so that one generator is compiled.
        first, second = uniform_pair(key, jnp.zeros(2), stream)
        height = jnp.where(stream == 0, jnp.log(first[1]), height)
        low = jnp.where(stream == 0, -_SLICE_WIDTH * second[1], low)
        high = jnp.where(stream == 0, low + _SLICE_WIDTH, high)
        step = low + (high - low) * first[0]
        found = log_ratio(step) > height
        low, high = jnp.where(step < 0, step, low), jnp.where(step < 0, high, step)
        return stream + 1, low, high, height, jnp.where(found, step, 0), found

    start = (jnp.uint32(0), *[jnp.zeros(())] * 4, jnp.array(False))
    return lax.while_loop(lambda c: ~c[-1] & (c[0] < _SLICE_TRIES), shrink, start)[4]
