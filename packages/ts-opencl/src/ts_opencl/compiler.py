"""The passes, in order: lower, fuse, order, write code."""

from bisect import bisect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from types import MappingProxyType
from typing import Any

from tensor_stream.backend import Node, Segment, Value, errors

from .codegen.launches import Launch, program_of, write_launches
from .codegen.schedule import Schedule
from .ir.terms import Map, Memory, Routine, Scalar, Term, copy_of, walk
from .lowering.term_builder import TermBuilder
from .passes.fusion import Fusion
from .passes.ordering import Ordering

MOST_ELEMENTS = 2**31 - 2**20  # kernels index with int, and step a little past the end


@dataclass(frozen=True)
class Compiled:
    """A segment's launches. `memory` is the term that holds each value at its edges."""

    launches: list[Launch]
    memory: dict[Value, Term]
    homes: Mapping[Term, Term]  # for a term that is stored in place, the one that it overwrites
    nodes: list[list[Node]]  # when profiling, those that each launch works on
    origin: Callable[[Term], Any]  # the operation that needs a term
    can_split_launches: bool

    @property
    def source(self) -> str:
        """All of its kernels, as one OpenCL C program."""
        return program_of(launch.kernel for launch in self.launches)


def compile_segment(
    segment: Segment,
    schedule: Schedule,
    report: Value | None = None,
    group_sizes: Mapping[int, int] = MappingProxyType({}),
) -> Compiled:
    """`report` is an input in which kernels are to note that the driver has ended a loop early."""
    lowering = TermBuilder(segment, schedule)
    results = _results(segment, lowering)
    origin = partial(_origin, segment, lowering, results)
    fusion = Fusion(list(results.values()), segment.scan is not None)
    for term in (*fusion.task_of, *fusion.inline):
        if term.size > MOST_ELEMENTS:
            problem = f"it needs {int(term.size):,} elements in one array, and OpenCL kernels index {MOST_ELEMENTS:,}"
            raise errors.ResourceExhaustedError._at(origin(term), f"{problem}; use smaller batches")
    ordering = Ordering(
        fusion, {results[new]: lowering[old] for new, old in segment.replaces.items()}, schedule.has_cheap_launches
    )
    memory = {value: lowering[value] for value in (*segment.feeds, *segment.inputs)} | results
    memory |= {new: lowering[old] for new, old in segment.replaces.items()}
    rows = None
    if segment.scan:
        memory |= {stack: Memory(stack) for stack in segment.scan.stacks}
        rows = {lowering[row]: memory[stack] for row, stack in segment.scan.rows.items()}
        rows |= {results[stack]: memory[stack] for stack in segment.scan.stacks}
    launches = write_launches(fusion, ordering, schedule, rows, lowering[report] if report else None, group_sizes)
    nodes = [_nodes_of(launch, segment, lowering, fusion) for launch in launches if segment.timings is not None]
    return Compiled(launches, memory, ordering.homes, nodes, origin, schedule.can_split_launches)


def _origin(segment: Segment, lowering: TermBuilder, results: dict[Value, Term], term: Term) -> Any:
    """Terms are numbered as they are made, so a term belongs to the first node whose own is no older."""
    nodes = [node for node, _ in segment.steps]
    if isinstance(term, Memory):
        return next((node for node in nodes if term.value in node.inputs), nodes[-1]).origin
    ending = (node for node in nodes if any(lowering[value].order >= term.order for value in node.outputs))
    copied = (node for node in nodes if any(results.get(value) is term for value in node.outputs))
    return next(chain(ending, copied, reversed(nodes))).origin


def _nodes_of(launch: Launch, segment: Segment, lowering: TermBuilder, fusion: Fusion) -> list[Node]:
    members = [term for task in launch.tasks for term in task.members]
    terms = walk(members, lambda term: [x for x in term.operands if x in fusion.inline and not isinstance(x, Scalar)])
    return [segment.steps[at - 1][0] for at in sorted({bisect(lowering.marks, term.order) for term in terms}) if at]


def _results(segment: Segment, lowering: TermBuilder) -> dict[Value, Term]:
    """For each value that leaves the segment, a term that no other one shares."""
    values: dict[Term, Value] = {}
    for value in dict.fromkeys((*segment.fetches, *segment.outputs)):
        row = segment.scan.stacks.get(value, value) if segment.scan else value
        term = lowering[row]
        is_in_place = isinstance(term, Routine) and isinstance(term.base, Memory) and row is value
        is_its_own = (is_in_place or isinstance(term, Map)) and term.size == row.size and term not in values
        values[term if is_its_own and term.dtype is row.dtype else copy_of(term, row.size, row.dtype)] = value
    return {value: term for term, value in values.items()}
