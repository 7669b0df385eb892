"""Reductions."""

import math
from collections.abc import Callable
from dataclasses import replace

from tensor_stream.backend import DType, Kernel, Node, dtypes

from ..codegen.schedule import Schedule
from ..ir.terms import Extent, Reduction, Term
from .elementwise import converted
from .term_builder import TermBuilder

_LIMIT_NAMES = {1: "CHAR", 2: "SHRT", 4: "INT", 8: "LONG"}


def wide_dtype(dtype: DType) -> DType:
    """float16 is summed in float32."""
    return dtypes.float32 if dtype is dtypes.float16 else dtype


def widened(term: Term) -> Term:
    return converted(term, wide_dtype(term.dtype))


def reduce(schedule: Schedule, term: Term, extent: Extent, formula: str = "{x} + {y}", identity: str = "0") -> Term:
    """A long reduction goes in chunks, and then over the chunks: that is parallel, accurate and always in one order."""
    while (chunk := schedule.reduction_chunk(extent)) and chunk < extent.count:
        partial = Reduction(term, replace(extent, chunk=chunk), formula, identity)
        term, extent = partial, replace(extent, count=partial.extent.chunks)
    return Reduction(term, extent, formula, identity)


def _kernel(op_type: str, formula: str, identity: Callable[[DType], str]) -> Kernel:
    def lower(lowering: TermBuilder, node: Node) -> Term:
        x = node.inputs[0]
        term = widened(lowering.dense(x))
        axes = [(size, axis in node.attrs["axes"]) for axis, size in enumerate(x.shape) if size != 1]
        while any(reduced for _, reduced in axes):  # one stretch of neighbouring axes at a time, from the last
            start = stop = max(at for at, (_, reduced) in enumerate(axes) if reduced) + 1
            while start and axes[start - 1][1]:
                start -= 1
            sizes = (math.prod(n for n, _ in part) for part in (axes[:start], axes[start:stop], axes[stop:]))
            term = reduce(lowering.schedule, term, Extent(*sizes), formula, identity(x.dtype))
            del axes[start:stop]
        return converted(term, x.dtype)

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
