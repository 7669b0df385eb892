"""A kernel for each primitive, and for the few composites that NumPy computes much faster directly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Spec

from .convolution import conv2d, conv2d_backprop_filter, conv2d_backprop_input
from .philox import random_bits
from .rows import PendingPut, put, run_sums, sort_order

Ints = tuple[int, ...]


def _wide(x: Array) -> Any:
    """The dtype to accumulate in. NumPy adds rows one after another, which in float32 stalls at 2**24."""
    return np.float64 if x.dtype.kind == "f" else x.dtype


def _sum(x: Array, axes: Ints, keep_dims: bool) -> Any:
    return np.sum(x, axes, _wide(x), keepdims=keep_dims).astype(x.dtype)


def _as_array(result: Any) -> Any:
    """NumPy gives a single string as bare bytes."""
    return np.array(result, object) if isinstance(result, bytes) else result


def _power(x: Array, y: Array) -> Any:
    # Core refuses a run with a negative integer power, and that is the error to report.
    return np.power(x, np.maximum(y, 0) if y.dtype.kind == "i" else y)


def _matmul(a: Array, b: Array, transpose_a: bool, transpose_b: bool) -> Any:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def _callback(*arrays: Array, function: Callable[..., Any], results: tuple[Spec, ...]) -> Any:
    given = function(*(np.array(array, object if isinstance(array, bytes) else None) for array in arrays))
    return given[0] if len(results) == 1 else given if results else None


def _grid(shape: Ints, starts: Ints, steps: Ints) -> tuple[slice, ...]:
    stops = (start + size * step for start, size, step in zip(starts, shape, steps))
    return tuple(slice(start, stop if stop >= 0 else None, step) for start, stop, step in zip(starts, stops, steps))


def _embed(x: Array, shape: Ints, starts: Ints, steps: Ints) -> Array:
    result = np.full(shape, b"" if x.dtype == object else 0, x.dtype)
    result[_grid(x.shape, starts, steps)] = x
    return result


KERNELS: dict[str, Callable[..., Any]] = {
    "Neg": np.negative,
    "Abs": np.abs,
    "Sign": np.sign,
    "Floor": np.floor,
    "Round": np.rint,
    "Exp": np.exp,
    "Log": np.log,
    "Log1p": np.log1p,
    "Sqrt": np.sqrt,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Tanh": np.tanh,
    "AddV2": lambda x, y: _as_array(np.add(x, y)),
    "Sub": np.subtract,
    "Mul": np.multiply,
    "RealDiv": np.divide,
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
    "Pow": _power,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "RightShift": np.right_shift,
    "Equal": np.equal,
    "NotEqual": np.not_equal,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "LogicalNot": np.logical_not,
    "SelectV2": np.where,
    "Cast": lambda x, DstT: x.astype(DstT.numpy),
    "Snapshot": lambda x: x.copy(),
    "Iota": lambda size, dtype: np.arange(size, dtype=dtype.numpy),
    "Reshape": lambda x, shape: x.reshape(shape),
    "Transpose": lambda x, perm: x.transpose(perm),
    "BroadcastTo": lambda x, shape: np.broadcast_to(x, shape),
    "Crop": lambda x, shape, starts, steps: x[*_grid(shape, starts, steps), ...],
    "Embed": _embed,
    "ConcatV2": lambda *parts, axis: np.concatenate(parts, axis),
    "Sum": _sum,
    "Prod": lambda x, axes, keep_dims: np.prod(x, axes, x.dtype, keepdims=keep_dims),
    "Cumsum": lambda x, axis: np.cumsum(x, axis, _wide(x)).astype(x.dtype),
    "Cumprod": lambda x, axis: np.cumprod(x, axis, _wide(x)).astype(x.dtype),
    "SortOrder": sort_order,
    "Take": lambda x, indices, axis: _as_array(np.take(x, indices, axis)),
    "Put": put,
    "RunSums": run_sums,
    "Max": lambda x, axes, keep_dims: np.max(x, axes, keepdims=keep_dims),
    "Min": lambda x, axes, keep_dims: np.min(x, axes, keepdims=keep_dims),
    "MatMul": _matmul,
    "RandomBits": random_bits,
    "Callback": _callback,
    # Composites.
    "FinalPut": PendingPut,
    "IsIn": np.isin,
    "Expm1": np.expm1,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Atan2": np.arctan2,
    "Conv2D": conv2d,
    "Conv2DBackpropInput": conv2d_backprop_input,
    "Conv2DBackpropFilter": conv2d_backprop_filter,
}
