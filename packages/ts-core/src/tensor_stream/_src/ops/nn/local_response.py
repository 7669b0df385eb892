"""Local response normalisation."""

import functools
import operator
from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.padding import pad
from ..array.slice_primitives import CROP, EMBED, along
from ..basic.arithmetic import EXP, LOG, RSQRT, add_n, exp, log, square
from ..basic.casts import cast, widened
from ..basic.shape_rules import with_rank
from ..basic.sources import convert_to_tensor
from .normalization import widen_half

LRN = OpDef("LRN", dtypes=dtypes.FLOATS, file_form=FileForm(depth_radius=5, bias=1.0, alpha=1.0, beta=0.5))


def local_response_normalization(
    input: Any, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5, name: str | None = None
) -> Tensor:
    """`input / (bias + alpha * s) ** beta`, where `s` sums the squares of the channels within `depth_radius`."""
    attrs = {"depth_radius": int(depth_radius), "bias": float(bias), "alpha": float(alpha), "beta": float(beta)}
    return LRN.build(convert_to_tensor(input), name=name, **attrs)


@LRN.shape_rule
def _lrn_shape(x: Spec, depth_radius: int, **_: float) -> Spec:
    if depth_radius < 0:
        raise ValueError(f"depth_radius cannot be negative, but is {depth_radius}")
    return Spec(x.dtype, with_rank(x, 4, "the input"))


@LRN.decomposition
@widened
def _decompose_lrn(x: Value, depth_radius: int, bias: float, alpha: float, beta: float) -> Value:
    channels = x.shape[3]
    squares = EMBED(x * x, **along(x.shape, 3, channels + 2 * depth_radius, depth_radius))
    neighbours = (CROP(squares, **along(x.shape, 3, channels, start)) for start in range(2 * depth_radius + 1))
    norm: Value = functools.reduce(operator.add, neighbours) * alpha + bias
    return x * (RSQRT(norm) if beta == 0.5 else EXP(LOG(norm) * -beta))


@LRN.gradient
def _lrn_gradient(op: Operation, grad: Tensor) -> Tensor:
    radius, bias, alpha, beta = map(op.get_attr, ("depth_radius", "bias", "alpha", "beta"))

    def neighbourhood(x: Tensor) -> Tensor:
        padded = pad(x, [[0, 0]] * 3 + [[radius, radius]])
        return add_n(padded[..., start : start - 2 * radius or None] for start in range(2 * radius + 1))

    x, outer = widen_half(op.inputs[0]), widen_half(grad)
    norm = neighbourhood(square(x)) * alpha + bias
    direct = outer * exp(log(norm) * -beta)
    return cast(direct - 2 * alpha * beta * x * neighbourhood(direct * x / norm), grad.dtype)
