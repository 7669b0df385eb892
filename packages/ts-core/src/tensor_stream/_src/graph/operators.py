"""Python's operators, for everything that stands for a tensor."""

from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Operators(Generic[Result]):
    """Each operator names an op type, and the name that TensorFlow gives the op. `==` stays identity."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `ndarray + tensor` reaches __radd__

    def _operate(self, op_type: str, name: str, *operands: Any) -> Result:
        raise NotImplementedError

    def __add__(self, other: Any) -> Result:
        return self._operate("AddV2", "add", self, other)

    def __radd__(self, other: Any) -> Result:
        return self._operate("AddV2", "add", other, self)

    def __sub__(self, other: Any) -> Result:
        return self._operate("Sub", "sub", self, other)

    def __rsub__(self, other: Any) -> Result:
        return self._operate("Sub", "sub", other, self)

    def __mul__(self, other: Any) -> Result:
        return self._operate("Mul", "mul", self, other)

    def __rmul__(self, other: Any) -> Result:
        return self._operate("Mul", "mul", other, self)

    def __truediv__(self, other: Any) -> Result:
        return self._operate("RealDiv", "truediv", self, other)

    def __rtruediv__(self, other: Any) -> Result:
        return self._operate("RealDiv", "truediv", other, self)

    def __floordiv__(self, other: Any) -> Result:
        return self._operate("FloorDiv", "floordiv", self, other)

    def __rfloordiv__(self, other: Any) -> Result:
        return self._operate("FloorDiv", "floordiv", other, self)

    def __mod__(self, other: Any) -> Result:
        return self._operate("FloorMod", "mod", self, other)

    def __rmod__(self, other: Any) -> Result:
        return self._operate("FloorMod", "mod", other, self)

    def __pow__(self, other: Any) -> Result:
        return self._operate("Pow", "pow", self, other)

    def __rpow__(self, other: Any) -> Result:
        return self._operate("Pow", "pow", other, self)

    def __matmul__(self, other: Any) -> Result:
        return self._operate("MatMul", "matmul", self, other)

    def __rmatmul__(self, other: Any) -> Result:
        return self._operate("MatMul", "matmul", other, self)

    def __and__(self, other: Any) -> Result:
        return self._operate("LogicalAnd", "and", self, other)

    def __or__(self, other: Any) -> Result:
        return self._operate("LogicalOr", "or", self, other)

    def __rand__(self, other: Any) -> Result:
        return self._operate("LogicalAnd", "and", other, self)

    def __ror__(self, other: Any) -> Result:
        return self._operate("LogicalOr", "or", other, self)

    def __xor__(self, other: Any) -> Result:
        return self._operate("LogicalXor", "xor", self, other)

    def __rxor__(self, other: Any) -> Result:
        return self._operate("LogicalXor", "xor", other, self)

    def __lt__(self, other: Any) -> Result:
        return self._operate("Less", "Less", self, other)

    def __le__(self, other: Any) -> Result:
        return self._operate("LessEqual", "LessEqual", self, other)

    def __gt__(self, other: Any) -> Result:
        return self._operate("Greater", "Greater", self, other)

    def __ge__(self, other: Any) -> Result:
        return self._operate("GreaterEqual", "GreaterEqual", self, other)

    def __neg__(self) -> Result:
        return self._operate("Neg", "Neg", self)

    def __abs__(self) -> Result:
        return self._operate("Abs", "Abs", self)

    def __invert__(self) -> Result:
        return self._operate("LogicalNot", "LogicalNot", self)
