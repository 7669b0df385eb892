"""The shapes of batches, and the arguments that pad them."""

from typing import Any

from ...graph import dtypes
from ...graph.nesting import flatten, map_nested
from ...graph.shapes import as_dims, describe
from ...graph.tensor import Spec, Tensor
from ...ops.basic.filling import zeros
from ...ops.basic.sources import constant, convert_to_tensor
from .structure import map_components


def batch_specs(specs: Any, size: Tensor, drop_remainder: Tensor) -> Any:
    static = size._static_value if drop_remainder._static_value else None
    first = None if static is None or static < 1 else int(static)
    return map_nested(lambda x: Spec(x.dtype, None if x.shape is None else (first, *x.shape)), specs)


def padding(specs: Any, shapes: Any, values: Any) -> tuple[Any, list[Tensor]]:
    """The specs of a padded element, and inputs for the op: each component's shape, and then each one's filler."""
    if shapes is None:
        shapes = map_components(lambda spec: spec.shape, specs)
    if not isinstance(values, tuple | dict):
        values = map_components(lambda _: values, specs)
    padded = map_components(_padded_spec, specs, shapes)
    sizes = [constant([-1 if size is None else size for size in spec.shape], dtypes.int64) for spec in flatten(padded)]
    return padded, [*sizes, *flatten(map_components(_filler, specs, values))]


def _padded_spec(spec: Spec, shape: Any) -> Spec:
    dims = as_dims([None if size == -1 else size for size in shape] if isinstance(shape, list | tuple) else shape)
    if dims is None or (spec.shape is not None and len(spec.shape) != len(dims)):
        raise ValueError(f"a component of the shape {describe(spec.shape)} cannot be padded to {describe(dims)}")
    return Spec(spec.dtype, dims)


def _filler(spec: Spec, value: Any) -> Tensor:
    return zeros([], spec.dtype) if value is None else convert_to_tensor(value, spec.dtype)
