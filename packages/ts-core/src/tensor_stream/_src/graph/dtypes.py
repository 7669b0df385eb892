"""The types of tensors' elements."""

import builtins
from functools import cached_property
from typing import Any, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from ..namespaces import missing

Array: TypeAlias = npt.NDArray[Any]


class DType:
    """The type of a tensor's elements. There is one instance of each; `as_dtype` finds it."""

    is_complex = is_quantized = False  # there are no such dtypes here
    is_numpy_compatible = True

    def __init__(self, name: str, code: str, number: int) -> None:
        """`code` is a kind and a size in bytes, as NumPy writes them. `number` stands for it in TensorFlow's files."""
        self.name, self.as_datatype_enum = name, number
        kind, self.size = code[0], int(code[1:])
        self.is_floating = kind == "f"
        self.is_integer = kind in "iu"
        self.is_unsigned = kind == "u"
        self.is_bool = kind == "b"

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self is bfloat16:
            import ml_dtypes  # on first use, as it can take longer to load than all of this library

            return cast(np.dtype[Any], np.dtype(ml_dtypes.bfloat16))
        return np.dtype(object if self is string else self.name)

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
        return finfo(self) if self.is_floating else np.iinfo(self.numpy)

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


bfloat16 = DType("bfloat16", "f2", 14)
float16 = DType("float16", "f2", 19)
float32 = DType("float32", "f4", 1)
float64 = DType("float64", "f8", 2)
int8 = DType("int8", "i1", 6)
int16 = DType("int16", "i2", 5)
int32 = DType("int32", "i4", 3)
int64 = DType("int64", "i8", 9)
uint8 = DType("uint8", "u1", 4)
uint16 = DType("uint16", "u2", 17)
uint32 = DType("uint32", "u4", 22)
uint64 = DType("uint64", "u8", 23)
bool_ = DType("bool", "b1", 10)
string = DType("string", "O8", 7)

HALVES = frozenset({bfloat16, float16})
FLOATS = HALVES | {float32, float64}
SIGNED = frozenset({int8, int16, int32, int64})
UNSIGNED = frozenset({uint8, uint16, uint32, uint64})
INTEGERS = SIGNED | UNSIGNED
NUMBERS = FLOATS | INTEGERS
ALL = NUMBERS | {bool_, string}

_SPELLINGS: dict[Any, DType] = {dtype.name: dtype for dtype in ALL}
_SPELLINGS |= {dtype.numpy: dtype for dtype in ALL - {bfloat16}}
_SPELLINGS |= {dtype.as_datatype_enum: dtype for dtype in ALL}
_SPELLINGS |= {"half": float16, "float": float32, "double": float64, "int": int32, float: float32, int: int32}


def at_least_float32(dtype: DType) -> DType:
    """The dtype to compute in. The half types are too coarse for sums and other intermediate results."""
    return float32 if dtype in HALVES else dtype


def kind_of(numpy: np.dtype[Any]) -> str:
    """A NumPy dtype's `kind`, but "f" for bfloat16 too, which NumPy does not know for a float."""
    return "f" if numpy.type.__name__ == "bfloat16" else numpy.kind


def finfo(dtype: Any) -> Any:
    """`numpy.finfo` for any spelling of a float dtype, and for bfloat16 too."""
    if (dtype := as_dtype(dtype)) is bfloat16:
        import ml_dtypes

        return ml_dtypes.finfo(dtype.numpy)  # type: ignore[no-untyped-call]
    return np.finfo(dtype.numpy)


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
    if isinstance(value, str | type | np.dtype) and "complex" in str(value):
        raise TypeError(missing("complex64" if "64" in str(value) else "complex128"))
    raise TypeError(f"{value!r} is not a tensor dtype; these are: {', '.join(sorted(dtype.name for dtype in ALL))}")
