"""TensorFlow's first format: a table for each shard, with its contents under the empty key and a record for each slice.

Many published models have it. A table holds the values themselves, so it is read a block at a time.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType
from ..graphdef.messages import DecodeError
from .messages import MESSAGES
from .reader import Checkpoint, from_little_endian, reporting_damage
from .slices import Extents, assembled, extents_of, slice_key
from .sstables import look_up
from .tensorflow import entry_of, refusal


class TensorFlowV1Checkpoint(Checkpoint):
    kind = "TensorFlow"

    def __init__(self, prefix: str, shards: Sequence[Path]) -> None:
        self.prefix, self.entries = prefix, {}
        self._slices = defaultdict[str, list[Extents]](list)
        self._shards: dict[bytes, Path] = {}
        for shard in _complete(prefix, shards):
            with reporting_damage(shard, DecodeError):
                for described in _record(shard, b"").contents.entries:
                    name, slices = described.name.decode(), list(map(extents_of, described.slices))
                    self.entries[name] = entry_of(described)
                    self._slices[name] += slices
                    self._shards |= {slice_key(name, extents): shard for extents in slices}

    def _read(self, name: str) -> Array:
        dtype, shape = self.entries[name]
        if dtype is None:
            raise refusal(self.prefix, f"'{name}' has a dtype that TensorStream lacks")

        def read_slice(extents: Extents, sizes: tuple[int, ...]) -> Array:
            key = slice_key(name, extents)
            with reporting_damage(f"'{name}' in {self._shards[key]}", DecodeError):
                return _array(_record(self._shards[key], key).slice.values, dtype, sizes)

        with reporting_damage(f"'{name}' in {self.prefix}"):
            return assembled(dtype, shape, self._slices[name], read_slice)


def _complete(prefix: str, shards: Sequence[Path]) -> Sequence[Path]:
    """A prefix that is itself a file means only that file. Otherwise it means all the shards of one save."""
    if Path(prefix) in shards:
        return [Path(prefix)]
    named = re.search(r"-\?{5}-of-(\d{5})$", prefix)
    count = named[1] if named else max(shards, key=lambda shard: shard.stat().st_mtime).name[-5:]
    stem = str(shards[0])[: -len("-00000-of-00000")]
    wanted = [Path(f"{stem}-{number:05}-of-{count}") for number in range(int(count))]
    if missing := [shard for shard in wanted if not shard.is_file()]:
        raise errors.NotFoundError(None, None, f"the checkpoint {prefix} has the shard {missing[0]}, which is missing")
    return wanted


def _record(shard: Path, key: bytes) -> Any:
    with shard.open("rb") as file:
        return MESSAGES["V1Record"].FromString(look_up(file, key))


def _array(values: Any, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtype in (dtypes.float32, dtypes.float64):
        return from_little_endian(b"".join(getattr(values, dtype.name)), dtype, shape)
    if dtype in dtypes.HALVES:
        return np.array(list(values.float16)).astype(np.uint16).view(dtype.numpy).reshape(shape)
    listed = list(getattr(values, dtype.name, values.int32))  # which also lists the smaller integers
    return np.array(listed, object if dtype is dtypes.string else np.int64).astype(dtype.numpy).reshape(shape)
