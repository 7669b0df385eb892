"""Conversions between text and bytes."""

import numbers
import os
from typing import Any

bytes_or_text_types, integral_types, real_types = (bytes, str), (numbers.Integral,), (numbers.Real,)


def as_bytes(bytes_or_text: str | bytes | bytearray, encoding: str = "utf-8") -> bytes:
    """Bytes as they are, or text encoded."""
    if isinstance(bytes_or_text, bytes | bytearray):
        return bytes(bytes_or_text)
    return as_text(bytes_or_text).encode(encoding)


def as_text(bytes_or_text: str | bytes, encoding: str = "utf-8") -> str:
    """Text as it is, or bytes decoded."""
    if not isinstance(bytes_or_text, str | bytes):
        raise TypeError(f"expected text or bytes, not {bytes_or_text!r}")
    return bytes_or_text if isinstance(bytes_or_text, str) else bytes_or_text.decode(encoding)


as_str = as_text


def as_str_any(value: object, encoding: str = "utf-8") -> str:
    """Bytes decoded, or `str` of anything else."""
    return value.decode(encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """A path object as text; anything else as it is."""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path
