"""Arithmetic on sizes that may be open. Its answers follow from their formulas, and not from the luck of one run."""

import math
from collections.abc import Iterable

from tensor_stream.backend import nominal, sizes

current, formula_of, is_open, same = sizes.current, sizes.formula_of, sizes.is_open, sizes.same

_SLACK = 16  # how far a size may outgrow a choice that was made for speed alone


def ceil_div(a: int, b: int) -> int:
    return (a + (b - 1)) // b


def power_of_two(size: int) -> int:
    """The least one that is at least the size's nominal value."""
    return sizes.power_of_two(nominal(size))


def is_large(size: int, threshold: int) -> bool:
    """For a choice that changes only the speed. Code for a large size then serves smaller ones too."""
    return current(nominal(size)) >= threshold or size >= _SLACK * threshold


def divides(a: int, b: int) -> bool:
    """Whether `a` divides `b` in every run."""
    return same(b % a, 0)


def lanes_within(most: int, *lengths: int) -> int:
    """The widest vector, up to a power of two, that divides all of `lengths` in every run."""
    return math.gcd(most, *map(sizes.largest_divisor, lengths))


def common_run(lengths: Iterable[int]) -> int:
    """The longest stretch that divides all of `lengths`."""
    found = list(lengths)
    shortest = min(found, key=current)
    return shortest if all(divides(shortest, each) for each in found) else math.gcd(*map(sizes.largest_divisor, found))


def contiguous_strides(shape: tuple[int, ...]) -> list[int]:
    strides = [1] * len(shape)
    for axis in reversed(range(len(shape) - 1)):
        strides[axis] = strides[axis + 1] * shape[axis + 1]
    return strides
