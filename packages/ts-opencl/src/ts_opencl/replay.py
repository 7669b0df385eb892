"""Runs a compiled segment: a flat list of kernels whose arguments are already bound, and one wait."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensor_stream.backend import Array, Segment, Value

from .codegen.function import Argument
from .compiler import Compiled
from .memory import assign_blocks
from .terms import Memory, Term

if TYPE_CHECKING:
    from .driver import DeviceArray, Driver


class Replay:
    """The program is built at the first call, so that explaining a run costs no build."""

    def __init__(self, segment: Segment, compiled: Compiled, driver: Driver) -> None:
        self._arguments = segment, compiled, driver
        self._lock = driver.lock
        self._bound: _Bound | None = None
        self.launches = len(compiled.launches)
        self.transfers = len(_copied_feeds(segment, compiled)) + len(segment.fetches)

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        with self._lock:
            self._bound = self._bound or _Bound(*self._arguments)
            return self._bound.run(feeds, inputs)


def _copied_feeds(segment: Segment, compiled: Compiled) -> dict[int, Term]:
    """By position, the feeds that are arrays. Scalars travel as kernel arguments."""
    terms = (compiled.memory[value] for value in segment.feeds)
    return {at: term for at, term in enumerate(terms) if isinstance(term, Memory)}


def _temporaries(arguments: Sequence[Argument], resident: set[Term]) -> dict[Term, None]:
    """The terms among a launch's arguments whose memory need not outlast the run."""
    terms = (argument for argument in arguments if isinstance(argument, Term) and argument not in resident)
    return dict.fromkeys(term for term in terms if not (isinstance(term, Memory) and term.value.constant is not None))


def _argument(array: Array) -> bytes:
    return (array.astype(np.float32) if array.dtype == np.float16 else array).tobytes()


class _Bound:
    """Kernels with all that never changes bound to them, and the places to bind the rest."""

    def __init__(self, segment: Segment, compiled: Compiled, driver: Driver) -> None:
        self._driver = driver
        memory, fed = compiled.memory, _copied_feeds(segment, compiled)
        resident = {memory[value] for value in (*segment.inputs, *segment.outputs)}
        temporary = [_temporaries(launch.arguments, resident) for launch in compiled.launches]
        fetched = [memory[value] for value in segment.fetches if memory[value] not in resident]
        blocks = assign_blocks(temporary, list(fed.values()), fetched)

        # A kernel does not keep its arguments alive; `_buffers` does.
        self._buffers: dict[Term, Any] = {term: driver.scratch(*block) for term, block in blocks.items()}
        self._places: dict[Term | Value, list[tuple[Any, int]]] = defaultdict(list)
        self._launches = []
        program = driver.build(compiled.source)
        for launch in compiled.launches:
            kernel = driver.kernel(program, launch.kernel)
            self._launches.append(
                (kernel, (launch.groups * driver.schedule.group_size,), (driver.schedule.group_size,))
            )
            for index, argument in enumerate(launch.arguments):
                if (fixed := self._fixed(argument)) is not None:
                    kernel.set_arg(index, fixed)
                elif isinstance(argument, Term | Value):
                    self._places[argument].append((kernel, index))

        self._writes = [(at, self._buffers[term].buffer) for at, term in fed.items()]
        self._scalars = [(at, self._places[v]) for at, v in enumerate(segment.feeds) if at not in fed]
        self._inputs = [memory[value] for value in segment.inputs]
        self._outputs = [memory[value] for value in segment.outputs]
        self._fresh: list[tuple[Term, Value]] = [(memory[v], v) for v in segment.outputs if v not in segment.replaces]
        self._fetches = [(memory[value], tuple(map(int, value.shape)), value.dtype.numpy) for value in segment.fetches]

    def _fixed(self, argument: Argument) -> Any:
        """What to pass for an argument, if that is the same in every run."""
        if isinstance(argument, int):
            return np.int32(argument)
        if not isinstance(argument, Term):
            return None if isinstance(argument, Value) else _argument(argument)
        if isinstance(argument, Memory) and argument.value.constant is not None and argument not in self._buffers:
            self._buffers[argument] = self._driver.upload(argument.value.constant)
        return self._buffers[argument].buffer if argument in self._buffers else None

    def _bind(self, term: Term, array: DeviceArray) -> None:
        self._buffers[term] = array
        for kernel, index in self._places[term]:
            kernel.set_arg(index, array.buffer)

    def run(self, feeds: Sequence[Array], inputs: Sequence[DeviceArray]) -> tuple[list[Array], list[DeviceArray]]:
        buffers = self._buffers
        for term, array in zip(self._inputs, inputs):
            if buffers.get(term) is not array:
                self._bind(term, array)
        for term, value in self._fresh:
            self._bind(term, self._driver.empty(value.shape, value.dtype.numpy))
        for at, places in self._scalars:
            argument = _argument(feeds[at])
            for kernel, index in places:
                kernel.set_arg(index, argument)
        reads = [(np.empty(shape, dtype), buffers[term].buffer) for term, shape, dtype in self._fetches]
        self._driver.run([(buffer, feeds[at]) for at, buffer in self._writes], self._launches, reads)
        outputs = [buffers[term] for term in self._outputs]
        for term, _ in self._fresh:
            del buffers[term]
        return [array for array, _ in reads], outputs
