"""Gathering, scattering and running totals. None uses an atomic, so their results never vary."""

import math

from tensor_stream.backend import Kernel, Node, Value

from ..codegen.schedule import Schedule
from ..ir.sizes import ceil_div
from ..ir.terms import Extent, Memory, Routine, Term, copy_of
from ..ir.views import Selection, view
from .casts import converted, widened
from .term_builder import TermBuilder

_BITS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_SPAN = 256


def _around(value: Value, axis: int) -> tuple[int, int, int]:
    return math.prod(value.shape[:axis]), value.shape[axis], math.prod(value.shape[axis + 1 :])


def _take(lowering: TermBuilder, node: Node) -> Term:
    x, indices = node.inputs
    source = lowering[x]
    return source if source.size == 1 else Selection(source, lowering.dense(indices), *_around(x, node.attrs["axis"]))


def _put(lowering: TermBuilder, node: Node) -> Term:
    """Into the variable itself where the planner allows that, and otherwise into a copy."""
    (x, indices, rows), result = node.inputs, node.outputs[0]
    in_place = lowering.replaces.get(result) is x and isinstance(lowering[x], Memory)
    # With copies of its operands, it reads no variable, and so no other update has to wait for it.
    arrays = {"indices": copy_of(lowering[indices], indices.size), "rows": copy_of(lowering[rows], rows.size, x.dtype)}
    base = lowering[x] if in_place else copy_of(lowering[x], x.size, x.dtype)
    sizes = {"inner": math.prod(x.shape[1:])}
    return Routine("put", x.dtype, x.size, rows.size, arrays, sizes, base, bits=_BITS[x.dtype.size])


def _run_sums(lowering: TermBuilder, node: Node) -> Term:
    rows, keys = node.inputs
    arrays = {"rows": widened(lowering.dense(rows)), "keys": lowering.dense(keys)}
    sizes = {"count": keys.size, "inner": math.prod(rows.shape[1:])}
    return converted(Routine("run_sums", arrays["rows"].dtype, rows.size, rows.size, arrays, sizes), rows.dtype)


def _running_totals(schedule: Schedule, source: Term, extent: Extent, operator: str) -> Term:
    """Where one item must not do a long line, spans of it are totalled apart, and then joined."""
    outer, count, inner = extent.outer, extent.count, extent.inner
    span = count if schedule.has_serial_routines or count <= 4 * _SPAN else _SPAN
    spans = 1 if span is count else ceil_div(count, span)
    sizes = {"count": count, "inner": inner, "span": span, "spans": spans}
    totals = Routine(
        "running", source.dtype, extent.full_size, outer * spans * inner, {"source": source}, sizes, operator=operator
    )
    if span is count:
        return totals
    ends = view(totals, (outer, spans - 1, inner), (count * inner, span * inner, 1), (span - 1) * inner)
    arrays = {"totals": totals, "earlier": _running_totals(schedule, ends, Extent(outer, spans - 1, inner), operator)}
    return Routine("running_join", source.dtype, totals.size, totals.size, arrays, sizes, operator=operator)


def _running(op_type: str, operator: str) -> Kernel:
    def lower(lowering: TermBuilder, node: Node) -> Term:
        (x,), axis = node.inputs, node.attrs["axis"]
        source = widened(lowering.dense(x))
        return converted(_running_totals(lowering.schedule, source, Extent(*_around(x, axis)), operator), x.dtype)

    return Kernel("opencl", op_type, lower)


KERNELS = [
    Kernel("opencl", "Take", _take),
    Kernel("opencl", "Put", _put),
    Kernel("opencl", "FinalPut", _put),
    Kernel("opencl", "RunSums", _run_sums),
    _running("Cumsum", "+"),
    _running("Cumprod", "*"),
]
