"""The names under which variables are saved. A checkpoint holds a partitioned variable whole.

A part's key is the whole's name and shape and then its own start and size on each axis, as in "w 10 4 0,5:0,4".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...formats.checkpoints.reader import Entry
from ...graph.dtypes import Array
from ...graph.tensor import TensorLike
from ...ops.state.variables import VARIABLE
from ...variable_scopes.partitions import PartitionedVariable

_PART = re.compile(r"(.+?) ((?:\d+ )+)(\d+,\d+(?::\d+,\d+)*)")


def key_of(variable: Any, name: str | None = None) -> str:
    """A variable's key, if it is saved under `name` or else under its own."""
    if not isinstance(variable, TensorLike) or variable.op.type != VARIABLE.type:
        raise TypeError(f"only variables are saved and restored, and {variable!r} is not one")
    if (part := getattr(variable, "_save_slice_info", None)) is None or _PART.fullmatch(name or ""):
        return variable.op.name if name is None else name
    return f"{name or part.full_name} {part.spec}"


def split_key(key: str) -> tuple[str, tuple[int, ...] | None, tuple[slice, ...]]:
    """The name in the checkpoint, and for a part, the whole's shape and the part's place in it."""
    if not (match := _PART.fullmatch(key)):
        return key, None, ()
    extents = (map(int, extent.split(",")) for extent in match[3].split(":"))
    return match[1], tuple(map(int, match[2].split())), tuple(slice(start, start + size) for start, size in extents)


def by_saved_name(var_list: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Variables by key, from a list of them or from a dict by name, where a list stands for a variable's parts."""
    if isinstance(var_list, TensorLike):
        raise TypeError(f"var_list must be a list or a dict of variables, not {var_list!r} alone")
    named: list[tuple[Any, Any]] = (
        list(var_list.items()) if isinstance(var_list, Mapping) else [(None, item) for item in var_list]
    )
    found: dict[str, Any] = {}
    keys: dict[Any, str] = {}
    for name, item in named:
        if isinstance(var_list, Mapping) and not isinstance(name, str):
            raise TypeError(f"the keys of var_list must be strings, but one is {name!r}")
        for variable in item if isinstance(item, PartitionedVariable | list | tuple) else [item]:
            key, op = key_of(variable, name), variable.op
            if op in keys:
                raise ValueError(f"var_list holds the variable '{op.name}' twice, as '{keys[op]}' and as '{key}'")
            if key in found:
                raise ValueError(f"var_list gives both '{found[key].op.name}' and '{op.name}' the name '{key}'")
            found[key], keys[op] = variable, key
    return found


def joined(
    entries: Mapping[str, Entry], read: Callable[[str], Array]
) -> tuple[dict[str, Entry], Callable[[str], Array]]:
    """The entries by name, and the function that reads one, from those by key."""
    wholes, parts = {}, defaultdict[str, list[str]](list)
    for key, entry in entries.items():
        name, shape, _ = split_key(key)
        wholes[name] = entry if shape is None else Entry(entry.dtype, shape)
        parts[name] += [] if shape is None else [key]
    for name, keys in parts.items():
        if keys and sum(np.prod(entries[key].shape) for key in keys) != np.prod(wholes[name].shape):
            raise ValueError(f"a checkpoint holds '{name}' whole, but the Saver has only {len(keys)} of its parts")

    def read_whole(name: str) -> Array:
        if not parts[name]:
            return read(name)
        values = {key: read(key) for key in parts[name]}
        whole = np.empty(wholes[name].shape, values[parts[name][0]].dtype)
        for key, value in values.items():
            whole[split_key(key)[2]] = value
        return whole

    return wholes, read_whole
