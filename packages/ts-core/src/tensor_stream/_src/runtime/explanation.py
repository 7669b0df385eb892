"""What a run would do."""

from dataclasses import dataclass
from typing import NamedTuple

from ..graph import errors
from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..ir.nodes import Value
from .execution import Executable
from .store import Store
from .tables import table


class _Row(NamedTuple):
    operation: str
    type: str
    device: str
    note: str


@dataclass(frozen=True, repr=False)
class Explanation:
    """Where a run's operations go, and what it costs. It prints as a table.

    placement: each operation's device. Feeds, constants and what planning has already computed run nowhere, and are
        left out. An operation that runs partly on a fallback device is listed with that device.
    devices: a description of each of those devices, by name.
    launches: the kernels that the run starts.
    transfers: the arrays that it copies between the host and a device.
    """

    placement: dict[str, str]
    devices: dict[str, str]
    launches: int
    transfers: int
    _rows: list[_Row]
    _caveat: str

    def __repr__(self) -> str:
        lines = table([_Row("operation", "type", "device", "note"), *self._rows])
        return f"{lines}\n{self.launches} launches, {self.transfers} transfers{self._caveat}"


def explain(first: Executable, feeds: list[Array], store: Store) -> Explanation:
    executables, caveat = _foreseeable(first, dict(zip((value for value, _ in first.stage.lowering.arguments), feeds)))
    stages = [each.stage for each in executables]
    nodes = {node: stage.lowering.builder.nodes[node] for stage in stages for node in stage.nodes}
    reads = list(dict.fromkeys(read for stage in stages for read in stage.reads))
    live = {value for node in nodes for value in node.outputs} | {read.value for read in reads if read.device}

    rows: dict[Operation, _Row] = {}
    for lowering in (stage.lowering for stage in stages):
        for tensor, value in lowering.values.items():
            if value in live and (device := lowering.location(value)):
                rows[tensor.op] = _Row(tensor.op.name, tensor.op.type, device.name, "")
    for variable, _, home in reads:
        if home:
            rows[variable] = _Row(variable.name, variable.type, home.name, "")
    for node, (_, device, _, fallback) in sorted(nodes.items(), key=lambda item: item[1].fallback is not None):
        rows[node.origin] = _Row(node.origin.name, node.origin.type, device.name, fallback or "")
    ordered = [rows[op] for op in sorted(rows, key=lambda op: op._index)]

    programs = [program for each in executables for program in each.programs]
    ends = [device for stage in stages for _, device in stage.downloads]
    ends += [device for _, device in {visit for stage in stages for visit in stage.visits}]
    for variable, _, home in reads:
        if (copies := store.locations(variable)) and home not in copies:
            ends += filter(None, (copies[0], home))
    transfers = sum(program.transfers for program in programs) + sum(not end.evaluator.is_host for end in ends)
    launches = sum(program.launches for program in programs)
    devices = {placed.device.name: placed.device.description for placed in nodes.values()}
    return Explanation({row.operation: row.device for row in ordered}, devices, launches, transfers, ordered, caveat)


def _foreseeable(first: Executable, fed: dict[Value, Array]) -> tuple[list[Executable], str]:
    """The stages that the feeds alone decide, and a remark on why they end if the run does not."""
    executables, caveat = [first], ""
    while not (stage := (last := executables[-1]).stage).is_last:
        name = stage.lowering.builder.origin.name
        if last.loop:
            try:
                executables.append(last.loop.iteration())
            except errors.OpError:  # a body that is never run need not make sense
                return executables, f", up to '{name}'"
            caveat = f", up to the end of the first iteration of '{name}'"
        elif stage.decider in fed:
            executables.append(last.after_decision(fed[stage.decider]))
        else:
            return executables, f", up to '{name}', whose shape or branch only running can tell"
    return executables, caveat
