"""Tensors: the edges of a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from .defaults import Runner, run_in
from .dtypes import Array, DType
from .operators import Operators
from .shapes import Dims, TensorShape, as_dims, describe, merge

if TYPE_CHECKING:
    from .graph import Graph
    from .operation import Operation

# The function behind each operator, by op type. The ops layer fills it.
OPERATOR_FUNCTIONS: dict[str, Callable[..., Tensor]] = {}


class Spec:
    """A dtype and a shape: all that a shape rule sees of an input, and all that it says of an output."""

    __slots__ = ("dtype", "shape")

    def __init__(self, dtype: DType, shape: Dims | None) -> None:
        self.dtype, self.shape = dtype, shape

    def __repr__(self) -> str:
        return f"{self.dtype.name}{describe(self.shape)}"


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
        return self.shape

    def _operate(self, op_type: str, name: str, *operands: Any) -> Tensor:
        return OPERATOR_FUNCTIONS[op_type](*operands, name=name)

    def __bool__(self) -> NoReturn:
        raise TypeError(f"'{self.name}' has no value until it runs, so Python cannot test it; try `is not None`")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"'{self.name}' has no value until it runs, so NumPy cannot use it; get one with Session.run")


class Tensor(TensorLike):
    """One output of an operation. It has a dtype and a static shape, and gets a value when a session runs it."""

    def __init__(self, op: Operation, value_index: int, spec: Spec) -> None:
        self._op, self.value_index, self._spec = op, value_index, spec
        # What is known of the value while building. In a shape, an unknown size is None.
        self._static_value: Array | None = None

    @property
    def _tensor(self) -> Tensor:
        return self

    def set_shape(self, shape: Any) -> None:
        """Add to what is known about the static shape."""
        self._spec = Spec(self.dtype, merge(self._spec.shape, as_dims(shape)))

    def eval(self, feed_dict: Any = None, session: Runner | None = None) -> Any:
        """The value, computed in `session` or the default session."""
        return run_in(session, self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"
