"""Operations on the bits of integers, by way of arithmetic."""

from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf

from ...conversion import cast, convert_to_tensor, promote, supported
from ...eager import call
from ...host import on_host
from ...tensor import Tensor
from .arithmetic import power
from .logic import logical_and, logical_not, logical_or, logical_xor, where


def _integers(*xs: Any, at_least: Any = None) -> list[Tensor]:
    tensors = promote(*xs, at_least=at_least)
    if tensors[0].kind == "f":
        raise TypeError(f"bitwise operations take integers or bools, not {tensors[0].dtype}")
    return tensors


def _bitwise(connective: Callable[..., Tensor]) -> Callable[[Any, Any], Tensor]:
    def apply(x: Any, y: Any) -> Tensor:
        x, y = _integers(x, y)
        if x.kind == "b":
            return connective(x, y)
        unsigned = f"uint{8 * x.dtype.itemsize}"
        places = cast(2 ** np.arange(8 * x.dtype.itemsize, dtype=np.uint64), unsigned)
        bits = connective(*(cast(each, unsigned)[..., None] // places % 2 for each in (x, y)))
        return cast(call(tf.reduce_sum, where(bits, places, 0), -1), x.dtype)

    return apply


bitwise_and, bitwise_or, bitwise_xor = map(_bitwise, (logical_and, logical_or, logical_xor))


def bitwise_not(x: Any) -> Any:
    [x] = _integers(x)
    return logical_not(x) if x.kind == "b" else 0 - x - 1


def left_shift(x: Any, y: Any) -> Any:
    x, y = _integers(x, y, at_least=int)
    return x * power(2, y)


def right_shift(x: Any, y: Any) -> Any:
    x, y = _integers(x, y, at_least=int)
    is_gone = y >= 8 * x.dtype.itemsize - (x.kind == "i")  # where 2 ** y would overflow
    return where(is_gone, 0 - cast(x < 0, x.dtype), x // power(2, where(is_gone, 0, y)))


def view(x: Any, dtype: Any = None) -> Tensor:
    x = convert_to_tensor(x)
    new = np.dtype(supported(x.dtype if dtype is None else dtype))
    sizes = x.shape
    if new.itemsize != x.dtype.itemsize:
        if not sizes or sizes[-1] * x.dtype.itemsize % new.itemsize:
            raise ValueError(f"Cannot view a {x.dtype} tensor of shape {x.shape} as {new}: its last axis does not fit")
        sizes = (*sizes[:-1], sizes[-1] * x.dtype.itemsize // new.itemsize)
    return on_host(lambda array: [np.array(array, order="C").view(new)], [x], [(new, sizes)])[0]


bitwise_invert, bitwise_left_shift, bitwise_right_shift = bitwise_not, left_shift, right_shift
