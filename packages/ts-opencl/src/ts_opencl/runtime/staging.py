"""Large copies to a GPU. Its driver would stage them in pinned memory too, but on one thread."""

import itertools
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
import pyopencl as cl

from tensor_stream.backend import Array

_SLOT_BYTES, _SLOTS, _THREADS = 2**22, 8, 4

WORTH_STAGING = 2 * _SLOT_BYTES


class Staging:
    """A ring of pinned slots. Threads fill some, while the device reads those that are full."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self._queue = queue
        self._pinned = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, _SLOTS * _SLOT_BYTES)
        self._slots, _ = cl.enqueue_map_buffer(
            queue, self._pinned, cl.map_flags.WRITE, 0, (_SLOTS, _SLOT_BYTES), np.dtype(np.uint8)
        )
        self._threads = ThreadPoolExecutor(_THREADS, "ts-opencl staging")
        self._reads: dict[int, cl.Event] = {}  # the latest of each slot
        self._turns = itertools.cycle(range(_SLOTS))

    def write(self, to: cl.Buffer, array: Array) -> None:
        """When it returns, `array` is no longer needed."""
        data = array.reshape(-1).view(np.uint8)

        def filled(slot: int, start: int) -> tuple[int, int, Array]:
            if slot in self._reads:
                self._reads[slot].wait()
            part = data[start : start + _SLOT_BYTES]
            self._slots[slot, : len(part)] = part
            return slot, start, self._slots[slot, : len(part)]

        for first in range(0, len(data), _SLOTS * _SLOT_BYTES):
            starts = range(first, min(first + _SLOTS * _SLOT_BYTES, len(data)), _SLOT_BYTES)
            fills = [self._threads.submit(filled, next(self._turns), start) for start in starts]
            try:
                for slot, start, part in map(Future.result, fills):
                    self._reads[slot] = cl.enqueue_copy(self._queue, to, part, dst_offset=start, is_blocking=False)
                    self._queue.flush()
            finally:
                wait(fills)
