"""Evaluators, their devices and kernels, and the work that they are given."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, cast

from ..graph.dtypes import ALL, Array, DType, bfloat16
from ..graph.errors import InvalidArgumentError, ResourceExhaustedError
from ..ir.nodes import Node, Value
from ..ir.sizes import SizeTable, open_sizes_in

API_VERSION = 1


@dataclass(frozen=True, eq=False)
class Device:
    """Somewhere that arrays can live and kernels can run."""

    evaluator: Evaluator
    index: int
    kind: Literal["cpu", "gpu"]
    description: str
    speed: float = 1.0  # a rough multiple of NumPy's on the host; only the order of devices depends on it
    dtypes: Set[DType] = ALL
    max_elements: int = 2**63
    aliases: tuple[str, ...] = ()
    limits: Mapping[str, str] = field(default_factory=dict)  # for `tensor-stream devices` to show: {"memory": "8 GiB"}
    runs_scans: bool = False  # whether its evaluator compiles segments that have a `scan`

    def __post_init__(self) -> None:
        if not self.evaluator.takes_bfloat16:
            object.__setattr__(self, "dtypes", frozenset(self.dtypes) - {bfloat16})

    @property
    def name(self) -> str:
        return f"/ts:{self.evaluator.name}:{self.index}"

    def __repr__(self) -> str:
        return f"{self.name} ({self.description})"


@dataclass(frozen=True)
class Kernel:
    """How one evaluator runs one op type, for nodes whose `dtype` is in `dtypes` and that `accepts` agrees to.

    Core calls `function(*arrays, **attrs)`, and reports a ValueError from it as the op's InvalidArgumentError. An
    evaluator with a `compile` of its own decides what its functions are.
    """

    evaluator: str
    op_type: str
    function: Callable[..., Any]
    dtypes: Set[DType] = ALL
    accepts: Callable[[Node], bool] | None = None


class Timing(NamedTuple):
    """One launch, which may do several nodes; or with none, a transfer. `start` is on `time.perf_counter`'s clock."""

    nodes: Sequence[Node]
    start: float
    seconds: float


class Scan(NamedTuple):
    """A segment's nodes run `count` times: once for each row of its stacks, from the last if `is_reversed`."""

    count: int  # type: ignore[assignment]
    is_reversed: bool
    carried: dict[Value, Value]  # for an output, the input that it becomes in the next iteration, and may overwrite
    rows: dict[Value, Value]  # for a value that the nodes read, the input of which it is a row
    stacks: dict[Value, Value]  # for an output, the value that is its row

    @property
    def resident(self) -> list[Value]:
        """The inputs that are never feeds."""
        return [*self.carried.values(), *self.rows.values()]


@dataclass(eq=False)
class Segment:
    """Nodes that run together on one device, in a valid order. No value in it is empty.

    A value that a node reads is a constant, a feed, an input, or the output of an earlier node.
    """

    device: Device
    steps: list[tuple[Node, Kernel]] = field(default_factory=list)
    feeds: list[Value] = field(default_factory=list)  # arrive as C-ordered NumPy arrays, not to be changed or kept
    inputs: list[Value] = field(default_factory=list)  # arrive on the device
    fetches: list[Value] = field(default_factory=list)  # leave as new NumPy arrays
    outputs: list[Value] = field(default_factory=list)  # stay on the device
    replaces: dict[Value, Value] = field(default_factory=dict)  # for an output, the input that it may overwrite
    # In a profiled run, a list that the program may add to. If it adds nothing, the segment is timed as a whole.
    timings: list[Timing] | None = None
    scan: Scan | None = None
    may_return_early: bool = False  # whether its program may return before its outputs are ready, as more work follows


class Program(Protocol):
    """A compiled segment. It may also have `scratch_bytes`, the memory that it uses within a call, for `explain`."""

    launches: int  # kernels started by a call
    transfers: int  # arrays that a call copies between the host and the device

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        """Run, and give the segment's fetches and outputs."""


class Evaluator(ABC):
    """Moves arrays to and from its devices. Its kernels are registered separately, by the `ts_kernels` hook."""

    name: str
    api_version: int  # the API_VERSION that it was written for
    is_host = False  # whether its arrays are NumPy arrays, so that it can do a plan's shape arithmetic
    takes_open_sizes = False  # whether one program serves a segment for all the values of its sizes
    takes_bfloat16 = False  # until it says so, none of its devices holds bfloat16, which NumPy itself does not have

    @abstractmethod
    def devices(self) -> Sequence[Device]:
        """Its working devices, best first. Called once, when first needed. If there are none, raise to say why."""

    @abstractmethod
    def to_device(self, array: Array, device: Device) -> Any:
        """The array on a device. It may share memory with `array` only if no kernel ever writes to its inputs."""

    @abstractmethod
    def to_host(self, array: Any, device: Device) -> Array:
        """A new NumPy array with the contents of an array on a device."""

    def accepts(self, node: Node, device: Device) -> bool:
        """Whether its kernel for a node suits one of its devices."""
        return True

    def compile(self, segment: Segment) -> Program:
        """Prepare a segment, without running anything. By default its kernels are called one by one."""
        return _Interpreted(segment)

    def tune(self, device: Device, work: Callable[[], None], seconds: float) -> Iterable[str]:
        """For `tensor-stream tune`: find and keep faster ways to run what `work()` compiles. Give lines of a report."""
        raise ValueError(f"{device.name} has nothing to tune")


def _timed(segment: Segment, node: Node, function: Callable[..., Any]) -> Callable[..., Any]:
    if (timings := segment.timings) is None:
        return function

    def timed(*arrays: Any) -> Any:
        start, result = time.perf_counter(), function(*arrays)
        timings.append(Timing([node], start, time.perf_counter() - start))
        return result

    return timed


class _Interpreted:
    """Each value has a number, which is its place in a call's list of arrays."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        self.launches = len(segment.steps)
        self.transfers = 0 if segment.device.evaluator.is_host else len(segment.feeds) + len(segment.fetches)
        last_use = {value: node for node, _ in segment.steps for value in node.inputs}
        self._constants = [value for value in last_use if value.constant is not None]
        self._on_device: list[Any] | None = None
        made = [value for node, _ in segment.steps for value in node.outputs]
        place = {value: at for at, value in enumerate((*self._constants, *segment.inputs, *segment.feeds, *made))}
        self._fetches, self._outputs = [place[x] for x in segment.fetches], [place[x] for x in segment.outputs]
        results = {*segment.fetches, *segment.outputs}
        self._steps = [
            (
                node,
                self._function(node, kernel),
                [place[x] for x in node.inputs],
                len(node.outputs) == 1,
                [place[x] for x in node.inputs if last_use[x] is node and x not in results],
            )
            for node, kernel in segment.steps
        ]

    def _function(self, node: Node, kernel: Kernel) -> Callable[..., Any]:
        names = [name for name, attribute in node.attrs.items() if open_sizes_in(attribute)]
        fixed = {name: attribute for name, attribute in node.attrs.items() if name not in names}
        function = partial(kernel.function, **fixed) if fixed else kernel.function
        if not names:
            return _timed(self._segment, node, function)
        table = SizeTable(node.attrs[name] for name in names)
        return _timed(self._segment, node, lambda *arrays: function(*arrays, **dict(zip(names, table()))))

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        device, evaluator = self._segment.device, self._segment.device.evaluator
        if self._on_device is None:
            self._on_device = [evaluator.to_device(cast(Array, value.constant), device) for value in self._constants]
        arrays = [*self._on_device, *inputs, *[evaluator.to_device(array, device) for array in feeds]]
        array_at = arrays.__getitem__
        for node, function, operands, has_one_output, finished in self._steps:
            try:
                result = function(*map(array_at, operands))
            except ValueError as error:
                raise InvalidArgumentError._at(node.origin, error) from error
            except MemoryError as error:
                raise ResourceExhaustedError._at(node.origin, error) from error
            if has_one_output:
                arrays.append(result)
            elif node.outputs:
                arrays += [array for _, array in zip(node.outputs, result, strict=True)]
            for at in finished:
                arrays[at] = None
        return [evaluator.to_host(arrays[at], device) for at in self._fetches], list(map(array_at, self._outputs))
