"""Formats of weights that TensorStream does not read. They are recognised so that an error can name them."""

import re
from pathlib import Path

from ...graph import errors

_BY_START = {
    rb"\x89HDF\r\n": "an HDF5 file, as Keras writes",
    rb"PK\x03\x04": "a zip archive, as PyTorch, Keras 3 and numpy.savez write",
    rb"\x80[\x02-\x05][\x8a\x95}\]c(]": "a pickle, as PyTorch and joblib write",
    rb"\x93NUMPY": "a NumPy array",
    rb"GGUF": "a GGUF file",
    rb"....TFL3": "a TensorFlow Lite model",
    rb"\x1f\x8b\x08": "a gzip archive; unpack it first",
    rb".{257}ustar": "a tar archive; unpack it first",
    rb"version https://git-lfs": "a Git LFS pointer; get the real file with `git lfs pull`",
}
_BY_NAME = {
    ".onnx": "an ONNX model, which ts-onnx loads as a graph",
    ".msgpack": "a MessagePack file, as Flax writes",
    ".safetensors.index.json": "a list of safetensors files; give each of those in turn",
}


def refuse_other_format(path: Path, wanted: str = "a checkpoint") -> None:
    """Raise UnimplementedError if this is a file or a folder of a known format that is not read."""
    if described := _described(path):
        raise errors.UnimplementedError(None, None, f"cannot read {path} as {wanted}: it is {described}")


def _described(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(512)
    found = [text for pattern, text in _BY_START.items() if re.match(pattern, start, re.DOTALL)]
    found += [text for ending, text in _BY_NAME.items() if path.name.endswith(ending)]
    return found[0] if found else None
