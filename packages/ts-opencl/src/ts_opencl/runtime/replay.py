"""Runs a compiled segment: a flat list of kernels whose arguments are already bound, and one wait."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Segment, Timing, Value, errors

from ..codegen.schedule import Schedule
from ..compiler import Compiled, compile_segment
from ..ir.terms import Memory, Term
from ..passes.memory import assign_blocks
from .arrays import DeviceArray, Spares
from .driver import Driver
from .programs import Kernels, Place

_WORTH_FREEING = 2**20  # in bytes


class Replay:
    """The program is built at the first call, so that explaining a run costs no build.

    It follows the first of `schedules`, or the last if the device turns out to limit a kernel to smaller groups.
    """

    def __init__(
        self, segment: Segment, driver: Driver, schedules: Sequence[Schedule], report: Value | None = None
    ) -> None:
        self._segment, self._driver, self._schedules = segment, driver, schedules
        self.compiled = compile_segment(segment, schedules[0], report)
        self._bound: _Bound | None = None
        self._has_run = False
        self.launches = len(self.compiled.launches)
        self.transfers = len(_copied_feeds(segment, self.compiled)) + len(segment.fetches)

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        with self._driver.lock:
            try:
                return self._bound.run(feeds, inputs) if self._bound else self._bind_and_run(feeds, inputs)
            except errors.OpError as error:
                if error.op is not None:
                    raise
                first = self._segment.steps[0][0].origin
                raise type(error)._at(first, f"in the program that starts with this op, {error}") from None

    def release(self) -> None:
        if self._bound:
            self._bound.drop_spares()
        self._bound = None

    def _bind_and_run(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        kernels = self._kernels()
        bound = _Bound(self._segment, self.compiled, self._driver, kernels)
        results = bound.run(feeds, inputs)
        kernels.have_run()
        # A plan that runs once, as an initializer does, would keep a second copy of all that it has made.
        if self._has_run or bound.own_bytes < _WORTH_FREEING:
            self._driver.tenants.add(self)
            self._bound = bound
        self._has_run = True
        return results

    def _kernels(self) -> Kernels:
        compiled, programs = self.compiled, self._driver.programs
        kernels = programs.kernels(compiled.source, [launch.kernel for launch in compiled.launches])
        if kernels.largest_group >= compiled.group_size:
            return kernels
        remark = f"{self._segment.device.name} gives a kernel only {kernels.largest_group} work-items in a group"
        warnings.warn(f"{remark}, so its program follows a slower schedule", RuntimeWarning, stacklevel=1)
        self.compiled = compile_segment(self._segment, self._schedules[-1])
        self.launches = len(self.compiled.launches)
        return programs.kernels(self.compiled.source, [launch.kernel for launch in self.compiled.launches])


def _copied_feeds(segment: Segment, compiled: Compiled) -> dict[int, Term]:
    """By position, the feeds that are arrays. Scalars travel as kernel arguments."""
    terms = (compiled.memory[value] for value in segment.feeds)
    return {at: term for at, term in enumerate(terms) if isinstance(term, Memory)}


def _memory_for(term: Term, compiled: Compiled, get: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return get(*arguments)
    except errors.ResourceExhaustedError as error:
        raise error._at(compiled.origin(term), error) from None


def _buffers_for(segment: Segment, compiled: Compiled, driver: Driver) -> tuple[dict[Term, Any], int]:
    """Memory for the constants, and scratch memory for all that need not outlast a run; and the constants' bytes."""
    resident = {compiled.memory[value] for value in (*segment.inputs, *segment.outputs)}
    constants: dict[Term, Array] = {}
    uses: list[dict[Term, None]] = []
    for launch in compiled.launches:
        terms = [argument for argument in launch.arguments if isinstance(argument, Term) and argument not in resident]
        constants |= {t: t.value.constant for t in terms if isinstance(t, Memory) and t.value.constant is not None}
        uses.append(dict.fromkeys(term for term in terms if term not in constants))
    fetched = [term for value in segment.fetches if (term := compiled.memory[value]) not in resident]
    blocks = assign_blocks(uses, list(_copied_feeds(segment, compiled).values()), fetched, driver.heap.largest)
    buffers = {term: _memory_for(term, compiled, driver.scratch, *block) for term, block in blocks.items()}
    buffers |= {term: _memory_for(term, compiled, driver.constant, array) for term, array in constants.items()}
    return buffers, sum(array.nbytes for array in constants.values())


def _as_bytes(scalar: int | Array) -> bytes:
    if isinstance(scalar, int):
        return scalar.to_bytes(4, sys.byteorder, signed=True)
    return (scalar.astype(np.float32) if scalar.dtype == np.float16 else scalar).tobytes()


class _Bound:
    """The buffers and the arguments of a segment's launches. It keeps no input and no output alive."""

    def __init__(self, segment: Segment, compiled: Compiled, driver: Driver, kernels: Kernels) -> None:
        memory, fed, group = compiled.memory, _copied_feeds(segment, compiled), compiled.group_size
        self._compiled, self._driver, self._kernels, self._token = compiled, driver, kernels, object()
        self._launches = [
            (kernel, (launch.groups * group,), (group,)) for kernel, launch in zip(kernels.each, compiled.launches)
        ]
        places: dict[Term | Value, list[Place]] = defaultdict(list)
        self._fixed_scalars: list[tuple[Place, bytes]] = []
        for number, launch in enumerate(compiled.launches):
            for index, argument in enumerate(launch.arguments):
                if isinstance(argument, Term | Value):
                    places[argument].append((number, index))
                else:
                    self._fixed_scalars.append(((number, index), _as_bytes(argument)))

        buffers, constant_bytes = _buffers_for(segment, compiled, driver)
        self._fixed_buffers = [(places[term], kept) for term, kept in buffers.items()]
        self._writes = [(at, buffers[term].buffer) for at, term in fed.items()]
        self._fed_scalars = [(at, places[value]) for at, value in enumerate(segment.feeds) if at not in fed]
        self._fresh: list[tuple[Value, Spares]] = [(x, {}) for x in segment.outputs if x not in segment.replaces]
        self.own_bytes = constant_bytes + sum(value.size * value.dtype.size for value, _ in self._fresh)

        # A run's arrays are its inputs, its fresh outputs, and the scratch memory that it fetches.
        passing = [memory[value] for value in (*segment.inputs, *(value for value, _ in self._fresh))]
        staying = [memory[value] for value in segment.fetches if memory[value] in buffers]
        position = {term: at for at, term in enumerate(passing + staying)}
        self._places = [places[term] for term in passing]
        self._bound_keys: list[object] = []
        self._fetched_scratch = [buffers[term] for term in staying]
        self._outputs = [position[memory[value]] for value in segment.outputs]
        self._fetches = [(position[memory[value]], value) for value in segment.fetches]
        self._timings = segment.timings
        self._timed_nodes = [*([] for _ in self._writes), *compiled.nodes, *([] for _ in self._fetches)]

    def drop_spares(self) -> None:
        for _, spares in self._fresh:
            spares.clear()

    def _take_over_kernels(self, last_user: object) -> None:
        if last_user is None:  # it may have been interrupted
            self._kernels.scalars.clear()
        self._bound_keys = [None] * len(self._places)
        for places, kept in self._fixed_buffers:
            self._kernels.set_buffer(places, kept.buffer)
        for place, scalar in self._fixed_scalars:
            self._kernels.set_scalar(place, scalar)

    def run(self, feeds: Sequence[Array], inputs: Sequence[DeviceArray]) -> tuple[list[Array], list[DeviceArray]]:
        kernels, arrays = self._kernels, list(inputs)
        try:
            for value, spares in self._fresh:
                arrays.append(self._driver.heap.empty(value.shape, value.dtype.numpy, spares))
        except errors.ResourceExhaustedError as error:
            raise error._at(self._compiled.origin(self._compiled.memory[value]), error) from None

        last_user, kernels.bound_for = kernels.bound_for, None
        if last_user is not self._token:
            self._take_over_kernels(last_user)
        keys: list[object] = [array.key for array in arrays]
        if keys != self._bound_keys:
            for array, places, bound in zip(arrays, self._places, self._bound_keys):
                if array.key is not bound:
                    kernels.set_buffer(places, array.buffer)
            self._bound_keys = keys
        for at, places in self._fed_scalars:
            scalar = _as_bytes(feeds[at])
            for place in places:
                kernels.set_scalar(place, scalar)
        kernels.bound_for = self._token

        arrays += self._fetched_scratch
        reads = [(np.empty(value.shape, value.dtype.numpy), arrays[at].buffer) for at, value in self._fetches]
        writes = [(buffer, feeds[at]) for at, buffer in self._writes]
        if self._timings is None:
            self._driver.run(writes, self._launches, reads)
        else:
            spans = self._driver.run_timed(writes, self._launches, reads)
            self._timings += (Timing(nodes, *span) for nodes, span in zip(self._timed_nodes, spans))
        return [array for array, _ in reads], [arrays[at] for at in self._outputs]
