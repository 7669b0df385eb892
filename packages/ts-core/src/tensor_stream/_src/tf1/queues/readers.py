"""Readers, which take the names of files from a queue and give their records."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...formats.data_files import compression_of, opened, read_fixed_length, read_lines
from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...graph.scopes import init_scope, name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ...namespaces import upper_layer
from ...ops.basic.sources import convert_to_tensor
from ...ops.io.host_ops import array_of, scalar_of
from ...ops.io.resources import no_outputs, resource, resource_op
from .buffers import Buffer
from .waiting import Monitor

_Records = Iterator[tuple[bytes, bytes]]  # keys and values
_FRAMING_BYTES = 16


def _identity(name: bytes) -> _Records:
    yield name, name


def _whole_file(name: bytes) -> _Records:
    with opened(name) as file:
        yield name, file.read()


def _lines(name: bytes, skipped: int) -> _Records:
    for number, line in itertools.islice(enumerate(read_lines(name), 1), skipped, None):
        yield b"%s:%d" % (name, number), line


def _fixed_length(name: bytes, *layout: Any) -> _Records:
    for number, record in enumerate(read_fixed_length(name, *layout)):
        yield b"%s:%d" % (name, number), record


def _tf_records(name: bytes, compression: str) -> _Records:
    offset = 0
    for record in upper_layer("_src.formats.tfrecords:tf_record_iterator")(name, compression):
        yield b"%s:%d" % (name, offset), record
        offset += _FRAMING_BYTES + len(record)


_FORMATS: dict[str, Any] = {
    "IdentityReader": _identity,
    "WholeFileReader": _whole_file,
    "TextLineReader": _lines,
    "FixedLengthRecordReader": _fixed_length,
    "TFRecordReader": _tf_records,
}


class _Progress(Monitor):
    """A reader as a session keeps it. One thread reads at a time."""

    def __init__(self, name: str, format: str, options: tuple[Any, ...]) -> None:
        super().__init__()
        self._open, self._options, self._is_busy = _FORMATS[format], options, False
        self.reset()

    def reset(self) -> None:
        self._records: _Records | None = None
        self.counts = {"records": 0, "files": 0}

    def read(self, names: Buffer, count: int) -> list[tuple[bytes, bytes]]:
        """Some records of one file."""
        names.check([dtypes.string], [])
        with self._changed:
            self._wait_until(lambda: not self._is_busy)
            self._is_busy = True
        try:
            return self._next_records(names, count)
        finally:
            with self._changed:
                self._is_busy = False
                self._changed.notify()

    def _next_records(self, names: Buffer, count: int) -> list[tuple[bytes, bytes]]:
        found: list[tuple[bytes, bytes]] = []
        while not found:
            if (records := self._records) is None:
                name = scalar_of(names.take(1, is_final=True)[0][0], "a file's name")
                records = self._records = self._open(name, *self._options)
            try:
                found.extend(itertools.islice(records, count))
            except Exception as error:
                if not found:
                    raise
                self._records = _failing(error)  # at the next read, so that these records are not lost
                break
            if len(found) < count:
                self._records = None
                self.counts["files"] += 1
        self.counts["records"] += len(found)
        return found


def _failing(error: Exception) -> _Records:
    yield from ()
    raise error


READER = resource("Reader", Unshared.NAMESAKE)(_Progress)


def _read_specs(reader: Spec, queue: Spec, count: Spec | None = None) -> list[Spec]:
    return [Spec(dtypes.string, () if count is None else (None,)) for _ in range(2)]


@resource_op("ReaderReadV2", _read_specs, Unshared.NAMESAKE, handles=2, may_block=True)
def READ(reader: _Progress, names: Buffer, count: Array | None = None) -> list[Array]:
    records = reader.read(names, 1 if count is None else scalar_of(count, "num_records", least=1))
    return [array_of(column, shape=() if count is None else (-1,)) for column in zip(*records)]


@resource_op("ReaderCount", lambda reader, of: Spec(dtypes.int64, ()), Unshared.NAMESAKE)
def COUNT(reader: _Progress, of: str) -> list[Array]:
    return [np.array(reader.counts[of], np.int64)]


@resource_op("ReaderResetV2", no_outputs, Unshared.NAMESAKE)
def RESET(reader: _Progress) -> list[Array]:
    reader.reset()
    return []


class ReaderBase:
    """What all readers have. A record has a key that says where it is from, such as "train.csv:7", and a value."""

    supports_serialize = False

    def __init__(self, format: str, name: str | None, *options: Any) -> None:
        with init_scope():
            self.reader_ref = READER.build(format=format, options=options, name=name or format)

    def read(self, queue: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The key and the value of the next record. At a file's end it takes another name from `queue`."""
        key, value = READ.build_operation(self.reader_ref, getattr(queue, "queue_ref", queue), name=name).outputs
        return key, value

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
        """Vectors of keys and values: `num_records` of them, or fewer at a file's end."""
        with name_scope(name, "ReaderReadUpTo", [self.reader_ref]) as scope:
            inputs = self.reader_ref, getattr(queue, "queue_ref", queue), convert_to_tensor(num_records, dtypes.int64)
            keys, values = READ.build_operation(*inputs, name=scope).outputs
        return keys, values

    def num_records_produced(self, name: str | None = None) -> Tensor:
        """How many records it has given."""
        return COUNT.build(self.reader_ref, of="records", name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        """How many files it has read to their ends."""
        return COUNT.build(self.reader_ref, of="files", name=name)

    def reset(self, name: str | None = None) -> Operation:
        """Leaves the current file, and starts the counts again."""
        return RESET.build_operation(self.reader_ref, name=name)


class IdentityReader(ReaderBase):
    """Gives each name as both key and value."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__("IdentityReader", name)


class WholeFileReader(ReaderBase):
    """Gives each file's name and its bytes."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__("WholeFileReader", name)


class TextLineReader(ReaderBase):
    """Gives the lines of text files, without their ends."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__("TextLineReader", name, int(skip_header_lines or 0))


class FixedLengthRecordReader(ReaderBase):
    """Gives records of `record_bytes` each, which start `hop_bytes` apart. `encoding` is the files' compression."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        sizes = [int(size or 0) for size in (record_bytes, header_bytes, footer_bytes, hop_bytes)]
        if min(sizes) < 0 or not record_bytes:
            raise ValueError(f"record_bytes must be positive, and the other sizes not negative, but they are {sizes}")
        super().__init__("FixedLengthRecordReader", name, compression_of(encoding), *sizes)


class TFRecordReader(ReaderBase):
    """Gives the records of TFRecord files. `options` is their compression, as `tf.io.TFRecordWriter` takes it."""

    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = upper_layer("_src.formats.tfrecords:TFRecordOptions").get_compression_type_string(options)
        super().__init__("TFRecordReader", name, compression)
