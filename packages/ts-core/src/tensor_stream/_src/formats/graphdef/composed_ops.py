"""Op types of TensorFlow's that are functions here, with no op type of their own."""

import math
from collections.abc import Callable
from typing import Any

from ...autodiff.backprop import gradients
from ...graph.tensor import Tensor
from ...ops.array.concatenation import concat
from ...ops.array.densifying import sparse_to_dense
from ...ops.array.gather_nd import gather_nd, tensor_scatter_nd_add, tensor_scatter_nd_sub
from ...ops.array.gathering import gather
from ...ops.array.padding import pad
from ...ops.array.selecting import where
from ...ops.array.slicing import slice_
from ...ops.array.sorting import top_k
from ...ops.basic import arithmetic, filling
from ...ops.basic.casts import cast
from ...ops.basic.logic import equal, select
from ...ops.basic.reductions import reduce_any
from ...ops.basic.shapes import reshape, shape, size, transpose
from ...ops.linalg import diagonals, linear_systems
from ...ops.math import counting, segments, truncation
from ...ops.nn.in_top_k import in_top_k
from ...ops.nn.local_response import local_response_normalization
from .written_forms import Form


def _calling(function: Callable[..., Any], *options: str) -> Form:
    """The form of an op whose inputs are a function's arguments, and whose attributes `options` are its keywords."""
    return lambda *inputs, **attrs: function(*inputs, **{key: attrs[key] for key in options if key in attrs})


def known(x: Tensor, what: str) -> Any:
    """The value of an input that we take as an attribute."""
    if x._static_value is None or None in x._static_value.flat:
        raise ValueError(f"its {what} must be constant")
    return x._static_value.tolist()


def _matrix_diag(diagonal: Tensor, k: Tensor, rows: Tensor, columns: Tensor, padding: Tensor, **_: Any) -> Tensor:
    if (known(rows, "num_rows"), known(columns, "num_cols")) != (-1, -1):
        raise ValueError("num_rows and num_cols are not supported")
    return diagonals.matrix_diag(diagonal, k=known(k, "k"), padding_value=padding)


def _broadcast_shape(a: Tensor, b: Tensor, **_: Any) -> Tensor:
    a, b = (pad(x, [[arithmetic.maximum(size(y) - size(x), 0), 0]], constant_values=1) for x, y in ((a, b), (b, a)))
    return select(equal(a, 1), b, a)


def _set_difference(a: Tensor, b: Tensor, set_operation: str, **_: Any) -> list[Tensor]:
    """TensorFlow's losses and metrics check the shape of their weights with this."""
    if set_operation != "a-b" or not a.shape.ndims or a.shape.as_list()[-1] != 1:
        raise ValueError("only the difference from sets of one element is supported")
    remains = ~reduce_any(equal(a, b), -1, keepdims=True)
    indices = where(remains)
    sizes = concat([shape(a, out_type=indices.dtype)[:-1], [cast(reduce_any(remains), indices.dtype)]], 0)
    return [indices, gather_nd(a, indices), sizes]


def _lrn_gradient(grad: Tensor, images: Tensor, result: Tensor, **attrs: Any) -> Any:
    options = {key: attrs[key] for key in ("depth_radius", "bias", "alpha", "beta") if key in attrs}
    return gradients(local_response_normalization(images, **options), images, grad)[0]


# TensorFlow dilates a convolution by moving pixels into the batch axis (space to batch), and back afterwards.


def _sizes(x: Tensor) -> list[Any]:
    return [shape(x)[at] if size is None else size for at, size in enumerate(x.shape.as_list())]


def _margins(x: Tensor, pairs: Tensor) -> Tensor:
    """A pair for each axis, from those for the axes after the batch."""
    others = [[0, 0]] * (len(x.shape) - 1 - int(pairs.shape[0]))
    return concat([[[0, 0]], pairs, *[others] * bool(others)], 0)


def _space_to_batch(x: Tensor, block_shape: Tensor, paddings: Tensor, **_: Any) -> Tensor:
    blocks = known(block_shape, "block_shape")
    x, count = pad(x, _margins(x, paddings)), len(blocks)
    batch, *sizes = _sizes(x)
    outer, rest = [size // block for size, block in zip(sizes, blocks)], sizes[count:]
    x = reshape(x, [batch, *(size for pair in zip(outer, blocks) for size in pair), *rest])
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, len(x.shape))]
    return reshape(transpose(x, order), [batch * math.prod(blocks), *outer, *rest])


def _batch_to_space(x: Tensor, block_shape: Tensor, crops: Tensor, **_: Any) -> Tensor:
    blocks, margins, (batch, *sizes) = known(block_shape, "block_shape"), _margins(x, crops), _sizes(x)
    count, batch = len(blocks), batch // math.prod(blocks)
    x = reshape(x, [*blocks, batch, *sizes])
    order = [
        count,
        *(axis for at in range(count) for axis in (count + 1 + at, at)),
        *range(2 * count + 1, len(x.shape)),
    ]
    x = reshape(transpose(x, order), [batch, *(size * block for size, block in zip(sizes, blocks)), *sizes[count:]])
    cropped = slice_(x, margins[:, 0], shape(x) - margins[:, 0] - margins[:, 1])
    cropped.set_shape([None] * (count + 1) + x.shape.as_list()[count + 1 :])
    return cropped


COMPOSED: dict[str, Form] = {
    "ZerosLike": _calling(filling.zeros_like),
    "OnesLike": _calling(filling.ones_like),
    "Rint": _calling(arithmetic.round_),
    "TruncateDiv": _calling(truncation.truncatediv),
    **dict.fromkeys(("Mod", "TruncateMod"), _calling(truncation.truncatemod)),
    "Div": lambda x, y, **_: (truncation.truncatediv if x.dtype.is_integer else arithmetic.realdiv)(x, y),
    **dict.fromkeys(("Gather", "ResourceGather"), _calling(gather, "batch_dims")),
    "ResourceGatherNd": _calling(gather_nd),
    "TensorScatterAdd": _calling(tensor_scatter_nd_add),
    "TensorScatterSub": _calling(tensor_scatter_nd_sub),
    "SparseToDense": _calling(sparse_to_dense, "validate_indices"),
    "DenseToDenseSetOperation": _set_difference,
    "TopK": _calling(top_k, "k"),
    "InTopK": _calling(in_top_k, "k"),
    "UniqueWithCounts": _calling(counting.unique_with_counts, "out_idx"),
    "HistogramFixedWidth": _calling(counting.histogram_fixed_width, "dtype"),
    "SegmentSum": _calling(segments.segment_sum),
    "SegmentMean": _calling(segments.segment_mean),
    "SegmentMax": _calling(segments.segment_max),
    "SegmentMin": _calling(segments.segment_min),
    "Diag": _calling(diagonals.diag),
    "DiagPart": _calling(diagonals.diag_part),
    "MatrixDiag": _calling(diagonals.matrix_diag),
    "MatrixDiagPart": _calling(diagonals.matrix_diag_part),
    "MatrixSetDiag": _calling(diagonals.matrix_set_diag),
    "MatrixDiagV3": _matrix_diag,
    "MatrixDiagPartV3": lambda x, k, padding, **_: diagonals.matrix_diag_part(x, k=known(k, "k")),
    "MatrixSetDiagV3": lambda x, diagonal, k, **_: diagonals.matrix_set_diag(x, diagonal, k=known(k, "k")),
    "MatrixTriangularSolve": _calling(linear_systems.matrix_triangular_solve, "lower", "adjoint"),
    "BroadcastArgs": _broadcast_shape,
    "LRNGrad": _lrn_gradient,
    "SpaceToBatchND": _space_to_batch,
    "BatchToSpaceND": _batch_to_space,
}
