"""The Ruby gem's checkpoints: YAML files of compressed values, in a folder with the graph."""

import json
import math
from pathlib import Path
from typing import Any

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType
from ..checkpoints.reader import Checkpoint, Entry, from_little_endian, reporting_damage
from . import safe_yaml

_GUESSES = (dtypes.float32, dtypes.float64, dtypes.int16, dtypes.uint8)  # one of each width


class RubyCheckpoint(Checkpoint):
    """Its values are bare bytes. Their dtypes come from the graph beside it, or else from the variables restored."""

    kind = "Ruby"

    def __init__(self, path: Path) -> None:
        file = _latest_in(path) if path.is_dir() else path
        self.prefix, document = str(file), safe_yaml.load(file)
        with reporting_damage(file):
            if not (isinstance(document, dict) and isinstance(document.get("variables"), dict)):
                raise ValueError("it has no `variables`, so it is not a checkpoint of the Ruby gem")
        declared = _declared_dtypes(file.with_name("model.yaml"))
        self.entries = {}
        self._data: dict[str, bytes] = {}
        self._undeclared: set[str] = set()
        room = safe_yaml.MAX_INFLATED_BYTES
        for key, record in document["variables"].items():
            name = str(key)
            with reporting_damage(f"'{name}' in {file}"):
                shape, data = _unpacked(record, room)
                fitting = [d for d in (declared.get(name), *_GUESSES) if d and _fits(data, shape, d)]
                if not fitting:
                    raise ValueError(f"{len(data)} bytes cannot be numbers of shape {list(shape)}")
            if fitting[0] is not declared.get(name):
                self._undeclared.add(name)
            self.entries[name], self._data[name] = Entry(fitting[0], shape), data
            room -= len(data)
        self._by_op_name = {safe_yaml.op_name(name): name for name in self.entries}

    def _read(self, name: str) -> Array:
        dtype, shape = self.entries[name]
        assert dtype is not None
        return from_little_endian(self._data[name], dtype, shape)

    def _read_for(self, variable: str, dtype: DType) -> Array | None:
        name = variable if variable in self else self._by_op_name.get(variable)
        if name is None:
            return None
        data, shape = self._data[name], self.entries[name].shape
        if name in self._undeclared and _fits(data, shape, dtype):
            return from_little_endian(data, dtype, shape)
        return self._read(name)


def _latest_in(folder: Path) -> Path:
    """`model.meta` gives the global step of the latest save, if it had one."""
    meta = folder / "model.meta"
    with reporting_damage(meta, KeyError, TypeError):
        step = json.loads(meta.read_bytes())["gs"]
        return folder / ("model-.ckpt" if step is None else f"model-{int(step)}-.ckpt")


def _declared_dtypes(graph_file: Path) -> dict[str, DType]:
    try:
        variables = [node["attrs"] for node in safe_yaml.load(graph_file) if node["op"] == "variable_v2"]
        return {str(attrs["var_name"]): safe_yaml.dtype_named(attrs["data_type"]) for attrs in variables}
    except (errors.OpError, LookupError, TypeError, AttributeError):
        return {}  # values outlive a graph that is missing, or in the gem's older form


def _unpacked(record: Any, room: int) -> tuple[tuple[int, ...], bytes]:
    match record:
        case {"shape": [*shape], "data": str(data) | bytes(data)} if all(type(n) is int and n >= 0 for n in shape):
            return tuple(shape), safe_yaml.inflate(data, min(room, math.prod(shape) * dtypes.float64.size))
    raise ValueError("it needs a `shape`, which is a list of sizes, and `data`")


def _fits(data: bytes, shape: tuple[int, ...], dtype: DType) -> bool:
    return dtype is not dtypes.string and len(data) == math.prod(shape) * dtype.size
