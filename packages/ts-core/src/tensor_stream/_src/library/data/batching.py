"""The shapes of batches, and the arguments that pad them."""

from typing import Any

from ...graph import dtypes
from ...graph.nesting import flatten
from ...graph.shapes import Dims, TensorShape, as_dims, compatible, describe
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ops.array.concatenation import stack
from ...ops.basic.casts import cast
from ...ops.basic.filling import zeros
from ...ops.basic.shapes import reshape
from ...ops.basic.sources import constant, convert_to_tensor
from .structure import map_components, sparse_positions


def batch_specs(specs: Any, size: Tensor, drop_remainder: Tensor) -> Any:
    static = size._static_value if drop_remainder._static_value else None
    first = None if static is None or static < 1 else int(static)
    return map_components(lambda x: type(x)(x.dtype, None if x.shape is None else (first, *x.shape)), specs)


def padding(specs: Any, shapes: Any, values: Any) -> tuple[Any, list[Tensor]]:
    """The specs of a padded element, and inputs for the op: each component's shape, and then each one's filler."""
    if sparse_positions(specs):
        raise TypeError("sparse tensors cannot be padded; `batch` takes them with any dense shapes")
    if shapes is None:
        shapes = map_components(lambda spec: spec.shape, specs)
    if not isinstance(values, tuple | dict):
        values = map_components(lambda _: values, specs)
    padded = map_components(_padded_spec, specs, shapes)
    sizes = map_components(lambda _, shape: _as_vector(shape), specs, shapes)
    return padded, [*flatten(sizes), *flatten(map_components(_filler, specs, values))]


def _padded_spec(spec: Spec, shape: Any) -> Spec:
    problem = f"a component of the shape {describe(spec.shape)} cannot be padded to"
    if shape is None or (isinstance(shape, TensorShape) and shape.ndims is None):
        raise ValueError(f"{problem} a shape of unknown rank")
    dims = _static_dims(shape)
    if dims is not None and spec.shape is not None:
        known = [(size, limit) for size, limit in zip(spec.shape, dims) if size is not None and limit is not None]
        if len(spec.shape) != len(dims) or any(size > limit for size, limit in known):
            raise ValueError(f"{problem} {describe(dims)}")
    return Spec(spec.dtype, dims)


def _static_dims(shape: Any) -> Dims | None:
    if isinstance(shape, TensorLike):
        tensor = _integers(shape)
        if tensor._static_value is None:
            [count] = tensor.shape.with_rank(1).as_list() if tensor.shape.ndims != 0 else [1]
            return None if count is None else (None,) * count
        shape = tensor._static_value.tolist()
    sizes = [_integers(size)._static_value if isinstance(size, TensorLike) else size for size in sizes_of(shape)]
    return as_dims([None if size is None or size == -1 else size for size in sizes])


def _as_vector(shape: Any) -> Tensor:
    if isinstance(shape, TensorLike):
        tensor = _integers(shape)
        return reshape(tensor, [1]) if tensor.shape.ndims == 0 else tensor
    sizes = sizes_of(shape)
    static = [-1 if size is None else size for size in _static_dims(sizes) or ()]
    if not any(isinstance(size, TensorLike) for size in sizes):
        return constant(static, dtypes.int64)
    return stack(
        [_integers(x) if isinstance(x, TensorLike) else constant(n, dtypes.int64) for x, n in zip(sizes, static)]
    )


def sizes_of(shape: Any) -> list[Any]:
    if isinstance(shape, TensorShape):
        return shape.as_list()
    return list(shape) if hasattr(shape, "__iter__") else [shape]


def _integers(value: TensorLike) -> Tensor:
    if not value.dtype.is_integer:
        raise TypeError(f"a padded shape must be made of integers, but '{value.name}' is {value.dtype.name}")
    return cast(value, dtypes.int64)


def _filler(spec: Spec, value: Any) -> Tensor:
    filler = zeros([], spec.dtype) if value is None else convert_to_tensor(value, spec.dtype)
    if not compatible(filler._spec.shape, ()):
        raise ValueError(f"a padding value must be a scalar, but has the shape {describe(filler._spec.shape)}")
    return filler
