"""Penalties on weights. Unlike `tf.contrib.layers.l2_regularizer`, these do not halve the squares."""

from collections.abc import Callable
from typing import Any

from ...graph.tensor import Tensor
from ...namespaces import on_first_use
from ...ops.basic.arithmetic import absolute, add_n, square
from ...ops.basic.reductions import reduce_sum
from ...ops.basic.sources import constant

__getattr__ = on_first_use(__name__)

_Regularizer = Callable[[Any], Tensor]


def l1_l2(l1: float = 0.01, l2: float = 0.01) -> _Regularizer:
    """A function that gives `l1 * sum(abs(weights)) + l2 * sum(weights ** 2)`."""

    def regularizer(weights: Any) -> Tensor:
        terms = [scale * reduce_sum(size(weights)) for scale, size in [(l1, absolute), (l2, square)] if scale]
        return add_n(terms or [constant(0, weights.dtype)])

    return regularizer


def l1(l: float = 0.01, *, l1: float | None = None) -> _Regularizer:  # noqa: E741
    """`l1_l2` with the first term alone. Its scale has an older name and a newer one."""
    return l1_l2(l if l1 is None else l1, 0.0)


def l2(l: float = 0.01, *, l2: float | None = None) -> _Regularizer:  # noqa: E741
    """`l1_l2` with the second term alone."""
    return l1_l2(0.0, l if l2 is None else l2)


L1, L2 = l1, l2

__all__ = ["L1", "L2", "l1", "l1_l2", "l2"]
