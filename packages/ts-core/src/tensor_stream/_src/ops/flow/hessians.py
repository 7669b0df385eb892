"""Matrices of second derivatives."""

from typing import Any

from ...autodiff.backprop import gradients
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..array.concatenation import concat
from ..array.gathering import gather
from ..basic.shapes import reshape, shape, size
from .loops import loop


def hessians(
    ys: Any,
    xs: Any,
    name: str = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
) -> list[Tensor]:
    """The second derivatives of the sum of `ys` within each of `xs`, in the shape of that `x` twice over."""
    xs = list(xs) if isinstance(xs, list | tuple) else [xs]
    with name_scope(name, values=xs):
        return [_hessian(_gradient(ys, x), x) for x in xs]


def _gradient(ys: Any, x: Any) -> Tensor:
    return reshape(gradients(ys, x, unconnected_gradients="zero")[0], [-1])


def _hessian(first: Tensor, x: Any) -> Tensor:
    count = size(x)
    _, (rows,) = loop(lambda at: at < count, lambda at: ([at + 1], [_gradient(gather(first, at), x)]), [0])
    return reshape(rows, concat([shape(x), shape(x)], 0))
