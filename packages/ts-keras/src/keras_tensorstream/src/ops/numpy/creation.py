"""New tensors. Those of known sizes are made by NumPy, and need no kernel."""

from typing import Any

import numpy as np

import tensor_stream as tf

from ...conversion import as_size, as_sizes, cast, convert_to_tensor, promote, result_type, supported
from ...conversion import shape as shape_of
from ...eager import call
from ...tensor import Tensor, from_numpy
from ...tracing import trace_of
from .arithmetic import power
from .logic import where
from .shaping import broadcast_to, expand_dims, moveaxis, ravel, reshape


def array(x: Any, dtype: Any = None) -> Tensor:
    return convert_to_tensor(x, dtype)


def copy(x: Any) -> Tensor:
    x = convert_to_tensor(x)
    return Tensor(x.node, x.trace) if trace_of([x]) else Tensor(x.array)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    value, sizes = cast(fill_value, dtype), as_sizes(shape)
    if trace_of([value, *sizes]):
        return broadcast_to(value, sizes)
    return from_numpy(np.broadcast_to(value.numpy(), sizes))


def zeros(shape: Any, dtype: Any = None) -> Tensor:
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: Any = None) -> Tensor:
    return full(shape, 1, dtype)


def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    x = convert_to_tensor(x)
    return full(shape_of(x), fill_value, x.dtype if dtype is None else dtype)


def zeros_like(x: Any, dtype: Any = None) -> Tensor:
    return full_like(x, 0, dtype)


def ones_like(x: Any, dtype: Any = None) -> Tensor:
    return full_like(x, 1, dtype)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Tensor:
    start, stop = (0, start) if stop is None else (start, stop)
    given = start, stop, 1 if step is None else step
    bounds = promote(*given, at_least=int)
    dtype = bounds[0].dtype if dtype is None else dtype
    if trace_of(bounds):
        wide = result_type(bounds[0], "float32" if bounds[0].kind == "f" else "int32")
        return cast(call(tf.range, *(cast(bound, wide) for bound in bounds)), dtype)
    return cast(np.arange(*(np.asarray(each).item() for each in given)), dtype)


def _diagonal_numbers(rows: Any, columns: Any) -> Any:
    return arange(as_size(rows if columns is None else columns)) - arange(as_size(rows))[:, None]


def eye(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Tensor:
    return cast(_diagonal_numbers(N, M) == k, dtype)


def identity(n: Any, dtype: Any = None) -> Tensor:
    return eye(n, dtype=dtype)


def tri(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Tensor:
    return cast(_diagonal_numbers(N, M) <= k, dtype)


def tril(x: Any, k: int = 0) -> Any:
    x = convert_to_tensor(x)
    return where(_diagonal_numbers(*shape_of(x)[-2:]) <= k, x, False)


def triu(x: Any, k: int = 0) -> Any:
    x = convert_to_tensor(x)
    return where(_diagonal_numbers(*shape_of(x)[-2:]) >= k, x, False)


def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    start, stop = promote(start, stop, at_least=float)
    dtype, num = supported(start.dtype if dtype is None else dtype), as_size(num)
    start, stop = promote(start, stop, at_least="float32")
    span, intervals = stop - start, cast(num - int(endpoint), start.dtype)
    counts = expand_dims(arange(num, dtype=start.dtype), list(range(1, span.ndim + 1)))
    values = start + counts * (span / where(intervals > 0, intervals, 1))
    values = where((counts == intervals) & (intervals > 0), stop, values)
    values = cast(moveaxis(values // 1 if "int" in dtype else values, 0, axis), dtype)
    return (values, where(intervals > 0, span / intervals, np.nan)) if retstep else values


def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10, dtype: Any = None, axis: int = 0
) -> Tensor:
    return convert_to_tensor(power(base, linspace(start, stop, num, endpoint, axis=axis)), dtype)


def meshgrid(*x: Any, indexing: str = "xy") -> list[Tensor]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"`indexing` must be 'xy' or 'ij', not {indexing!r}")
    vectors, axes = list(map(ravel, x)), list(range(len(x)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    sizes = [shape_of(vectors[axis])[0] for axis in axes]
    lines = (reshape(vector, [-1 if at == axis else 1 for at in range(len(x))]) for vector, axis in zip(vectors, axes))
    return [broadcast_to(line, sizes) for line in lines]


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Tensor:
    x = convert_to_tensor(x)
    exponents = arange(shape_of(x)[0] if N is None else N, dtype=result_type(x, int))
    return cast(power(x[:, None], exponents if increasing else exponents[::-1]), x.dtype)


empty = zeros
