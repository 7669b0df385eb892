"""The passes, in order: lower, fuse, order, write code."""

from dataclasses import dataclass

from tensor_stream.backend import Segment, Value

from .codegen.launches import Launch, write_program
from .codegen.schedule import Schedule
from .fusion import Fusion
from .lowering import Lowering
from .ordering import Ordering
from .terms import Map, Memory, Routine, Term, copy_of


@dataclass(frozen=True)
class Compiled:
    """A segment as one OpenCL C program and its launches. `memory` is the term that holds each value at its edges."""

    source: str
    launches: list[Launch]
    memory: dict[Value, Term]


def compile_segment(segment: Segment, schedule: Schedule) -> Compiled:
    lowering = Lowering(segment, schedule)
    results = _results(segment, lowering)
    fusion = Fusion(list(results.values()))
    ordering = Ordering(fusion, {results[new]: lowering[old] for new, old in segment.replaces.items()})
    source, launches = write_program(fusion, ordering, schedule)
    memory = {value: lowering[value] for value in (*segment.feeds, *segment.inputs)} | results
    return Compiled(source, launches, memory | {new: lowering[old] for new, old in segment.replaces.items()})


def _results(segment: Segment, lowering: Lowering) -> dict[Value, Term]:
    """For each value that leaves the segment, a term that no other one shares."""
    values: dict[Term, Value] = {}
    for value in dict.fromkeys((*segment.fetches, *segment.outputs)):
        term = lowering[value]
        is_in_place = isinstance(term, Routine) and isinstance(term.base, Memory)
        is_its_own = (is_in_place or isinstance(term, Map)) and term.size == value.size and term not in values
        values[term if is_its_own else copy_of(term, value.size)] = value
    return {value: term for term, value in values.items()}
