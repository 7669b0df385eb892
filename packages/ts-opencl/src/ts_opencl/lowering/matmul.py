"""Matrix products."""

import math
from dataclasses import replace

from tensor_stream.backend import DType, Kernel, Node, Value, dtypes, nominal

from ..codegen.schedule import Schedule
from ..ir.matrices import Matrices, by_head
from ..ir.sizes import ceil_div, formula_of
from ..ir.terms import Extent, Gemm, Layout, Map, Term
from ..ir.views import PaddedAxis, Padding
from .casts import as_result
from .reductions import reduce
from .term_builder import TermBuilder

# Rounding must not make an infinity of the greatest floats, and nothing remains of a real one.
_LEADING = "fabs({x}) > 0x1.fep127f && !isinf({x}) ? copysign(({T})0x1.fep127f, {x}) : {x}"
_REMAINING = "isinf({x}) ? ({T})0 : {x} - {y}"
_WORTH_ALIGNING, _USES_THAT_REPAY_IT = 2**18, 512  # the elements of a factor, and the products that each is part of


def _planes(lowering: TermBuilder, term: Term) -> list[Term]:
    def shared(name: str, dtype: DType, formula: str, *operands: Term) -> Term:
        return lowering.shared.setdefault((name, term), Map(dtype, formula, operands))

    leading = shared("leading", dtypes.bfloat16, _LEADING, term)
    rest = shared("rest", dtypes.float32, _REMAINING, term, leading)
    middle = shared("middle", dtypes.bfloat16, "{x}", rest)
    return [leading, middle, shared("last", dtypes.bfloat16, "{x} - {y}", rest, middle)]


def gemm(lowering: TermBuilder, left: Term, right: Term, layout: Layout, size: int) -> Term:
    """A product with few results and a long sum is cut into chunks of depth, which are then added in order."""
    schedule, factors = lowering.schedule, ([left], [right])
    if schedule.splits_floats(Gemm(*factors, layout, size)):
        factors = _planes(lowering, left), _planes(lowering, right)
    whole = Gemm(*factors, layout, size)
    chunk = schedule.depth_chunk(whole) if layout.batches == 1 and layout.is_in_order else None
    if chunk is None or chunk >= layout.depth:
        return whole
    chunks = ceil_div(layout.depth, chunk)
    partial = Gemm(*factors, replace(layout, batches=chunks, chunk=chunk), chunks * size)
    return reduce(schedule, partial, Extent(1, chunks, size))


def padded_lines(lowering: TermBuilder, term: Term, length: int, padded: int) -> Term:
    """A copy with zeros after each line."""
    lines = term.size // length
    axes = [PaddedAxis(lines, lines, 0, 1), PaddedAxis(padded, length, 0, 1)]
    return lowering.shared.setdefault((term, formula_of(length), formula_of(padded)), Padding(term, axes))


def _aligned(lowering: TermBuilder, factor: Matrices, uses: int) -> Matrices:
    """A large factor whose lines start at odd places is copied, so that matrix instructions can load it in vectors."""
    lines = factor if factor.columns.stride == 1 else factor.transposed
    if lines.piece > 2 or factor.batch or not lowering.schedule.has_instructions_for(factor.source.dtype):
        return factor
    count, length = lines.rows.size, lines.columns.size
    if nominal(uses) < _USES_THAT_REPAY_IT or nominal(count * length) < _WORTH_ALIGNING or lines.term.size == 1:
        return factor
    padded = ceil_div(length, 8) * 8
    copy = Matrices.packed(padded_lines(lowering, lines.term, length, padded), (1, count, padded))
    return copy if lines is factor else copy.transposed


def _factor(lowering: TermBuilder, value: Value, is_transposed: bool) -> Matrices:
    matrices = Matrices.of(lowering[value], value.shape)
    return matrices.transposed if is_transposed else matrices


def _one_row(schedule: Schedule, a: Matrices, b: Matrices, batches: int) -> Term:
    """Each element of the right factor is used once, so there is nothing to pack: it is summed as it lies."""
    depth, columns = b.rows.size, b.columns.size
    factors, extent = (
        [a._replace(rows=a.columns, columns=b.columns._replace(stride=0)), b],
        Extent(batches, depth, columns),
    )
    if b.rows.stride == 1:
        factors, extent = [each.transposed for each in factors], Extent(batches * columns, depth, 1)
    dtype = dtypes.at_least_float32(b.source.dtype)
    return reduce(schedule, Map(dtype, "{x} * {y}", [each.term for each in factors], size=extent.full_size), extent)


def _matmul(lowering: TermBuilder, node: Node) -> Term:
    a, b = (_factor(lowering, x, node.attrs[f"transpose_{name}"]) for x, name in zip(node.inputs, "ab"))
    return product(lowering, a, b, node)


def product(lowering: TermBuilder, a: Matrices, b: Matrices, node: Node) -> Term:
    """The result of a node, which is that of these factors."""
    batches, schedule = math.prod(run.size for run in a.batch), lowering.schedule
    rows, depth, columns = a.rows.size, a.columns.size, b.columns.size
    if rows == 1 and depth > 1:
        return as_result(_one_row(schedule, a, b, batches), node)
    if a.columns.stride > 1 and schedule.transposes_left_factor(rows, columns):
        a = Matrices.packed(a.term, (batches, rows, depth))
    a, b = _aligned(lowering, a, columns), _aligned(lowering, b, rows)
    (a_start, a_sizes), (b_start, b_sizes) = a.start("a", "{factors_batch}"), b.start("b", "{factors_batch}")
    layout = Layout(
        batches=batches,
        rows=rows,
        columns=columns,
        depth=depth,
        left_row=a_start + " + row * {a_row}",
        left_depth="k * {a_depth}",
        right_depth=b_start + " + k * {b_depth}",
        right_step=b.columns.stride,
        sizes=a_sizes | b_sizes | {"a_row": a.rows.stride, "a_depth": a.columns.stride, "b_depth": b.rows.stride},
        left_is_row_major=a.columns.stride <= 1,
        left_is_linear=True,
        pieces=(
            (a if a.columns.stride <= 1 else a.transposed).piece,
            (b if b.columns.stride == 1 else b.transposed).piece,
        ),
    )
    if b.heads > 1:  # heads that were split off the right factor will be joined again, so they are stored as they were
        interleaved = "(batch / {heads} * {rows} + row) * {heads} + batch % {heads}"
        layout = replace(layout, result_row=interleaved, is_in_order=False, sizes={**layout.sizes, "heads": b.heads})
    result = as_result(gemm(lowering, a.source, b.source, layout, node.outputs[0].size), node)
    return by_head(result, b.heads, rows, columns)


MAT_MUL = Kernel("opencl", "MatMul", _matmul)
KERNELS = [MAT_MUL]
