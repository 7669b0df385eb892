"""TensorStream's own checkpoints: one safetensors file. docs/saving.md describes the format."""

import json
import math
import zlib
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ...graph import dtypes, errors
from ...graph.dtypes import Array, as_dtype
from ..files import write_atomically
from .reader import Checkpoint, Entry, reporting_damage, split_strings

SUFFIX = ".safetensors"
FORMAT_VERSION = 1

_LENGTH = np.dtype("<u8")


def write_checkpoint(prefix: str, arrays: Mapping[str, Array], draws: Mapping[str, int]) -> None:
    if "__metadata__" in arrays:
        raise ValueError("safetensors keeps the name '__metadata__' for itself; save the variable under another")
    stored = {name: _as_stored(array) for name, array in arrays.items()}
    variables = {
        name: {"dtype": as_dtype(array.dtype).name, "shape": array.shape, "crc32": _checksum(stored[name])}
        for name, array in arrays.items()
    }
    contents = json.dumps({"variables": variables, "draws": draws}, sort_keys=True)
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "contents": contents,
        "contents_crc32": str(zlib.crc32(contents.encode())),
    }
    write_atomically(prefix + SUFFIX, safetensors.numpy.save(stored, metadata))


def _as_stored(array: Array) -> Array:
    if array.dtype != object:
        return np.asarray(array, order="C")
    lengths = np.array([len(item) for item in array.flat], _LENGTH)
    return np.frombuffer(b"".join([lengths.tobytes(), *array.flat]), np.uint8)


def _checksum(stored: Array) -> int:
    return zlib.crc32(stored.reshape(-1).view(np.uint8).data)


class NativeCheckpoint(Checkpoint):
    kind = "TensorStream"

    def __init__(self, prefix: str) -> None:
        self.prefix, self._path = prefix, prefix + SUFFIX
        with reporting_damage(self._path, SafetensorError):
            self._file = cast(Any, safe_open(self._path, "numpy"))  # it has no type annotations
            contents = json.loads(self._checked_contents(self._file.metadata() or {}))
        self._variables, self.draws = contents["variables"], contents["draws"]
        self.entries = {name: Entry(as_dtype(v["dtype"]), tuple(v["shape"])) for name, v in self._variables.items()}

    def _checked_contents(self, metadata: dict[str, str]) -> str:
        version = int(metadata.get("format_version", 0))
        if version < 1:
            raise ValueError("it has no format version, so it is not a checkpoint that a Saver wrote")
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
            stored: Array = self._file.get_tensor(name)
            if _checksum(stored) != self._variables[name]["crc32"]:
                raise ValueError("its bytes do not match their checksum")
            if dtype is dtypes.string:
                lengths = np.frombuffer(stored, _LENGTH, math.prod(shape))
                return split_strings(stored[lengths.nbytes :].tobytes(), lengths.tolist(), shape)
            if (as_dtype(stored.dtype), stored.shape) != (dtype, shape):
                raise ValueError("its dtype or shape does not match the table of contents")
            return stored
