"""One OpenCL device: its queue, its memory, and the programs built for it."""

import functools
import math
import operator
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import starmap
from typing import Any, NoReturn, Protocol

import numpy as np
import pyopencl as cl

from tensor_stream.backend import Array, DType, errors

from .arrays import Allocation, BufferArray, Heap
from .building import KernelBuilder
from .programs import Programs
from .staging import WORTH_STAGING, Staging
from .watchdog import Grid

Writes = Sequence[tuple[cl.Buffer, Array]]
Launch = tuple[cl.Kernel, *Grid]
Reads = Sequence[tuple[Array, cl.Buffer]]

_MOST_UNFINISHED = 256  # calls that have returned early; a longer queue would only take memory
_STATUS = operator.methodcaller("get_info", cl.event_info.COMMAND_EXECUTION_STATUS)
_OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)


def is_gpu(device: cl.Device) -> bool:
    return bool(device.type & (cl.device_type.GPU | cl.device_type.ACCELERATOR))


def is_discrete(device: cl.Device) -> bool:
    """Whether it is a GPU with memory of its own."""
    with suppress(cl.Error):  # the query is deprecated
        return is_gpu(device) and not device.host_unified_memory
    return is_gpu(device)


class MemoryHolder(Protocol):
    def release(self) -> None:
        """Give up the memory that is kept only to make the next run faster."""


class Driver:
    """Work is queued in order, and under `lock`."""

    def __init__(self, device: cl.Device, builder_for: Callable[[cl.CommandQueue], KernelBuilder]) -> None:
        self.device, self.context = device, cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.lock: AbstractContextManager[Any] = threading.RLock()
        self.programs = Programs(builder_for(self.queue))
        self.heap = Heap(self.queue, self._make_room)
        self.holders: weakref.WeakSet[MemoryHolder] = weakref.WeakSet()
        self._scratch: weakref.WeakValueDictionary[tuple[int, int], Allocation] = weakref.WeakValueDictionary()
        self._constants: weakref.WeakValueDictionary[int, _Constant] = weakref.WeakValueDictionary()
        self.work_allowed = math.inf  # in one launch
        self.proven: set[tuple[str, DType]] = set()  # matrix instructions
        self.refused: set[str] = set()
        self.launched = 0  # by the latest call that failed
        self._unfinished = 0
        self._events: deque[cl.Event] = deque()  # of the launches since the last wait
        self._launch = functools.partial(cl.enqueue_nd_range_kernel, self.queue)
        # A GPU's driver leaves a copy to a thread of its own, which delays a large one by more than launching takes.
        self._worth_a_wait = math.inf if device.type == cl.device_type.CPU else 2**19  # in bytes
        self._worth_staging = WORTH_STAGING if is_discrete(device) else math.inf
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "lock", _Forked()))

    def _make_room(self) -> None:
        for holder in self.holders:
            holder.release()

    def scratch(self, size: int, number: int) -> Allocation:
        """Memory whose contents last for one run. All programs share it, and it is freed with the last of them."""
        scratch = self._scratch.get((size, number))
        if scratch is None:
            scratch = self._scratch[size, number] = self.heap.allocate(size)
        return scratch

    def constant(self, array: Array) -> "_Constant":
        """One copy of an array that never changes, however many plans use it."""
        constant = self._constants.get(id(array))
        if constant is None:
            constant = self._constants[id(array)] = _Constant(array, self.upload(array))
        return constant

    def upload(self, array: Array) -> BufferArray:
        with self.lock:
            uploaded = self.heap.empty(array.shape, array.dtype)
            if array.size:
                self.run([(uploaded.buffer, np.ascontiguousarray(array))], (), ())
        return uploaded

    def download(self, array: BufferArray) -> Array:
        self.require_whole([array])
        result = np.empty(array.shape, array.dtype)
        with self.lock:
            if result.size:
                self.run((), (), [(result, array.buffer)])
        return result

    def require_whole(self, arrays: Iterable[BufferArray]) -> None:
        if any(array.era != self.heap.era for array in arrays):
            problem = (
                "has lost a value in a run that failed; restore the variables from a checkpoint, or initialize them"
            )
            raise errors.DataLossError(None, None, f"{self.device.name.strip()} {problem}")

    def lose(self, arrays: Iterable[BufferArray]) -> None:
        """Programs check an array when they bind it, so all of them must bind theirs again."""
        for array in arrays:
            array.era = -1
        self._make_room()

    def run(
        self,
        writes: Writes,
        launches: Iterable[Launch],
        reads: Reads,
        may_return_early: bool = False,
        flushes: bool = False,
    ) -> None:
        """Queue the copies in, the kernels and the copies out, and wait at most once.

        If it `flushes`, each launch goes to the device alone, as a watchdog may time all that arrives together.
        """
        queue, earlier, launched = self.queue, len(self._events), None
        try:
            # Dropping the event of a copy waits for it.
            copies = [self._write(to, array) for to, array in writes]
            # From a list, this runs no Python code at which Ctrl-C could part the launches.
            events: Iterable[cl.Event] = starmap(self._launch, launches)
            self._events.extend(map(operator.itemgetter(0), zip(events, iter(queue.flush, 0))) if flushes else events)
            self._unfinished, launched = self._unfinished + 1, sys.maxsize
            if reads or not may_return_early or self._unfinished > _MOST_UNFINISHED:
                self.wait(reads)
            else:
                queue.flush()
            del copies
        except BaseException as error:
            self._abandon(queue, error, launched or len(self._events) - earlier)

    def _write(self, to: cl.Buffer, array: Array) -> cl.Event | None:
        if array.nbytes >= self._worth_staging and threading.main_thread().is_alive():  # or else its threads are gone
            self._staging.write(to, array)
            return None
        return cl.enqueue_copy(self.queue, to, array, is_blocking=array.nbytes >= self._worth_a_wait)

    @functools.cached_property
    def _staging(self) -> Staging:
        return Staging(self.queue)

    def wait(self, reads: Reads = ()) -> None:
        """Only its event tells if a command was stopped. The reads after it succeed, and give stale data."""
        queue, self._unfinished = self.queue, 0
        while self._events and _STATUS(self._events[0]) == cl.command_execution_status.COMPLETE:
            self._events.popleft()  # now, while the device is still busy
        copies = [cl.enqueue_copy(queue, *read, is_blocking=at == len(reads)) for at, read in enumerate(reads, 1)]
        if not copies:
            queue.finish()
        if min(map(_STATUS, self._events), default=0) < 0:
            raise cl.Error("a launch was stopped")
        self._events.clear()

    @functools.cached_property
    def _timing_queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    def run_timed(self, writes: Writes, launches: Iterable[Launch], reads: Reads) -> list[tuple[float, float]]:
        """Like `run`, and gives each command's start on the host's clock, and its seconds on the device."""
        queue = self._timing_queue
        try:
            self.wait()
            events: list[cl.Event] = [cl.enqueue_copy(queue, *write, is_blocking=False) for write in writes]
            events += starmap(functools.partial(cl.enqueue_nd_range_kernel, queue), launches)
            events += [cl.enqueue_copy(queue, *read, is_blocking=False) for read in reads]
            queue.finish()
            self._events += events
            self.wait()
        except BaseException as error:
            self._abandon(queue, error, sys.maxsize)
        now, spans = time.perf_counter(), [(event.profile.start, event.profile.end) for event in events]
        return [(now - (spans[-1][1] - start) / 1e9, (end - start) / 1e9) for start, end in spans]

    def _abandon(self, queue: cl.CommandQueue, error: BaseException, launched: int) -> NoReturn:
        """What has been queued still uses the caller's arrays, so it must end before the caller goes on."""
        try:
            queue.finish()
            was_reset = min(map(_STATUS, self._events), default=0) < 0
        except cl.Error:
            was_reset = True
        self._events.clear()
        vars(self).pop("_staging", None)  # which would wait for the failed copies
        name, self.launched = self.device.name.strip(), launched
        if was_reset:
            self.heap.era += 1
            self._constants.clear()
            self._make_room()
            problem = f"{name} has stopped a kernel, as it does when it is reset, and what it held is lost"
            raise errors.InternalError(None, None, problem) from None
        if not isinstance(error, cl.Error):
            raise error
        kind = errors.ResourceExhaustedError if error.code in _OUT_OF_MEMORY else errors.InternalError
        raise kind(None, None, f"{name} cannot run a kernel: {error}") from None


class _Constant:
    def __init__(self, original: Array, uploaded: BufferArray) -> None:
        self.buffer, self._kept = uploaded.buffer, (original, uploaded)  # no other array may get the original's id


class _Forked:
    """A driver's lock in a forked child, which lacks the threads that the driver would wait for."""

    def __enter__(self) -> NoReturn:
        problem = (
            "OpenCL cannot be used in a process that was forked after its parent had started it; start processes with"
            " multiprocessing.get_context('spawn'), or give this one's sessions evaluator='reference'"
        )
        raise errors.FailedPreconditionError(None, None, problem)

    def __exit__(self, *_: object) -> None:
        pass
