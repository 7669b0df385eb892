"""A loop as TensorFlow 1 writes it: a cycle of nodes in a frame, which values Enter and Exit.

Only TensorFlow reads these nodes. They repeat those of the body, which stay in the file for us.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.flow.loop_bodies import WHILE_GRAD, body_of, forward_loop, operations_in
from . import nodes
from .attributes import encode, shape_proto
from .messages import AttrValue, DataType, NodeDef
from .nodes import Source, reference, source_of
from .sequencing import VariableNode, sequence
from .steps import Additions, Step

_LIST = AttrValue(type=DataType.Value("DT_VARIANT"))


class TapeColumn(NamedTuple):
    """A value of a loop's body that its gradient needs."""

    kind: Any  # a dtype, or _LIST
    skipped: Sequence[str] = ()  # in a branch: predicates of which one is alive if the value is dead


class Tape(NamedTuple):
    """The nodes that give a loop's number of iterations, and a list of the values of each source."""

    iterations: str
    lists: Mapping[Source, tuple[str, Any]]

    def parts(self) -> dict[Source, Any]:
        """What a loop around this one must tape in turn, and of which kind each is."""
        return {(self.iterations, 0): dtypes.int32} | {(name, 0): _LIST for name, _ in self.lists.values()}


def taped_tensors(operations: Iterable[Operation]) -> dict[Operation, dict[Tensor, None]]:
    """For each loop that has gradients, the tensors of its body that they need."""
    taped: dict[Operation, dict[Tensor, None]] = {}
    for op in operations:
        if op.type == WHILE_GRAD.type:
            taped.setdefault(forward_loop(op), {}).update(dict.fromkeys((*body_of(op).taped, *body_of(op).measured)))
    return taped


class LoopFrame:
    """`steps` has the step of each node written so far, and `after` the loop's control inputs."""

    def __init__(self, loop: Operation, steps: Mapping[str, Step], after: Sequence[str], additions: Additions) -> None:
        self.tape: Tape | None = None
        self._loop, self._body, self._steps, self._additions = loop, body_of(loop), steps, additions
        self._after, self._is_backward = list(after), loop.type == WHILE_GRAD.type
        self._captured: dict[Source, str] = {}

    def forward(self, taped: Mapping[Source, TapeColumn] | None) -> list[str]:
        """Add a While's nodes, and give those that stand for its outputs. Unless `taped` is None, it has a `tape`."""
        body, columns = self._body, taped or {}
        count = None if taped is None else self._constant(0, dtypes.int32)
        kinds, merges = self._start([column.kind for column in columns.values()], count)
        tested = {_source(x): merge.name for x, merge in zip(body.tested, merges)}
        (holds,) = self._copy([x.name for x in body.predicate], tested, merges[0].name, "test")
        switches, current = self._branch_off(merges, kinds, holds)
        wanted = [*(x.name for x in body.outputs), *(reference(*source) for source in columns)]
        skips = [name for column in columns.values() for name in column.skipped]
        copied = dict(zip(wanted + skips, self._copy(wanted + skips, self._parameters(current), current[0], "body")))
        items = [(copied[x.name], x.dtype) for x in body.collected]
        for source, (kind, skipped) in columns.items():
            items.append((self._always_alive(copied[reference(*source)], kind, [copied[x] for x in skipped]), kind))
        results = [copied[x.name] for x in body.results] + self._pushed(current, items)
        results += [] if taped is None else [self._stepped(current, "AddV2")]
        lasts = self._close(merges, kinds, switches, current, results)
        if taped is not None:
            lists = zip(columns.items(), lasts[len(body.outputs) :])
            self.tape = Tape(lasts[-1], {source: (name, column.kind) for (source, column), name in lists})
        return self._outputs(lasts)

    def backward(self, tape: Tape) -> list[str]:
        """Add a WhileGrad's nodes, which count down through the tape, and give those that stand for its outputs."""
        body, forward = self._body, forward_loop(self._loop)
        self._after.append(f"^{forward.name}")  # the tape alone may not need all of its writes
        kinds, merges = self._start([], tape.iterations)
        zero = self._constant(0, dtypes.int32, merges[0].name)
        holds = self._add("Greater", [merges[-1].name, zero], T=dtypes.int32).name
        switches, current = self._branch_off(merges, kinds, holds)
        index, any_shape = self._stepped(current, "Sub"), self._constant(-1, dtypes.int32, current[0])
        given = self._parameters(current)
        for source, (name, kind) in tape.lists.items():
            inputs = [self._enter(name, _LIST, is_constant=True), index, any_shape]
            given[source] = self._add("TensorListGetItem", inputs, element_dtype=kind).name
        done = [op.name for op in operations_in(forward)]
        copied = self._copy([x.name for x in body.outputs], given, current[0], "body", done)
        items = [(name, x.dtype) for name, x in zip(copied[len(body.results) :], body.collected)]
        results = [*copied[: len(body.results)], *self._pushed(current, items), index]
        return self._outputs(self._close(merges, kinds, switches, current, results))

    def _start(self, taped: Sequence[Any], count: str | None) -> tuple[list[Any], list[NodeDef]]:
        """The kinds and Merges of the loop variables: the program's, the lists that it collects, and a counter."""
        body, inputs = self._body, self._loop.inputs
        for x in inputs[len(body.parameters) + self._is_backward :]:
            self._captured[_source(x)] = self._enter(x.name, x.dtype, is_constant=True, is_written=x in body.written)
        firsts = [x.name for x in inputs[: len(body.parameters)]]
        firsts += map(self._empty_list, [*(x.dtype for x in body.collected), *taped])
        kinds = [*(x.dtype for x in body.parameters), *[_LIST] * (len(body.collected) + len(taped))]
        if count is not None:
            firsts, kinds = [*firsts, count], [*kinds, dtypes.int32]
        merges = [self._add("Merge", [self._enter(first, kind)], T=kind, N=2) for first, kind in zip(firsts, kinds)]
        for merge, parameter in zip(merges, body.parameters):  # TensorFlow would take the first value's shape
            merge.attr[nodes.SHAPES].CopyFrom(encode([shape_proto(parameter._spec.shape), shape_proto(())]))
        return kinds, merges

    def _branch_off(self, merges: Sequence[NodeDef], kinds: Sequence[Any], holds: str) -> tuple[list[str], list[str]]:
        """The loop variables' Switches, and their values in an iteration that goes on."""
        goes_on = self._add("LoopCond", [holds, f"^{merges[0].name}"]).name
        switches = [self._add("Switch", [merge.name, goes_on], T=kind).name for merge, kind in zip(merges, kinds)]
        return switches, [self._add("Identity", [reference(x, 1)], T=kind).name for x, kind in zip(switches, kinds)]

    def _parameters(self, current: Sequence[str]) -> dict[Source, str]:
        return dict(zip(map(_source, self._body.parameters), current))

    def _pushed(self, current: Sequence[str], items: Sequence[tuple[str, Any]]) -> list[str]:
        lists = zip(current[len(self._body.parameters) :], items)
        return [self._add("TensorListPushBack", [to, item], element_dtype=kind).name for to, (item, kind) in lists]

    def _stepped(self, current: Sequence[str], op_type: str) -> str:
        """The counter's next value."""
        return str(self._add(op_type, [current[-1], self._constant(1, dtypes.int32, current[0])], T=dtypes.int32).name)

    def _always_alive(self, value: str, kind: Any, skipped: Sequence[str]) -> str:
        """An iteration that skips a value's branch tapes a filler, which the gradient skips too."""
        if not skipped:
            return value
        pivot = self._add("Merge", skipped, T=dtypes.bool_, N=len(skipped)).name
        is_list = isinstance(kind, AttrValue)
        filler = self._empty_list(dtypes.int32, pivot) if is_list else self._constant(_zero(kind), kind, pivot)
        return str(self._add("Merge", [value, filler], T=kind, N=2).name)

    def _close(
        self,
        merges: Sequence[NodeDef],
        kinds: Sequence[Any],
        switches: Sequence[str],
        current: Sequence[str],
        results: Sequence[str],
    ) -> list[str]:
        """Feed the results to the next iteration, and give the loop variables' last values."""
        for merge, result, kind in zip(merges, results, kinds, strict=True):
            merge.input.append(self._add("NextIteration", [result, f"^{current[0]}"], T=kind).name)
        return [self._add("Exit", [switch], T=kind).name for switch, kind in zip(switches, kinds)]

    def _outputs(self, lasts: Sequence[str]) -> list[str]:
        count, outputs = len(self._body.parameters), list(lasts[: len(self._body.outputs)])
        for at, joined in enumerate(self._loop.outputs[count:-1], count):
            attrs = {"element_dtype": joined.dtype, "element_shape": shape_proto(joined._spec.shape)}
            outputs[at] = self._add("TensorListConcat", [outputs[at]], **attrs).name
        return [*outputs, self._constant(b"", dtypes.string)]

    def _add(self, op_type: str, inputs: Sequence[str], /, **attrs: Any) -> NodeDef:
        return self._additions.add(op_type, f"{self._loop.name}/{op_type}", inputs, self._loop.device, **attrs)

    def _enter(self, value: str, kind: Any, is_constant: bool = False, is_written: bool = False) -> str:
        attrs = {"T": kind, "frame_name": self._loop.name, "is_constant": is_constant, "parallel_iterations": 1}
        return str(self._add("RefEnter" if is_written else "Enter", [value, *self._after], **attrs).name)

    def _constant(self, value: Any, dtype: dtypes.DType, *pivot: str) -> str:
        return str(self._add("Const", [f"^{x}" for x in pivot], value=np.asarray(value, dtype.numpy), dtype=dtype).name)

    def _empty_list(self, kind: Any, *pivot: str) -> str:
        unknown = self._constant(-1, dtypes.int32, *pivot)
        return str(self._add("EmptyTensorList", [unknown] * 2, element_dtype=kind, shape_type=dtypes.int32).name)

    def _copy(
        self, results: Sequence[str], given: Mapping[Source, str], pivot: str, part: str, done: Sequence[str] = ()
    ) -> list[str]:
        """Repeat the nodes that compute `results` inside the frame. `pivot` is alive whenever they should run."""
        known = self._captured | dict(given) | {(name, None): f"^{value}" for (name, _), value in given.items()}
        awaited = [*done, *(op.name for op in self._loop.control_inputs)]
        known |= {(name, None): f"^{pivot}" for name in awaited}
        prefix, copies = f"{self._loop.name}/{part}/", dict[str, NodeDef]()
        pending = list(map(source_of, results))
        while pending:
            if (source := pending.pop()) not in known and (name := source[0]) not in copies:
                step = self._steps[name]
                original = step.nodes[name]
                copies[name] = self._additions.copy(original, self._additions.unused(prefix + name), prefix)
                if self._is_backward and step.is_pivot and name == step.name:
                    # TensorFlow's optimizer may lose a pivot's edges, and then run a branch on the tape's fillers.
                    copies[name].MergeFrom(NodeDef(op="Merge", attr={"N": encode(1)}))
                pending += map(source_of, [*original.input, *[step.finished] * bool(step.in_place and step.finished)])

        def inside(text: str) -> str:
            name, index = source = source_of(text)
            return known.get(source) or reference(copies[name].name, index)

        for copy in copies.values():
            is_invariant = all(source_of(x) in self._captured for x in copy.input)
            copy.input[:] = [*map(inside, copy.input), *[f"^{pivot}"] * is_invariant]
        return self._in_order(copies, list(map(inside, results)), pivot)

    def _in_order(self, copies: Mapping[str, NodeDef], results: Sequence[str], pivot: str) -> list[str]:
        """Order an iteration's reads and writes. The frame runs one iteration at a time."""
        entered = {x.op.name: self._captured[_source(x)] for x in self._body.written}
        variables = {entered[x.op.name]: VariableNode(x.dtype, self._loop.device) for x in self._body.written}
        steps = [
            replace(
                step,
                name=copies[step.name].name if step.name in copies else "",
                nodes={copies[name].name: copies[name] for name in step.nodes if name in copies},
                in_place=tuple(entered[name] for name in step.in_place if name in entered),
                finished=copies[step.finished].name if step.finished in copies else "",
            )
            for step in sorted({self._steps[name] for name in copies}, key=lambda step: step.index)
        ]
        end = NodeDef(input=results)
        sequence([*steps, Step(len(self._steps), "", {"": end})], variables, self._additions, pivot)
        return list(end.input)


def _source(tensor: Tensor) -> Source:
    return tensor.op.name, tensor.value_index


def _zero(dtype: dtypes.DType) -> Any:
    return b"" if dtype is dtypes.string else 0
