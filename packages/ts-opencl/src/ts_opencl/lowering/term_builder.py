"""From a segment's nodes to terms."""

from tensor_stream.backend import DType, Segment, Value, dtypes

from ..codegen.schedule import Schedule
from ..ir.stencils import Stencil
from ..ir.terms import Gemm, Map, Memory, Reduction, Routine, Scalar, Term, copy_of


class TermBuilder:
    """The term of each value. This evaluator's kernels are functions `(lowering, node)` that give the output's term."""

    def __init__(self, segment: Segment, schedule: Schedule) -> None:
        self.schedule, self.replaces = schedule, segment.replaces
        self.terms: dict[Value, Term] = {
            value: Memory(value) for value in (*segment.inputs, *(segment.scan.rows if segment.scan else ()))
        }
        self.terms |= {
            value: Scalar(value.dtype, value) if value.size == 1 else Memory(value) for value in segment.feeds
        }
        self.shared: dict[object, Term] = {}  # for kernels that would otherwise make the same term twice
        self.marks: list[int] = []  # the serial number at which each node's terms begin
        for node, kernel in segment.steps:
            self.marks.append(mark := Term(node.dtype, 0).order)
            result = kernel.function(self, node)
            for value, term in zip(node.outputs, [result] if isinstance(result, Term) else result):
                self.terms[value] = _stored_as(value.storage, term, term.order > mark) if value.storage else term

    def __getitem__(self, value: Value) -> Term:
        """A value's term, which has size 1 if all its elements are the same."""
        if value not in self.terms:
            assert value.constant is not None
            self.terms[value] = Scalar(value.dtype, value.constant) if value.size == 1 else Memory(value)
        return self.terms[value]

    def dense(self, value: Value) -> Term:
        """A value's term, with the value's own size."""
        term = self[value]
        return term if term.size == value.size else copy_of(term, value.size)


def _stored_as(half: DType, term: Term, is_new: bool) -> Term:
    """An activation under mixed precision. Within a task it keeps all of float32's precision."""
    if half not in dtypes.HALVES or term.dtype is not dtypes.float32 or term.size == 1:
        return term
    if isinstance(term, Gemm | Stencil | Reduction | Routine):
        term, is_new = copy_of(term, term.size), True
    if isinstance(term, Map) and is_new:
        term.dtype, term.has_excess_precision = half, True
    return term
