"""Tensors nested in lists, tuples and dicts."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, Self

from .indexed_slices import IndexedSlices, IndexedSlicesValue
from .sparse_tensor import Sparse, SparseTensorValue


class Carrier:
    """An object that passes through loops and conditionals as the tensors that hold its contents."""

    flow: Any

    def _with_flow(self, flow: Any) -> Self:
        twin = copy(self)
        twin.flow = flow
        return twin


_SEQUENCES = (list, tuple)
_CONTAINERS = (*_SEQUENCES, dict, IndexedSlices, Sparse, Carrier)


def map_nested(function: Callable[[Any], Any], nested: Any, whole: type | tuple[type, ...] = ()) -> Any:
    """The same lists, tuples, named tuples and dicts, with `function` applied to everything else in them.

    IndexedSlices, sparse tensors and Carriers are taken apart too, unless their class is to be left `whole`.
    """
    if not isinstance(nested, _CONTAINERS):
        return function(nested)
    if isinstance(nested, _SEQUENCES):
        items = [map_nested(function, x, whole) if isinstance(x, _CONTAINERS) else function(x) for x in nested]
        return type(nested)(*items) if hasattr(nested, "_fields") else type(nested)(items)
    if isinstance(nested, dict):
        mapped = nested.copy()
        # In an order that does not depend on how the dict was written, so that two with the same keys line up.
        mapped.update((key, map_nested(function, nested[key], whole)) for key in sorted(nested, key=str))
        return mapped
    if isinstance(nested, IndexedSlices) and not isinstance(nested, whole):
        parts = nested.values, nested.indices, nested.dense_shape
        return IndexedSlicesValue(*(None if part is None else function(part) for part in parts))
    if isinstance(nested, Sparse) and not isinstance(nested, whole):
        return SparseTensorValue(*map(function, nested.parts))
    if isinstance(nested, Carrier) and not isinstance(nested, whole):
        return nested._with_flow(map_nested(function, nested.flow, whole))
    return function(nested)


def flatten(nested: Any) -> list[Any]:
    leaves: list[Any] = []
    map_nested(leaves.append, nested)
    return leaves


def pack_like(nested: Any, leaves: Iterable[Any]) -> Any:
    """The inverse of `flatten`. Leaves that are left over are ignored."""
    remaining = iter(leaves)
    return map_nested(lambda _: next(remaining), nested)
