"""The two arguments of Session.run: nested fetches, and the feed dictionary."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..graph import dtypes
from ..graph.arrays import as_strings
from ..graph.dtypes import Array
from ..graph.graph import Graph
from ..graph.indexed_slices import IndexedSlices
from ..graph.nesting import flatten
from ..graph.operation import Operation
from ..graph.shapes import compatible, describe
from ..graph.sparse_tensor import Sparse
from ..graph.tensor import Tensor, TensorLike
from .device_arrays import DeviceArray


def fetched_elements(graph: Graph, fetches: Any) -> tuple[Tensor | Operation, ...]:
    leaves = flatten(fetches)
    try:
        return tuple(map(graph.as_graph_element, leaves))
    except KeyError as error:
        raise ValueError(f"cannot fetch that: {error.args[0]}") from None
    except TypeError as error:
        raise TypeError(f"cannot fetch that: {error}") from None


def fed_arrays(graph: Graph, feed_dict: Mapping[Any, Any] | None) -> dict[Tensor, Array | DeviceArray]:
    """The feeds as C-ordered arrays of the right dtype. A key may be a tuple of tensors, with a value for each."""
    arrays: dict[Tensor, Array | DeviceArray] = {}
    for key, value in (feed_dict or {}).items():
        if isinstance(key, IndexedSlices):
            parts = zip((key.values, key.indices, key.dense_shape), value)
            arrays |= fed_arrays(graph, {tensor: part for tensor, part in parts if tensor is not None})
        elif isinstance(key, Sparse):
            arrays |= fed_arrays(graph, {key.parts: value})
        elif not isinstance(key, tuple):
            tensor = _fed_tensor(graph, key)
            arrays[tensor] = _fed_array(tensor, value)
        elif len(key) == len(value):
            arrays |= fed_arrays(graph, dict(zip(key, value)))
        else:
            raise ValueError(f"a key of feed_dict holds {len(key)} tensors, but its value holds {len(value)}")
    return arrays


def _fed_tensor(graph: Graph, key: Any) -> Tensor:
    try:
        tensor = graph.as_graph_element(key)
    except (KeyError, ValueError, TypeError) as error:
        raise TypeError(f"a key of feed_dict must be a tensor of the session's graph: {error.args[0]}") from None
    if not isinstance(tensor, Tensor):
        raise TypeError(f"'{tensor.name}' is an operation, which cannot be fed; its first output is '{tensor.name}:0'")
    return tensor


def _fed_array(tensor: Tensor, value: Any) -> Array | DeviceArray:
    spec = tensor._spec
    if (
        isinstance(value, DeviceArray)
        and value.dtype is spec.dtype
        and compatible(value.shape, spec.shape)
        and not tensor._is_relied_on
    ):
        return value
    try:
        if value is None or isinstance(value, TensorLike):
            raise TypeError(f"a fed value must be numbers, strings or an array, not {value!r}")
        array = as_strings(value) if spec.dtype is dtypes.string else np.asarray(value, spec.dtype.numpy, order="C")
        if not compatible(array.shape, spec.shape):
            raise ValueError(f"its shape is {describe(spec.shape)}, and the value's is {describe(array.shape)}")
        if tensor._is_relied_on and not _agrees(array, tensor._known_value):
            raise ValueError(
                "the graph was built for its own value; use tf.placeholder_with_default for one that is fed"
            )
    except (TypeError, ValueError, OverflowError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"cannot feed {spec.dtype.name} '{tensor.name}': {error}\n  built at {tensor.op._origin}") from None
    return array


def _agrees(array: Array, known: Any) -> bool:
    """In what is known of a shape, None stands for any size."""
    return array.shape == known.shape and bool(np.all((array == known) | np.equal(known.astype(object), None)))  # type: ignore[call-overload]
