"""One OpenCL device: its queue, its memory, and the programs built for it. All calls to pyopencl's runtime are here."""

import functools
import math
import threading
import time
import warnings
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyopencl as cl

from tensor_stream.backend import Array, errors

from .codegen.schedule import Schedule

_PROGRAMS_KEPT = 256

Writes = Sequence[tuple[cl.Buffer, Array]]
Launches = Sequence[tuple[cl.Kernel, tuple[int], tuple[int]]]
Reads = Sequence[tuple[Array, cl.Buffer]]


@dataclass(frozen=True, eq=False)
class DeviceArray:
    buffer: cl.Buffer
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    spares: list[cl.Buffer] | None = None  # where its buffer goes when it is dropped, to be used again

    def __del__(self) -> None:
        if self.spares is not None:
            self.spares.append(self.buffer)


@dataclass(frozen=True, eq=False)
class Scratch:
    buffer: cl.Buffer


@dataclass(eq=False)
class Kernels:
    """A kernel object for each launch of a program. They are slow to make, so plans of one size class take turns."""

    each: list[cl.Kernel]
    bound_for: object = None
    scalars: dict[tuple[int, int], bytes] = field(default_factory=dict)

    def set_buffer(self, place: tuple[int, int], buffer: cl.Buffer) -> None:
        """A place is a launch and an index among its arguments. This does not keep the buffer alive."""
        self.each[place[0]].set_arg(place[1], buffer)

    def set_scalar(self, place: tuple[int, int], scalar: bytes) -> None:
        if self.scalars.get(place) != scalar:
            self.each[place[0]].set_arg(place[1], scalar)
            self.scalars[place] = scalar


class Driver:
    """Work is queued in order, and under `lock` wherever it touches scratch buffers or bound kernels."""

    def __init__(self, device: cl.Device, schedule: Schedule) -> None:
        self.device, self.schedule = device, schedule
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.lock = threading.RLock()
        self.build = functools.lru_cache(_PROGRAMS_KEPT)(self._build)
        self._scratch: weakref.WeakValueDictionary[tuple[int, int], Scratch] = weakref.WeakValueDictionary()
        self._kernels: weakref.WeakValueDictionary[tuple[str, ...], Kernels] = weakref.WeakValueDictionary()
        self._is_cpu = device.type == cl.device_type.CPU
        # Without ALLOC_HOST_PTR, PoCL finds out that memory has run out at first use, and kills the process.
        self._flags = cl.mem_flags.READ_WRITE | (cl.mem_flags.ALLOC_HOST_PTR if self._is_cpu else 0)

    def _build(self, source: str) -> cl.Program:
        options = ["-cl-std=CL1.2", "-w"]
        if self.device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        if self._is_cpu:  # as TensorFlow does: an idle unit's Adam slots decay to subnormals, which stall some CPUs
            options.append("-cl-denorms-are-zero")
        # A driver's remarks on generated code are of no use to anyone, and some ignore -w.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            program: cl.Program = cl.Program(self.context, source).build(options)
        return program

    def allocate(self, size: int) -> cl.Buffer:
        try:
            return cl.Buffer(self.context, self._flags, max(size, 1))
        except cl.Error as error:
            problem = f"{self.device.name.strip()} cannot allocate {size:,} bytes ({error})"
            raise errors.ResourceExhaustedError(None, None, problem) from None

    def scratch(self, size: int, number: int) -> Scratch:
        """Memory whose contents last for one run. All programs share it, and it is freed with the last of them."""
        scratch = self._scratch.get((size, number))
        if scratch is None:
            scratch = self._scratch[size, number] = Scratch(self.allocate(size))
        return scratch

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], spares: list[cl.Buffer] | None = None) -> DeviceArray:
        """`spares` are the buffers of earlier arrays of this size that nothing uses any more."""
        buffer = spares.pop() if spares else self.allocate(math.prod(shape) * dtype.itemsize)
        return DeviceArray(buffer, shape, dtype, spares)

    def upload(self, array: Array) -> DeviceArray:
        uploaded = self.empty(array.shape, array.dtype)
        if array.size:
            cl.enqueue_copy(self.queue, uploaded.buffer, np.ascontiguousarray(array))
        return uploaded

    def download(self, array: DeviceArray) -> Array:
        result = np.empty(array.shape, array.dtype)
        if result.size:
            cl.enqueue_copy(self.queue, result, array.buffer)
        return result

    def kernels(self, source: str, names: Sequence[str]) -> Kernels:
        kernels = self._kernels.get((source, *names))
        if kernels is None:
            program = self.build(source)
            kernels = self._kernels[source, *names] = Kernels([cl.Kernel(program, name) for name in names])
        return kernels

    def run(self, writes: Writes, launches: Launches, reads: Reads) -> None:
        """Queue the copies in, the kernels and the copies out, and wait once."""
        queue, launch = self.queue, cl.enqueue_nd_range_kernel
        # Dropping the event of a copy would wait for it.
        copies = [cl.enqueue_copy(queue, buffer, array, is_blocking=False) for buffer, array in writes]
        for kernel, work_items, group_size in launches:
            launch(queue, kernel, work_items, group_size)
        for number, (array, buffer) in enumerate(reads, 1):
            copies.append(cl.enqueue_copy(queue, array, buffer, is_blocking=number == len(reads)))
        if not reads:
            queue.finish()

    @functools.cached_property
    def _timing_queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    def run_timed(self, writes: Writes, launches: Launches, reads: Reads) -> list[tuple[float, float]]:
        """Like `run`, and gives each command's start on the host's clock, and its seconds on the device."""
        self.queue.finish()
        queue = self._timing_queue
        events = [cl.enqueue_copy(queue, buffer, array, is_blocking=False) for buffer, array in writes]
        events += [cl.enqueue_nd_range_kernel(queue, *launch) for launch in launches]
        events += [cl.enqueue_copy(queue, array, buffer, is_blocking=False) for array, buffer in reads]
        queue.finish()
        now, spans = time.perf_counter(), [(event.profile.start, event.profile.end) for event in events]
        return [(now - (spans[-1][1] - start) / 1e9, (end - start) / 1e9) for start, end in spans]
