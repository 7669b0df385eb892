"""The tensor that Keras sees: an array on a device or, within a trace, a node of a graph."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from keras.src import backend

import tensor_stream as tf
from tensor_stream.extend import Array, dtypes

if TYPE_CHECKING:
    from .tracing import Trace

_KNOW_OPEN_SIZES = ("keras.", "keras_tensorstream.", "tensor_stream.")  # the packages that expect None in a shape


def _method(name: str, is_reflected: bool = False) -> Callable[..., Tensor]:
    """A method that calls the function of that name in `ops.numpy`, which imports this module."""

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], backend.common.KerasTensor):
            return NotImplemented
        if "out" in kwargs:  # NumPy's functions, such as `np.mean`, call the method of their name
            return getattr(self.numpy(), name)(*args, **kwargs)
        function = getattr(backend.ops.numpy, name)
        return function(*args, self) if is_reflected else function(self, *args, **kwargs)

    return method


def _operators(name: str) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    return _method(name), _method(name, is_reflected=True)


class Tensor:
    """It has either an `array`, or a `node` in the graph of a `trace`."""

    __array_priority__ = 100  # so that `ndarray + tensor` reaches __radd__

    def __init__(self, value: Any, trace: Trace | None = None) -> None:
        self.trace, self.dtype = trace, value.dtype.numpy
        self.array: Any = None if trace else value
        self.node: Any = value if trace else None
        self._shape: tuple[Any, ...] = tuple(value.shape.as_list() if trace else value.shape)

    @property
    def shape(self) -> tuple[Any, ...]:
        """A size that the trace leaves open is None for Keras, and a scalar tensor for the user's code.

        Code written for JAX or PyTorch expects a number. With None, `table[: x.shape[1]]` or `if x.shape[1] == 1` would
        silently mean something else, whereas a tensor either serves or raises an error.
        """
        if None not in self._shape or self.trace is None or self.trace.is_finished:
            return self._shape
        caller = sys._getframe(1).f_globals.get("__name__", "")
        return self._shape if caller.startswith(_KNOW_OPEN_SIZES) else tuple(backend.ops.core.shape(self))

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def kind(self) -> str:
        """NumPy's letter for the kind of its dtype, which is "f" for bfloat16 too."""
        return dtypes.kind_of(self.dtype)

    @property
    def T(self) -> Any:
        return self.transpose()

    def numpy(self) -> Array:
        """A new NumPy array. Within a compiled step there is none yet."""
        array: Array = (self.trace.evaluate([self])[0] if self.trace else self.array).numpy()
        return array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # the CPU

    def __tf_tensor__(self) -> Any:
        return self.node if self.trace else self.numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return from_numpy, (self.numpy(),)

    def item(self) -> Any:
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        return operator.index(self.numpy())

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is None:
            raise TypeError(f"a tensor of shape {self.shape} has no length; use keras.ops.shape")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Tensor]:
        rows: list[Tensor] = backend.ops.core.unstack(self, len(self))
        return iter(rows)

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if spec else str(self)

    def __repr__(self) -> str:
        value = "traced" if self.trace and not self.trace.is_eager else np.array2string(self.numpy(), separator=", ")
        return f"Tensor({value}, shape={self.shape}, dtype={self.dtype})"

    def astype(self, dtype: Any) -> Any:
        return backend.ops.core.cast(self, dtype)

    def reshape(self, *shape: Any) -> Any:
        return backend.ops.numpy.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        return backend.ops.numpy.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def __pos__(self) -> Tensor:
        return self

    def __eq__(self, other: object) -> Any:
        return False if other is None or isinstance(other, str) else backend.ops.numpy.equal(self, other)

    def __ne__(self, other: object) -> Any:
        return True if other is None or isinstance(other, str) else backend.ops.numpy.not_equal(self, other)

    __hash__ = object.__hash__
    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("mod")
    __pow__, __rpow__ = _operators("power")
    __matmul__, __rmatmul__ = _operators("matmul")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("left_shift")
    __rshift__, __rrshift__ = _operators("right_shift")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __neg__, __abs__, __invert__ = _method("negative"), _method("absolute"), _method("bitwise_not")
    __getitem__, __round__ = _method("get_item"), _method("round")
    flatten, squeeze, copy = map(_method, ("ravel", "squeeze", "copy"))
    sum, mean, std, max, min = map(_method, ("sum", "mean", "std", "max", "min"))
    argmax, argmin, any, all = map(_method, ("argmax", "argmin", "any", "all"))


def from_numpy(array: Any) -> Tensor:
    return Tensor(tf.DeviceArray(np.asarray(array)))
