"""What a plan has assumed about the run that it was made for. It serves every run for which those guards hold."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

Observed = list[Any]  # what a plan has looked at, such as the shapes of its feeds. Formulas call it `n`.


def rounded_up(number: int) -> int:
    """To a power of two."""
    return 1 << (number - 1).bit_length() if number > 1 else number


@dataclass
class _Range:
    low: float = -math.inf
    high: float = math.inf
    excluded: set[int] = field(default_factory=set)

    def conditions(self, formula: str) -> Iterable[str]:
        low, high = f"{self.low} <= " * (self.low > -math.inf), f" <= {self.high}" * (self.high < math.inf)
        if low or high:
            yield f"{low}{formula}{high}"
        yield from (f"{formula} != {each}" for each in self.excluded if self.low <= each <= self.high)


class Guards:
    """Formulas and conditions are kept as Python expressions, so that one call tests them all."""

    def __init__(self) -> None:
        self.observed: Observed = []  # by the run in progress, or else by the latest
        self.values: dict[str, int] = {}  # of the formulas that were evaluated for it
        self.memo: dict[Any, Any] = {}  # of arithmetic
        self.functions: dict[str, Callable[..., Any]] = {"rounded_up": rounded_up}  # that formulas call
        self._expected: dict[str, Any] = {}
        self._ranges: dict[str, _Range] = {}
        self._test: Callable[[Observed], Any] | None = None

    def expect(self, expression: str, value: Any) -> None:
        self._expected[expression], self._test = value, None

    def limit(self, formula: str, low: float = -math.inf, high: float = math.inf) -> None:
        known = self._ranges.get(formula) or self._ranges.setdefault(formula, _Range())
        if low > known.low or high < known.high:
            known.low, known.high, self._test = max(low, known.low), min(high, known.high), None

    def exclude(self, formula: str, value: int) -> None:
        known = self._ranges.get(formula) or self._ranges.setdefault(formula, _Range())
        if known.low <= value <= known.high and value not in known.excluded:
            known.excluded.add(value)
            self._test = None

    @property
    def test(self) -> Callable[[Observed], Any]:
        """Whether the guards so far hold. On observations of another kind, it may raise instead."""
        if self._test is None:
            conditions = [f"{expression} == expected[{at}]" for at, expression in enumerate(self._expected)]
            conditions += (each for formula, known in self._ranges.items() for each in known.conditions(formula))
            self._test = self.compiled(" and ".join(conditions) or "True", expected=list(self._expected.values()))
        return self._test

    def bind(self, observed: Observed) -> None:
        """From now on, sizes have the values that follow from these observations."""
        if observed is not self.observed:
            self.observed, self.values = observed, {}

    def compiled(self, expression: str, **names: Any) -> Callable[[Observed], Any]:
        """Expressions are made of numbers and operators alone, never of a program's own text."""
        function: Callable[[Observed], Any] = eval(f"lambda n: {expression}", self.functions | names)
        return function
