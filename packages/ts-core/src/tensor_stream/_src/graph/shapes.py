"""Static shapes: what is known about a tensor's sizes before it runs."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, overload

from ..namespaces import upper_layer

Dims: TypeAlias = tuple[int | None, ...]


def describe(dims: Dims | None) -> str:
    """A shape as messages show it: `(?, 3)`."""
    if dims is None:
        return "<unknown>"
    return "(" + ", ".join("?" if size is None else str(size) for size in dims) + ("," * (len(dims) == 1)) + ")"


def compatible(a: Dims | None, b: Dims | None) -> bool:
    if a is None or b is None:
        return True
    for m, n in zip(a, b):  # each feed comes here, and `all` would take three times as long
        if m is not None and n is not None and m != n:
            return False
    return len(a) == len(b)


def merge(a: Dims | None, b: Dims | None) -> Dims | None:
    """All that two descriptions of one shape say together."""
    if a is None or b is None:
        return b if a is None else a
    if not compatible(a, b):
        raise ValueError(f"shapes {describe(a)} and {describe(b)} must be equal")
    return tuple(n if m is None else m for m, n in zip(a, b))


def _as_size(value: Any) -> int | None:
    if value is None or isinstance(value, Dimension):
        return None if value is None else value.value
    size = operator.index(value)
    if size < 0:
        raise ValueError(f"a dimension cannot be negative, but this one is {size}")
    return size


def _lifted(function: Callable[[int, int], Any], reflected: bool = False) -> Callable[["Dimension", Any], Any]:
    """An operator of Dimension whose result is unknown when either operand is."""

    def method(self: "Dimension", other: Any) -> Any:
        other = other.value if isinstance(other, Dimension) else other
        if other is not None and not hasattr(other, "__index__"):
            return NotImplemented
        if self.value is None or other is None:
            return Dimension(None) if type(function(1, 1)) is int else None
        result = function(int(other), self.value) if reflected else function(self.value, int(other))
        return Dimension(result) if type(result) is int else result

    return method


class Dimension:
    """One size of a static shape; `value` is None when it is unknown."""

    def __init__(self, value: Any) -> None:
        self.value: int | None = _as_size(value)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("this dimension is unknown until the graph runs; use tf.shape to get it as a tensor")
        return self.value

    __int__ = __index__
    __add__ = __radd__ = _lifted(operator.add)
    __mul__ = __rmul__ = _lifted(operator.mul)
    __sub__, __rsub__ = _lifted(operator.sub), _lifted(operator.sub, reflected=True)
    __floordiv__, __rfloordiv__ = _lifted(operator.floordiv), _lifted(operator.floordiv, reflected=True)
    __mod__, __rmod__ = _lifted(operator.mod), _lifted(operator.mod, reflected=True)
    __eq__, __ne__ = _lifted(operator.eq), _lifted(operator.ne)
    __lt__, __le__ = _lifted(operator.lt), _lifted(operator.le)
    __gt__, __ge__ = _lifted(operator.gt), _lifted(operator.ge)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)


def as_dims(shape: Any) -> Dims | None:
    if shape is None or isinstance(shape, TensorShape):
        return None if shape is None else shape._dims
    if hasattr(shape, "unknown_rank"):  # a TensorShapeProto
        return None if shape.unknown_rank else tuple(None if dim.size < 0 else dim.size for dim in shape.dim)
    return tuple(map(_as_size, shape if hasattr(shape, "__iter__") else [shape]))


class TensorShape:
    """A shape in which any size, or the rank itself, may be unknown."""

    def __init__(self, dims: Any) -> None:
        self._dims: Dims | None = as_dims(dims)

    @property
    def ndims(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    rank = ndims

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self._dims is None else list(self)

    def as_list(self) -> list[int | None]:
        """The sizes, with None for each unknown one."""
        if self._dims is None:
            raise ValueError("the rank of this shape is unknown")
        return list(self._dims)

    def as_proto(self) -> Any:
        """The shape as graph files hold it."""
        return upper_layer("_src.formats.graphdef.attributes:shape_proto")(self._dims)

    def is_fully_defined(self) -> bool:
        """Whether every size is known."""
        return self._dims is not None and None not in self._dims

    def num_elements(self) -> int | None:
        """The product of the sizes, or None if one is unknown."""
        return math.prod(map(int, self)) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        """Whether one tensor could have both shapes."""
        return compatible(self._dims, as_dims(other))

    def merge_with(self, other: Any) -> "TensorShape":
        """All that both shapes say; ValueError if they disagree."""
        return TensorShape(merge(self._dims, as_dims(other)))

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raise ValueError unless one tensor could have both shapes."""
        self.merge_with(other)

    def assert_is_fully_defined(self) -> None:
        """Raise ValueError unless every size is known."""
        if not self.is_fully_defined():
            raise ValueError(f"the shape {self} is not fully known")

    def with_rank(self, rank: int) -> "TensorShape":
        """This shape, known to have that rank; ValueError if it has another."""
        return self.merge_with([None] * rank)

    def assert_has_rank(self, rank: int) -> None:
        """Raise ValueError if the rank is known to be another."""
        self.with_rank(rank)

    def with_rank_at_least(self, rank: int) -> "TensorShape":
        """This shape; ValueError if its rank is known to be less."""
        if self._dims is not None and len(self._dims) < rank:
            raise ValueError(f"the shape {self} has fewer than {rank} dimensions")
        return self

    def concatenate(self, other: Any) -> "TensorShape":
        """These dimensions followed by those of `other`."""
        rest = as_dims(other)
        return TensorShape(None if self._dims is None or rest is None else self._dims + rest)

    @overload
    def __getitem__(self, key: int) -> Dimension: ...
    @overload
    def __getitem__(self, key: slice) -> "TensorShape": ...
    def __getitem__(self, key: int | slice) -> "Dimension | TensorShape":
        found = None if self._dims is None else self._dims[key]
        return TensorShape(found) if isinstance(key, slice) else Dimension(found)

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    __add__ = concatenate

    def __radd__(self, other: Any) -> "TensorShape":
        return TensorShape(other).concatenate(self)

    def __bool__(self) -> bool:
        return self._dims is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == as_dims(other)
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        return describe(self._dims)
