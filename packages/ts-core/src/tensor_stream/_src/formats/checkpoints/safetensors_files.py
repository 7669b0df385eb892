"""Safetensors files from any program, and the header with which each starts."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple, cast

from safetensors import SafetensorError, safe_open

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType
from .reader import Checkpoint, Entry, reporting_damage

SUFFIX = ".safetensors"
METADATA = "__metadata__"
MAX_HEADER_BYTES = 100_000_000  # the format's own limit

DTYPE_NAMES = {dtype: f"{dtype.numpy.kind.upper()}{8 * dtype.size}" for dtype in dtypes.NUMBERS - dtypes.HALVES}
DTYPE_NAMES |= {dtypes.float16: "F16", dtypes.bfloat16: "BF16", dtypes.bool_: "BOOL"}
_DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()}


class Header(NamedTuple):
    metadata: dict[str, str]
    tensors: dict[str, Any]  # each has a `dtype`, a `shape` and `data_offsets`
    end: int  # where the offsets count from


def read_header(path: Path) -> Header:
    """ValueError unless the file starts as a safetensors file does."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        if size > MAX_HEADER_BYTES or file.peek(1)[:1] != b"{":
            raise ValueError("it does not start with a header")
        try:
            tensors = json.loads(file.read(size).decode())
        except RecursionError:
            raise ValueError("its header is nested too deeply") from None
    metadata = tensors.pop(METADATA, None) or {}
    if not (isinstance(metadata, dict) and all(isinstance(text, str) for text in metadata.values())):
        raise ValueError("its metadata is not all text")
    return Header(metadata, tensors, 8 + size)


def header_bytes(metadata: dict[str, str], tensors: dict[str, Any], size: int = 0) -> bytes:
    """The start of a file, padded to at least `size` bytes, and so that the tensors are aligned."""
    text = json.dumps({METADATA: metadata, **tensors}, separators=(",", ":")).encode().ljust(size - 8)
    text += b" " * (-len(text) % 8)
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(f"{len(tensors):,} variables are too many for one checkpoint; share them among several Savers")
    return len(text).to_bytes(8, "little") + text


def open_tensors(path: Path) -> Any:
    """The library's reader, which has checked the layout, and which outlives the file's removal."""
    with reporting_damage(path, SafetensorError):
        return cast(Any, safe_open)(str(path), "numpy")  # it has no type annotations


def tensor_of(file: Any, name: str, entry: Entry) -> Array:
    _ = entry.dtype and entry.dtype.numpy  # the library asks NumPy for bfloat16 by name, so that must be loaded
    return cast(Array, file.get_tensor(name))


class SafetensorsCheckpoint(Checkpoint):
    """Weights that no Saver wrote, so they have no checksums."""

    kind = "safetensors"

    def __init__(self, path: Path, header: Header) -> None:
        self.prefix, self._path, self._header = str(path).removesuffix(SUFFIX), path, header
        with reporting_damage(path, KeyError, TypeError):
            self.entries = {
                name: Entry(_DTYPES.get(tensor["dtype"]), tuple(tensor["shape"]))
                for name, tensor in header.tensors.items()
            }
        try:
            self._file = open_tensors(path)
        except errors.DataLossError as error:
            # The library refuses the whole of a file that has a dtype newer than itself.
            lacking = [name for name, entry in self.entries.items() if entry.dtype is None]
            if lacking and re.search("unknown variant|HeaderDeserialization", error.message):
                raise self._refusal(lacking[0]) from error
            raise

    def _read(self, name: str) -> Array:
        if self.entries[name].dtype is None:
            raise self._refusal(name)
        return tensor_of(self._file, name, self.entries[name])

    def _read_for(self, variable: str, dtype: DType) -> Array | None:
        """Weights are often published in bfloat16 for programs that compute in float32, which holds them exactly."""
        value = self.get(variable)
        is_widened = value is not None and (self.entries[variable].dtype, dtype) == (dtypes.bfloat16, dtypes.float32)
        return cast(Array, value).astype(dtype.numpy) if is_widened else value

    def _refusal(self, name: str) -> errors.OpError:
        problem = f"has the dtype {self._header.tensors[name]['dtype']}, which TensorStream lacks"
        return errors.UnimplementedError(None, None, f"'{name}' in {self._path} {problem}")
