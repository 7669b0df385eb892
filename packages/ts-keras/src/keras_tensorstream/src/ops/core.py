"""Slices and scatters, and the rest of what Keras looks for in `ops.core`."""

import math
from typing import Any

import tensor_stream as tf

from ..conversion import as_sizes, cast, convert_to_numpy, convert_to_tensor, is_tensor, shape
from ..differentiation import custom_gradient, grad, remat
from ..eager import call
from ..tensor import Tensor
from ..tracing import trace_of
from . import numpy as knp
from .control_flow import associative_scan, cond, fori_loop, map, scan, switch, vectorized_map, while_loop
from .math import segment_max, segment_min, segment_prod, segment_sum

__all__ = [
    "associative_scan",
    "cast",
    "cond",
    "convert_to_numpy",
    "convert_to_tensor",
    "custom_gradient",
    "fori_loop",
    "grad",
    "is_tensor",
    "map",
    "remat",
    "scan",
    "scatter",
    "scatter_update",
    "shape",
    "slice",
    "slice_update",
    "stop_gradient",
    "switch",
    "unstack",
    "vectorized_map",
    "while_loop",
]

_REDUCTIONS = {
    "add": (segment_sum, knp.add),
    "max": (segment_max, knp.maximum),
    "min": (segment_min, knp.minimum),
    "mul": (segment_prod, knp.multiply),
}
_shape_of = shape


def stop_gradient(variable: Any) -> Any:
    x = convert_to_tensor(variable)
    return call(tf.stop_gradient, x) if trace_of([x]) else x


def unstack(x: Any, num: int | None = None, axis: int = 0) -> list[Tensor]:
    x = convert_to_tensor(x)
    count = x.shape[axis] if num is None else num
    return list(call(tf.unstack, x, count, axis)) if count != 0 else []


def scatter(indices: Any, values: Any, shape: Any) -> Tensor:
    values = convert_to_tensor(values)
    return scatter_update(knp.zeros(shape, values.dtype), indices, values, "add")


def scatter_update(inputs: Any, indices: Any, updates: Any, reduction: str | None = None) -> Tensor:
    x, indices = convert_to_tensor(inputs), cast(indices, "int32")
    sizes, depth = shape(x), indices.shape[-1]
    positions = knp.flat_positions(unstack(indices, axis=-1), sizes[:depth])
    updates = knp.broadcast_to(cast(updates, x.dtype), [*shape(positions), *sizes[depth:]])
    rows = knp.reshape(x, [math.prod(sizes[:depth]), *sizes[depth:]])
    updates, positions = knp.reshape(updates, [knp.size(positions), *sizes[depth:]]), knp.ravel(positions)
    if reduction is None:
        return knp.reshape(call(tf.tensor_scatter_nd_update, rows, positions[:, None], updates), sizes)
    reduce, combine = _REDUCTIONS[reduction]
    return cast(knp.reshape(combine(rows, reduce(updates, positions, shape(rows)[0])), sizes), x.dtype)


def slice(inputs: Any, start_indices: Any, shape: Any) -> Any:
    x, starts, sizes = convert_to_tensor(inputs), as_sizes(start_indices), as_sizes(shape)
    if not len(starts) == len(sizes) == x.ndim:
        raise ValueError(f"a slice of a tensor of shape {x.shape} needs {x.ndim} start indices and as many sizes")
    # A start that changes is an index rather than a size, so that it needs neither a new plan nor a wait.
    for axis, (start, size) in enumerate(zip(starts, sizes)):
        if isinstance(start, Tensor):
            count = _shape_of(x)[axis] - start if isinstance(size, int) and size == -1 else size
            x, starts[axis] = knp.take(x, start + knp.arange(count), axis), 0
    return call(tf.slice, x, starts, sizes)


def slice_update(inputs: Any, start_indices: Any, updates: Any) -> Any:
    x = convert_to_tensor(inputs)
    updates, is_inside = cast(updates, x.dtype), convert_to_tensor(True)
    for axis, (start, size, whole) in enumerate(zip(as_sizes(start_indices), shape(updates), shape(x), strict=True)):
        if isinstance(start, int) and isinstance(size, int) and isinstance(whole, int):
            if not 0 <= start + whole * (start < 0) <= whole - size:
                raise ValueError(f"an update of size {size} at {start} does not fit in axis {axis}, of size {whole}")
            if size == whole:
                continue
        offsets = knp.arange(whole) - knp.where(knp.less(start, 0), start + whole, start)
        updates = knp.take(updates, knp.clip(offsets, 0, size - 1), axis)
        others = [other for other in range(x.ndim) if other != axis]
        is_inside = is_inside & knp.expand_dims((offsets >= 0) & (offsets < size), others)
    return knp.where(is_inside, updates, x)
