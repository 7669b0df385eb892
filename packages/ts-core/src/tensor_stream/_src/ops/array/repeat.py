"""Repeating the elements of a tensor."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor, TensorLike
from ..basic.arithmetic import maximum
from ..basic.assertions import ASSERT
from ..basic.casts import cast
from ..basic.reductions import reduce_sum
from ..basic.shapes import broadcast_to, reshape, size_along
from ..basic.sources import as_indices, convert_to_tensor
from .cumulative import cumsum
from .gathering import dense_gather
from .ranges import range_
from .searching import searchsorted


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    """Each slice along `axis`, by default each element, `repeats` times in a row: one number, or one for each."""
    with name_scope(name, "Repeat", [input, repeats]) as scope:
        x, counts = convert_to_tensor(input), cast(as_indices(repeats), dtypes.int32)
        if axis is None or x.shape.ndims == 0:
            x, axis = reshape(x, [-1]), 0
        length = size_along(x, axis)
        check = ASSERT.build_operation(counts >= 0, problem="repeats cannot be negative")
        if counts.shape.ndims == 0:
            total = length * (counts if isinstance(repeats, TensorLike) else int(repeats))
            sources = range_(total) // maximum(counts, 1)
        else:
            static: Any = counts._static_value
            counts = broadcast_to(counts, [length])
            is_known = static is not None and None not in static.flat and isinstance(length, int)
            total = int(np.broadcast_to(static, length).sum()) if is_known else reduce_sum(counts)
            sources = searchsorted(cumsum(counts), range_(total), "right")
        with x.graph.control_dependencies([check]):
            return dense_gather(x, sources, axis, scope)
