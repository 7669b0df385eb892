"""The passes, in order: lower, fuse, order, write code."""

from dataclasses import dataclass

from tensor_stream.backend import Segment, Value

from .codegen.launches import Launch, write_program
from .codegen.schedule import Schedule
from .fusion import Fusion
from .lowering import Lowering
from .ordering import Ordering
from .terms import Term, copy_of


@dataclass(frozen=True)
class Compiled:
    """A segment as one OpenCL C program and its launches. `memory` is the term that holds each value at its edges."""

    source: str
    launches: list[Launch]
    memory: dict[Value, Term]


def compile_segment(segment: Segment, schedule: Schedule) -> Compiled:
    lowering = Lowering(segment, schedule)
    results: dict[Value, Term] = {v: copy_of(lowering[v], v.size) for v in (*segment.fetches, *segment.outputs)}
    fusion = Fusion(list(results.values()))
    ordering = Ordering(fusion, {results[new]: lowering[old] for new, old in segment.replaces.items()})
    source, launches = write_program(fusion, ordering, schedule)
    memory = {value: lowering[value] for value in (*segment.feeds, *segment.inputs)} | results
    return Compiled(source, launches, memory | {new: lowering[old] for new, old in segment.replaces.items()})
