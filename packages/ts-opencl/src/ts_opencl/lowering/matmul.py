"""Matrix products."""

import math
from dataclasses import replace

from tensor_stream.backend import Kernel, Node, Value

from ..codegen.schedule import Schedule
from ..ir.sizes import ceil_div, divides, multiples_of_four
from ..ir.terms import Extent, Gemm, Layout, Map, Term
from ..ir.views import strided, view
from .elementwise import converted
from .reductions import reduce, widened
from .term_builder import TermBuilder


def gemm(schedule: Schedule, left: Term, right: Term, layout: Layout, result: Value) -> Term:
    """A product with few results and a long sum is cut into chunks of depth, which are then added in order."""
    left, right = widened(left), widened(right)
    chunk = schedule.depth_chunk(layout) if layout.batches == 1 and not layout.setup else None
    if chunk is None or chunk >= layout.depth:
        return converted(Gemm(left, right, layout, result.size), result.dtype)
    chunks = ceil_div(layout.depth, chunk)
    partial = Gemm(left, right, replace(layout, batches=chunks, chunk=chunk), chunks * result.size)
    return converted(reduce(schedule, partial, Extent(1, chunks, result.size)), result.dtype)


def _factor(lowering: TermBuilder, value: Value, transposed: bool) -> tuple[Term, int, int, int, int]:
    """The source, its offset, and its strides along the batch, the rows and the columns."""
    source, strides, offset = strided(lowering[value], value.shape)
    batch, row, column = strides if len(strides) == 3 and value.shape[0] != 1 else (0, *strides[-2:])
    return (source, offset, batch, column, row) if transposed else (source, offset, batch, row, column)


def _in_fours(source: Term, offset: int, batch_stride: int, line_step: int, line_length: int, line_stride: int) -> bool:
    """In a scan the source may be one row of a stack, so its own size counts too."""
    return (
        line_step == 1 and divides(4, source.size) and multiples_of_four(offset, batch_stride, line_length, line_stride)
    )


def _matmul(lowering: TermBuilder, node: Node) -> Term:
    (a, b), result = node.inputs, node.outputs[0]
    left, a_offset, a_batch, a_row, a_depth = _factor(lowering, a, node.attrs["transpose_a"])
    right, b_offset, b_batch, b_depth, b_column = _factor(lowering, b, node.attrs["transpose_b"])
    (rows, columns), depth = result.shape[-2:], a.shape[-2 if node.attrs["transpose_a"] else -1]
    batches = math.prod(result.shape[:-2])
    if rows == 1 and depth > 1 and batches * depth * columns == b.size:
        # Each element of the right factor is used once, so there is nothing to pack: it is summed as it lies.
        order = (0, 2, 1) if b_depth == 1 else (0, 1, 2)
        strides = (batches, depth, columns), (a_batch, a_depth, 0), (b_batch, b_depth, b_column)
        shape, of_left, of_right = (tuple(each[axis] for axis in order) for each in strides)
        factors = [widened(view(left, shape, of_left, a_offset)), widened(view(right, shape, of_right, b_offset))]
        extent = Extent(batches * columns, depth, 1) if b_depth == 1 else Extent(batches, depth, columns)
        products = Map(factors[0].dtype, "{x} * {y}", factors, size=b.size)
        return converted(reduce(lowering.schedule, products, extent), result.dtype)
    if a_depth > 1 and batches * rows * depth == a.size and lowering.schedule.transposes_left_factor(rows, columns):
        left = view(left, (batches, rows, depth), (a_batch, a_row, a_depth), a_offset)
        a_offset, a_batch, a_row, a_depth = 0, rows * depth, depth, 1
    layout = Layout(
        batches=batches,
        rows=rows,
        columns=columns,
        depth=depth,
        left_row="{a_offset} + {factors_batch} * {a_batch} + row * {a_row}",
        left_depth="k * {a_depth}",
        right_depth="{b_offset} + {factors_batch} * {b_batch} + k * {b_depth}",
        right_step=b_column,
        sizes={"a_offset": a_offset, "a_batch": a_batch, "a_row": a_row, "a_depth": a_depth}
        | {"b_offset": b_offset, "b_batch": b_batch, "b_depth": b_depth},
        left_is_row_major=a_depth <= 1,
        left_is_linear=True,
        in_fours=(
            _in_fours(left, a_offset, a_batch, *((a_depth, depth, a_row) if a_depth <= 1 else (a_row, rows, a_depth))),
            _in_fours(
                right,
                b_offset,
                b_batch,
                *((b_column, columns, b_depth) if b_column == 1 else (b_depth, depth, b_column)),
            ),
        ),
    )
    return gemm(lowering.schedule, left, right, layout, result)


KERNELS = [Kernel("opencl", "MatMul", _matmul)]
