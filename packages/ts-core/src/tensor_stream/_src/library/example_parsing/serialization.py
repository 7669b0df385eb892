"""Tensors as strings, so that a record or a queue can hold any shape."""

from typing import Any

from ...formats.graphdef.attributes import array_of as array_of_proto
from ...formats.graphdef.attributes import tensor_proto
from ...formats.graphdef.messages import DecodeError, TensorProto
from ...graph import dtypes
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ops.basic.callbacks import box
from ...ops.basic.shape_rules import with_rank
from ...ops.basic.sources import convert_to_tensor
from ...ops.io.host_ops import array_of, host_op, scalar_of
from ...ops.io.strings import as_string_tensor
from ...ops.linalg.sparse import SparseTensor
from ..data import stacking
from ..data.streams import State, arrays_of, element_of


def _serialized(array: Array) -> bytes:
    data: bytes = tensor_proto(array).SerializeToString()
    return data


def _parsed(data: bytes, dtype: DType) -> Array:
    try:
        array = array_of_proto(TensorProto.FromString(data))
    except (DecodeError, TypeError):
        raise ValueError(f"{len(data)} bytes that start with {data[:20]!r} are no serialized tensor") from None
    if array.dtype != dtype.numpy:
        raise ValueError(f"the serialized tensor is {as_dtype(array.dtype).name}, not {dtype.name}")
    return array


@host_op("SerializeTensor", lambda x: Spec(dtypes.string, ()), FileForm(), dtypes.ALL)
def SERIALIZE_TENSOR(x: Array) -> list[Array]:
    return [box(_serialized(x))]


def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    """A tensor as a scalar string: a serialized TensorProto."""
    return SERIALIZE_TENSOR.build(convert_to_tensor(tensor), name=name)


@host_op("ParseTensor", lambda x, out_type: Spec(out_type, None), FileForm())
def PARSE_TENSOR(serialized: Array, out_type: DType) -> list[Array]:
    return [_parsed(scalar_of(serialized, "the serialized tensor"), out_type)]


def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    """The inverse of `serialize_tensor`."""
    return PARSE_TENSOR.build(as_string_tensor(serialized), out_type=as_dtype(out_type), name=name)


def _serialized_shape(*parts: Spec, by_rows: bool) -> Spec:
    return Spec(dtypes.string, (None, 3) if by_rows else (3,))


@host_op("SerializeSparse", _serialized_shape, Unshared.NAMESAKE, dtypes.ALL)
def SERIALIZE_SPARSE(*parts: Array, by_rows: bool) -> list[Array]:
    rows = map(arrays_of, stacking.slices(parts, [0])(State({}))) if by_rows else [list(parts)]
    return [array_of([_serialized(part) for row in rows for part in row], shape=(-1, 3) if by_rows else (3,))]


def _serialized_sparse(value: Any, out_type: Any, **options: Any) -> Tensor:
    if out_type != dtypes.string:
        raise TypeError(f"a sparse tensor is serialized as strings, not as {out_type!r}")
    return SERIALIZE_SPARSE.build(*SparseTensor.from_value(value).parts, **options)


def serialize_sparse(sp_input: Any, name: str | None = None, out_type: Any = dtypes.string) -> Tensor:
    """A SparseTensor as three strings."""
    return _serialized_sparse(sp_input, out_type, by_rows=False, name=name)


def serialize_many_sparse(sp_input: Any, name: str | None = None, out_type: Any = dtypes.string) -> Tensor:
    """Three strings for each slice of a SparseTensor along its first axis."""
    return _serialized_sparse(sp_input, out_type, by_rows=True, name=name)


def _deserialized_shape(serialized: Spec, dtype: DType) -> list[Spec]:
    with_rank(serialized, 2, "the serialized tensors")
    return [Spec(dtypes.int64, (None, None)), Spec(dtype, (None,)), Spec(dtypes.int64, (None,))]


@host_op("DeserializeManySparse", _deserialized_shape, FileForm())
def DESERIALIZE_SPARSE(serialized: Array, dtype: DType) -> list[Array]:
    if serialized.shape[1] != 3 or not len(serialized):
        raise ValueError(f"expected some rows of three strings, but got the shape {list(serialized.shape)}")
    types = dtypes.int64, dtype, dtypes.int64
    return stacking.stacked([element_of(map(_parsed, row, types)) for row in serialized], [0])


def deserialize_many_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """A batch of serialized SparseTensors as one. `rank` is that of the result, if it is known."""
    op = DESERIALIZE_SPARSE.build_operation(as_string_tensor(serialized_sparse), dtype=as_dtype(dtype), name=name)
    indices, values, dense_shape = op.outputs
    indices.set_shape([None, rank])
    dense_shape.set_shape([rank])
    return SparseTensor(indices, values, dense_shape)
