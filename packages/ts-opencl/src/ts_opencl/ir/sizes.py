"""Arithmetic on sizes that gives the same answers throughout a size class."""

import math
from collections.abc import Iterable

from tensor_stream.backend import OpenSize, nominal


def ceil_div(a: int, b: int) -> int:
    return (a + (b - 1)) // b


def power_of_two(size: int) -> int:
    """The least one that is at least the size's nominal value."""
    return 1 << (nominal(size) - 1).bit_length()


def is_open(size: int) -> bool:
    return isinstance(size, OpenSize)


def divides(a: int, b: int) -> bool:
    """Whether `a` divides `b` nominally too, and so not merely by the luck of one batch size."""
    return b % a == 0 and nominal(b) % nominal(a) == 0


def multiples_of_four(*sizes: int) -> bool:
    return all(not is_open(size) and size % 4 == 0 for size in sizes)


def common_run(sizes: Iterable[int]) -> int:
    """The longest stretch that divides all of `sizes`."""
    found = list(sizes)
    shortest = min(found)
    return shortest if all(divides(shortest, size) for size in found) else math.gcd(*found)


def contiguous_strides(shape: tuple[int, ...]) -> list[int]:
    strides = [1] * len(shape)
    for axis in reversed(range(len(shape) - 1)):
        strides[axis] = strides[axis + 1] * shape[axis + 1]
    return strides
