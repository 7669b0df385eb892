"""OpenCL C's names for dtypes. A half type is stored as its bits, and held as float."""

import functools

from tensor_stream.backend import DType, dtypes

_SIGNED = {1: "char", 2: "short", 4: "int", 8: "long"}

_IN_REGISTERS = dict.fromkeys(dtypes.FLOATS, "float") | {dtypes.float64: "double", dtypes.bool_: "uchar"}
_IN_REGISTERS |= {dtype: "u" * dtype.is_unsigned + _SIGNED[dtype.size] for dtype in dtypes.INTEGERS}


def suffix(width: int) -> str:
    return "" if width == 1 else str(width)


@functools.cache
def register_type(dtype: DType, width: int = 1) -> str:
    return _IN_REGISTERS[dtype] + suffix(width)


def register_size(dtype: DType) -> int:
    return 4 if dtype in dtypes.HALVES else dtype.size


def memory_type(dtype: DType, width: int = 1) -> str:
    return register_type(dtypes.uint16 if dtype in dtypes.HALVES else dtype, width)


def mask_type(dtype: DType, width: int) -> str:
    """The type of a condition that chooses between two values of `dtype`."""
    return _SIGNED[register_size(dtype)] + suffix(width)


def bytes_in(c_type: str) -> int:
    """The size of a scalar type."""
    return next(register_size(dtype) for dtype, name in _IN_REGISTERS.items() if name == c_type)
