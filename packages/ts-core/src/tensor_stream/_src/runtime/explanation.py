"""What a run would do."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..graph import errors
from ..graph.dtypes import Array, float32
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Value
from ..ir.sizes import current, map_sizes
from ..planning.data import Datum, Frame
from ..planning.loops import Loop
from ..planning.lowering import START
from ..planning.stages import Stage
from ..planning.subgraph import Subgraph
from ..plugins.evaluator import Device
from .execution import Executable
from .loops import captured_by
from .runs import Run
from .tables import table


class _Row(NamedTuple):
    operation: str
    type: str
    device: str
    dtype: str
    note: str


@dataclass(frozen=True, repr=False)
class Explanation:
    """Where a run's operations go, and what it costs. It prints as a table.

    placement: each operation's device. Feeds, constants and what planning has already computed run nowhere, and are
        left out. An operation that runs partly on a fallback device is listed with that device.
    dtypes: the dtype that each of those runs in. Under mixed precision that is the half type for a product, and for an
        activation that may be stored in it.
    devices: a description of each of the devices, by name.
    launches: the kernels that the run starts.
    transfers: the arrays that it copies between the host and a device.
    scratch_bytes: the most memory that a compiled part of it uses on the way, besides variables and results.
    """

    placement: dict[str, str]
    dtypes: dict[str, str]
    devices: dict[str, str]
    launches: int
    transfers: int
    scratch_bytes: int
    _rows: list[_Row]
    _caveat: str

    def __repr__(self) -> str:
        lines = table([_Row("operation", "type", "device", "dtype", "note"), *self._rows])
        return f"{lines}\n{self.launches} launches, {self.transfers} transfers{self._caveat}"


class _NotComputed(Datum):
    """An output of a stage that has not really run."""

    def to_host(self) -> Array:
        raise errors.FailedPreconditionError(None, None, "only running can tell this value")


class _Survey:
    """Follows a run from stage to stage for as long as that needs no results."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.rows: dict[Operation, _Row] = {}
        self.devices: dict[str, str] = {}
        self.launches = self.transfers = self.scratch_bytes = 0
        self._copies: dict[Datum, list[Device | None]] = {}

    def follow(self, subgraph: Subgraph, data: dict[Hashable, Any]) -> str:
        """Gives a remark on why it ends, if the subgraph does not."""
        frame, point = Frame(data, self._run), START
        while True:
            try:
                executable = self._run.stage_at(subgraph, point, frame)
            except errors.OpError as error:
                if point is START and not isinstance(error, errors.FailedPreconditionError):
                    raise
                return ", up to a shape or a branch that only running can tell"
            stage = executable.stage
            self._note(stage)
            executable.leave(self._count(executable, frame), frame)
            if stage.loop:
                return self._first_iteration(stage.loop, data)
            if stage.next is None:
                return ""
            if stage.fetched:
                return f", up to '{stage.builder.origin.name}', whose shape or branch only running can tell"
            point = stage.next

    def _first_iteration(self, loop: Loop, outer: dict[Hashable, Any]) -> str:
        data = captured_by(loop, outer) | {x: outer[first] for x, first in zip(loop.parameters, loop.initial)}
        try:
            return self.follow(loop.iteration, data) or f", up to the end of the first iteration of '{loop.op.name}'"
        except errors.OpError:  # a body that is never run need not make sense
            return f", up to '{loop.op.name}'"

    def _note(self, stage: Stage) -> None:
        nodes = {node: stage.builder.nodes[node] for segment in stage.work.segments for node, _ in segment.steps}
        located = {value: placed.device for node, placed in nodes.items() for value in node.outputs}
        for variable, slot in stage.inputs.slots.items():
            if any(slot.stored in segment.inputs for segment in stage.work.segments):
                located[slot.stored] = slot.home
                self.rows[variable] = _Row(variable.name, variable.type, slot.home.name, slot.dtype.name, "")
        for tensor, value in stage.values.items():
            if isinstance(tensor, Tensor) and value in located:
                self.rows[tensor.op] = _Row(
                    tensor.op.name, tensor.op.type, located[value].name, (value.storage or value.dtype).name, ""
                )
        narrowed = {node.origin: node.dtype for node in nodes if any(x.storage is float32 for x in node.outputs)}
        for node, (_, device, _, fallback) in sorted(nodes.items(), key=lambda item: item[1].fallback is not None):
            op, row = node.origin, self.rows.get(node.origin)
            dtype = narrowed[op].name if op in narrowed else row.dtype if row else node.dtype.name
            self.rows[op] = _Row(op.name, op.type, device.name, dtype, fallback or "")
            self.devices[device.name] = device.description

    def _count(self, executable: Executable, frame: Frame) -> dict[Value, Datum]:
        stage, draws = executable.stage, executable.stage.builder.draws
        data = {x: Datum({None: None}, ()) if x in draws else source(frame) for x, source in stage.work.sources.items()}
        data.update(zip(stage.work.variables, frame.run.variables(stage.work.variables.values())))
        for segment, program, *_ in executable.jobs:
            self.launches += program.launches
            self.transfers += program.transfers
            self.scratch_bytes = max(self.scratch_bytes, getattr(program, "scratch_bytes", 0))
            for value in (*segment.feeds, *segment.inputs):
                self._move(data[value], None if value in segment.feeds else segment.device)
            for value in (*segment.outputs, *segment.fetches):
                data[value] = datum = _NotComputed({segment.device: None}, map_sizes(current, value.shape))
                self._copies[datum] = [segment.device, *[None] * (value in segment.fetches)]
        for value in stage.results * (not stage.keeps_results):
            self._move(data[value], None)
        return data

    def _move(self, datum: Datum, device: Device | None) -> None:
        copies = self._copies.setdefault(datum, list(datum.copies))
        if copies and device not in copies:
            is_at_hand = any(each is None or each.evaluator.is_host for each in copies)
            self.transfers += (not is_at_hand) + (device is not None and not device.evaluator.is_host)
            copies.append(device)


def explain(run: Run, subgraph: Subgraph, data: dict[Hashable, Any]) -> Explanation:
    survey = _Survey(run)
    caveat = survey.follow(subgraph, data)
    own = (op for op in survey.rows if op in subgraph.used)  # and not the session's own, such as its loss scale
    rows = [survey.rows[op] for op in sorted(own, key=lambda op: op._index)]
    placement = {row.operation: row.device for row in rows}
    return Explanation(
        placement,
        {row.operation: row.dtype for row in rows},
        survey.devices,
        survey.launches,
        survey.transfers,
        survey.scratch_bytes,
        rows,
        caveat,
    )
