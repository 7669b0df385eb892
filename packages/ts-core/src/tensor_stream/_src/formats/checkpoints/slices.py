"""The slices in which TensorFlow saves a partitioned variable, and the keys under which its tables hold them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...graph.dtypes import Array, DType

Extents: TypeAlias = list[tuple[int, int]]  # a start and a length for each axis

_WHOLE_AXIS = -1


def extents_of(message: Any) -> Extents:
    """Those of a TensorSliceProto."""
    return [(axis.start, axis.length if axis.HasField("length") else _WHOLE_AXIS) for axis in message.extent]


def slice_key(name: str, extents: Extents) -> bytes:
    """A zero, the name, the rank and the extents, each in a code whose bytes sort as its values do."""
    escaped = b"\0\xff".join(part.replace(b"\xff", b"\xff\0") for part in name.encode().split(b"\0"))
    rank = len(extents).to_bytes((len(extents).bit_length() + 7) // 8, "big")
    return b"\0%b\0\1%c%b" % (escaped, len(rank), rank) + b"".join(_signed(x) for extent in extents for x in extent)


def _signed(number: int) -> bytes:
    """Two's complement, with as many leading bits flipped as it has bytes."""
    size = max(number, ~number).bit_length() // 7 + 1
    return int(number % 256**size ^ (2**size - 1) << 7 * size).to_bytes(size, "big")


def assembled(
    dtype: DType, shape: tuple[int, ...], slices: Sequence[Extents], read: Callable[[Extents, tuple[int, ...]], Array]
) -> Array:
    """The whole value. `read` takes a slice and its shape. ValueError unless the slices cover the value just once."""
    regions = [_region(extents, shape) for extents in slices]
    shapes = [tuple(axis.stop - axis.start for axis in region) for region in regions]
    if sum(map(math.prod, shapes)) != math.prod(shape):
        raise ValueError("its slices do not add up to its shape, so a part was not saved or a shard is missing")
    parts = list(map(read, slices, shapes))  # first, since only they show that a declared shape is real
    if len(parts) == 1:
        return parts[0]
    whole, is_set = np.empty(shape, dtype.numpy), np.zeros(shape, bool)
    for region, part in zip(regions, parts):
        whole[region], is_set[region] = part, True
    if not is_set.all():
        raise ValueError("its slices overlap")
    return whole


def _region(extents: Extents, shape: tuple[int, ...]) -> tuple[slice, ...]:
    region = tuple(
        slice(0, size) if length == _WHOLE_AXIS else slice(start, start + length)
        for (start, length), size in zip(extents, shape, strict=True)
    )
    if not all(0 <= axis.start <= axis.stop <= size for axis, size in zip(region, shape)):
        raise ValueError("a slice lies outside it")
    return region
