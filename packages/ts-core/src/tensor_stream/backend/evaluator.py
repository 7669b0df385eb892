"""Evaluators, their devices and kernels, and the work that they are given."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from ..graph.dtypes import ALL, Array, DType
from ..graph.errors import InvalidArgumentError, ResourceExhaustedError
from ..ops.values import Node, Value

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


class Program(Protocol):
    """A compiled segment."""

    launches: int  # kernels started by a call
    transfers: int  # arrays that a call copies between the host and the device

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        """Run, and give the segment's fetches and outputs."""


class Evaluator(ABC):
    """Moves arrays to and from its devices. Its kernels are registered separately, by the `ts_kernels` hook."""

    name: str
    api_version: int  # the API_VERSION that it was written for
    is_host = False  # whether its arrays are NumPy arrays, so that it can do a plan's shape arithmetic

    @abstractmethod
    def devices(self) -> Sequence[Device]:
        """Its working devices, best first. Called once, when first needed. If there are none, raise to say why."""

    @abstractmethod
    def to_device(self, array: Array, device: Device) -> Any:
        """The array on a device. It may share memory with `array` only if no kernel ever writes to its inputs."""

    @abstractmethod
    def to_host(self, array: Any, device: Device) -> Array:
        """A new NumPy array with the contents of an array on a device."""

    def compile(self, segment: Segment) -> Program:
        """Prepare a segment, without running anything. By default its kernels are called one by one."""
        return _Interpreted(segment)


def _timed(segment: Segment, node: Node, function: Callable[..., Any]) -> Callable[..., Any]:
    if (timings := segment.timings) is None:
        return function

    def timed(*arrays: Any, **attrs: Any) -> Any:
        start, result = time.perf_counter(), function(*arrays, **attrs)
        timings.append(Timing([node], start, time.perf_counter() - start))
        return result

    return timed


class _Interpreted:
    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        self._constants: dict[Value, Any] | None = None
        self._functions = [_timed(segment, node, kernel.function) for node, kernel in segment.steps]
        self.launches = len(segment.steps)
        self.transfers = 0 if segment.device.evaluator.is_host else len(segment.feeds) + len(segment.fetches)
        last_use = {value: step for step, (node, _) in enumerate(segment.steps) for value in node.inputs}
        results = {*segment.fetches, *segment.outputs}
        self._finished: list[list[Value]] = [[] for _ in segment.steps]
        for value, step in last_use.items():
            if value not in results:
                self._finished[step].append(value)

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        segment, device, evaluator = self._segment, self._segment.device, self._segment.device.evaluator
        if self._constants is None:
            used = {value for node, _ in segment.steps for value in node.inputs}
            self._constants = {v: evaluator.to_device(v.constant, device) for v in used if v.constant is not None}
        arrays = self._constants | dict(zip(segment.inputs, inputs))
        arrays |= {value: evaluator.to_device(array, device) for value, array in zip(segment.feeds, feeds)}
        for (node, _), function, finished in zip(segment.steps, self._functions, self._finished):
            try:
                result = function(*[arrays[value] for value in node.inputs], **node.attrs)
            except ValueError as error:
                raise InvalidArgumentError._at(node.origin, error) from error
            except MemoryError as error:
                raise ResourceExhaustedError._at(node.origin, error) from error
            arrays.update(zip(node.outputs, [result] if len(node.outputs) == 1 else result or ()))
            for value in finished:
                del arrays[value]
        fetches = [evaluator.to_host(arrays[value], device) for value in segment.fetches]
        return fetches, [arrays[value] for value in segment.outputs]
