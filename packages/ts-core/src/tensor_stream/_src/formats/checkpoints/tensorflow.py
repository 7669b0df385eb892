"""TensorFlow's checkpoints: an index, and the shards of data that it points into."""

import math
from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType, as_dtype
from ..files import replacing, write_atomically
from ..graphdef.attributes import dtype_of, shape_proto
from ..graphdef.messages import DecodeError, TensorShapeProto
from .messages import MESSAGES
from .reader import Checkpoint, Entry, from_little_endian, past_limit, read_at_most, reporting_damage, split_strings
from .slices import Extents, assembled, extents_of, slice_key
from .sstables import MAX_TABLE_BYTES, masked_crc, read_table, read_varint, table_of, varint

_MAX_SHAPE_BYTES = 2**12


class TensorFlowCheckpoint(Checkpoint):
    kind = "TensorFlow"

    def __init__(self, prefix: str) -> None:
        self.prefix, index = prefix, Path(f"{prefix}.index")
        with reporting_damage(index, DecodeError):
            try:
                table = read_table(read_at_most(MAX_TABLE_BYTES, index))
            except OverflowError as error:
                raise past_limit(index, str(error)) from error
            if b"" not in table:
                raise ValueError("it has no header")
            self._header = MESSAGES["Header"].FromString(table.pop(b""))
            self._records = {key: MESSAGES["Entry"].FromString(record) for key, record in table.items()}
            # A key that starts with a zero byte is for one slice of a partitioned variable.
            self.entries = {key.decode(): entry_of(record) for key, record in self._records.items() if key[0]}
        if self._header.big_endian:
            raise refusal(self.prefix, "a big-endian machine wrote it")

    def _read(self, name: str) -> Array:
        record, (dtype, shape) = self._records[name.encode()], self.entries[name]
        if dtype is None:
            raise refusal(self.prefix, f"'{name}' has a dtype that TensorStream lacks")
        if not record.slices:
            return self._read_record(name, record, dtype, shape)

        def read_slice(extents: Extents, sizes: tuple[int, ...]) -> Array:
            if (part := self._records.get(slice_key(name, extents))) is None:
                raise ValueError("one of its slices is missing")
            return self._read_record(name, part, dtype, sizes)

        with reporting_damage(f"'{name}' in {self.prefix}.index"):
            return assembled(dtype, shape, list(map(extents_of, record.slices)), read_slice)

    def _read_record(self, name: str, record: Any, dtype: DType, shape: tuple[int, ...]) -> Array:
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


def write_bundle(prefix: str, names: Iterable[str], read: Callable[[str], Array]) -> None:
    """Write a checkpoint of one shard, which TensorFlow reads. The values are asked for one at a time."""
    records = {b"": MESSAGES["Header"](num_shards=1, version={"producer": 1})}
    with replacing(f"{prefix}.data-00000-of-00001") as file:
        for name in sorted(names):
            array = read(name)
            data, crc = _stored(array)
            records[name.encode()] = MESSAGES["Entry"](
                dtype=as_dtype(array.dtype).as_datatype_enum,
                shape=shape_proto(array.shape).SerializeToString(),
                offset=file.tell(),
                size=len(data),
                crc32c=crc,
            )
            file.write(data)
    write_atomically(f"{prefix}.index", table_of({key: record.SerializeToString() for key, record in records.items()}))


def _stored(array: Array) -> tuple[bytes, int]:
    """A value's bytes in a shard, and their checksum."""
    if array.dtype != object:
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        return data, masked_crc(data)
    lengths = [len(string) for string in array.flat]
    words = np.array(lengths, "<u4").tobytes()
    rest = masked_crc(words).to_bytes(4, "little") + b"".join(array.flat)
    return b"".join(map(varint, lengths)) + rest, masked_crc(words + rest)


def refusal(prefix: object, reason: str) -> errors.OpError:
    return errors.UnimplementedError(None, None, f"cannot read TensorFlow's checkpoint {prefix}: {reason}")


def entry_of(record: Any) -> Entry:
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
