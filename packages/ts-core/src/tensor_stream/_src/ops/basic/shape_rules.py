"""Pieces that many shape rules share."""

import math
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np

from ...graph.dtypes import DType
from ...graph.shapes import Dims, describe
from ...graph.tensor import Spec
from ...ir.sizes import equal_shapes


def common_dtype(*specs: Spec) -> DType:
    for spec in specs:
        if spec.dtype is not specs[0].dtype:
            raise TypeError(f"the dtypes {specs[0].dtype.name} and {spec.dtype.name} differ; convert one with tf.cast")
    return specs[0].dtype


def broadcast(a: Dims | None, b: Dims | None) -> Dims | None:
    """The shape that two shapes broadcast to."""
    if a is None or b is None:
        return None
    if equal_shapes(a, b) or not b:
        return a
    sizes = []
    for m, n in zip_longest(reversed(a), reversed(b), fillvalue=1):
        if m != n and m not in (1, None) and n not in (1, None):
            raise ValueError(f"shapes {describe(a)} and {describe(b)} cannot be broadcast together")
        sizes.append(n if m == 1 or (m is None and n != 1) else m)
    return tuple(reversed(sizes))


def with_rank(spec: Spec, rank: int, what: str) -> Dims:
    """The shape of an input that must have this rank."""
    if spec.shape is not None and len(spec.shape) != rank:
        raise ValueError(f"{what} must have rank {rank}, but has shape {describe(spec.shape)}")
    return (None,) * rank if spec.shape is None else spec.shape


def axis_of(axis: Any, rank: int) -> int:
    """An axis counted from the front."""
    axis = axis[()] if isinstance(axis, np.ndarray) else axis
    if not isinstance(axis, Integral):
        raise ValueError(f"an axis must be one integer, not {axis}")
    if not -rank <= int(axis) < rank:
        raise ValueError(f"axis {axis} is out of range for rank {rank}")
    return int(axis) % rank


def either(**spellings: Any) -> Any:
    """The value of an argument that goes by several names, or None if it was not given."""
    given = {name: value for name, value in spellings.items() if value is not None}
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} are names for one argument; give only one")
    return next(iter(given.values()), None)


def as_sizes(shape: Any) -> Dims | None:
    """A shape that was given as a tensor."""
    if shape is None:
        return None
    if not isinstance(shape, tuple) or any(isinstance(size, tuple) for size in shape):
        raise ValueError(f"a shape must be a vector, not {shape}")
    if any(size is not None and size < 0 for size in shape):
        raise ValueError(f"the shape {describe(shape)} has a negative size")
    return shape


def element_count(dims: Dims | None) -> int | None:
    sizes = [size for size in dims or () if size is not None]
    return math.prod(sizes) if dims is not None and len(sizes) == len(dims) else None
