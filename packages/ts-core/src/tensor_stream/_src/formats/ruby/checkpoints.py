"""The Ruby gem's checkpoints: YAML files of compressed values, in a folder with the graph."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from tensor_stream import DType, errors
from tensor_stream.extend import Array, SavedValues, as_op_name, dtypes

from . import safe_yaml

_GUESSES = (dtypes.float32, dtypes.float64, dtypes.int16, dtypes.uint8)  # one of each width


class RubyValues(SavedValues):
    """The file has bare bytes. Their dtypes come from the graph beside it, or else from the variables restored."""

    def __init__(self, path: Path) -> None:
        file = _latest_in(path) if path.is_dir() else path
        document = safe_yaml.load(file)
        if not (isinstance(document, dict) and isinstance(document.get("variables"), dict)):
            raise ValueError(f"{file.name} has no `variables`")
        declared = _declared_dtypes(file.with_name("model.yaml"))
        self._guessed: set[str] = set()
        room = safe_yaml.MAX_INFLATED_BYTES
        for key, record in document["variables"].items():
            name = str(key)
            try:
                shape, data = _unpacked(record, room)
                fitting = [d for d in (declared.get(name), *_GUESSES) if d and _fits(data, shape, d)]
                if not fitting:
                    raise ValueError(f"{len(data)} bytes cannot be numbers of shape {list(shape)}")
            except ValueError as error:
                raise ValueError(f"'{name}' in {file.name} is damaged: {error}") from error
            self[name] = _as_array(data, shape, fitting[0])
            if fitting[0] is not declared.get(name):
                self._guessed.add(name)
                self[name] = _integers_if_likelier(self[name])
            room -= len(data)
        self._by_op_name = {as_op_name(name): name for name in self}

    def for_variable(self, name: str, dtype: DType) -> Array | None:
        saved = name if name in self else self._by_op_name.get(name)
        if saved is None:
            return None
        value = self[saved]
        if saved in self._guessed and _fits(data := value.tobytes(), value.shape, dtype):
            return _as_array(data, value.shape, dtype)
        is_slot = any(saved.startswith(f"{other}/") for other in self)  # which the gem keeps in float32
        return value.astype(dtype.numpy) if is_slot and value.dtype == np.float32 and dtype is dtypes.float64 else value


def _latest_in(folder: Path) -> Path:
    """`model.meta` gives the global step of the latest save, if it had one."""
    try:
        step = json.loads((folder / "model.meta").read_bytes())["gs"]
        return folder / ("model-.ckpt" if step is None else f"model-{int(step)}-.ckpt")
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"model.meta is damaged: {error}") from error


def _declared_dtypes(graph_file: Path) -> dict[str, DType]:
    try:
        variables = [node["attrs"] for node in safe_yaml.load(graph_file) if node["op"] == "variable_v2"]
        return {str(attrs["var_name"]): safe_yaml.dtype_named(attrs["data_type"]) for attrs in variables}
    except (errors.OpError, LookupError, TypeError, AttributeError):
        return {}  # the values can be read even if the graph is missing, or in the gem's older form


def _unpacked(record: Any, room: int) -> tuple[tuple[int, ...], bytes]:
    match record:
        case {"shape": [*shape], "data": str(data) | bytes(data)} if all(type(n) is int and n >= 0 for n in shape):
            return tuple(shape), safe_yaml.inflate(data, min(room, math.prod(shape) * dtypes.float64.size))
    raise ValueError("it needs a `shape`, which is a list of sizes, and `data`")


def _integers_if_likelier(guess: Array) -> Array:
    """Taken for floats, integers of everyday size are all subnormal, or NaNs that no arithmetic gives."""
    if guess.dtype.kind != "f":
        return guess
    integers, limit = guess.view(f"<i{guess.itemsize}"), 2 ** np.finfo(guess.dtype).nmant
    return integers if integers.any() and np.all((-limit // 2 < integers) & (integers < limit)) else guess


def _fits(data: bytes, shape: tuple[int, ...], dtype: DType) -> bool:
    return dtype is not dtypes.string and len(data) == math.prod(shape) * dtype.size


def _as_array(data: bytes, shape: tuple[int, ...], dtype: DType) -> Array:
    return np.frombuffer(data, dtype.numpy.newbyteorder("<")).reshape(shape)
