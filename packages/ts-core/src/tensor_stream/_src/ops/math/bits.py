"""Functions of the bits of numbers. NumPy computes them on the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef, no_gradient
from ..basic.arithmetic import RIGHT_SHIFT, subtract
from ..basic.callbacks import on_host
from ..basic.casts import cast
from ..basic.elementwise import binary
from ..basic.logic import select
from ..basic.shape_rules import broadcast
from ..basic.sources import as_operands, convert_to_tensor
from .clipping import clip_by_value

BITCAST = OpDef("Bitcast", dtypes=dtypes.NUMBERS, file_form=FileForm())
BITCAST.gradient(no_gradient)


def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    """The same bytes as another dtype. A narrower one adds a last axis, and a wider one consumes it."""
    return BITCAST.build(convert_to_tensor(input), type=as_dtype(type), name=name)


@BITCAST.shape_rule
def _bitcast_shape(x: Spec, type: DType) -> Spec:
    if type not in dtypes.NUMBERS:
        raise TypeError(f"cannot give {type.name}, only numbers")
    if x.shape is None or type.size == x.dtype.size:
        return Spec(type, x.shape)
    if type.size < x.dtype.size:
        return Spec(type, (*x.shape, x.dtype.size // type.size))
    merge(x.shape[-1:], (type.size // x.dtype.size,))
    return Spec(type, x.shape[:-1])


@BITCAST.decomposition
def _decompose_bitcast(x: Value, type: DType) -> Sequence[Value]:
    def viewed(array: Array) -> list[Array]:
        shape: Any = _bitcast_shape(Spec(x.dtype, array.shape), type).shape
        return [array.ravel().view(type.numpy).reshape(shape)]

    return on_host(viewed, [x], [_bitcast_shape(x, type)])


def _on_integers(op_type: str, name: str, doc: str, compute: Callable[[Array, Array], Any]) -> Callable[..., Tensor]:
    definition, function = binary(op_type, name, doc, accepted=dtypes.INTEGERS)

    definition.gradient(no_gradient)

    @definition.decomposition
    def decompose(x: Value, y: Value) -> Sequence[Value]:
        return on_host(lambda a, b: [np.asarray(compute(a, b))], [x, y], [Spec(x.dtype, broadcast(x.shape, y.shape))])

    return function


bitwise_and = _on_integers("BitwiseAnd", "bitwise_and", "The bits that both have.", np.bitwise_and)
bitwise_or = _on_integers("BitwiseOr", "bitwise_or", "The bits that either has.", np.bitwise_or)
bitwise_xor = _on_integers("BitwiseXor", "bitwise_xor", "The bits that only one has.", np.bitwise_xor)
left_shift = _on_integers(
    "LeftShift",
    "left_shift",
    "`x << y`, with `y` clipped to the dtype's bits.",
    lambda x, y: x << y.clip(0, 8 * x.itemsize - 1),
)


def invert(x: Any, name: str | None = None) -> Tensor:
    """Every bit flipped."""
    with name_scope(name, "Invert", [x]):
        if not (x := convert_to_tensor(x)).dtype.is_integer:
            raise TypeError(f"only integers can be inverted, not {x.dtype.name}")
        return subtract(x.dtype.max if x.dtype.is_unsigned else -1, x)


def right_shift(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x >> y`, which keeps the sign, with `y` clipped to the dtype's bits."""
    with name_scope(name, "RightShift", [x, y]):
        x, y = as_operands(x, y)
        flipped, unsigned = invert(x), as_dtype(f"u{x.dtype.name.removeprefix('u')}")
        operands = select(x < 0, flipped, x), clip_by_value(y, 0, 8 * x.dtype.size - 1)
        shifted = cast(RIGHT_SHIFT.build(*(cast(each, unsigned) for each in operands)), x.dtype)
        return select(x < 0, invert(shifted), shifted)
