"""TFRecord files. Each record is its length, a checksum of that, its bytes, and a checksum of those."""

import os
import struct
import threading
import weakref
import zlib
from collections.abc import Iterator
from typing import IO, Any, Self

from ..graph import errors
from .checkpoints.sstables import masked_crc
from .data_files import COMPRESSIONS, GZIP_MAGIC, compression_of, damaged, file_errors, opened
from .files import PathName

_HEADER = struct.Struct("<QI")
_PIECE_BYTES = 2**26


class TFRecordCompressionType:
    """How a file is compressed. The strings "", "ZLIB" and "GZIP" mean the same."""

    NONE, ZLIB, GZIP = range(3)


class TFRecordOptions:
    """A file's compression, and for writing, zlib's settings. The buffer sizes change nothing."""

    def __init__(
        self,
        compression_type: "TFRecordOptions | int | str | None" = None,
        flush_mode: int | None = None,
        input_buffer_size: int | None = None,
        output_buffer_size: int | None = None,
        window_bits: int | None = None,
        compression_level: int | None = None,
        compression_method: int | None = None,
        mem_level: int | None = None,
        compression_strategy: int | None = None,
    ) -> None:
        if isinstance(compression_type, TFRecordOptions):
            compression_type = compression_type.compression_type
        self.get_compression_type_string(compression_type)
        self.compression_type: int | str | None = compression_type
        self.flush_mode, self.window_bits = flush_mode, window_bits
        self.compression_level, self.compression_method = compression_level, compression_method
        self.mem_level, self.compression_strategy = mem_level, compression_strategy

    @staticmethod
    def get_compression_type_string(options: Any) -> str:
        """One of "", "ZLIB" and "GZIP", for some options, a TFRecordCompressionType, a string or None."""
        given = options.compression_type if isinstance(options, TFRecordOptions) else options
        return compression_of(dict(enumerate(COMPRESSIONS)).get(given, str(given)) if isinstance(given, int) else given)

    def _compressor(self) -> Any:
        if not (compression := self.get_compression_type_string(self)):
            return None
        bits = (self.window_bits or zlib.MAX_WBITS) % 16 + 16 * (compression == "GZIP")
        settings = {"level": self.compression_level, "method": self.compression_method, "wbits": bits}
        settings |= {"memLevel": self.mem_level, "strategy": self.compression_strategy}
        given: dict[str, Any] = {key: value for key, value in settings.items() if value is not None}
        return zlib.compressobj(**given)


class TFRecordWriter:
    """Writes a new TFRecord file. It is complete once the writer is closed or dropped, or the program ends."""

    def __init__(self, path: PathName, options: TFRecordOptions | int | str | None = None) -> None:
        self._options = options if isinstance(options, TFRecordOptions) else TFRecordOptions(options)
        self._path, self._compressor, self._lock = path, self._options._compressor(), threading.Lock()
        with file_errors(path):
            self._file = open(path, "wb")  # noqa: PTH123, SIM115
        self._finish = weakref.finalize(self, _finish, path, self._file, self._compressor)

    def write(self, record: bytes | str) -> None:
        """Add a record, such as a serialized `tf.train.Example`."""
        if not isinstance(record, bytes | bytearray | memoryview | str):
            raise TypeError(f"a record is bytes, such as a message's SerializeToString(), not {type(record).__name__}")
        data = record.encode() if isinstance(record, str) else bytes(record)
        header = _HEADER.pack(len(data), masked_crc(len(data).to_bytes(8, "little")))
        self._put(b"".join([header, data, masked_crc(data).to_bytes(4, "little")]), self._options.flush_mode)

    def flush(self) -> None:
        """Let readers see the records so far."""
        self._put(b"", zlib.Z_SYNC_FLUSH)
        with file_errors(self._path):
            self._file.flush()

    def _put(self, data: bytes, flush_mode: int | None) -> None:
        with self._lock, file_errors(self._path):
            if self._file.closed:
                raise errors.FailedPreconditionError(None, None, f"the writer of {os.fsdecode(self._path)} is closed")
            if self._compressor:
                data = self._compressor.compress(data) + self._compressor.flush(flush_mode or zlib.Z_NO_FLUSH)
            self._file.write(data)

    def close(self) -> None:
        """Finish the file."""
        with self._lock:
            self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _finish(path: PathName, file: IO[bytes], compressor: Any) -> None:
    with file_errors(path), file:
        file.write(compressor.flush() if compressor else b"")


def tf_record_iterator(path: PathName, options: TFRecordOptions | int | str | None = None) -> Iterator[bytes]:
    """The records of a file. One that is truncated or corrupt is a DataLossError, after those before it."""
    compression = TFRecordOptions.get_compression_type_string(options)
    with opened(path, compression) as file:
        number = offset = 0

        def damage(state: str, advice: str = "") -> errors.DataLossError:
            return damaged(path, f"record {number}, at byte {offset}, is {state}{advice}")

        while header := file.read(_HEADER.size):
            if len(header) < _HEADER.size:
                raise damage("truncated")
            length, checksum = _HEADER.unpack(header)
            if masked_crc(header[:8]) != checksum:
                raise damage("corrupt", "" if number or compression else _advice(header))
            data, footer = _read(file, length), file.read(4)
            if len(footer) < 4:
                raise damage("truncated")
            if masked_crc(data) != int.from_bytes(footer, "little"):
                raise damage("corrupt")
            yield data
            number, offset = number + 1, offset + _HEADER.size + length + 4


def _read(file: IO[bytes], length: int) -> bytes:
    """In pieces, so that a false length takes no more memory than the file has bytes."""
    pieces = []
    while piece := file.read(min(length, _PIECE_BYTES)):
        pieces.append(piece)
        length -= len(piece)
    return b"".join(pieces)


def _advice(header: bytes) -> str:
    is_zlib = header[0] == 0x78 and int.from_bytes(header[:2]) % 31 == 0
    if header.startswith(GZIP_MAGIC) or is_zlib:
        return f"; the file seems to need compression_type='{'ZLIB' if is_zlib else 'GZIP'}'"
    return ", or this is not a TFRecord file"
