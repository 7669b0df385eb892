"""The types of tensors' elements."""

import builtins
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]


class DType:
    """The type of a tensor's elements. There is one instance of each; `as_dtype` finds it."""

    is_complex = is_quantized = False  # there are no such dtypes here
    is_numpy_compatible = True

    def __init__(self, name: str, numpy: npt.DTypeLike, number: int) -> None:
        self.name, self.as_datatype_enum = name, number  # its number in TensorFlow's files
        self.numpy: np.dtype[Any] = np.dtype(numpy)
        self.size = self.numpy.itemsize
        self.is_floating = self.numpy.kind == "f"
        self.is_integer = self.numpy.kind in "iu"
        self.is_unsigned = self.numpy.kind == "u"
        self.is_bool = self.numpy.kind == "b"

    @property
    def as_numpy_dtype(self) -> Any:
        return self.numpy.type

    @property
    def base_dtype(self) -> "DType":
        return self

    real_dtype = base_dtype

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    def _limits(self) -> Any:
        if not (self.is_floating or self.is_integer):
            raise TypeError(f"{self.name} has no least or greatest value")
        return np.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)

    def is_compatible_with(self, other: Any) -> builtins.bool:
        """Whether `other` is a spelling of this dtype."""
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"


float16 = DType("float16", np.float16, 19)
float32 = DType("float32", np.float32, 1)
float64 = DType("float64", np.float64, 2)
int8 = DType("int8", np.int8, 6)
int16 = DType("int16", np.int16, 5)
int32 = DType("int32", np.int32, 3)
int64 = DType("int64", np.int64, 9)
uint8 = DType("uint8", np.uint8, 4)
uint16 = DType("uint16", np.uint16, 17)
uint32 = DType("uint32", np.uint32, 22)
uint64 = DType("uint64", np.uint64, 23)
bool_ = DType("bool", np.bool_, 10)
string = DType("string", object, 7)

FLOATS = frozenset({float16, float32, float64})
SIGNED = frozenset({int8, int16, int32, int64})
UNSIGNED = frozenset({uint8, uint16, uint32, uint64})
INTEGERS = SIGNED | UNSIGNED
NUMBERS = FLOATS | INTEGERS
ALL = NUMBERS | {bool_, string}

_SPELLINGS: dict[Any, DType] = {dtype.name: dtype for dtype in ALL}
_SPELLINGS |= {dtype.numpy: dtype for dtype in ALL}
_SPELLINGS |= {dtype.as_datatype_enum: dtype for dtype in ALL}
_SPELLINGS |= {"half": float16, "float": float32, "double": float64, "int": int32, float: float32, int: int32}


def at_least_float32(dtype: DType) -> DType:
    """The dtype to compute in. float16 has too little range and precision for sums and other intermediate results."""
    return float32 if dtype is float16 else dtype


def as_dtype(value: Any) -> DType:
    """The DType that a name, a number, a NumPy type or a Python type stands for. `float` and `int` are 32-bit."""
    if isinstance(value, DType):
        return value
    if (isinstance(value, str | type | np.dtype) or type(value) is int) and value in _SPELLINGS:
        return _SPELLINGS[value]
    if isinstance(value, np.dtype | type):
        numpy = np.dtype(value)
        if numpy.kind in "OSUT":
            return string
        if numpy.name in _SPELLINGS:
            return _SPELLINGS[numpy.name]
    raise TypeError(f"{value!r} is not a tensor dtype; these are: {', '.join(sorted(dtype.name for dtype in ALL))}")
