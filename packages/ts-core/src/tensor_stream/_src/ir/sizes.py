"""Sizes that change from run to run.

Planning works with the numbers of one run, but a `Size` also carries its formula over what the plan has observed.
Comparing one records a guard. Any other use, as in `range(size)`, records the guard that it keeps its exact value. So a
careless use costs another plan, and never gives a wrong result.
"""

from __future__ import annotations

import functools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from ..graph.tensor import Spec
from .guards import Guards, Observed, rounded_up

Terms = dict[tuple["Factor", ...], int]  # a polynomial: the coefficient of each product of factors


class Factor(str):
    """The expression for an observed number, or for a `function` of `operands` that is no polynomial."""

    function: Callable[..., Any]
    operands: tuple[int, ...] = ()
    size: int  # this factor alone


def _arithmetic(function: Callable[[Any, Any], Any], plain: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator and its reflection. With a float, the size is used as a plain number."""

    def method(self: Size, other: Any, is_reflected: bool = False) -> Any:
        if isinstance(other, float | np.floating):
            return plain(other, int(self)) if is_reflected else plain(int(self), other)
        if isinstance(other, Size) and other.guards is self.guards:
            key: Any = other.text
        elif isinstance(other, int | np.integer | Size):
            key = other = int(other)
        else:
            return NotImplemented
        memo, key = self.guards.memo, (plain, is_reflected, self.text, key)
        if key not in memo:
            memo[key] = function(other, self) if is_reflected else function(self, other)
        return memo[key]

    return method, functools.partialmethod(method, is_reflected=True)


def _pinning(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def method(self: Size, other: Any, is_reflected: bool = False) -> Any:
        if not isinstance(other, numbers.Real):
            return NotImplemented
        return function(other, int(self)) if is_reflected else function(int(self), other)

    return method, functools.partialmethod(method, is_reflected=True)


def _comparison(function: Callable[[Any, Any], bool], decide: Callable[[Size, int], bool]) -> Any:
    def method(self: Size, other: Any) -> Any:
        if type(other) is int:
            return decide(self, other)
        if isinstance(other, Size):
            return function(0, 0) if other is self else function(self - other, 0)
        if isinstance(other, int | np.integer):
            return decide(self, int(other))
        return function(int(self), other) if isinstance(other, float | np.floating) else NotImplemented

    return method


def _terms(size: int | Size) -> Terms:
    return size.terms if isinstance(size, Size) else {(): size}


def _guards_of(*sizes: int | Size) -> Guards:
    return next(size.guards for size in sizes if isinstance(size, Size))


def _polynomial(guards: Guards, terms: Terms) -> int:
    """A plain int if no factor is left. Equal polynomials are one object."""
    terms = {factors: count for factors, count in sorted(terms.items(), reverse=True) if count}
    if not any(terms):
        return terms.get((), 0)
    parts = (
        "*".join(factors if count == 1 and factors else (str(count), *factors)) for factors, count in terms.items()
    )
    text = " + ".join(parts)
    if text not in guards.memo:
        guards.memo[text] = Size(guards, terms, text)
    return cast(int, guards.memo[text])


def _sum(a: int, b: int, sign: int = 1) -> int:
    terms = dict(_terms(a))
    for factors, count in _terms(b).items():
        terms[factors] = terms.get(factors, 0) + sign * count
    return _polynomial(_guards_of(a, b), terms)


def _product(a: int, b: int) -> int:
    terms: Terms = {}
    for left, m in _terms(a).items():
        for right, n in _terms(b).items():
            factors = tuple(sorted(left + right))
            terms[factors] = terms.get(factors, 0) + m * n
    return _polynomial(_guards_of(a, b), terms)


def _applied(function: Callable[..., Any], template: str, *operands: int) -> int:
    factor = Factor(template.format(*map(formula_of, operands)))
    factor.function, factor.operands = function, operands
    factor.size = _polynomial(_guards_of(*operands), {(factor,): 1})
    return factor.size


def _exact_quotient(a: int, b: int) -> int | None:
    """`a / b`, if long division of the formulas leaves no remainder."""

    def leading(size: int) -> tuple[tuple[Factor, ...], int]:
        return max(_terms(size).items(), key=lambda term: (len(term[0]), term[0][::-1]))

    guards, (divisors, scale), quotient = _guards_of(a, b), leading(b), 0
    while not same(a, 0):
        factors, count = leading(a)
        left = list(factors)
        for divisor in divisors:
            if divisor not in left:
                return None
            left.remove(divisor)
        if count % scale:
            return None
        part = _polynomial(guards, {tuple(left): count // scale})
        a, quotient = a - part * b, quotient + part
    return quotient


def _quotient(a: int, b: int) -> int:
    if not b:
        raise ZeroDivisionError("a size is divided by zero")
    if isinstance(b, Size):
        exact = _exact_quotient(a, b)
        return _applied(operator.floordiv, "(({})//({}))", a, b) if exact is None else exact
    guards = _guards_of(a)
    whole = _polynomial(guards, {key: n // b for key, n in _terms(a).items() if not (key and n % b)})
    rest = a - whole * b
    return whole + (_applied(operator.floordiv, "(({})//({}))", rest, b) if isinstance(rest, Size) else 0)


def _remainder(a: int, b: int) -> int:
    rest = a - a // b * b
    return _applied(operator.mod, "(({})%({}))", a, b) if isinstance(rest, Size) else rest


class Size:
    """An integer that another run may change. It stands wherever a plan's code says `int`."""

    __slots__ = ("_scaled", "guards", "terms", "text")

    def __init__(self, guards: Guards, terms: Terms, text: str) -> None:
        self.guards, self.terms, self.text = guards, terms, text
        self._scaled: tuple[Size, int, int] | None = None

    @staticmethod
    def observed(guards: Guards, index: int, element: int) -> int:
        """One element of an observation."""
        factor = Factor(f"n[{index}][{element}]")
        factor.function = lambda: guards.observed[index][element]
        factor.size = _polynomial(guards, {(factor,): 1})
        return factor.size

    @property
    def value(self) -> int:
        """In the run in progress. Reading it records no guard."""
        values = self.guards.values
        if self.text not in values:
            values[self.text] = sum(
                count * math.prod(factor.function(*map(current, factor.operands)) for factor in factors)
                for factors, count in self.terms.items()
            )
        return values[self.text]

    def _as_scaled(self) -> tuple[Size, int, int]:
        """This size as `unit * scale + offset`, so that all multiples of one formula share a guard."""
        if self._scaled is None:
            varying = {factors: count for factors, count in self.terms.items() if factors}
            scale = math.gcd(*varying.values()) * (1 if next(iter(varying.values())) > 0 else -1)
            unit = _polynomial(self.guards, {factors: count // scale for factors, count in varying.items()})
            self._scaled = cast(Size, unit), scale, self.terms.get((), 0)
        return self._scaled

    def _is_at_least(self, bound: int) -> bool:
        unit, scale, offset = self._as_scaled()
        holds = unit.value * scale + offset >= bound
        scale, least = (scale, bound - offset) if holds else (-scale, offset - bound + 1)
        if scale > 0:
            self.guards.limit(unit.text, low=-(-least // scale))
        else:
            self.guards.limit(unit.text, high=least // scale)
        return holds

    def _is_equal(self, number: int) -> bool:
        unit, scale, offset = self._as_scaled()
        wanted, rest = divmod(number - offset, scale)
        if rest:
            return False
        if unit.value == wanted:
            self.guards.limit(unit.text, wanted, wanted)
        else:
            self.guards.exclude(unit.text, wanted)
        return unit.value == wanted

    __add__, __radd__ = _arithmetic(_sum, operator.add)
    __sub__, __rsub__ = _arithmetic(functools.partial(_sum, sign=-1), operator.sub)
    __mul__, __rmul__ = _arithmetic(_product, operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(_quotient, operator.floordiv)
    __mod__, __rmod__ = _arithmetic(_remainder, operator.mod)
    __truediv__, __rtruediv__ = _pinning(operator.truediv)
    __pow__, __rpow__ = _pinning(operator.pow)
    __lshift__, __rlshift__ = _pinning(operator.lshift)
    __rshift__, __rrshift__ = _pinning(operator.rshift)
    __and__, __rand__ = _pinning(operator.and_)
    __or__, __ror__ = _pinning(operator.or_)

    __eq__ = _comparison(operator.eq, lambda size, number: size._is_equal(number))
    __ne__ = _comparison(operator.ne, lambda size, number: not size._is_equal(number))
    __ge__ = _comparison(operator.ge, lambda size, number: size._is_at_least(number))
    __gt__ = _comparison(operator.gt, lambda size, number: size._is_at_least(number + 1))
    __le__ = _comparison(operator.le, lambda size, number: not size._is_at_least(number + 1))
    __lt__ = _comparison(operator.lt, lambda size, number: not size._is_at_least(number))

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __bool__(self) -> bool:
        return not self._is_equal(0)

    def __index__(self) -> int:
        self._is_equal(self.value)
        return self.value

    __int__ = __index__

    def __float__(self) -> float:
        return float(int(self))

    def __hash__(self) -> int:
        return hash(int(self))

    def __repr__(self) -> str:
        return repr(int(self))

    def __format__(self, specification: str) -> str:
        return format(int(self), specification)

    def bit_length(self) -> int:
        return int(self).bit_length()


numbers.Integral.register(Size)


def is_open(size: object) -> bool:
    """Whether another run may change it."""
    return isinstance(size, Size)


def current(size: int) -> int:
    """The value in the run in progress, with no guard. A plan may rest on it only for speed."""
    return size.value if isinstance(size, Size) else size


def formula_of(size: int) -> str:
    """Text that two sizes share only if they are equal in every run."""
    return size.text if isinstance(size, Size) else str(size)


def same(a: int, b: int) -> bool:
    """Whether two sizes are equal in every run, and not merely by chance in this one. It records no guard."""
    return a is b or (not isinstance(a, Size) and not isinstance(b, Size) and a == b)


def equal_shapes(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Tuples compare their elements before their lengths, which would guard a batch against the size of a bias."""
    return len(a) == len(b) and a == b


def least_of(a: int, b: int) -> int:
    """Like the next three, it gives a formula, where Python's own function would record a guard."""
    return _applied(min, "min({}, {})", a, b) if is_open(a - b) else min(a, b)


def greatest_of(a: int, b: int) -> int:
    return _applied(max, "max({}, {})", a, b) if is_open(a - b) else max(a, b)


def is_less(a: int, b: int) -> int:
    return _applied(operator.lt, "({} < {})", a, b) if is_open(a - b) else int(a < b)


def power_of_two(size: int) -> int:
    """The least one that is at least `size`."""
    if isinstance(size, Size) and size.text.startswith("rounded_up(") and list(size.terms) == [(size.text,)]:
        return size
    return _applied(rounded_up, "rounded_up({})", size) if is_open(size) else rounded_up(size)


def computed(function: Callable[..., int], *operands: int) -> int:
    """The size that is `function(*operands)` in each run. The function gets plain ints, and must be pure."""
    if not any(map(is_open, operands)):
        return function(*operands)
    functions = _guards_of(*operands).functions
    functions[name := f"f{len(functions)}"] = function
    return _applied(function, f"{name}({'{}, ' * len(operands)})", *operands)


def largest_divisor(size: int) -> int:
    """The greatest int that divides it in every run."""
    return math.gcd(*_terms(size).values())


def guard(*_: bool) -> None:
    """For comparisons that are made only for the guards that they record."""


def settled(shape: Iterable[Any]) -> tuple[int, ...]:
    """A shape whose zeros and ones are plain ints. Emptiness and broadcasting change a plan, so they are guarded."""
    return tuple([int(size) if isinstance(size, Size) and size < 2 else size for size in shape])


def map_sizes(function: Callable[[Any], Any], item: Any) -> Any:
    """An attribute or a shape, with `function(size)` in place of each open size."""
    if isinstance(item, Size):
        return function(item)
    if type(item) is tuple:
        return tuple([part if type(part) is int else map_sizes(function, part) for part in item])
    return Spec(item.dtype, map_sizes(function, item.shape)) if type(item) is Spec else item


def _expression(item: Any, others: list[Any]) -> str:
    """Python for a size or an attribute. What it holds besides integers goes into `others`."""
    if type(item) is tuple:
        return "(" + "".join(f"{_expression(part, others)}, " for part in item) + ")"
    if type(item) is Spec:
        return f"Spec({_expression(item.dtype, others)}, {_expression(item.shape, others)})"
    if type(item) is int or isinstance(item, Size):
        return formula_of(cast(int, item))
    others.append(item)
    return f"others[{len(others) - 1}]"


def open_sizes_in(item: Any) -> list[Size]:
    found: list[Size] = []
    map_sizes(found.append, item)
    return found


class SizeTable:
    """Calling it gives the values of some sizes, or of shapes, in the run in progress. It records no guard.

    The result is the same tuple for as long as none of them changes.
    """

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = tuple(items)
        self._values: tuple[Any, ...] = map_sizes(current, self._items)
        self._guards = next((size.guards for size in open_sizes_in(self._items)), None)
        self._observed = self._guards and self._guards.observed

    @functools.cached_property
    def _evaluate(self) -> Callable[[Observed], tuple[Any, ...]]:
        others: list[Any] = []
        assert self._guards
        return self._guards.compiled(_expression(self._items, others), others=others, Spec=Spec)

    def __call__(self) -> tuple[Any, ...]:
        if self._guards and self._guards.observed is not self._observed:
            observed = self._guards.observed
            values = self._evaluate(observed)
            self._values, self._observed = self._values if values == self._values else values, observed
        return self._values
