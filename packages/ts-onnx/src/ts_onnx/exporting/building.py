"""Adding nodes to the ONNX graph that is being written.

As on import, a transposition is only recorded until an op needs it, so a network keeps its channels first throughout.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper

import tensor_stream as tf
from tensor_stream.extend import Array

OPSET, IR_VERSION = 18, 8  # old enough for most runtimes, and new enough for LayerNormalization
REFUSAL = "Refusal"  # stands for what cannot be written, which matters only if an output needs it
END = 2**63 - 1
# Opset 18 has no bfloat16 convolution, and onnxruntime's CPU has no bfloat16 arithmetic. Other ops are done in float32.
_TAKE_BFLOAT16 = {
    REFUSAL,
    *[
        "Cast",
        "Concat",
        "Gather",
        "Identity",
        "If",
        "Loop",
        "Reshape",
        "Shape",
        "Slice",
        "Squeeze",
        "Transpose",
        "Unsqueeze",
    ],
}

Order: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Value:
    """The ONNX value `source`, or the constant `array`, transposed by `perm`. `convolved` is as on import."""

    source: str
    dtype: tf.DType
    array: Array | None = None
    perm: Order | None = None
    convolved: bool = False
    shape: tuple[int | None, ...] | None = None  # known for an op's inputs, but not for the steps in between

    @property
    def rank(self) -> int:
        if self.shape is None:
            raise NotImplementedError("the rank of its input must be known")
        return len(self.shape)

    def known(self, what: str) -> Array:
        if self.array is None:
            raise NotImplementedError(f"{what} must be a constant")
        return self.array

    def axes(self, rank: int) -> list[int]:
        return [int(axis) % rank for axis in self.known("the axis").ravel()]

    def transposed(self, order: Iterable[int]) -> "Value":
        order = tuple(order)
        if self.array is not None:
            return constant(self.array.transpose(order), self.source)
        perm = tuple(self.perm[axis] for axis in order) if self.perm else order
        shape = self.shape and tuple(self.shape[axis] for axis in order)
        return replace(self, perm=None if list(perm) == sorted(perm) else perm, shape=shape)

    def stored(self) -> "Value":
        """With its axes in the order in which it was computed."""
        return self.transposed(inverse(self.perm)) if self.perm else self

    def stored_axis(self, axis: int) -> int:
        return self.perm[axis] if self.perm else axis


def inverse(perm: Order) -> Order:
    return tuple(map(perm.index, range(len(perm))))


def constant(array: Any, label: str = "constant") -> Value:
    array = np.asarray(array)
    return Value(label, tf.as_dtype(array.dtype), array, shape=array.shape)


@dataclass
class Builder:
    """The nodes of one graph. A branch or a loop's body has a builder of its own, which shares names and constants."""

    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)
    prefix: str = ""  # for the names of new values
    _uses: Counter[str] = field(default_factory=Counter)
    _constant_names: dict[Any, str] = field(default_factory=dict)
    _transposed: dict[tuple[str, Order], str] = field(default_factory=dict)

    def unique(self, name: str) -> str:
        candidate = name
        while self._uses[candidate]:
            self._uses[name] += 1
            candidate = f"{name}_{self._uses[name] - 1}"
        self._uses[candidate] += 1
        return candidate

    def name_of(self, value: Value) -> str:
        if (array := value.array) is not None:
            contents = array.tobytes() if array.size <= 64 else (array.ctypes.data, array.strides)
            if (key := (value.source, array.dtype, array.shape, contents)) not in self._constant_names:
                self._constant_names[key] = self.unique(value.source)
                self.constants[self._constant_names[key]] = array
            return self._constant_names[key]
        if value.perm and (value.source, value.perm) not in self._transposed:
            self._transposed[value.source, value.perm] = node("Transpose", value.stored(), perm=value.perm).source
        return self._transposed[value.source, value.perm] if value.perm else value.source

    def inner(self) -> "Builder":
        return replace(self, nodes=[], _transposed=dict(self._transposed))

    @contextmanager
    def as_current(self) -> Iterator["Builder"]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)


_current: ContextVar[Builder] = ContextVar("builder")
current_builder = _current.get


def nodes(op_type: str, *inputs: Any, dtypes: Sequence[tf.DType], **attributes: Any) -> list[Value]:
    """A node with several outputs. An input is a Value, None, an array, a list for an int64 vector, or a number.

    A number takes the dtype of the last Value among the inputs.
    """
    builder, values = current_builder(), [x for x in inputs if isinstance(x, Value)]
    if op_type not in _TAKE_BFLOAT16 and any(x.dtype is tf.bfloat16 for x in values):
        wide = [tf.float32 if dtype is tf.bfloat16 else dtype for dtype in dtypes]
        return list(map(cast, nodes(op_type, *map(_widened, inputs), dtypes=wide, **attributes), dtypes))

    def name_of(x: Any) -> str:
        if isinstance(x, list | tuple):
            x = np.array(x, np.int64)
        elif type(x) in (int, float):
            x = np.array(x, values[-1].dtype.numpy)
        return "" if x is None else builder.name_of(x if isinstance(x, Value) else constant(x))

    names = list(map(name_of, inputs))
    outputs = [builder.unique(f"{builder.prefix}/{op_type}") for _ in dtypes]
    builder.nodes.append(helper.make_node(op_type, names, outputs, outputs[0], **attributes))
    return list(map(Value, outputs, dtypes))


def _widened(x: Any) -> Any:
    x = constant(x) if isinstance(x, np.ndarray | np.generic) else x
    return cast(x, tf.float32) if isinstance(x, Value) and x.dtype is tf.bfloat16 else x


def node(op_type: str, *inputs: Any, gives: tf.DType | None = None, **attributes: Any) -> Value:
    """A node with one output, which by default has the dtype of its first Value."""
    dtype = gives or next(x.dtype for x in inputs if isinstance(x, Value))
    return nodes(op_type, *inputs, dtypes=[dtype], **attributes)[0]


def number_of(dtype: tf.DType) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype.numpy))


def cast(x: Value, dtype: tf.DType) -> Value:
    if x.array is not None:
        return constant(x.array.astype(dtype.numpy, copy=False), x.source)
    return x if x.dtype is dtype else replace(node("Cast", x, gives=dtype, to=number_of(dtype)), shape=x.shape)


def int64(x: Value) -> Value:
    return cast(x, tf.int64)


def as_vector(x: Value) -> Value:
    """An axis, a size or several of them, as ONNX takes them."""
    if x.array is not None:
        return constant(x.array.astype(np.int64).ravel())
    return int64(x) if x.shape is not None and x.rank == 1 else node("Reshape", int64(x), [-1])


def vector(items: Sequence[Value | int]) -> Value:
    parts = [as_vector(x if isinstance(x, Value) else constant(x)) for x in items]
    if all(part.array is not None for part in parts):
        return constant(np.array([each for part in parts for each in part.known("it")], np.int64))
    return node("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]


def shape_of(x: Value, start: int = 0, end: int | None = None) -> Value:
    if x.shape is not None and None not in x.shape[start:end]:
        return constant(np.array(x.shape[start:end], np.int64))
    if x.perm:
        return node("Gather", node("Shape", x.stored(), gives=tf.int64), x.perm[start:end])
    return node("Shape", x, gives=tf.int64, start=start or None, end=end)


def reshape(x: Value, shape: Any) -> Value:
    """ONNX forbids -1 beside `allowzero` only if there is a zero too, which core leaves undefined as well."""
    return node("Reshape", x, shape, allowzero=1)


def count_up_to(limit: Value) -> Value:
    return node("Range", 0, reshape(int64(limit), []), 1)
