"""Python and NumPy values as arrays of a tensor dtype."""

import reprlib
from typing import Any

import numpy as np

from ..namespaces import missing
from . import dtypes
from .dtypes import Array, DType, as_dtype, kind_of
from .shapes import Dimension, TensorShape


def as_strings(value: Any) -> Array:
    """An array of bytes objects, which is how string tensors hold their values. Text is encoded as UTF-8."""
    array = np.array(value, dtype=object)
    for index, item in np.ndenumerate(array):
        if not isinstance(item, str | bytes):
            raise TypeError(f"expected strings, but got {reprlib.repr(item)}")
        array[index] = item.encode() if isinstance(item, str) else bytes(item)
    return array


def as_array(value: Any, dtype: DType | None = None) -> Array:
    """A new array for a constant. Python's numbers are 32-bit where they fit; NumPy's keep their dtype."""
    if value is None:
        raise ValueError("None cannot be a tensor's value")
    if isinstance(value, np.ndarray | np.generic) and kind_of(value.dtype) in "biuf" and dtype is not dtypes.string:
        return np.array(value, (dtype or as_dtype(value.dtype)).numpy, order="C")
    plain = _without_dimensions(value)
    array = np.array(plain)
    if dtype is dtypes.string or (dtype is None and array.dtype.kind in "SUT"):
        return as_strings(plain)
    if dtype is None and array.dtype.kind == "O" and all(isinstance(item, str | bytes) for item in array.flat):
        return as_strings(plain)
    if array.dtype.kind == "c":
        raise TypeError(missing(array.dtype.name))
    if kind_of(array.dtype) not in "biuf":
        raise TypeError(f"{reprlib.repr(value)} cannot be converted to a {dtype.name if dtype else 'numeric'} tensor")
    if dtype is None:
        dtype = dtypes.int32 if isinstance(value, TensorShape) and not array.size else _default_dtype(array)
    elif array.size and kind_of(array.dtype) not in ("b" if dtype.is_bool else "iu" if dtype.is_integer else "biuf"):
        raise TypeError(f"expected {dtype.name}, but got {reprlib.repr(value)}")
    elif isinstance(value, TensorShape | Dimension) and dtype.is_integer and array.max(initial=0) > dtype.max:
        raise ValueError(f"the shape {value} has a size that is too large for {dtype.name}")
    with np.errstate(over="ignore"):
        return array.astype(dtype.numpy)


def _without_dimensions(value: Any) -> Any:
    if isinstance(value, Dimension):
        return int(value)
    if isinstance(value, list | tuple | TensorShape):
        return [item if type(item) in (int, float) else _without_dimensions(item) for item in value]
    return value


def _default_dtype(array: Array) -> DType:
    if array.dtype == np.float64:
        return dtypes.float32
    if array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
        return dtypes.int32
    return as_dtype(array.dtype)
