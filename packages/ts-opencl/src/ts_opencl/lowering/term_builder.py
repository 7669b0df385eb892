"""From a segment's nodes to terms."""

from tensor_stream.backend import Segment, Value

from ..codegen.schedule import Schedule
from ..ir.terms import Memory, Scalar, Term, copy_of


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
        self.marks: list[int] = []  # when profiling, the serial number at which each node's terms begin
        for node, kernel in segment.steps:
            if segment.timings is not None:
                self.marks.append(Term(node.dtype, 0).order)
            result = kernel.function(self, node)
            self.terms.update(zip(node.outputs, [result] if isinstance(result, Term) else result))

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
