"""A segment's kernels with their arguments set. A run changes only those that differ from the last run's."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from tensor_stream.backend import Array, Segment, Timing, Value, errors, seconds_left, sizes

from ..codegen.launches import SCAN_PARAMETERS, Launch
from ..compiler import Compiled
from ..ir.sizes import formula_of, is_open
from ..ir.terms import Memory, Term
from . import driver as drivers
from .arrays import BufferArray
from .buffers import Buffers
from .building import set_bytes
from .watchdog import Grid, Pieces

Places = list[tuple[cl.Kernel, int]]  # kernels, each with an index among its arguments

_set_buffer, _packed = cl.Kernel.set_arg, struct.Struct("i").pack
_FIRST_ROW, _ROW_STEP, _ROW_COUNT = range(len(SCAN_PARAMETERS))
_HALVES = ("float16", "bfloat16")  # which kernels take as float
_ROWS_AT_ONCE = 1024  # between two looks at the clock and at Ctrl-C


def copied_feeds(segment: Segment, compiled: Compiled) -> dict[int, Term]:
    """By position, the feeds that are arrays. Scalars travel as kernel arguments."""
    terms = (compiled.memory[value] for value in segment.feeds)
    return {at: term for at, term in enumerate(terms) if isinstance(term, Memory)}


def loops_in_kernel(launches: Sequence[Launch]) -> bool:
    return len(launches) == 1 and launches[0].is_serial


def _as_bytes(scalar: int | Array) -> bytes:
    if isinstance(scalar, int):
        return _packed(scalar)
    return (scalar.astype(np.float32) if scalar.itemsize == 2 and scalar.dtype.name in _HALVES else scalar).tobytes()


class Binding:
    """It keeps no input and no output alive."""

    def __init__(self, segment: Segment, compiled: Compiled, driver: drivers.Driver) -> None:
        memory, fed = compiled.memory, copied_feeds(segment, compiled)
        self._segment, self._compiled, self._driver, self._fed = segment, compiled, driver, fed
        lent = driver.programs.kernels([launch.kernel for launch in compiled.launches], self)
        self.kernels = [each.kernel for each in lent]
        self._places: dict[Term | Value | str, Places] = defaultdict(list)
        open_sizes = {}
        for (kernel, places), launch in zip(lent, compiled.launches):
            for index, argument in zip(places, launch.arguments):
                if isinstance(argument, Term | Value):
                    self._places[argument].append((kernel, index))
                elif isinstance(argument, np.ndarray) or not is_open(argument):
                    set_bytes(kernel, index, _as_bytes(argument))
                else:
                    open_sizes[formula_of(argument)] = argument
                    self._places[formula_of(argument)].append((kernel, index))
        self._size_places = [self._places[text] for text in open_sizes]
        self._size_table, self._sizes = sizes.SizeTable(open_sizes.values()), tuple[int, ...]()
        shapes = [((each.groups * each.kernel.group_size,), (each.kernel.group_size,)) for each in compiled.launches]
        self._grid_table, self._grids = sizes.SizeTable(shapes), tuple[Any, ...]()
        self._launches: list[drivers.Launch] = []
        is_watched = compiled.can_split_launches and driver.work_allowed < math.inf
        self._pieces = Pieces(compiled.launches, driver.work_allowed) if is_watched else None
        self._numbers: Sequence[int] = range(len(self.kernels))  # of the launch that each of those is, or is a piece of
        self._count = sizes.SizeTable([segment.scan.count] if segment.scan else [])
        self._fed_scalars = [(at, self._places[value]) for at, value in enumerate(segment.feeds) if at not in fed]

        # A run's arrays are its inputs, its fresh outputs, and the scratch memory that it fetches.
        self.buffers = Buffers(segment, compiled, driver, fed.values())
        passing = [memory[value] for value in (*segment.inputs, *self.buffers.fresh)]
        self._staying = [memory[value] for value in segment.fetches if memory[value] not in passing]
        position = {term: at for at, term in enumerate(passing + self._staying)}
        self._array_places = [self._places[term] for term in passing]
        self._bound_keys: list[object] = [None] * len(passing)
        self._outputs = [position[memory[value]] for value in segment.outputs]
        self._fetches = [(position[memory[value]], value.dtype.numpy) for value in segment.fetches]
        self._fetched_shapes = sizes.SizeTable(value.shape for value in segment.fetches)
        self._has_buffers = False

    def _bind_buffers(self) -> None:
        self._has_buffers = False
        self.buffers.allocate()
        for term, kept in self.buffers.fixed.items():
            for kernel, index in self._places[term]:
                _set_buffer(kernel, index, kept.buffer)
        self._has_buffers = True

    def _bind_sizes(self, values: tuple[int, ...]) -> None:
        before, self._sizes = self._sizes or (None,) * len(values), ()  # until they are all set, as Ctrl-C may come
        for value, old, places in zip(values, before, self._size_places):
            if value != old:
                packed = _packed(value)
                for kernel, index in places:
                    set_bytes(kernel, index, packed)
        self._sizes = values

    def _bind_grids(self, grids: tuple[Grid, ...]) -> None:
        numbered = list(enumerate(grids))
        if self._pieces and self._pieces.are_needed:
            numbered = [(number, piece) for number, grid in numbered for piece in self._pieces.of(number, grid)]
        self._launches = [(self.kernels[number], *grid) for number, grid in numbered]
        self._numbers, self._grids = [number for number, _ in numbered], grids

    def _bind_arrays(self, arrays: Sequence[BufferArray], keys: list[object]) -> None:
        self._driver.require_whole(arrays)
        before, self._bound_keys = self._bound_keys, [None] * len(keys)
        for array, places, bound in zip(arrays, self._array_places, before):
            if array.key is not bound:
                for kernel, index in places:
                    _set_buffer(kernel, index, array.buffer)
        self._bound_keys = keys

    def run(self, feeds: Sequence[Array], inputs: Sequence[BufferArray]) -> tuple[list[Array], list[BufferArray]]:
        if not self._has_buffers or self.buffers.are_too_small:
            self._bind_buffers()
        if (values := self._size_table()) is not self._sizes:
            self._bind_sizes(values)
            self._grids = () if self._pieces else self._grids
        if (grids := self._grid_table()) is not self._grids:
            self._bind_grids(grids)
        self.buffers.add_outputs(arrays := list(inputs))
        if (keys := [array.key for array in arrays]) != self._bound_keys:
            self._bind_arrays(arrays, list[object](keys))
        for at, places in self._fed_scalars:
            scalar = _as_bytes(feeds[at])
            for kernel, index in places:
                set_bytes(kernel, index, scalar)

        fixed, segment = self.buffers.fixed, self._segment
        arrays += map(fixed.__getitem__, self._staying)
        reads = [
            (np.empty(shape, dtype), arrays[at].buffer)
            for (at, dtype), shape in zip(self._fetches, self._fetched_shapes())
        ]
        writes = [(fixed[term].buffer, feeds[at]) for at, term in self._fed.items()]
        launches = self._for_each_row(segment.scan.is_reversed) if segment.scan else self._launches
        try:
            if segment.timings is None:
                self._driver.run(
                    writes, launches, reads, segment.may_return_early, len(self._launches) > len(self.kernels)
                )
            else:
                segment.timings += self._timed(writes, launches, reads)
        except (errors.InternalError, errors.ResourceExhaustedError):
            self._lose_if_half_updated(inputs)
            raise
        return [array for array, _ in reads], [arrays[at] for at in self._outputs]

    def _lose_if_half_updated(self, inputs: Sequence[BufferArray]) -> None:
        """If an update has begun, some of its variables are new and some old. None of them may then be read."""
        segment, memory = self._segment, self._compiled.memory
        updated = {memory[old]: inputs[segment.inputs.index(old)] for old in segment.replaces.values()}
        begun = (
            task for number in self._numbers[: self._driver.launched] for task in self._compiled.launches[number].tasks
        )
        if any(self._compiled.homes.get(term) in updated for task in begun for term in task.stores):
            self._driver.lose(updated.values())

    def _for_each_row(self, is_reversed: bool) -> Iterator[drivers.Launch]:
        """A scan's launches. Each must be queued before the next is asked for, as that changes its arguments."""
        rows = range(*self._count())[:: -1 if is_reversed else 1]
        is_one_kernel = loops_in_kernel(self._compiled.launches)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            if start:
                self._driver.wait()
                seconds_left()
            some = rows[start : start + _ROWS_AT_ONCE]
            if is_one_kernel:
                for index, value in ((_FIRST_ROW, some.start), (_ROW_STEP, some.step), (_ROW_COUNT, len(some))):
                    set_bytes(self.kernels[0], index, _packed(value))
                yield from self._launches
                continue
            for row in map(_packed, some):
                for launch in self._launches:
                    set_bytes(launch[0], _FIRST_ROW, row)
                    yield launch

    def _timed(self, writes: drivers.Writes, launches: Iterable[drivers.Launch], reads: drivers.Reads) -> list[Timing]:
        spans, nodes = (
            self._driver.run_timed(writes, launches, reads),
            [self._compiled.nodes[at] for at in self._numbers],
        )
        repeats = (len(spans) - len(writes) - len(reads)) // max(len(nodes), 1)
        return [
            Timing(each, *span)
            for each, span in zip([*[[]] * len(writes), *nodes * repeats, *[[]] * len(reads)], spans)
        ]
