"""Where a run's time went."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..graph.dtypes import Array
from ..graph.shapes import describe
from ..ir.sizes import current
from ..plugins.evaluator import Program, Segment, Timing
from ..plugins.fixed_sizes import compile_segment
from .tables import table

_OPS_SHOWN = 3


@dataclass(frozen=True)
class ProfileEntry:
    """One kernel launch or transfer. A fused kernel lists all its operations. `shape` is that of its largest result."""

    ops: tuple[str, ...]
    types: tuple[str, ...]
    shape: tuple[int, ...]
    device: str
    start: float
    seconds: float

    @property
    def _title(self) -> str:
        return " + ".join(dict.fromkeys(self.types)) or "transfer"


@dataclass(frozen=True, repr=False)
class Profile:
    """The `entries` of a run in order, with times in seconds from its start. It prints as a table, slowest first.

    An entry has `ops`, `types`, `shape`, `device`, `start` and `seconds`. The times of OpenCL kernels are the device's
    own. `seconds` is the whole run's, with any planning and building.
    """

    entries: list[ProfileEntry]
    seconds: float

    def __repr__(self) -> str:
        alike = defaultdict(list)
        for entry in self.entries:
            alike[entry.ops, entry.device].append(entry)
        totals = [(sum(entry.seconds for entry in entries), len(entries), entries[0]) for entries in alike.values()]
        rows = [
            (f"{seconds * 1e6:,.1f}", str(calls), x.device, describe(x.shape), _some(x.types), _some(x.ops) or x._title)
            for seconds, calls, x in sorted(totals, key=lambda total: -total[0])
        ]
        lines = table([("µs", "calls", "device", "shape", "types", "operations"), *rows])
        return f"{lines}\n{self.seconds * 1e6:,.1f} µs for the whole run"

    def to_json(self) -> str:
        """The entries and the run's seconds."""
        return json.dumps(asdict(self), indent=1)

    def to_chrome_trace(self) -> str:
        """A timeline with a row for each device, for Perfetto or chrome://tracing."""
        rows = {device: row for row, device in enumerate(dict.fromkeys(entry.device for entry in self.entries))}
        events: list[dict[str, Any]] = [
            {"ph": "M", "name": "process_name", "pid": row, "args": {"name": device}} for device, row in rows.items()
        ]
        for x in self.entries:
            span = {"ph": "X", "pid": rows[x.device], "tid": 0, "ts": x.start * 1e6, "dur": x.seconds * 1e6}
            events.append(span | {"name": x._title, "args": {"ops": x.ops, "shape": x.shape}})
        return json.dumps({"traceEvents": events})

    def _fill(self, run_metadata: Any) -> None:
        """TensorBoard wants a time for each operation, so a fused kernel's is shared evenly."""
        run_metadata.Clear()
        devices = {
            name: run_metadata.step_stats.dev_stats.add(device=name) for name in {x.device for x in self.entries}
        }
        for x in self.entries:
            for at, name in enumerate(x.ops):
                share = x.seconds * 1e6 / len(x.ops)
                start, length = round(x.start * 1e6 + at * share), max(1, round(share))
                devices[x.device].node_stats.add(
                    node_name=name, all_start_micros=start, op_end_rel_micros=length, all_end_rel_micros=length
                )


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:_OPS_SHOWN]) + f" and {len(distinct) - _OPS_SHOWN} more" * (len(distinct) > _OPS_SHOWN)


class Profiler:
    """Gathers the timings of a session's profiled programs."""

    def __init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self._start = time.perf_counter()
        self._entries: list[ProfileEntry] = []

    def compile(self, segment: Segment) -> Program:
        return _ProfiledProgram(segment, self)

    def profile(self) -> Profile:
        seconds = time.perf_counter() - self._start
        return Profile(sorted(self._entries, key=lambda entry: entry.start), seconds)

    def record(self, device: str, timing: Timing) -> None:
        ops = {node.origin.name: node.origin.type for node in timing.nodes}
        shapes = (tuple(int(current(size)) for size in value.shape) for node in timing.nodes for value in node.outputs)
        shape, start = max(shapes, key=math.prod, default=()), timing.start - self._start
        self._entries.append(ProfileEntry(tuple(ops), tuple(ops.values()), shape, device, start, timing.seconds))


class _ProfiledProgram:
    def __init__(self, segment: Segment, profiler: Profiler) -> None:
        self._segment, self._profiler = segment, profiler
        self._reported: list[Timing] = []
        segment.timings = self._reported
        self._program = compile_segment(segment)
        self.launches, self.transfers = self._program.launches, self._program.transfers

    @property
    def scratch_bytes(self) -> int:
        return getattr(self._program, "scratch_bytes", 0)

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        self._reported.clear()
        start, results = time.perf_counter(), self._program(feeds, inputs)
        whole = Timing([node for node, _ in self._segment.steps], start, time.perf_counter() - start)
        for timing in self._reported or [whole]:
            self._profiler.record(self._segment.device.name, timing)
        return results
