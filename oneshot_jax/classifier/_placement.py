"""Where the sampler's arrays live: on the default device, or split over a mesh."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .._core import unoptimised
from ..hierarchy import Groups
from ._processes import ProcessGroup

_CLASS_AXIS = "classes"


def checked_mesh(mesh: Mesh | None) -> Mesh | None:
    """The same mesh with automatic axes. Those of `jax.make_mesh` would need explicit kernels."""
    if mesh is None:
        return None
    if not isinstance(mesh, Mesh):
        raise TypeError(
            f"mesh must be a jax.sharding.Mesh, not {type(mesh).__name__}. For example: "
            "Mesh(jax.devices(), ['features'])."
        )
    return Mesh(mesh.devices, mesh.axis_names)


class OnDevice(NamedTuple):
    """See `OnMesh`."""

    is_brief: bool
    """The kernels will not run for long enough to repay optimising them."""

    def put(self, tree: Any) -> Any:
        return jax.device_put(tree)

    def call(self, kernel: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
        if self.is_brief:
            return unoptimised(kernel, **settings)(*arguments)
        return kernel(*arguments, **settings)

    def fetch(self, tree: Any) -> Any:
        return jax.device_get(tree)


class OnMesh(NamedTuple):
    """The mesh's axis named "classes" splits the classes, and all its others the features.

    Only matrices are split. JAX holds only lengths that the devices divide, so they are padded, and
    each kernel cuts the padding off and puts it back. That moves no data, since XLA splits an
    uneven length in the same places.
    """

    mesh: Mesh
    classes: int
    features: int

    def put(self, tree: Any) -> Any:
        """The host's arrays on the devices, each of which gets only its share."""

        def split(array: np.ndarray, by_class: bool) -> jax.Array:
            padded = np.pad(array, self.padding(array, by_class))
            sharding = self.sharding(array, by_class)
            return jax.make_array_from_callback(padded.shape, sharding, padded.__getitem__)

        return _mapped(split, tree)

    def call(self, kernel: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
        """A kernel of the hierarchy, on arrays that `put` or an earlier call has placed."""
        return call_on_mesh(self, kernel, tuple(settings.items()), *arguments)

    def fetch(self, tree: Any) -> Any:
        """The whole arrays, on the host. No device needs room for one."""

        def collected(array: Any, by_class: bool) -> np.ndarray:
            if np.ndim(array) != 2 or array.is_fully_addressable or array.is_fully_replicated:
                return np.asarray(array)
            mine = np.zeros(array.shape, array.dtype)
            for shard in array.addressable_shards:
                if shard.replica_id == 0:
                    mine[shard.index] = shard.data
            return functools.reduce(np.add, ProcessGroup.of(self.mesh).all_gather(lambda: mine))

        return _mapped(self.trimmed, _mapped(collected, tree))

    def _axes(self, array: Any, by_class: bool) -> list[tuple[str, ...]]:
        if np.ndim(array) != 2:
            return [()] * np.ndim(array)
        names = self.mesh.axis_names
        rows = tuple(name for name in names if name == _CLASS_AXIS and by_class)
        return [rows, tuple(name for name in names if name != _CLASS_AXIS)]

    def sharding(self, array: Any, by_class: bool) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec(*self._axes(array, by_class)))

    def padding(self, array: Any, by_class: bool) -> list[tuple[int, int]]:
        parts = (
            math.prod(map(self.mesh.shape.__getitem__, a)) for a in self._axes(array, by_class)
        )
        return [(0, -length % count) for length, count in zip(array.shape, parts, strict=True)]

    def trimmed(self, array: Any, by_class: bool) -> Any:
        if np.ndim(array) != 2:
            return array
        return array[: self.classes if by_class else None, : self.features]


def _mapped(change: Callable[[Any, bool], Any], tree: Any) -> Any:
    """`change(array, by_class)` for each array. Matrices have a row for each class or group."""

    def changed(node: Any) -> Any:
        if isinstance(node, Groups):
            return Groups(*(change(array, False) for array in node))
        return change(node, True)

    return jax.tree.map(changed, tree, is_leaf=lambda node: isinstance(node, Groups))


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def call_on_mesh(placement: OnMesh, kernel: Any, settings: Any, *arguments: Any) -> Any:
    def constrained(array: jax.Array, by_class: bool) -> jax.Array:
        return jax.lax.with_sharding_constraint(array, placement.sharding(array, by_class))

    def padded(array: jax.Array, by_class: bool) -> jax.Array:
        return jnp.pad(array, placement.padding(array, by_class)) if array.ndim == 2 else array

    result = kernel(*_mapped(constrained, _mapped(placement.trimmed, arguments)), **dict(settings))
    return _mapped(constrained, _mapped(padded, _mapped(constrained, result)))
