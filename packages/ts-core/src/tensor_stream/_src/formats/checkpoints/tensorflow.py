"""TensorFlow's checkpoints: an index, and the shards of data that it points into."""

import math
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ...graph import dtypes, errors
from ...graph.dtypes import Array
from ...namespaces import from_extra
from ..graphdef.attributes import dtype_of
from .reader import Checkpoint, Entry, from_little_endian, past_limit, read_at_most, reporting_damage, split_strings
from .sstables import MAX_TABLE_BYTES, masked_crc, read_table, read_varint

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.tensor_shape_pb2 import TensorShapeProto

_MAX_SHAPE_BYTES = 2**12

# The fields that are needed of the two messages that TensorBoard's schemas lack. Nested messages stay bytes.
_SCHEMA = """
name: "bundle.proto"
message_type {
  name: "Header"
  field { number: 1 name: "num_shards" type: TYPE_INT32 }
  field { number: 2 name: "big_endian" type: TYPE_BOOL }
}
message_type {
  name: "Entry"
  field { number: 1 name: "dtype" type: TYPE_INT32 }
  field { number: 2 name: "shape" type: TYPE_BYTES }
  field { number: 3 name: "shard_id" type: TYPE_INT32 }
  field { number: 4 name: "offset" type: TYPE_UINT64 }
  field { number: 5 name: "size" type: TYPE_UINT64 }
  field { number: 6 name: "crc32c" type: TYPE_FIXED32 }
  field { number: 7 name: "slices" type: TYPE_BYTES }
}
"""
_MESSAGES: dict[str, Any] = message_factory.GetMessages(
    [text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())], descriptor_pool.DescriptorPool()
)


class TensorFlowCheckpoint(Checkpoint):
    kind = "TensorFlow"

    def __init__(self, prefix: str) -> None:
        self.prefix, index = prefix, Path(f"{prefix}.index")
        with reporting_damage(index, DecodeError):
            try:
                table = read_table(read_at_most(MAX_TABLE_BYTES, index))
            except OverflowError as error:
                raise past_limit(index, str(error)) from error
            except NotImplementedError as error:
                raise _refusal(self.prefix, str(error)) from error
            if b"" not in table:
                raise ValueError("it has no header")
            self._header = _MESSAGES["Header"].FromString(table.pop(b""))
            # A key that starts with a zero byte is for one part of a partitioned variable.
            self._records = {
                key.decode(): _MESSAGES["Entry"].FromString(record) for key, record in table.items() if key[0]
            }
            self.entries = {name: _entry(record) for name, record in self._records.items()}
        if self._header.big_endian:
            raise _refusal(self.prefix, "a big-endian machine wrote it")

    def _read(self, name: str) -> Array:
        record, (dtype, shape) = self._records[name], self.entries[name]
        if record.HasField("slices"):
            raise _refusal(self.prefix, f"'{name}' is partitioned into slices")
        if dtype is None:
            raise _refusal(self.prefix, f"'{name}' has a dtype that TensorStream lacks")
        shard = Path(f"{self.prefix}.data-{record.shard_id:05}-of-{self._header.num_shards:05}")
        if not shard.is_file():
            raise errors.NotFoundError(None, None, f"'{name}' is in the file {shard}, which is missing")
        with reporting_damage(f"'{name}' in {shard}"), shard.open("rb") as file:
            if record.offset + record.size > shard.stat().st_size:
                raise ValueError("the file is cut short")
            if dtype is not dtypes.string and record.size != math.prod(shape) * dtype.size:
                raise ValueError("its size does not match its shape")
            file.seek(record.offset)
            data = file.read(record.size)
            if dtype is dtypes.string:
                return _strings(data, shape, record.crc32c)
            _verify(data, record.crc32c)
            return from_little_endian(data, dtype, shape)


def _refusal(prefix: object, reason: str) -> errors.OpError:
    return errors.UnimplementedError(None, None, f"cannot read TensorFlow's checkpoint {prefix}: {reason}")


def _entry(record: Any) -> Entry:
    if len(record.shape) > _MAX_SHAPE_BYTES:
        raise ValueError("a shape in it has more dimensions than TensorFlow allows")
    shape = tuple(dim.size for dim in TensorShapeProto.FromString(record.shape).dim)
    try:
        return Entry(dtype_of(record.dtype), shape)
    except TypeError:
        return Entry(None, shape)


def _strings(data: bytes, shape: tuple[int, ...], crc: int) -> Array:
    """The lengths, four bytes that check them, and the strings. `crc` takes each length as a uint32."""
    stream = BytesIO(data)
    lengths = [read_varint(stream) for _ in range(math.prod(shape))]
    rest = stream.read()
    strings = split_strings(rest[4:], lengths, shape)
    _verify(np.array(lengths, "<u4").tobytes() + rest, crc)
    return strings


def _verify(data: bytes, crc: int) -> None:
    if masked_crc(data) != crc:
        raise ValueError("its bytes do not match their checksum")
