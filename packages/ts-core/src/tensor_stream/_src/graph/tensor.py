"""Tensors: the edges of a graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .defaults import Runner, run_in
from .dtypes import Array, DType
from .operators import Operators
from .shapes import Dims, TensorShape, as_dims, describe, merge

if TYPE_CHECKING:
    from .graph import Graph
    from .operation import Operation

# The function behind each of Python's operators and each implicit conversion. The ops register them.
OPERATOR_FUNCTIONS: dict[str, Callable[..., Any]] = {}


class Spec:
    """A dtype and a shape: all that a shape rule sees of an input, and all that it says of an output."""

    __slots__ = ("dtype", "shape")

    def __init__(self, dtype: DType, shape: Dims | None) -> None:
        self.dtype, self.shape = dtype, shape

    def __repr__(self) -> str:
        return f"{self.dtype.name}{describe(self.shape)}"


def unwrapped(value: Any) -> Any:
    """What another library's object stands for here, if it has TensorFlow's method `__tf_tensor__`."""
    return value.__tf_tensor__() if hasattr(type(value), "__tf_tensor__") else value


class TensorLike(Operators["Tensor"]):
    """What tensors and variables share. Each stands for one tensor of the graph."""

    @property
    def _tensor(self) -> Tensor:
        raise NotImplementedError

    def _read(self) -> Tensor:
        """The tensor that an operation built now takes as its input."""
        return self._tensor

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self._tensor.value_index}"

    @property
    def op(self) -> Operation:
        return self._tensor._op

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def device(self) -> str:
        return self.op.device

    @property
    def dtype(self) -> DType:
        return self._tensor._spec.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._tensor._spec.shape)

    def get_shape(self) -> TensorShape:
        """The static shape, which `shape` also gives."""
        return self.shape

    def _operate(self, op_type: str, name: str, *operands: Any) -> Tensor:
        result: Tensor = OPERATOR_FUNCTIONS[op_type](*operands, name=name)
        return result

    def __getitem__(self, key: Any) -> Tensor:
        """NumPy's indexing by integers, slices, None and `...`, or by one mask. Scalar tensors serve as integers."""
        return self._operate("StridedSlice", "strided_slice", self, key)

    def __iter__(self) -> Iterator[Tensor]:
        dims = self._tensor._spec.shape
        if not dims or dims[0] is None:
            raise TypeError(f"cannot iterate over '{self.name}', whose shape is {self.shape}")
        return (self[index] for index in range(dims[0]))

    def dot(self, other: Any) -> Tensor:
        """The matrix product."""
        return self._operate("MatMul", "MatMul", self, other)

    def to_math(self) -> str:
        """The expression that computes this tensor, as a formula."""
        from .formulas import to_math

        return to_math(self)

    def numpy(self) -> Any:
        """The value, under eager execution."""
        if self.graph._eager is None:
            raise TypeError(f"'{self.name}' has no value until it runs; get one with Session.run")
        value = self.graph._eager.value_of(self._tensor)
        return value if value.ndim else value[()]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.numpy(), dtype)


class Tensor(TensorLike):
    """One output of an operation. It has a dtype and a static shape, and gets a value when a session runs it."""

    def __init__(self, op: Operation, value_index: int, spec: Spec) -> None:
        self._op, self.value_index, self._spec = op, value_index, spec
        # What is known of the value while building. In a shape, an unknown size is None.
        self._known_value: Array | None = None
        self._is_relied_on = False  # whether the graph would be wrong if another value were fed
        self._stands_for: Tensor | None = None  # the variable whose reads all give this tensor, if it is fed
        self._breakpoints: tuple[Callable[..., object], ...] = ()

    @property
    def _tensor(self) -> Tensor:
        return self

    @property
    def _static_value(self) -> Array | None:
        """What is known of the value, to build on. From now on, it and its sources cannot be fed other values."""
        pending = [self]
        while pending:
            tensor = pending.pop()
            if tensor._known_value is not None and not tensor._is_relied_on:
                tensor._is_relied_on = True
                pending += tensor.op.inputs if tensor.op.type != "Shape" else ()
        return self._known_value

    def set_shape(self, shape: Any) -> None:
        """Add to what is known about the static shape."""
        self._spec = Spec(self.dtype, merge(self._spec.shape, as_dims(shape)))

    def eval(self, feed_dict: Any = None, session: Runner | None = None) -> Any:
        """The value, computed in `session` or the default session."""
        return self.numpy() if self.graph._eager and not feed_dict else run_in(session, self, feed_dict)

    def consumers(self) -> list[Operation]:
        """The operations that take this tensor as an input."""
        return [op for op in self.graph.get_operations() if self in op.inputs]

    def breakpoint(self, callback: Callable[[Operation, list[Any], Any], object]) -> Self:
        """Call `callback(op, input_values, value)` whenever a run computes this tensor."""
        self._breakpoints += (callback,)
        self.graph._revision += 1
        return self

    def __str__(self) -> str:
        if self.graph._eager:
            return f"tf.Tensor({self.numpy()}, shape={self.shape}, dtype={self.dtype.name})"
        shape = "" if self._spec.shape is None else f", shape={self.shape}"
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name}{self.device and ", device="}{self.device})'

    def __repr__(self) -> str:
        value = f" numpy={self.numpy()!r}" if self.graph._eager else ""
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}{value}>"
