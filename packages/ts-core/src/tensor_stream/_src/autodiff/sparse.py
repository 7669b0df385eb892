"""The ops that a sparse gradient passes through and stays sparse, as in TensorFlow.

It matters to results: optimizers with slots leave alone the rows that a sparse gradient does not name.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from ..graph.indexed_slices import IndexedSlices
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ops.array.concatenation import CONCAT, UNCONCAT, stack
from ..ops.array.masks import boolean_mask
from ..ops.array.splitting import split
from ..ops.basic.casts import cast
from ..ops.basic.shapes import shape
from ..ops.basic.sources import constant, convert_to_tensor

Gradients = Sequence[Tensor | IndexedSlices]


def _concat(op: Operation, grad: IndexedSlices) -> Gradients:
    *parts, axis = op.inputs
    dense = UNCONCAT.build_operation(convert_to_tensor(grad), *op.inputs).outputs
    at, ndims = axis._static_value, op.outputs[0].shape.ndims
    if at is None or ndims is None:
        return dense
    if at := at.item() % ndims:
        columns = split(grad.values, stack([shape(x)[at] for x in parts]), at, len(parts))
        sparse = [IndexedSlices(values, grad.indices, shape(x)) for values, x in zip(columns, parts)]
    else:
        lengths = [constant(0, grad.indices.dtype), *(shape(x, out_type=grad.indices.dtype)[0] for x in parts)]
        bounds = pairwise(accumulate(lengths))
        sparse = [_rows_between(grad, start, end, x) for (start, end), x in zip(bounds, parts)]
    # Picking out rows makes a device wait, which is not worth it if the next op would make them dense.
    return [rows if _stays_sparse(x) else whole for x, rows, whole in zip(parts, sparse, dense)]


def _rows_between(grad: IndexedSlices, start: Tensor, end: Tensor, x: Tensor) -> IndexedSlices:
    is_within = (grad.indices >= start) & (grad.indices < end)
    return IndexedSlices(boolean_mask(grad.values, is_within), boolean_mask(grad.indices, is_within) - start, shape(x))


def _stays_sparse(x: Tensor) -> bool:
    """Whether the gradient of `x` can reach a variable or a placeholder in sparse form."""
    while len(x.op.inputs) == 1 and x.op.type in SPARSE_RULES:
        x = x.op.inputs[0]
    return not x.op.inputs or x.op.type in SPARSE_RULES


SPARSE_RULES: dict[str, Callable[[Operation, IndexedSlices], Gradients]] = {
    **dict.fromkeys(("Identity", "EnsureShape", "PlaceholderWithDefault", "Print"), lambda op, grad: [grad]),
    "AddN": lambda op, grad: [grad] * len(op.inputs),
    "Cast": lambda op, grad: [cast(grad, op.inputs[0].dtype)],
    "Neg": lambda op, grad: [-grad],
    CONCAT.type: _concat,
}
