"""Tensor contraction over pairs of axes."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor, TensorLike
from ..array.concatenation import concat
from ..array.cumulative import reduce_prod
from ..array.gathering import gather
from ..array.ranges import range_
from ..array.selecting import setdiff1d
from ..basic.reductions import axes_of
from ..basic.shapes import rank, reshape, shape, transpose
from ..basic.sources import as_indices, as_operands
from .einsum import EINSUM
from .matmul import matmul


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """Sum the products over pairs of axes: those in two lists, or the last `axes` of `a` with the first of `b`."""
    with name_scope(name, "Tensordot", [a, b]) as scope:
        a, b = as_operands(a, b)
        if isinstance(axes, int | np.integer):
            if axes < 0:
                raise ValueError(f"cannot sum over {axes} axes")
            axes = range(-axes, 0), range(axes)
        of_a, of_b = axes
        if a.shape and b.shape and not any(isinstance(each, TensorLike) for each in (of_a, of_b)):
            equation = _pairing(a, b, np.ravel(of_a).tolist(), np.ravel(of_b).tolist())
            return EINSUM.build(a, b, equation=equation, name=scope)
        (a, rows), (b, columns) = _as_matrix(a, of_a), _as_matrix(b, of_b)
        return reshape(matmul(a, b, transpose_b=True), concat([rows, columns], 0), scope)


def _pairing(a: Tensor, b: Tensor, of_a: Sequence[int], of_b: Sequence[int]) -> str:
    left, right = list(string.ascii_lowercase[: len(a.shape)]), list(string.ascii_uppercase[: len(b.shape)])
    if len(axes_of(tuple(of_a), len(left))) != len(axes_of(tuple(of_b), len(right))):
        raise ValueError(f"the axes {of_a} and {of_b} do not pair up")
    for m, n in zip(of_a, of_b):
        right[n] = left[m]
    free = (label for label in left + right if not (label in left and label in right))
    return f"{''.join(left)},{''.join(right)}->{''.join(free)}"


def _as_matrix(x: Tensor, axes: Any) -> tuple[Tensor, Tensor]:
    """`x` with these axes as its columns, and the sizes of the others, for ranks or axes that only a run can tell."""
    summed = reshape(as_indices(axes), [-1]) % rank(x)
    free = setdiff1d(range_(rank(x)), summed).out
    rows, columns = gather(shape(x), free), gather(shape(x), summed)
    return reshape(transpose(x, concat([free, summed], 0)), [reduce_prod(rows), reduce_prod(columns)]), rows
