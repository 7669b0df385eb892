"""Scans: loops whose count is known when they start, and whose shapes stay the same. A device runs one with no wait."""

import functools
from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from ..graph import dtypes, errors
from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Diagnostic, Node, Value
from ..ir.sizes import least_of
from ..ops.array.slice_primitives import zeros
from ..ops.basic.callbacks import box
from ..ops.basic.casts import CAST
from ..ops.basic.filling import IOTA
from ..ops.basic.reductions import ALL
from ..ops.basic.shapes import RESHAPE
from ..ops.flow.tensor_array import is_unwritten
from ..plugins.evaluator import Kernel, Scan, Segment
from .builder import Check, ValueNeeded
from .data import Taped
from .hoisting import ScanBody
from .loops import Bound, Loop, check_invariant, row_write
from .lowering import START, Lowering
from .precision import narrow_products
from .segments import SCAN, needed_nodes
from .slots import FINAL_PUT, SNAPSHOT

_MOST_ITERATIONS = 2**22  # a counter's values are an array


class _NotAScan(Exception):
    pass


class _Counts(NamedTuple):
    """How much had been planned when a loop began."""

    nodes: int
    effects: int
    checks: int
    draws: int


class _FirstWrite(Exception):
    """The first iteration gives some TensorArrays their shapes. They can as well start as zeros of those."""

    def __init__(self, shapes: dict[Tensor, tuple[int, ...]]) -> None:
        self.shapes = shapes


def plan_scan(outer: Lowering, loop: Loop) -> bool:
    """Plan a loop as a part of the current stage, if it is a scan. If not, the host will drive it and report errors."""
    builder = outer.builder
    does_nothing = not loop.collected and all(x in loop.counters or x in loop.unchanged for x in loop.parameters)
    if (
        loop.writes_variables
        or does_nothing
        or not (loop.bounds or loop.is_backward)
        or builder.placer.policy.finds_nans
    ):
        return False
    shapes: dict[Tensor, tuple[int, ...]] = {}
    while builder.placer.preferred.runs_scans:
        try:
            with builder.tentatively():
                outputs, tape = _ScanLowering(outer, loop, shapes).planned()
        except _FirstWrite as first:
            shapes |= first.shapes
        except (_NotAScan, ValueError, TypeError, OverflowError, errors.OpError):
            break
        else:
            outer.values |= tape.items()
            outer.define(loop.op, map(outputs.get, loop.op.outputs))
            return True
    return False


class _ScanLowering(Lowering):
    """Plans one iteration among the outer nodes. Whatever does not depend on the iteration is simply one of those."""

    def __init__(self, outer: Lowering, loop: Loop, shapes: dict[Tensor, tuple[int, ...]]) -> None:
        super().__init__(loop.iteration, START, outer.inputs)
        self._outer, self._loop, builder = outer, loop, outer.builder
        self._sequences: dict[Value, Value] = {}
        self._initial = dict(zip(loop.parameters, map(outer.value_of, loop.initial)))
        self._home = self.inputs.pin(loop.op)
        builder.begin(loop.op, self._home)
        self._counters: dict[Tensor, Value] = {}
        self._carried: dict[Tensor, Value] = {}
        for parameter, first in self._initial.items():
            first = zeros(first, shapes[parameter]) if parameter in shapes else first
            if parameter in loop.counters and not first.shape:
                first = self._counters[parameter] = Value(first.dtype, ())
            elif parameter not in loop.unchanged and first.size:
                first = self._carried[parameter] = SNAPSHOT(first)
            self.values[parameter] = first
        self._before = _Counts(len(builder.nodes), len(builder.effects), len(builder.checks), len(builder.draws))

    def find(self, key: Hashable, like: Tensor) -> Value | None:
        if like in self.subgraph.given or not self._loop.is_backward:
            return self._outer.value_of(like)
        if (stack := self._outer.find(Taped(self._loop.tape, like, is_stacked=True), like)) is None:
            return self._outer.find(Taped(self._loop.tape, like), like)
        self.values[like] = row = Value(like.dtype, stack.shape[1:])
        self._sequences[row] = stack
        return row

    def move_on(self) -> None:
        self._pending.pop()

    def _should_end(self) -> bool:
        return False

    def _done_earlier(self, operations: list[Operation]) -> set[Operation]:
        return set()

    def planned(self) -> tuple[dict[Tensor, Value], dict[Taped, Value]]:
        """The values of the loop's outputs, and its tape."""
        loop, builder = self._loop, self.builder
        count = self._forward_count() if loop.is_backward else 0
        self._walk()
        following = self._following()
        count = count or functools.reduce(least_of, map(self._iterations_within, loop.bounds))
        if not 1 <= count <= _MOST_ITERATIONS:
            raise _NotAScan
        scan = Node(SCAN, (), {}, (), loop.op)
        body = self._body(scan, count, following)

        collected = {joined: self.value_of(tensor) for tensor, joined in loop.collected.items()}
        kept = {x: self.values[x] for x in self.subgraph.kept if isinstance(x, Tensor) and x in self.values}
        results = [*collected.values(), *kept.values(), *self._checked_values(body)]
        body.split_products([*following.values(), *results])
        totals = body.sums_after_loop(following, results)
        self._check_after_loop(body)
        tape = self._tape(body, kept)
        stacks = {joined: body.stack_of(value) for joined, value in collected.items()}

        builder.begin(loop.op, builder.nodes[scan].device)
        if loop.has_tape:
            tape[Taped(loop.tape, loop.tape)] = builder.constant(count, dtypes.int32)
        outputs = {x: RESHAPE(stack, shape=(count * stack.shape[1], *stack.shape[2:])) for x, stack in stacks.items()}
        outputs[loop.op.outputs[-1]] = builder.constant(box(None), dtypes.string)
        lasts = self._close(scan, body, count, {x: value for x, value in following.items() if x not in totals})
        return outputs | self._finals(count, totals, lasts), tape

    def _body(self, scan: Node, count: int, following: dict[Value, Value]) -> ScanBody:
        planned = list(self.builder.nodes)[self._before.nodes :]
        body = ScanBody(self.builder, scan, count, self._all_sequences(count), following)
        body.classify(planned)
        self._place(scan, [node for node in planned if body.varying.issuperset(node.outputs)])
        return body

    def _checked_values(self, body: ScanBody) -> list[Value]:
        checks = [check for check in self.builder.checks[self._before.checks :] if check.condition in body.varying]
        shown = [value for check in checks if check.diagnostic for value in check.diagnostic.values]
        return [*(check.condition for check in checks), *shown]

    def _check_after_loop(self, body: ScanBody) -> None:
        checks = self.builder.checks
        for at in range(self._before.checks, len(checks)):
            if checks[at].condition in body.varying:
                checks[at] = _of_all_iterations(body, checks[at], self._loop.is_backward)

    def _tape(self, body: ScanBody, kept: dict[Tensor, Value]) -> dict[Taped, Value]:
        tape = {}
        for tensor, value in kept.items():
            tape[Taped(self._loop.tape, tensor, value in body.varying)] = _stacked_if_varying(body, value)
        for tensor in self.subgraph.measured:
            if (measured := self.values.get(tensor)) is not None:
                tape[Taped(self._loop.tape, tensor)] = Value(measured.dtype, measured.shape)
        return tape

    def _finals(self, count: int, totals: dict[Value, Value], lasts: dict[Value, Value]) -> dict[Tensor, Value]:
        finals = {}
        for parameter, final in zip(self._loop.parameters, self._loop.finals):
            first, current = self._initial[parameter], self.value_of(parameter)
            if parameter in self._counters:
                finals[final] = _advanced(first, first.like(count), self._loop.counters[parameter].step)
            else:
                finals[final] = first + totals[current] if current in totals else lasts.get(current, current)
        return finals

    def _forward_count(self) -> int:
        key, inputs = Taped(self._loop.tape, self._loop.tape), self.inputs
        if key not in self._outer.values and not self.builder.observer.assume(lambda frame: key in frame.data):
            raise _NotAScan
        count = self._outer.values.get(key) or inputs.received.get(key) or inputs.receive(key, dtypes.int32)
        return self.builder.sizes(count)[0]

    def _walk(self) -> None:
        """It is no scan if it has effects or other loops, or if planning needs a value of each iteration."""
        effects = self._before.effects
        try:
            if self.advance() or len(self.builder.effects) > effects:
                raise _NotAScan
        except ValueNeeded as needed:
            if len(self.builder.effects) > effects or self._varies(needed.value):
                raise _NotAScan from None
            raise

    def _varies(self, value: Value) -> bool:
        draws = list(self.builder.draws)[self._before.draws :]
        seeds = {*self._counters.values(), *self._carried.values(), *self._sequences, *draws}
        nodes = needed_nodes([value.node], (), self.builder.nodes)
        return value in seeds or any(x in seeds for node in nodes for x in node.inputs)

    def _following(self) -> dict[Value, Value]:
        """For each carried value, that of the next iteration."""
        following, settled = {}, {}
        for parameter, result in zip(self._loop.parameters, self._loop.results):
            current, value = self.value_of(parameter), self.value_of(result)
            check_invariant(parameter, value)
            if parameter in self._counters:
                counter = self._loop.counters[parameter]
                if self.value_of(counter.increment).constant not in (counter.step, -counter.step):
                    raise _NotAScan
            elif is_unwritten(current.shape) and not is_unwritten(value.shape) and current.shape[0] == value.shape[0]:
                settled[parameter] = value.shape
            elif value.shape != current.shape:
                raise _NotAScan
            elif parameter in self._carried:
                following[current] = value
        if settled:
            raise _FirstWrite(settled)
        return following

    def _iterations_within(self, bound: Bound) -> int:
        limit, step = self.value_of(bound.limit), self._loop.counters[bound.counter].step
        if bound.counter not in self._counters or limit.shape or self._varies(limit):
            raise _NotAScan
        self.builder.begin(bound.limit.op, None)
        distance = self.builder.sizes(limit)[0]
        self.builder.begin(bound.counter.op, None)
        distance -= self.builder.sizes(self._initial[bound.counter])[0]
        return (distance * (1 if step > 0 else -1) + bound.is_included + abs(step) - 1) // abs(step)

    def _all_sequences(self, count: int) -> dict[Value, Value]:
        """With the counters' values and the random ops' draws. A gradient's rows are in the forward loop's order."""
        builder, sequences = self.builder, dict(self._sequences)
        builder.begin(self._loop.op, self._home)
        earlier = IOTA(size=count, dtype=dtypes.int32)
        earlier = (count - 1) - earlier if self._loop.is_backward else earlier
        for parameter, row in self._counters.items():
            first, step = self._initial[parameter], self._loop.counters[parameter].step
            sequences[row] = _advanced(first, CAST(earlier, DstT=row.dtype), step)
        for row, draw in list(builder.draws.items())[self._before.draws :]:
            builder.draws[first := Value(row.dtype, ())] = draw._replace(iterations=count)
            sequences[row] = first + CAST(earlier, DstT=row.dtype)
        return sequences

    def _place(self, scan: Node, nodes: Sequence[Node]) -> None:
        placed = self.builder.nodes
        firsts = (value.node for value in self._carried.values() if value.node)
        device, *others = {placed[node].device for node in (*nodes, *firsts)} or [self.builder.placer.preferred]
        if others or not device.runs_scans:
            raise _NotAScan
        self.builder.add(scan, device, Kernel(device.evaluator.name, SCAN, _run_by_its_segment))

    def _narrowed(self, body: ScanBody, following: dict[Value, Value]) -> dict[Value, Value]:
        """Under mixed precision. A product's carried operand is also carried in its half type, which saves a launch."""
        builder, planned, more = self.builder, len(self.builder.nodes), {}
        results = [*following.values(), *body.stacked.values()]
        narrow_products(builder, self.subgraph, body.nodes_for(results))
        for node in [node for node in list(builder.nodes)[planned:] if node.type == CAST.type]:
            if (current := node.inputs[0]) in following and current.node:
                builder.begin(node.origin, builder.nodes[node].device)
                first = SNAPSHOT(CAST(current.node.inputs[0], **node.attrs))
                more[first] = CAST(following[current], **node.attrs)
                builder.redirect(node, first)
        builder.sort()
        body.carry(more)
        body.classify(sorted(list(builder.nodes)[planned:], key=lambda node: builder.nodes[node].order))
        return following | more

    def _close(self, scan: Node, body: ScanBody, count: int, following: dict[Value, Value]) -> dict[Value, Value]:
        """Give the scan its inputs, and give the last of each carried value."""
        builder, lasts = self.builder, {}
        body.hoist_before_loop([*following.values(), *body.stacked.values()])
        following = self._narrowed(body, following) if builder.placer.policy.precision else following
        builder.begin(self._loop.op, builder.nodes[scan].device)
        for current, value in following.items():
            put = row_write(current, value)
            lasts[current] = FINAL_PUT(current, *put.inputs[1:]) if put else SNAPSHOT(value)
        body.varying.update(lasts.values())
        endings = [last.node for last in lasts.values() if last.node]
        for last in lasts.values():
            last.node = scan

        def segment(used: Container[Value]) -> Segment:
            stacks = {stack: value for stack, value in body.stacked.items() if stack in used}
            nodes = body.nodes_for([*stacks.values(), *(x for node in endings for x in node.inputs)]) + endings
            read = [*(x for node in nodes for x in node.inputs), *stacks.values()]
            rows = {row: body.sequences[row] for row in read if row in body.sequences}
            steps = [(node, builder.nodes[node].kernel) for node in nodes]
            replaces = {last: current for current, last in lasts.items()}
            loop = Scan(count, self._loop.is_backward, replaces, rows, stacks)
            return Segment(
                builder.nodes[scan].device, steps, outputs=[*replaces, *stacks], replaces=replaces, scan=loop
            )

        whole = segment(body.stacked)
        assert whole.scan
        invariant = (x for node, _ in whole.steps for x in node.inputs if x not in body.varying)
        scan.inputs, scan.attrs = (*whole.scan.resident, *invariant), {"segment": segment}
        scan.outputs += tuple(lasts.values())
        return lasts


def _run_by_its_segment(*inputs: object) -> NoReturn:
    raise AssertionError("a scan's node stands for a segment, and has no kernel of its own")


def _advanced(counter: Value, iterations: Value, step: int) -> Value:
    """A negative step would not fit an unsigned counter's dtype."""
    return counter + iterations * step if step > 0 else counter - iterations * -step


def _stacked_if_varying(body: ScanBody, value: Value) -> Value:
    return body.stack_of(value) if value in body.varying else value


def _of_all_iterations(body: ScanBody, check: Check, is_backward: bool) -> Check:
    """A check that is made after the loop. Its message is that of the first iteration to fail."""
    conditions, diagnostic = body.stack_of(check.condition), check.diagnostic
    holds = ALL(conditions, axes=(0,), keep_dims=False)
    if diagnostic is None:
        return check._replace(condition=holds)

    def describe(passed: Array, *arrays: Array) -> str:
        at = np.flatnonzero(~passed)[-is_backward]
        return diagnostic.describe(
            *(x[at, ...] if value in body.varying else x for x, value in zip(arrays, diagnostic.values))
        )

    values = [conditions, *(_stacked_if_varying(body, value) for value in diagnostic.values)]
    return check._replace(condition=holds, diagnostic=Diagnostic(values, describe))
