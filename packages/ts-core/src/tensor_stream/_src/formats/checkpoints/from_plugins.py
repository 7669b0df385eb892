"""Checkpoints in the formats that plugins add."""

from pathlib import Path

import numpy as np

from ...graph import errors
from ...graph.arrays import as_array
from ...graph.dtypes import Array, DType, as_dtype
from ...plugins.file_formats import CheckpointFormat, SavedValues
from ...plugins.registry import installed
from .reader import Checkpoint, Entry


def open_plugin_checkpoint(path: Path) -> Checkpoint | None:
    """The checkpoint at a path, or None if no plugin knows it."""
    found = installed().locate(CheckpointFormat, path)
    return None if found is None else PluginCheckpoint(*found)


class PluginCheckpoint(Checkpoint):
    def __init__(self, checkpoint_format: CheckpointFormat, file: Path) -> None:
        self.kind, self.prefix = checkpoint_format.name, str(file)
        try:
            values = checkpoint_format.read(file)
            self._values = values if isinstance(values, SavedValues) else SavedValues(values)
        except ValueError as error:
            problem = f"cannot read {file} as a checkpoint in the {self.kind} format: {error}"
            raise errors.DataLossError(None, None, problem) from error
        self.entries = {name: Entry(_dtype_of(value), np.shape(value)) for name, value in self._values.items()}

    def _read(self, name: str) -> Array:
        return self._converted(name, self._values[name])

    def _read_for(self, variable: str, dtype: DType) -> Array | None:
        value = self._values.for_variable(variable, dtype)
        return None if value is None else self._converted(variable, value)

    def _converted(self, name: str, value: Array) -> Array:
        """A copy in the machine's byte order, since a plugin's array may be a view of its file."""
        if (dtype := _dtype_of(value)) is None:
            problem = f"'{name}' in {self.prefix} is {np.asarray(value).dtype}, which TensorStream lacks"
            raise errors.UnimplementedError(None, None, problem)
        return np.array(as_array(value, dtype))


def _dtype_of(value: Array) -> DType | None:
    dtype = np.asarray(value).dtype
    try:
        return as_dtype("string" if dtype.kind in "OSU" else dtype.name)
    except TypeError:
        return None
