"""A pytest plugin for Oclgrind's `--uninitialized`: every term gets a new buffer of its exact size, and none is freed.

Used memory would pass for initialised. Also, Oclgrind tracks only as much of a buffer as the host has last written, and
forgets nothing when an address is used again, which gives false reports.
"""

import itertools

from ts_opencl.passes.memory import Block
from ts_opencl.runtime import buffers as segment_memory
from ts_opencl.runtime.arrays import Heap

numbers, buffers, allocate = itertools.count(), [], Heap.allocate


def unshared_blocks(uses, from_start, to_end, bytes_of, largest):
    terms = itertools.chain(from_start, *uses, to_end)
    return {term: Block(bytes_of(term), next(numbers)) for term in terms}


def allocate_for_ever(heap, size):
    memory = allocate(heap, size)
    buffers.append(memory.buffer)
    return memory


segment_memory.assign_blocks, Heap.allocate = unshared_blocks, allocate_for_ever
