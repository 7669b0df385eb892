"""The IDX format: two zero bytes, a type, a rank, big-endian sizes, and the data."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from ...graph.dtypes import Array

_GZIP = b"\x1f\x8b"
_UNSIGNED_BYTES = b"\0\0\x08"


def read_idx(path: Path, rank: int) -> Array:
    """An array of bytes. Its first bytes say whether a file is gzipped, as browsers unpack files and keep the name."""
    data = path.read_bytes()
    try:
        data = gzip.decompress(data) if data.startswith(_GZIP) else data
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is truncated or damaged: {error}") from None
    magic, header = _UNSIGNED_BYTES + bytes([rank]), 4 + 4 * rank
    if not magic.startswith(data[:4]):
        raise ValueError(f"{path} is not an IDX file of bytes with {rank} dimensions: it starts with {data[:8]!r}")
    if len(data) < header:
        raise ValueError(f"{path} is truncated: it ends within its header, after {len(data)} bytes")
    shape = struct.unpack_from(f">{rank}I", data, 4)
    if (found := len(data) - header) != math.prod(shape):
        problem = "truncated" if found < math.prod(shape) else "damaged"
        raise ValueError(
            f"{path} is {problem}: the shape {shape} needs {math.prod(shape):,} bytes, and it has {found:,}"
        )
    return np.frombuffer(data, np.uint8, offset=header).reshape(shape)
