"""What every kind of checkpoint offers once it is open."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...graph import errors
from ...graph.dtypes import Array, DType


class Entry(NamedTuple):
    dtype: DType | None  # None for one that TensorStream lacks, such as complex64
    shape: tuple[int, ...]


class Checkpoint(Mapping[str, Array]):
    """A checkpoint's arrays by name. Each is read, and checked for damage, when it is asked for."""

    kind: str  # the program that wrote it
    prefix: str
    entries: dict[str, Entry]
    draws: dict[str, int] | None = None  # the random state, by op name, if it has one
    time = math.inf  # when it was saved, if it says so

    @abstractmethod
    def _read(self, name: str) -> Array: ...

    def _read_for(self, variable: str, dtype: DType) -> Array | None:
        """The array for a variable, if there is one. The dtype matters only to a format that does not record it."""
        return self.get(variable)

    def get_tensor(self, name: str) -> Any:
        """The array of this name, or the scalar; NotFoundError if there is none."""
        if name not in self:
            raise errors.NotFoundError(None, None, f"Key {name} not found in checkpoint {self.prefix}")
        return self._read(name)[()]

    def has_tensor(self, name: str) -> bool:
        """Whether there is an array of this name."""
        return name in self

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        """Each array's shape."""
        return {name: list(entry.shape) for name, entry in self.entries.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType | None]:
        """Each array's dtype, or None if TensorStream has no such dtype."""
        return {name: entry.dtype for name, entry in self.entries.items()}

    def debug_string(self) -> bytes:
        """A line for each array, with its name, dtype and shape."""
        entries = sorted(self.entries.items())
        lines = [
            f"{name} ({dtype.name if dtype else 'unsupported'}) {list(shape)}\n" for name, (dtype, shape) in entries
        ]
        return "".join(lines).encode()

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


@contextmanager
def reporting_damage(what: object, *kinds: type[Exception]) -> Iterator[None]:
    """Turn a ValueError, or an error of `kinds`, into a DataLossError that names `what`."""
    caught: tuple[type[Exception], ...] = (ValueError, *kinds)
    try:
        yield
    except caught as error:
        raise errors.DataLossError(None, None, f"{what} is damaged: {error}") from error


def past_limit(file: Path, limit: str) -> errors.OpError:
    return errors.DataLossError(None, None, f"cannot read {file}: it is larger than the limit of {limit}")


def read_at_most(limit: int, file: Path) -> bytes:
    """The bytes of a file that has no more than `limit`."""
    if file.stat().st_size > limit:
        raise past_limit(file, f"{limit:,} bytes")
    return file.read_bytes()


def from_little_endian(data: bytes, dtype: DType, shape: tuple[int, ...]) -> Array:
    return np.frombuffer(data, dtype.numpy.newbyteorder("<")).astype(dtype.numpy).reshape(shape)


def split_strings(joined: bytes, lengths: Sequence[int], shape: tuple[int, ...]) -> Array:
    if sum(lengths) != len(joined):
        raise ValueError("the lengths of its strings do not add up")
    return np.array([joined[a:b] for a, b in pairwise([0, *accumulate(lengths)])], object).reshape(shape)
