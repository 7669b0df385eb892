"""The passes, in order: lower, fuse, order, write code."""

from bisect import bisect
from dataclasses import dataclass

from tensor_stream.backend import Node, Segment, Value

from .codegen.launches import Launch, write_program
from .codegen.schedule import Schedule
from .fusion import Fusion
from .lowering import Lowering
from .ordering import Ordering
from .terms import Map, Memory, Routine, Scalar, Term, copy_of, walk


@dataclass(frozen=True)
class Compiled:
    """A segment as one OpenCL C program and its launches. `memory` is the term that holds each value at its edges."""

    source: str
    launches: list[Launch]
    memory: dict[Value, Term]
    nodes: list[list[Node]]  # when profiling, those that each launch works on


def compile_segment(segment: Segment, schedule: Schedule) -> Compiled:
    lowering = Lowering(segment, schedule)
    results = _results(segment, lowering)
    fusion = Fusion(list(results.values()))
    ordering = Ordering(fusion, {results[new]: lowering[old] for new, old in segment.replaces.items()})
    source, launches = write_program(fusion, ordering, schedule)
    memory = {value: lowering[value] for value in (*segment.feeds, *segment.inputs)} | results
    memory |= {new: lowering[old] for new, old in segment.replaces.items()}
    nodes = [_nodes_of(launch, segment, lowering, fusion) for launch in launches if lowering.marks]
    return Compiled(source, launches, memory, nodes)


def _nodes_of(launch: Launch, segment: Segment, lowering: Lowering, fusion: Fusion) -> list[Node]:
    members = [term for task in launch.tasks for term in task.members]
    terms = walk(members, lambda term: [x for x in term.operands if x in fusion.inline and not isinstance(x, Scalar)])
    return [segment.steps[at - 1][0] for at in sorted({bisect(lowering.marks, term.order) for term in terms}) if at]


def _results(segment: Segment, lowering: Lowering) -> dict[Value, Term]:
    """For each value that leaves the segment, a term that no other one shares."""
    values: dict[Term, Value] = {}
    for value in dict.fromkeys((*segment.fetches, *segment.outputs)):
        term = lowering[value]
        is_in_place = isinstance(term, Routine) and isinstance(term.base, Memory)
        is_its_own = (is_in_place or isinstance(term, Map)) and term.size == value.size and term not in values
        values[term if is_its_own else copy_of(term, value.size)] = value
    return {value: term for term, value in values.items()}
