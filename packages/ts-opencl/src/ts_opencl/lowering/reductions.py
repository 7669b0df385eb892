"""Reductions."""

import math
from collections.abc import Callable
from dataclasses import replace

from tensor_stream.backend import DType, Kernel, Node

from ..codegen.schedule import Schedule
from ..ir.sizes import same
from ..ir.terms import Extent, Reduction, Term
from .casts import as_result
from .term_builder import TermBuilder

_LIMIT_NAMES = {1: "CHAR", 2: "SHRT", 4: "INT", 8: "LONG"}


def chunk_for(schedule: Schedule, term: Term, extent: Extent) -> int | None:
    """The length to cut a reduction into. Down the columns of a product, it is one that lets its epilogue do it."""
    gemm = term.follows
    if gemm and (layout := gemm.layout).batches == 1 and layout.is_in_order and extent.outer == 1:
        is_down_columns = same(extent.count, layout.rows) and same(extent.inner, layout.columns)
        if is_down_columns and (chunk := schedule.epilogue_chunk(gemm)):
            gemm.extent = replace(extent, chunk=chunk)
            return chunk
    return schedule.reduction_chunk(extent)


def reduce(schedule: Schedule, term: Term, extent: Extent, formula: str = "{x} + {y}", identity: str = "0") -> Term:
    """A long reduction goes in chunks, and then over the chunks: that is parallel, accurate and always in one order."""
    while (chunk := chunk_for(schedule, term, extent)) and chunk < extent.count:
        partial = Reduction(term, replace(extent, chunk=chunk), formula, identity)
        term, extent = partial, replace(extent, count=partial.extent.chunks)
    return Reduction(term, extent, formula, identity)


def _kernel(op_type: str, formula: str, identity: Callable[[DType], str]) -> Kernel:
    def lower(lowering: TermBuilder, node: Node) -> Term:
        x = node.inputs[0]
        term = lowering.dense(x)
        axes = [(size, axis in node.attrs["axes"]) for axis, size in enumerate(x.shape) if size != 1]
        while any(reduced for _, reduced in axes):  # one stretch of neighbouring axes at a time, from the last
            start = stop = max(at for at, (_, reduced) in enumerate(axes) if reduced) + 1
            while start and axes[start - 1][1]:
                start -= 1
            sizes = (math.prod(n for n, _ in part) for part in (axes[:start], axes[start:stop], axes[stop:]))
            term = reduce(lowering.schedule, term, Extent(*sizes), formula, identity(x.dtype))
            del axes[start:stop]
        return as_result(term, node)

    return Kernel("opencl", op_type, lower)


def least(dtype: DType) -> str:
    return "-INFINITY" if dtype.is_floating else "0" if dtype.is_unsigned else f"{_LIMIT_NAMES[dtype.size]}_MIN"


def _greatest(dtype: DType) -> str:
    return "INFINITY" if dtype.is_floating else f"{'U' * dtype.is_unsigned}{_LIMIT_NAMES[dtype.size]}_MAX"


KERNELS = [
    _kernel("Sum", "{x} + {y}", lambda dtype: "0"),
    _kernel("Prod", "{x} * {y}", lambda dtype: "1"),
    # These keep a NaN, and the next step waits for only two instructions.
    _kernel("Max", "{y} != {y} ? {y} : {y} > {x} ? {y} : {x}", least),
    _kernel("Min", "{y} != {y} ? {y} : {y} < {x} ? {y} : {x}", _greatest),
]
