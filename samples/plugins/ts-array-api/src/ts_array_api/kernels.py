"""Every primitive, in terms of the standard alone. A kernel's first argument is the library's namespace."""

from collections.abc import Callable
from typing import Any

from tensor_stream.backend import DType

from .philox import random_bits

Ints = tuple[int, ...]

# The primitives that are functions of the standard as they stand.
STANDARD_FUNCTIONS = {
    "Neg": "negative",
    "Abs": "abs",
    "Sign": "sign",
    "Floor": "floor",
    "Round": "round",
    "Exp": "exp",
    "Log": "log",
    "Log1p": "log1p",
    "Sqrt": "sqrt",
    "Sin": "sin",
    "Cos": "cos",
    "Tan": "tan",
    "Asin": "asin",
    "Acos": "acos",
    "Atan": "atan",
    "Tanh": "tanh",
    "AddV2": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "RealDiv": "divide",
    "FloorMod": "remainder",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "RightShift": "bitwise_right_shift",
    "Equal": "equal",
    "NotEqual": "not_equal",
    "Less": "less",
    "LessEqual": "less_equal",
    "Greater": "greater",
    "GreaterEqual": "greater_equal",
    "LogicalAnd": "logical_and",
    "LogicalOr": "logical_or",
    "LogicalNot": "logical_not",
    "SelectV2": "where",
}


def _is_float(xp: Any, x: Any) -> Any:
    return xp.isdtype(x.dtype, "real floating")


# Core refuses a run that divides integers by zero, or raises one to a negative power. These kernels still run first.
def floor_div(xp: Any, x: Any, y: Any) -> Any:
    return x // xp.where(y == 0, xp.ones_like(y), y)


def power(xp: Any, x: Any, y: Any) -> Any:
    return xp.pow(x, y if _is_float(xp, y) else xp.maximum(y, xp.zeros_like(y)))


def cast(xp: Any, x: Any, DstT: DType) -> Any:
    return xp.astype(x, getattr(xp, DstT.name))


def total(xp: Any, x: Any, axes: Ints, keep_dims: bool) -> Any:
    """A library may add one term after another, which in float32 drifts."""
    wide = xp.float64 if _is_float(xp, x) else x.dtype
    return xp.astype(xp.sum(x, axis=axes, dtype=wide, keepdims=keep_dims), x.dtype)


def matmul(xp: Any, a: Any, b: Any, transpose_a: bool, transpose_b: bool) -> Any:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def _grid(shape: Ints, starts: Ints, steps: Ints) -> tuple[tuple[slice, ...], Ints]:
    """Slices that run forwards, as PyTorch's must, and the axes to flip."""
    ends = [(start, start + (size - 1) * step) for size, start, step in zip(shape, starts, steps)]
    slices = tuple(slice(min(pair), max(pair) + 1, abs(step)) for pair, step in zip(ends, steps))
    return slices, tuple(axis for axis, step in enumerate(steps) if step < 0)


def crop(xp: Any, x: Any, shape: Ints, starts: Ints, steps: Ints) -> Any:
    slices, backwards = _grid(shape, starts, steps)
    return xp.flip(x[slices], axis=backwards) if backwards else x[slices]


def embed(xp: Any, x: Any, shape: Ints, starts: Ints, steps: Ints) -> Any:
    slices, backwards = _grid(x.shape, starts, steps)
    result = xp.zeros(shape, dtype=x.dtype)
    result[slices] = xp.flip(x, axis=backwards) if backwards else x
    return result


def sort_order(xp: Any, x: Any, k: int, descending: bool) -> Any:
    """The standard does not say where NaNs go, so a second stable sort moves them."""
    is_nan = xp.isnan(x)
    order = xp.argsort(xp.where(is_nan, xp.zeros_like(x), x), descending=descending)
    moved = xp.argsort(xp.astype(xp.take_along_axis(is_nan, order), xp.int8), descending=descending)
    return xp.astype(xp.take_along_axis(order, moved)[..., :k], xp.int32)


def _for_rows(xp: Any, flags: Any, rows: Any) -> Any:
    """A flag for each row, in a shape that broadcasts along it."""
    return xp.reshape(flags, (-1,) + (1,) * (rows.ndim - 1))


def put(xp: Any, x: Any, indices: Any, rows: Any) -> Any:
    """The standard cannot scatter, so each row of the result searches for its replacement."""
    wanted = xp.arange(x.shape[0], dtype=indices.dtype)
    order = xp.argsort(indices)
    source = xp.take(order, xp.searchsorted(xp.take(indices, order), wanted) % order.shape[0])
    return xp.where(_for_rows(xp, xp.take(indices, source) == wanted, x), xp.take(rows, source, axis=0), x)


def run_sums(xp: Any, rows: Any, keys: Any) -> Any:
    """Each pass doubles how far back a row's sum reaches within its run."""
    reach = 1
    while reach < keys.shape[0]:
        later, is_same_run = rows[reach:, ...], _for_rows(xp, keys[reach:] == keys[:-reach], rows)
        rows = xp.concat([rows[:reach, ...], xp.where(is_same_run, later + rows[:-reach, ...], later)])
        reach *= 2
    is_last = xp.concat([keys[1:] != keys[:-1], xp.ones(1, dtype=xp.bool)])
    return xp.where(_for_rows(xp, is_last, rows), rows, xp.zeros_like(rows))


KERNELS: dict[str, Callable[..., Any]] = {
    "FloorDiv": floor_div,
    "Pow": power,
    "Cast": cast,
    "Snapshot": lambda xp, x: xp.asarray(x, copy=True),
    "Iota": lambda xp, size, dtype: cast(xp, xp.arange(size), dtype),
    "Reshape": lambda xp, x, shape: xp.reshape(x, shape),
    "Transpose": lambda xp, x, perm: xp.permute_dims(x, perm),
    "BroadcastTo": lambda xp, x, shape: xp.broadcast_to(x, shape),
    "Crop": crop,
    "Embed": embed,
    "ConcatV2": lambda xp, *parts, axis: xp.concat(parts, axis=axis),
    "Sum": total,
    "Prod": lambda xp, x, axes, keep_dims: xp.prod(x, axis=axes, dtype=x.dtype, keepdims=keep_dims),
    "Max": lambda xp, x, axes, keep_dims: xp.max(x, axis=axes, keepdims=keep_dims),
    "Min": lambda xp, x, axes, keep_dims: xp.min(x, axis=axes, keepdims=keep_dims),
    "Cumsum": lambda xp, x, axis: xp.cumulative_sum(x, axis=axis, dtype=x.dtype),
    "Cumprod": lambda xp, x, axis: xp.cumulative_prod(x, axis=axis, dtype=x.dtype),
    "MatMul": matmul,
    "SortOrder": sort_order,
    "Take": lambda xp, x, indices, axis: xp.take(x, indices, axis=axis),
    "Put": put,
    "RunSums": run_sums,
    "RandomBits": random_bits,
}
