"""The nesting of an element: tuples and dicts of components. Unlike in fetches, a list is one component."""

import reprlib
from collections.abc import Callable
from typing import Any

from ...graph.dtypes import as_dtype
from ...graph.shapes import as_dims
from ...graph.tensor import Spec


def map_components(function: Callable[..., Any], nested: Any, *alike: Any) -> Any:
    """`nested` with `function` applied to each component, and to what stands in its place in each of `alike`."""
    if not isinstance(nested, tuple | dict):
        return function(nested, *alike)
    for other in alike:
        if _keys(other) != _keys(nested):
            raise ValueError(f"{reprlib.repr(other)} is not nested like {reprlib.repr(nested)}")
    parts = {key: map_components(function, nested[key], *(other[key] for other in alike)) for key in _keys(nested)}
    if isinstance(nested, dict):
        return {key: parts[key] for key in nested}
    return type(nested)(*parts.values()) if hasattr(nested, "_fields") else tuple(parts.values())


def _keys(nested: Any) -> list[Any]:
    if isinstance(nested, dict):
        return sorted(nested, key=str)
    return list(range(len(nested))) if isinstance(nested, tuple | list) else []


def declared_specs(output_types: Any, output_shapes: Any) -> Any:
    """Nested specs from nested dtypes, and shapes that are nested alike or else None."""
    if output_shapes is None:
        return map_components(lambda dtype: Spec(as_dtype(dtype), None), output_types)
    return map_components(lambda dtype, shape: Spec(as_dtype(dtype), as_dims(shape)), output_types, output_shapes)


def common_spec(first: Spec, second: Spec) -> Spec:
    """What is known of a component that may be either."""
    if first.shape is None or second.shape is None or len(first.shape) != len(second.shape):
        return Spec(first.dtype, None)
    return Spec(first.dtype, tuple(a if a == b else None for a, b in zip(first.shape, second.shape)))
