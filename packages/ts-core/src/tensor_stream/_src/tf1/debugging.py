"""Assertions and checks, under the names of TensorFlow 1.12 and later."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

import tensor_stream as tf

from ..graph.dtypes import as_dtype
from ..graph.operation import Operation
from ..graph.tensor import Tensor, TensorLike
from ..namespaces import names_in, on_first_use
from ..ops.basic.assertions import assertion, with_message
from ..ops.basic.control import no_op
from ..ops.basic.sources import convert_to_tensor
from .batches import size_along

__getattr__ = on_first_use(
    __name__,
    **names_in("_src.ops.basic.assertions", "assert_equal check_numerics"),
    **names_in("_src.ops.math.nonfinite", "is_finite is_inf is_nan"),
    **names_in(
        "_src.ops.basic.checks",
        """Assert assert_greater assert_greater_equal assert_less assert_less_equal assert_near assert_negative
        assert_non_negative assert_non_positive assert_none_equal assert_positive assert_rank assert_rank_at_least
        assert_all_finite=verify_tensor_all_finite""",
    ),
)

__all__ = [
    "assert_integer",
    "assert_proper_iterable",
    "assert_rank_in",
    "assert_same_float_dtype",
    "assert_scalar",
    "assert_shapes",
    "assert_type",
    "is_non_decreasing",
    "is_numeric_tensor",
    "is_strictly_increasing",
]


def assert_type(tensor: Any, tf_type: Any, message: str | None = None, name: str | None = None) -> Operation:
    """Raise TypeError at once unless the tensor has this dtype. The result does nothing."""
    if (dtype := convert_to_tensor(tensor).dtype) is not as_dtype(tf_type):
        raise TypeError(f"{message or 'the wrong dtype'}: expected {as_dtype(tf_type).name}, but got {dtype.name}")
    return no_op(name)


def assert_integer(x: Any, message: str | None = None, name: str | None = None) -> Operation:
    """Raise TypeError at once unless the tensor holds integers. The result does nothing."""
    if not (dtype := convert_to_tensor(x).dtype).is_integer:
        raise TypeError(f"{message or 'the wrong dtype'}: expected integers, but got {dtype.name}")
    return no_op(name)


def assert_same_float_dtype(tensors: Iterable[Any] | None = None, dtype: Any = None) -> Any:
    """The one float dtype of the tensors, which must be `dtype` if that is given. With neither, it is float32."""
    found = {x.dtype for x in tensors or () if x is not None} | ({as_dtype(dtype)} if dtype else set())
    if len(found) > 1 or not all(each.is_floating for each in found):
        raise ValueError(f"expected one float dtype, but got {sorted(each.name for each in found)}")
    return found.pop() if found else tf.float32


def assert_proper_iterable(values: Any) -> None:
    """Raise TypeError unless this is a collection of things, and not one tensor, array or string."""
    if isinstance(values, TensorLike | tf.SparseTensor | np.ndarray | str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"expected a list or another collection, not {type(values).__name__}")


def assert_scalar(tensor: Any, name: str | None = None, message: str | None = None) -> Tensor:
    """The tensor, or a ValueError at once unless its static shape is a scalar's."""
    if (x := convert_to_tensor(tensor)).shape.ndims != 0:
        raise ValueError(with_message(message, f"'{x.name}' must be a scalar, but has shape {x.shape}"))
    return x


def assert_rank_in(
    x: Any, ranks: Iterable[Any], data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
) -> Operation:
    """An operation that fails unless `x` has one of these ranks. A static rank that differs is a ValueError at once."""
    with tf.name_scope(name, "assert_rank_in", [x]) as scope:
        x, wanted = convert_to_tensor(x), [tf.ensure_shape(rank, []) for rank in ranks]
        for rank in wanted:
            assert_integer(rank, "a rank")
        static = [tf.get_static_value(rank.op.inputs[0]) for rank in wanted]
        problem = with_message(message, f"'{x.name}' must have one of the ranks {', '.join(map(str, static))}")
        if None not in (x.shape.ndims, *static) and x.shape.ndims not in static:
            raise ValueError(f"{problem}, but has shape {x.shape}")
        holds = tf.reduce_any([tf.equal(tf.rank(x), tf.cast(rank, tf.int32)) for rank in wanted])
        return assertion(holds, problem, [tf.shape(x)] if data is None else data, summarize, scope)


def assert_shapes(
    shapes: Any, data: Any = None, summarize: Any = None, message: str | None = None, name: str | None = None
) -> Operation:
    """An operation that fails unless each of some pairs, such as `(x, ("N", 3))`, is a tensor and its shape.

    A name stands for one size throughout, None or "." for any size, and a leading `...` or "*" for any axes. A scalar
    counts as a vector of one element. Static shapes that differ are a ValueError at once.
    """
    pairs = [pair for pair in (shapes.items() if isinstance(shapes, Mapping) else shapes) if pair[1] is not None]
    named: dict[Any, Any] = {}
    checks = []
    with tf.name_scope(name, "assert_shapes", [x for x, _ in pairs]) as scope:
        for given, symbols in pairs:
            x, (is_open, sizes) = convert_to_tensor(given), _parsed_shape(symbols)
            problem = with_message(message, f"'{x.name}' must have the shape {symbols}")
            if len(sizes) == 1:
                x = _at_least_a_vector(x)
            checks.append(
                (tf.assert_rank_at_least if is_open else tf.assert_rank)(x, len(sizes), data, summarize, problem)
            )
            for axis, symbol in enumerate(sizes, -len(sizes)):
                if symbol in (None, "."):
                    continue
                with tf.control_dependencies(checks):
                    size = size_along(x, axis)
                wanted = int(symbol) if str(symbol).isdigit() else named.setdefault(symbol, size)
                if not (tf.is_tensor(size) or tf.is_tensor(wanted)) and size != wanted:
                    raise ValueError(f"{problem}, where {symbol} is {wanted}, but has the shape {x.shape}")
                shown = [f"where {symbol} is", wanted, "but has", tf.shape(x)] if data is None else data
                checks.append(assertion(tf.equal(size, wanted), problem, shown, summarize, "Assert"))
        return tf.group(checks, name=scope)


def _parsed_shape(symbols: Any) -> tuple[bool, list[Any]]:
    """Whether there may be more axes in front, and the last axes' sizes."""
    if not isinstance(symbols, Iterable):
        raise ValueError(f"a shape must be a sequence of sizes or names, not {symbols!r}")
    sizes = symbols.as_list() if isinstance(symbols, tf.TensorShape) else list(symbols)
    if any(size in (..., "*") for size in sizes[1:]):
        raise ValueError(f"only a shape's first entry may be ... or '*', unlike in {symbols}")
    return (True, sizes[1:]) if sizes[:1] in ([...], ["*"]) else (False, sizes or [1])


def _at_least_a_vector(x: Tensor) -> Tensor:
    if x.shape.ndims:
        return x
    return tf.reshape(
        x,
        tf.pad(tf.shape(x), [[tf.maximum(1 - tf.rank(x), 0), 0]], constant_values=1) if x.shape.ndims is None else [1],
    )


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether this is a tensor of integers or floats."""
    return isinstance(tensor, Tensor) and (tensor.dtype.is_floating or tensor.dtype.is_integer)


def is_non_decreasing(x: Any, name: str | None = None) -> Any:
    """Whether no element is less than the one before it, in row-major order."""
    with tf.name_scope(name, "is_non_decreasing", [x]):
        flat = tf.reshape(x, [-1])
        return tf.reduce_all(flat[:-1] <= flat[1:])


def is_strictly_increasing(x: Any, name: str | None = None) -> Any:
    """Whether each element is greater than the one before it, in row-major order."""
    with tf.name_scope(name, "is_strictly_increasing", [x]):
        flat = tf.reshape(x, [-1])
        return tf.reduce_all(flat[:-1] < flat[1:])
