"""An op's decomposition as a graph, from which its gradient is derived.

A decomposition is written for plans, where shapes are concrete. Here it is traced into the graph instead, with a scalar
tensor for each size that is not known yet, and the traced ops are differentiated.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from ..graph import dtypes
from ..graph.dtypes import Array, DType
from ..graph.operation import Operation
from ..graph.operators import Operators
from ..graph.tensor import OPERATOR_FUNCTIONS, Tensor
from ..ir.nodes import Planner, Value, current_planner
from ..ir.op_def import DEFINITIONS, Expansion, as_attribute
from ..ops.array.cumulative import cumprod, cumsum
from ..ops.array.gathering import gather, unsorted_segment_sum
from ..ops.array.ranges import range_
from ..ops.basic import casts, shapes
from ..ops.basic.control import identity
from ..ops.basic.sources import as_indices, constant, convert_to_tensor
from ..ops.basic.static_values import get_static_value
from .backprop import gradients


class _Untraceable(Exception):
    """The decomposition does something that only a plan can."""


def gradient_from_decomposition(op: Operation, *grads: Tensor | None) -> list[Any]:
    """A gradient rule for any op that has a decomposition: `MY_OP.gradient(gradient_from_decomposition)`."""
    # Each input is differentiated through a copy, since two of them may be the same tensor or depend on each other.
    inputs = [identity(x) if x.dtype.is_floating else x for x in op.inputs]
    try:
        outputs = _trace(op, inputs, DEFINITIONS[op.type]._decomposition)
    except _Untraceable as reason:
        raise LookupError(f"{op.type} '{op.name}' needs a gradient rule: {reason}\n  built at {op._origin}") from None
    ys, weights = zip(*((y, grad) for y, grad in zip(outputs, grads) if grad is not None))
    return gradients(ys, inputs, weights)


def decomposed(op: Operation, inputs: Sequence[Tensor]) -> list[Tensor] | None:
    """What an operation would give for `inputs`, built from simpler ops in the default graph. None if it cannot be.

    It lets an exporter write an op that its format lacks. The op's checks of its inputs are left out.
    """
    definition = DEFINITIONS[op.type]
    try:
        return _trace(op, inputs, definition._decomposition or definition._rewrite) or None
    except (_Untraceable, TypeError):  # NumPy raises the second for a size that is not known
        return None


def _trace(op: Operation, inputs: Sequence[Tensor], rule: Expansion | None) -> list[Tensor]:
    definition = DEFINITIONS[op.type]
    if rule is None or definition.variables:
        raise _Untraceable("it has no decomposition")
    data, deciding = definition._split(inputs)
    attrs = {**op._attrs, **{name: _as_attribute(tensor) for name, tensor in deciding.items()}}
    token = current_planner.set(cast(Planner, _Tracer(op)))
    try:
        outputs = rule(*map(_TracedValue, data), **attrs)
    finally:
        current_planner.reset(token)
    return [_lowered(y) for y in ([outputs] if isinstance(outputs, Value) else outputs or ())]


class _TracedSize(Operators["_TracedSize"]):
    """A size that only a run will know. It supports arithmetic, but Python cannot branch on it."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def _operate(self, op_type: str, name: str, *operands: Any) -> Any:
        if not all(isinstance(x, _TracedSize | int | float) for x in operands):
            return NotImplemented
        parts = [_lowered(x) for x in operands]
        is_real = any(x.dtype.is_floating if isinstance(x, Tensor) else isinstance(x, float) for x in parts)
        if is_real or op_type == "RealDiv":
            parts = [casts.cast(x, dtypes.float64) if isinstance(x, Tensor) else float(x) for x in parts]
            parts = [convert_to_tensor(x, dtypes.float64) for x in parts]
        return _TracedSize(OPERATOR_FUNCTIONS[op_type](*parts, name=name))

    def _refuse(self, *_: object) -> NoReturn:
        raise _Untraceable("its decomposition needs, as a Python number, a size that is not known until it runs")

    __bool__ = __index__ = __float__ = __eq__ = _refuse


class _TracedValue(Value):
    """A tensor of the graph, as a decomposition sees it."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.dtype, self.constant, self.node = tensor, tensor.dtype, None, None

    def __getattr__(self, name: str) -> Any:
        """The sizes are added to the graph only if they are asked for."""
        if name not in ("shape", "size"):
            raise AttributeError(name)
        if (dims := self.tensor._spec.shape) is None:
            if name == "size":
                return _TracedSize(shapes.size(self.tensor))
            raise _Untraceable("its decomposition reads the shape of a tensor whose rank is unknown")
        sizes: Any = (_TracedSize(shapes.shape(self.tensor)[at]) if n is None else n for at, n in enumerate(dims))
        self.shape = tuple(sizes)
        self.size = math.prod(self.shape)
        return getattr(self, name)


def _as_attribute(tensor: Tensor) -> Any:
    """An input that decides a shape, as the attribute that a decomposition gets for it."""
    if get_static_value(tensor) is not None:
        return as_attribute(cast(Array, tensor._static_value))
    if not tensor.shape.is_fully_defined():
        raise _Untraceable(f"the length of its input '{tensor.name}' is unknown")
    return tuple(map(_as_attribute, tensor)) if tensor.shape.ndims else _TracedSize(tensor)


def _lowered(item: Any) -> Any:
    """The same nesting, with tensors for traced values and sizes."""
    if isinstance(item, _TracedValue | _TracedSize):
        return item.tensor
    return type(item)(map(_lowered, item)) if type(item) in (tuple, list) else item


def _holds_tensor(item: Any) -> bool:
    return any(map(_holds_tensor, item)) if isinstance(item, tuple | list) else isinstance(item, Tensor)


class _Tracer:
    """The planner of a decomposition that is being traced."""

    def __init__(self, origin: Operation) -> None:
        self.origin = origin

    def emit(self, op_type: str, inputs: tuple[Value, ...], attrs: Mapping[str, Any]) -> tuple[Value, ...]:
        tensors, attrs = list(_lowered(inputs)), {key: _lowered(value) for key, value in attrs.items()}
        if op_type in _GRAPH_FORMS:
            return (_TracedValue(_GRAPH_FORMS[op_type](*tensors, **attrs)),)
        definition = DEFINITIONS[op_type]
        count = len(tensors) + len(definition.known)
        for position, name in sorted((position % count, name) for position, name in definition.known.items()):
            value = attrs.pop(name)
            tensors.insert(position, as_indices(value) if isinstance(value, tuple) else convert_to_tensor(value))
        if any(map(_holds_tensor, attrs.values())):
            raise _Untraceable(f"its decomposition gives {op_type} a size that is not known until it runs")
        return tuple(map(_TracedValue, definition.build_operation(*tensors, **attrs).outputs))

    def constant(self, value: Any, dtype: DType) -> Value:
        value = _lowered(value)
        if _holds_tensor(value):
            return _TracedValue(casts.cast(value, dtype))
        return _TracedValue(constant(np.asarray(value, dtype.numpy)))

    def require(self, *_: Any) -> None:
        """The op itself makes its checks."""

    def __getattr__(self, name: str) -> NoReturn:
        raise _Untraceable(f"its decomposition calls planner().{name}")


def _crop(x: Tensor, shape: Sequence[Any], starts: Sequence[Any], steps: Sequence[Any]) -> Tensor:
    for axis, (size, start, step) in enumerate(zip(shape, starts, steps)):
        x = gather(x, start + step * range_(size), axis=axis)
    return x


def _embed(x: Tensor, shape: Sequence[Any], starts: Sequence[Any], steps: Sequence[Any]) -> Tensor:
    """Each round spreads out the first axis, and then moves it to the end."""
    for size, start, step in zip(shape, starts, steps):
        spread = unsorted_segment_sum(x, start + step * range_(shapes.size_along(x, 0)), size)
        x = shapes.transpose(spread, [*range(1, len(shape)), 0])
    return x


# The primitives that a graph has in another form, or not at all.
_GRAPH_FORMS: dict[str, Callable[..., Tensor]] = {
    "Crop": _crop,
    "Cumprod": cumprod,
    "Cumsum": cumsum,
    "Embed": _embed,
    "Iota": lambda size, dtype: casts.cast(range_(size), dtype),
    "Snapshot": identity,
    "Take": lambda x, indices, axis: gather(x, indices, axis=axis),
}
