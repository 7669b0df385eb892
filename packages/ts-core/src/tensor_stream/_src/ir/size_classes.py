"""Size classes: runs whose open dimensions round up to the same powers of two."""

import math
import operator
from collections.abc import Callable
from typing import Any, Self

from .guards import rounded_up
from .sizes import Factor, Size, greatest_of, is_open, least_of, power_of_two


def _carried(
    function: Callable[[int, int], int], neutral: int, reflected: bool = False
) -> Callable[["OpenSize", Any], Any]:
    def method(self: "OpenSize", other: Any) -> Any:
        if not isinstance(other, int):
            return NotImplemented
        if type(other) is int and other == neutral and not reflected:
            return self
        a, b = (other, self) if reflected else (self, other)
        return OpenSize(function(int(a), int(b)), function(nominal(a), nominal(b)))

    return method


class OpenSize(int):
    """An open size as an evaluator gets it if it compiles for one run's sizes at a time. Arithmetic gives another.

    A compiler that chooses its schedule from `nominal` sizes, and passes open ones as arguments, builds once for a
    whole size class.
    """

    nominal: int

    def __new__(cls, value: int, nominal: int | None = None) -> Self:
        size = super().__new__(cls, value)
        size.nominal = max(rounded_up(value) if nominal is None else nominal, value)
        return size

    def __neg__(self) -> "OpenSize":
        return OpenSize(-int(self), -self.nominal)

    __add__ = __radd__ = _carried(operator.add, 0)
    __mul__ = __rmul__ = _carried(operator.mul, 1)
    __sub__, __rsub__ = _carried(operator.sub, 0), _carried(operator.sub, 0, reflected=True)
    __floordiv__ = _carried(lambda a, b: a // (b or 1), 1)
    __rfloordiv__ = _carried(lambda a, b: a // (b or 1), 1, reflected=True)


def nominal(size: int) -> int:
    """The size to choose a schedule by: the value that it would have if every open dimension were a power of two."""
    if not isinstance(size, Size):
        return size.nominal if isinstance(size, OpenSize) else size
    memo, key = size.guards.memo, (nominal, size.text)
    if key not in memo:
        terms = (count * math.prod(map(_nominal_factor, factors)) for factors, count in size.terms.items())
        memo[key] = sum(terms) if _grows(size) else power_of_two(size)
    return memo[key]


def _grows(size: Any) -> bool:
    """Whether no dimension makes it smaller by growing."""
    return not is_open(size) or all(n > 0 and all(map(_factor_grows, key)) for key, n in size.terms.items() if key)


def _factor_grows(factor: Factor) -> bool:
    if factor.function is operator.floordiv:
        return _grows(factor.operands[0]) and not is_open(factor.operands[1]) and factor.operands[1] > 0
    return not factor.operands or (factor.function in _GROWING and all(map(_grows, factor.operands)))


_GROWING: dict[Any, Callable[..., int]] = {
    operator.floordiv: operator.floordiv,
    min: least_of,
    max: greatest_of,
    rounded_up: power_of_two,
}


def _nominal_factor(factor: Factor) -> int:
    if factor.function is rounded_up or not factor.operands:
        return factor.size if factor.operands else power_of_two(factor.size)
    return _GROWING[factor.function](*map(nominal, factor.operands))
