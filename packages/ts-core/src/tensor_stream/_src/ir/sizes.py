"""Sizes that the graph left open, and a run has settled."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Self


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
    """A concrete size that another run may change, such as the batch. Arithmetic on it gives another OpenSize.

    `nominal` is the value that it would have if every open dimension were rounded up to a power of two. Runs with
    the same nominal sizes are one size class: a compiler that chooses its schedule from nominal sizes, and passes
    open ones as arguments, builds once for all of them.
    """

    nominal: int

    def __new__(cls, value: int, nominal: int | None = None) -> Self:
        size = super().__new__(cls, value)
        if nominal is None:
            nominal = 1 << (value - 1).bit_length() if value > 1 else value
        size.nominal = max(nominal, value)
        return size

    def __neg__(self) -> "OpenSize":
        return OpenSize(-int(self), -self.nominal)

    __add__ = __radd__ = _carried(operator.add, 0)
    __mul__ = __rmul__ = _carried(operator.mul, 1)
    __sub__, __rsub__ = _carried(operator.sub, 0), _carried(operator.sub, 0, reflected=True)
    __floordiv__ = _carried(lambda a, b: a // (b or 1), 1)
    __rfloordiv__ = _carried(lambda a, b: a // (b or 1), 1, reflected=True)


def nominal(size: int) -> int:
    """The size to choose a schedule by: a static size itself, or an open one's size class."""
    return size.nominal if isinstance(size, OpenSize) else size


def open_like(size: int, *sources: object) -> int:
    """A size that was worked out from `sources` by other means than arithmetic: open if any of them is."""
    return OpenSize(size) if any(isinstance(source, OpenSize) for source in sources) else size


def opened(sizes: Sequence[int], static: Sequence[int | None] | None) -> tuple[int, ...]:
    """Mark the sizes that the graph did not know."""
    return tuple(OpenSize(size) if static is None or static[at] is None else size for at, size in enumerate(sizes))
