"""Conversions between dtypes. Between float32 and a half type, most need no term of their own."""

from tensor_stream.backend import DType, Kernel, Node, dtypes

from ..ir.terms import Map, Term
from ..ir.views import View
from .term_builder import TermBuilder


def converted(term: Term, dtype: DType) -> Term:
    if term.dtype is dtype:
        return term
    if term.dtype.is_floating and dtype.is_integer and dtype.size < 8 and dtype is not dtypes.int32:
        # Through a wider type, so that a float out of range wraps as it does on the host.
        term = converted(term, dtypes.int32 if dtype.size < 4 else dtypes.int64)
    return Map(dtype, "{x} != ({X})0" if dtype.is_bool else "convert_{T}({x})", [term])


def widened(term: Term) -> Term:
    """For a routine that cannot read the half types."""
    return converted(term, dtypes.at_least_float32(term.dtype))


def as_result(term: Term, node: Node) -> Term:
    """What a node has summed in float32, rounded to its half type unless the plan allows it to stay as it is."""
    (result,) = node.outputs
    return term if dtypes.float32 in (result.dtype, result.storage) else converted(term, result.dtype)


def _narrowed(lowering: TermBuilder, term: Term, half: DType) -> Term:
    """All the views of an array share one narrow copy of it."""
    if isinstance(term, View) and term.sources and term.size >= term.source.size and type(term) is View:
        return View(_narrowed(lowering, term.source, half), term.runs, term.offset)
    if isinstance(term, Map) and term.dtype is half:
        term.has_excess_precision = False
    return lowering.shared.setdefault((half, term), converted(term, half))


def _cast(lowering: TermBuilder, node: Node) -> Term:
    (x,), dtype = node.inputs, node.outputs[0].dtype
    if x.dtype in dtypes.HALVES and dtype is dtypes.float32:
        return lowering[x]
    return _narrowed(lowering, lowering[x], dtype) if dtype in dtypes.HALVES else converted(lowering[x], dtype)


KERNELS = [Kernel("opencl", "Cast", _cast)]
