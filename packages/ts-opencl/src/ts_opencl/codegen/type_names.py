"""OpenCL C's names for dtypes. float16 is held as float, and rounded after each operation."""

import functools

from tensor_stream.backend import DType, dtypes

_SIGNED = {1: "char", 2: "short", 4: "int", 8: "long"}

_IN_REGISTERS = {dtypes.float16: "float", dtypes.float32: "float", dtypes.float64: "double", dtypes.bool_: "uchar"}
_IN_REGISTERS |= {dtype: "u" * dtype.is_unsigned + _SIGNED[dtype.size] for dtype in dtypes.INTEGERS}


def suffix(width: int) -> str:
    return "" if width == 1 else str(width)


@functools.cache
def register_type(dtype: DType, width: int = 1) -> str:
    return _IN_REGISTERS[dtype] + suffix(width)


def register_size(dtype: DType) -> int:
    return 4 if dtype is dtypes.float16 else dtype.size


def memory_type(dtype: DType) -> str:
    return "half" if dtype is dtypes.float16 else _IN_REGISTERS[dtype]


def mask_type(dtype: DType, width: int) -> str:
    """The type of a condition that chooses between two values of `dtype`."""
    return _SIGNED[register_size(dtype)] + suffix(width)


def bytes_in(c_type: str) -> int:
    """The size of a scalar type."""
    return next(register_size(dtype) for dtype, name in _IN_REGISTERS.items() if name == c_type)
