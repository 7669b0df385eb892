"""Attributes as protocol buffers. A value's Python type decides how it is written."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.graph import Graph
from ...graph.shapes import Dims, describe
from ...graph.tensor import Tensor
from ...ops.basic.sources import constant
from .messages import AttrValue, DataType, TensorProto, TensorShapeProto

# A file may give one element for a whole constant, so a small file could ask for any amount of memory.
MAX_CONSTANT_BYTES = 2**31

_SPELLINGS = {dtypes.float32: "float", dtypes.float64: "double"}
_DTYPES = {dtype.as_datatype_enum: dtype for dtype in dtypes.ALL}
_REFERENCE = 100  # added to a dtype's number for a reference to a variable


def dtype_of(number: int) -> DType:
    """The dtype that TensorFlow gives this number."""
    if number % _REFERENCE not in _DTYPES:
        name = DataType.Name(number)[3:].lower() if number in DataType.values() else number
        raise TypeError(f"there is no dtype {name}")
    return _DTYPES[number % _REFERENCE]


def shape_proto(dims: Dims | None) -> TensorShapeProto:
    if dims is None:
        return TensorShapeProto(unknown_rank=True)
    return TensorShapeProto(dim=[{"size": -1 if size is None else size} for size in dims])


def dims_of(shape: TensorShapeProto) -> Dims | None:
    return None if shape.unknown_rank else tuple(None if dim.size < 0 else dim.size for dim in shape.dim)


def tensor_proto(array: Array) -> TensorProto:
    dtype = as_dtype(array.dtype)
    proto = TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=shape_proto(array.shape))
    if dtype is dtypes.string or array.size == 1:
        field, stored = _listing(dtype)
        getattr(proto, field).extend(array.view(stored).ravel().tolist())
    else:
        proto.tensor_content = array.astype(dtype.numpy.newbyteorder("<"), copy=False).tobytes()
    return proto


def array_of(proto: TensorProto) -> Array:
    """A tensor's value. If it lists too few elements, the last one is repeated."""
    dtype, shape = dtype_of(proto.dtype), tuple(dim.size for dim in proto.tensor_shape.dim)
    size = math.prod(shape)
    if size * dtype.numpy.itemsize > MAX_CONSTANT_BYTES:
        raise ValueError(f"a constant of shape {describe(shape)} is over the limit of {MAX_CONSTANT_BYTES:,} bytes")
    if content := proto.tensor_content:
        array = np.frombuffer(content, dtype.numpy.newbyteorder("<")).astype(dtype.numpy, copy=False).reshape(shape)
    else:
        field, stored = _listing(dtype)
        listed = np.array(list(getattr(proto, field)) or [b"" if dtype is dtypes.string else 0], stored)
        listed = listed.view(dtype.numpy)
        if len(listed) == 1 and min(shape, default=0) >= 0:
            return np.broadcast_to(listed.reshape(()), shape)
        array = np.pad(listed, (0, max(size - len(listed), 0)), "edge").reshape(shape)
    array.flags.writeable = False
    return array


def listed_count(proto: TensorProto) -> int:
    """How many of a tensor's elements the message itself holds."""
    dtype = dtype_of(proto.dtype)
    return len(proto.tensor_content) // dtype.numpy.itemsize or len(getattr(proto, _listing(dtype)[0]))


def make_tensor_proto(values: Any, dtype: Any = None, shape: Any = None, verify_shape: bool = False) -> TensorProto:
    """The TensorProto for a node's `value` attribute. The arguments are those of `tf.constant`."""
    with Graph().as_default():
        return tensor_proto(constant(values, dtype, shape, verify_shape=verify_shape).op.get_attr("value"))


def make_ndarray(tensor: TensorProto | Array) -> Array:
    """A constant's `op.get_attr("value")`, or a TensorProto such as `node.attr["value"].tensor`, as a new array."""
    return (tensor if isinstance(tensor, np.ndarray) else array_of(tensor)).copy()


def _listing(dtype: DType) -> tuple[str, np.dtype[Any]]:
    """The field that lists a tensor's elements, and what they are stored as."""
    if dtype in dtypes.HALVES:
        return "half_val", np.dtype(np.uint16)
    is_int = dtype is dtypes.int32 or (dtype.is_integer and dtype.size < 4)
    return f"{'int' if is_int else _SPELLINGS.get(dtype, dtype.name)}_val", dtype.numpy


# For each field of AttrValue: the Python types that go in it, how they are written, and how they are read.
_FIELDS: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "b": (bool | np.bool_, bool, bool),
    "i": (int | np.integer, int, int),
    "f": (float | np.floating, float, lambda single: float(str(np.float32(single)))),  # so that 0.2 stays 0.2
    "s": (str, lambda text: text.encode(errors="surrogateescape"), lambda data: data.decode(errors="surrogateescape")),
    "type": (DType, lambda dtype: dtype.as_datatype_enum, dtype_of),
    "tensor": (np.ndarray, tensor_proto, array_of),
    "shape": (TensorShapeProto, lambda shape: shape, dims_of),
}


def encode(value: Any) -> AttrValue:
    """An attribute as a message. TypeError for what no file can hold, such as a function."""
    if value is None:
        return AttrValue()
    for field, (kind, write, _) in _FIELDS.items():
        if isinstance(value, kind):
            return AttrValue(**{field: write(value)})
        if isinstance(value, tuple | list) and all(isinstance(item, kind) for item in value):
            return AttrValue(list={field: list(map(write, value))})
    # Only ops that TensorFlow lacks have the rest.
    if isinstance(value, Tensor):
        return AttrValue(func={"name": "tensor", "attr": {"name": encode(value.name)}})
    if isinstance(value, tuple | list):
        return AttrValue(func={"name": "tuple", "attr": {str(at): encode(item) for at, item in enumerate(value)}})
    raise TypeError("a Python callback" if callable(value) else f"a Python object of type {type(value).__name__}")


def decode(attr: AttrValue, find: Callable[[str], Any] = str) -> Any:
    """An attribute's value. A list is a tuple, a function is its name, and `find` gives a tensor of the graph."""
    field = attr.WhichOneof("value")
    if field == "list":
        return tuple(read(item) for name, (_, _, read) in _FIELDS.items() for item in getattr(attr.list, name))
    if field == "func" and attr.func.name == "tuple":
        return tuple(decode(attr.func.attr[at], find) for at in sorted(attr.func.attr, key=int))
    if field == "func":
        return find(str(decode(attr.func.attr["name"]))) if attr.func.name == "tensor" else attr.func.name
    return _FIELDS[field][2](getattr(attr, field)) if field in _FIELDS else None
