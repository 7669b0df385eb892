"""Files of lines or of fixed-length records, which may be compressed."""

import codecs
import errno
import io
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ..graph import errors
from .files import PathName

COMPRESSIONS = ("", "ZLIB", "GZIP")
GZIP_MAGIC = b"\x1f\x8b\x08"

_CHUNK_BYTES = 2**16
_WINDOW_BITS = {"ZLIB": zlib.MAX_WBITS, "GZIP": 16 + zlib.MAX_WBITS}
_ERRORS: dict[type[OSError], type[errors.OpError]] = {
    FileNotFoundError: errors.NotFoundError,
    PermissionError: errors.PermissionDeniedError,
}


def compression_of(name: str | bytes | None) -> str:
    """One of COMPRESSIONS."""
    if (text := os.fsdecode(name or "")) not in COMPRESSIONS:
        raise ValueError(f"compression_type must be '', 'ZLIB' or 'GZIP', not {text!r}")
    return text


def damaged(path: PathName, problem: str) -> errors.DataLossError:
    return errors.DataLossError(None, None, f"{os.fsdecode(path)}: {problem}")


@contextmanager
def file_errors(path: PathName) -> Iterator[None]:
    """Turn what the system or a decompressor says of a file into an OpError that names it."""
    try:
        yield
    except (EOFError, zlib.error) as error:
        raise damaged(path, f"it is truncated or corrupt, or not compressed as was said: {error}") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise errors.ResourceExhaustedError(None, None, f"{os.fsdecode(path)}: {error.strerror}") from error
        kind = _ERRORS.get(type(error), errors.FailedPreconditionError)
        raise kind(None, None, f"{os.fsdecode(path)}: {error.strerror}") from error


@contextmanager
def opened(path: PathName, compression: str = "") -> Iterator[IO[bytes]]:
    with file_errors(path), open(path, "rb") as file:  # noqa: PTH123
        yield io.BufferedReader(_Inflater(file, _WINDOW_BITS[compression])) if compression else file


class _Inflater(io.RawIOBase):
    """A compressed file's contents. It gives all that comes before a cut, so no whole record is lost."""

    def __init__(self, file: IO[bytes], window_bits: int) -> None:
        self._file, self._window_bits, self._stream = file, window_bits, zlib.decompressobj(window_bits)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            stream = self._stream
            compressed = (stream.unused_data if stream.eof else stream.unconsumed_tail) or self._file.read(_CHUNK_BYTES)
            if not compressed and (stream.eof or not self._file.tell()):
                return 0
            if stream.eof:  # files have been concatenated
                self._stream = zlib.decompressobj(self._window_bits)
            data = self._stream.decompress(compressed, len(buffer))
            if not (data or compressed or self._stream.eof):
                raise EOFError("the compressed data end early")
        buffer[: len(data)] = data
        return len(data)


def read_lines(path: PathName, compression: str = "") -> Iterator[bytes]:
    """The lines of a text file, with no byte-order mark, line feeds or carriage returns."""
    with opened(path, compression) as file:
        first = file.readline().removeprefix(codecs.BOM_UTF8)
        if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError(f"{os.fsdecode(path)} is UTF-16 text; save it as UTF-8")
        if first.startswith(GZIP_MAGIC):
            raise ValueError(f"{os.fsdecode(path)} is compressed with GZIP, and is not being read as such")
        # Only in a file with no line feed does a carriage return end a line.
        yield from [first.translate(None, b"\r\n")] if first.endswith(b"\n") else first.splitlines()
        for line in file:
            yield line.translate(None, b"\r\n")


def read_csv_rows(path: PathName, compression: str, has_header: bool, has_quotes: bool) -> Iterator[bytes]:
    """The lines of a CSV file, joined where a quoted field goes on in the next one."""
    lines = read_lines(path, compression)
    for number, row in enumerate(lines):
        parts, quotes = [row], row.count(b'"')
        while has_quotes and quotes % 2:
            if (more := next(lines, None)) is None:
                raise damaged(path, f"a quote in row {number + 1} is never closed")
            parts.append(more)
            quotes += more.count(b'"')
        if number or not has_header:
            yield b"\n".join(parts)


def read_fixed_length(
    path: PathName, compression: str, size: int, header: int, footer: int, hop: int = 0
) -> Iterator[bytes]:
    """Records of `size` bytes between a header and a footer. With `hop`, they start so far apart."""
    with opened(path, compression) as file:
        # A wrong size would give nonsense, so it is refused at the start where the file's length is known by then.
        if not (hop or compression) and stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
            body = status.st_size - header - footer
            if body < 0 or body % size:
                raise damaged(path, f"its {body} bytes of records are truncated, or no records of {size} bytes")
        window, count = bytearray(), 0
        is_short = len(file.read(header)) < header
        while True:
            window += file.read(max(size + footer - len(window), 0))
            if len(window) < size + footer:
                break
            yield bytes(window[:size])
            file.read(max(hop - len(window), 0))
            del window[: hop or size]
            count += 1
        if not hop and (is_short or len(window) != footer):
            raise damaged(path, f"record {count} is truncated, or records do not have {size} bytes")
