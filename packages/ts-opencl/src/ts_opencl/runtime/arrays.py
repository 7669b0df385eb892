"""Memory on a device. Freeing it runs no Python code, since a Ctrl-C that arrived there would be lost."""

import math
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.tools import ImmediateAllocator

from tensor_stream.backend import errors


class Allocation:
    """A buffer, whose size is in `sizes` while it lives. `key` stands for it without keeping it alive."""

    def __init__(self, buffer: cl.Buffer, sizes: dict[object, int]) -> None:
        sizes[key := weakref.ref(self, sizes.pop)] = buffer.size
        self.buffer, self.key = buffer, key


Spares = dict[Allocation, object]  # the memory of dropped arrays, for others of their size


class BufferArray:
    """When it is dropped, its memory joins `spares`, if there are any."""

    def __init__(
        self, memory: Allocation, shape: tuple[int, ...], dtype: np.dtype[Any], spares: Spares | None, era: int
    ) -> None:
        self.era = era  # it holds what it should only while this is its heap's
        self.buffer, self.key, self.shape, self.dtype = memory.buffer, memory.key, shape, dtype
        self._keeper = memory if spares is None else weakref.ref(self, partial(spares.__setitem__, memory))


class Heap:
    """Allocates, and keeps count: some drivers promise more than they have, and kill the process when it is used."""

    def __init__(self, queue: cl.CommandQueue, make_room: Callable[[], None]) -> None:
        device = queue.device
        self.capacity, self.largest = device.global_mem_size, device.max_mem_alloc_size
        self._name, self._make_room = device.name.strip(), make_room
        # Allocation must fail here, and not at first use, when half of a step may have run.
        on_host = cl.mem_flags.ALLOC_HOST_PTR if device.type == cl.device_type.CPU else 0
        self._allocator = ImmediateAllocator(queue, cl.mem_flags.READ_WRITE | on_host)
        self._sizes: dict[object, int] = {}
        self.era = 0  # counts the times that the device has been reset
        self._at_most = 0  # in use; it is counted again only when it matters

    @property
    def in_use(self) -> int:
        return sum(self._sizes.values())

    def allocate(self, size: int) -> Allocation:
        if size > self.largest:
            raise self._exhausted(size, f"its largest buffer has {self.largest:,}")
        try:
            return self._allocate(size)
        except errors.ResourceExhaustedError:
            self._make_room()
        return self._allocate(size)

    def empty(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], spares: Spares | None = None, room: int = 0
    ) -> BufferArray:
        """Spares all have `room` bytes, if that is given."""
        memory = spares.popitem()[0] if spares else self.allocate(room or math.prod(shape) * dtype.itemsize)
        return BufferArray(memory, shape, dtype, spares, self.era)

    def _allocate(self, size: int) -> Allocation:
        if self._at_most + size > self.capacity:
            self._at_most = self.in_use
            if self._at_most + size > self.capacity:
                raise self._exhausted(size, f"{self._at_most:,} of its {self.capacity:,} are in use")
        try:
            memory = Allocation(self._allocator(max(size, 1)), self._sizes)
        except cl.Error as error:
            raise self._exhausted(size, f"{self.in_use:,} are in use here, and the driver says: {error}") from None
        self._at_most += size
        return memory

    def _exhausted(self, size: int, reason: str) -> errors.OpError:
        problem = f"{self._name} cannot allocate {size:,} bytes: {reason}; use smaller batches, or another device"
        return errors.ResourceExhaustedError(None, None, problem)
