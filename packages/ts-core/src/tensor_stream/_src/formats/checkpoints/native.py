"""TensorStream's own checkpoints: one safetensors file. docs/saving.md describes the format."""

import json
import math
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from safetensors import SafetensorError

from ...graph import dtypes, errors
from ...graph.dtypes import Array, as_dtype
from .reader import Checkpoint, Entry, reporting_damage, split_strings
from .safetensors_files import DTYPE_NAMES, METADATA, SUFFIX, header_bytes, open_tensors, tensor_of

FORMAT_VERSION = 2  # which adds bfloat16. A file without it is written in format 1, for earlier releases to read.

_LENGTH = np.dtype("<u8")
_WIDEST = range(10**18, 2 * 10**18), 2**32 - 1  # the offsets and the checksum that take the most digits


def write_checkpoint(
    file: BinaryIO, variables: Mapping[str, Entry], read: Callable[[str], Array], draws: Mapping[str, int]
) -> None:
    """Write one array at a time, as `read` gives it. The header has their checksums, so it is filled in last."""
    if METADATA in variables:
        raise ValueError(f"safetensors keeps the name '{METADATA}' for itself; save the variable under another")
    others = {"draws": draws, "time": time.time()}
    room = len(_header(variables, dict.fromkeys(variables, _WIDEST), others)) + 16  # its own checksum's digits vary too
    file.seek(room)
    written = {}
    # Writing the widest dtypes first keeps every array aligned.
    for name in sorted(variables, key=lambda name: -_stored_dtype(variables[name]).size):
        start = file.tell() - room
        checksum = _write_array(file, read(name))
        written[name] = range(start, file.tell() - room), checksum
    file.seek(0)
    file.write(_header(variables, written, others, room))


def _stored_dtype(entry: Entry) -> dtypes.DType:
    return dtypes.uint8 if entry.dtype is dtypes.string else as_dtype(entry.dtype)


def _write_array(file: BinaryIO, array: Array) -> int:
    """The result is the checksum of what was written."""
    pieces: Iterable[Any]
    if array.dtype == object:
        pieces = chain([_bytes_of(np.fromiter(map(len, array.flat), _LENGTH))], array.flat)
    else:
        pieces = [_bytes_of(array)]
    checksum = 0
    for piece in pieces:
        file.write(piece)
        checksum = zlib.crc32(piece, checksum)
    return checksum


def _bytes_of(numbers: Array) -> memoryview:
    return numbers.ravel().view(np.uint8).data


def _header(
    variables: Mapping[str, Entry], written: Mapping[str, tuple[range, int]], others: dict[str, Any], size: int = 0
) -> bytes:
    tensors, listed = {}, {}
    for name, (span, checksum) in written.items():
        dtype, shape = entry = variables[name]
        listed[name] = {"dtype": as_dtype(dtype).name, "shape": shape, "crc32": checksum}
        tensors[name] = {
            "dtype": DTYPE_NAMES[_stored_dtype(entry)],
            "shape": [span.stop - span.start] if dtype is dtypes.string else shape,
            "data_offsets": [span.start, span.stop],
        }
    contents = json.dumps({"variables": listed, **others}, sort_keys=True)
    metadata = {
        "format_version": "2" if any(entry.dtype is dtypes.bfloat16 for entry in variables.values()) else "1",
        "contents": contents,
        "contents_crc32": str(zlib.crc32(contents.encode())),
    }
    return header_bytes(metadata, tensors, size)


def is_native(metadata: Mapping[str, str]) -> bool:
    """Whether a Saver wrote a file. Any one sign is enough, so that damage to another does not turn the checks off."""
    is_newer = metadata.keys() == {"format_version"} and _version(metadata) > FORMAT_VERSION
    return is_newer or "contents_crc32" in metadata or metadata.get("contents", "").startswith('{"draws": ')


def _version(metadata: Mapping[str, str]) -> int:
    text = metadata.get("format_version", "")
    return int(text) if text.isdecimal() and len(text) < 4 else 0


class NativeCheckpoint(Checkpoint):
    kind = "TensorStream"

    def __init__(self, path: Path) -> None:
        self.prefix, self._path = str(path).removesuffix(SUFFIX), path
        self._file = open_tensors(path)
        with reporting_damage(path, KeyError, TypeError):
            contents = json.loads(self._checked_contents(self._file.metadata() or {}))
            self._variables, self.draws = contents["variables"], contents["draws"]
            self.entries = {name: Entry(as_dtype(v["dtype"]), tuple(v["shape"])) for name, v in self._variables.items()}
            self.time = contents.get("time", math.inf)

    def _checked_contents(self, metadata: dict[str, str]) -> str:
        version = _version(metadata)
        if version < 1:
            raise ValueError("it has no format version")
        if version > FORMAT_VERSION:
            problem = f"{self._path} has format {version}, which is newer than format {FORMAT_VERSION}; upgrade ts-core"
            raise errors.UnimplementedError(None, None, problem)
        contents = metadata.get("contents", "")
        if str(zlib.crc32(contents.encode())) != metadata.get("contents_crc32"):
            raise ValueError("its table of contents does not match its checksum")
        return contents

    def _read(self, name: str) -> Array:
        dtype, shape = self.entries[name]
        with reporting_damage(f"'{name}' in {self._path}", SafetensorError, TypeError):
            stored = tensor_of(self._file, name, self.entries[name])
            if zlib.crc32(_bytes_of(stored)) != self._variables[name]["crc32"]:
                raise ValueError("its bytes do not match their checksum")
            if dtype is dtypes.string:
                lengths = np.frombuffer(stored, _LENGTH, math.prod(shape))
                return split_strings(stored[lengths.nbytes :].tobytes(), lengths.tolist(), shape)
            if (as_dtype(stored.dtype), stored.shape) != (dtype, shape):
                raise ValueError("its dtype or shape does not match the table of contents")
            return stored
