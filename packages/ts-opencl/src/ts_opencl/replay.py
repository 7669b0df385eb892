"""Runs a compiled segment: a flat list of kernels whose arguments are already bound, and one wait."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensor_stream.backend import Array, Segment, Timing, Value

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


def _buffers_for(segment: Segment, compiled: Compiled, driver: Driver) -> dict[Term, Any]:
    """Memory for the constants, and scratch memory for all that need not outlast a run."""
    resident = {compiled.memory[value] for value in (*segment.inputs, *segment.outputs)}
    constants: dict[Term, Array] = {}
    uses: list[dict[Term, None]] = []
    for launch in compiled.launches:
        terms = [argument for argument in launch.arguments if isinstance(argument, Term) and argument not in resident]
        constants |= {t: t.value.constant for t in terms if isinstance(t, Memory) and t.value.constant is not None}
        uses.append(dict.fromkeys(term for term in terms if term not in constants))
    fetched = [term for value in segment.fetches if (term := compiled.memory[value]) not in resident]
    blocks = assign_blocks(uses, list(_copied_feeds(segment, compiled).values()), fetched)
    scratch: dict[Term, Any] = {term: driver.scratch(*block) for term, block in blocks.items()}
    return scratch | {term: driver.upload(array) for term, array in constants.items()}


def _as_bytes(scalar: int | Array) -> bytes:
    if isinstance(scalar, int):
        return scalar.to_bytes(4, sys.byteorder, signed=True)
    return (scalar.astype(np.float32) if scalar.dtype == np.float16 else scalar).tobytes()


class _Bound:
    """The buffers and the arguments of a segment's launches."""

    def __init__(self, segment: Segment, compiled: Compiled, driver: Driver) -> None:
        memory, fed, group = compiled.memory, _copied_feeds(segment, compiled), driver.schedule.group_size
        self._driver, self._token = driver, object()
        self._kernels = driver.kernels(compiled.source, [launch.kernel for launch in compiled.launches])
        self._launches = [
            (kernel, (launch.groups * group,), (group,))
            for kernel, launch in zip(self._kernels.each, compiled.launches)
        ]
        self._places: dict[Term | Value, list[tuple[int, int]]] = defaultdict(list)
        self._fixed_scalars: list[tuple[tuple[int, int], bytes]] = []
        for number, launch in enumerate(compiled.launches):
            for index, argument in enumerate(launch.arguments):
                if isinstance(argument, Term | Value):
                    self._places[argument].append((number, index))
                else:
                    self._fixed_scalars.append(((number, index), _as_bytes(argument)))

        self._buffers = _buffers_for(segment, compiled, driver)
        self._writes = [(at, self._buffers[term].buffer) for at, term in fed.items()]
        self._fed_scalars = [(at, self._places[value]) for at, value in enumerate(segment.feeds) if at not in fed]
        self._inputs = [memory[value] for value in segment.inputs]
        self._outputs = [memory[value] for value in segment.outputs]
        self._fresh: list[tuple[Term, Value, list[Any]]] = [
            (memory[value], value, []) for value in segment.outputs if value not in segment.replaces
        ]
        self._fetches = [(memory[value], value) for value in segment.fetches]
        self._timings = segment.timings
        self._timed_nodes = [*([] for _ in self._writes), *compiled.nodes, *([] for _ in self._fetches)]

    def _bind(self, term: Term, array: Any) -> None:
        self._buffers[term] = array
        for place in self._places[term]:
            self._kernels.set_buffer(place, array.buffer)

    def _take_over_kernels(self) -> None:
        self._kernels.bound_for = None  # in case this is interrupted
        for term, array in self._buffers.items():
            self._bind(term, array)
        for place, scalar in self._fixed_scalars:
            self._kernels.set_scalar(place, scalar)
        self._kernels.bound_for = self._token

    def run(self, feeds: Sequence[Array], inputs: Sequence[DeviceArray]) -> tuple[list[Array], list[DeviceArray]]:
        buffers = self._buffers
        if self._kernels.bound_for is not self._token:
            self._take_over_kernels()
        for term, array in zip(self._inputs, inputs):
            if buffers.get(term) is not array:
                self._bind(term, array)
        for term, value, spares in self._fresh:
            self._bind(term, self._driver.empty(value.shape, value.dtype.numpy, spares))
        for at, places in self._fed_scalars:
            scalar = _as_bytes(feeds[at])
            for place in places:
                self._kernels.set_scalar(place, scalar)
        reads = [(np.empty(value.shape, value.dtype.numpy), buffers[term].buffer) for term, value in self._fetches]
        writes = [(buffer, feeds[at]) for at, buffer in self._writes]
        if self._timings is None:
            self._driver.run(writes, self._launches, reads)
        else:
            spans = self._driver.run_timed(writes, self._launches, reads)
            self._timings += (Timing(nodes, *span) for nodes, span in zip(self._timed_nodes, spans))
        outputs = [buffers[term] for term in self._outputs]
        for term, _, _ in self._fresh:
            del buffers[term]
        return [array for array, _ in reads], outputs
