"""IndexedSlices as results of a conditional. If either branch gives some, the result is sparse, as in TensorFlow."""

from ...graph import dtypes
from ...graph.indexed_slices import IndexedSlices, PendingSlices
from ...graph.tensor import Tensor
from ..array.concatenation import concat
from ..array.ranges import range_
from ..basic.casts import cast
from ..basic.filling import FILL, zeros
from ..basic.shapes import shape
from ..basic.sources import convert_to_tensor

Result = Tensor | IndexedSlices


def sparse_model(a: Result, b: Result) -> IndexedSlices | None:
    """The result that says what kind of slices the two become, or None if they become a tensor."""
    sparse = [x for x in (a, b) if isinstance(x, IndexedSlices) and x.dense_shape is not None]
    if shown := [x for x in sparse if not isinstance(x, PendingSlices)]:
        return shown[0]
    # Pending slices stand for a dense tensor, and stay apart only while that saves work.
    suits = [_is_zero(x) or (isinstance(x, PendingSlices) and x._axis == sparse[0]._axis) for x in (a, b) if sparse]
    return sparse[0] if sparse and all(suits) else None


def parts_like(result: Result, model: IndexedSlices | None) -> list[Tensor]:
    """A branch's result as a tensor, or as the values, the indices and the dense shape of slices like `model`."""
    if model is None:
        return [convert_to_tensor(result)]
    if isinstance(result, IndexedSlices) and type(result) is type(model):
        values, indices, whole = result.values, result.indices, convert_to_tensor(result.dense_shape)
    elif isinstance(model, PendingSlices):
        whole, at = shape(result), model._axis
        values, indices = zeros(concat([[0], whole[:at], whole[at + 1 :]], 0), model.dtype), zeros([0], dtypes.int32)
    else:
        whole = shape(values := convert_to_tensor(result))
        indices = range_(whole[0])
    return [values, cast(indices, model.indices.dtype), cast(whole, dtypes.int32)]


def _is_zero(result: Result) -> bool:
    return isinstance(result, Tensor) and result.op.type == FILL.type and result.op.inputs[1]._static_value == 0
