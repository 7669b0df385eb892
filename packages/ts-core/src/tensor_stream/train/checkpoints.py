"""Looking inside checkpoints, and fitting their values to variables."""

from collections.abc import Mapping
from os import fsdecode
from pathlib import Path
from typing import Any

from ..formats.checkpoints import open_checkpoint
from ..formats.checkpoints.reader import Checkpoint
from ..formats.files import PathName
from ..graph import errors
from ..graph.dtypes import Array, as_dtype
from ..graph.operation import Operation
from ..graph.shapes import compatible
from ..graph.tensor import Spec, TensorLike
from ..ops.variables import VARIABLE


def NewCheckpointReader(filepattern: PathName) -> Checkpoint:
    """A reader with `get_tensor`, `has_tensor` and `get_variable_to_shape_map`, which is also a mapping to arrays."""
    return open_checkpoint(filepattern)


def load_checkpoint(ckpt_dir_or_file: PathName) -> Checkpoint:
    """A `NewCheckpointReader` for a prefix, or for the latest checkpoint in a folder."""
    try:
        return open_checkpoint(ckpt_dir_or_file)
    except errors.NotFoundError as error:
        if Path(fsdecode(ckpt_dir_or_file)).is_dir():
            raise ValueError(error.message) from error
        raise


def list_variables(ckpt_dir_or_file: PathName) -> list[tuple[str, list[int]]]:
    """The names and shapes in a checkpoint, sorted by name."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: PathName, name: str) -> Any:
    """One value from a checkpoint."""
    checkpoint = load_checkpoint(ckpt_dir_or_file)
    return checkpoint.get_tensor(name if name in checkpoint else name.removesuffix(":0"))[()]


def variable_op(variable: Any) -> Operation:
    if not isinstance(variable, TensorLike) or variable.op.type != VARIABLE.type:
        raise TypeError(f"only variables are saved and restored, and {variable!r} is not one")
    return variable.op


def values_for(variables: Mapping[str, Operation], checkpoint: Checkpoint, reshape: bool) -> dict[Operation, Array]:
    """The value for each variable, by its name in the checkpoint. The error names all that are missing or misfit."""
    if missing := [name for name in variables if name not in checkpoint]:
        problem = "\n".join(f"Key {name} not found in checkpoint {checkpoint.prefix}" for name in missing)
        raise errors.NotFoundError(None, variables[missing[0]], problem)
    values, misfits = {}, {}
    for name, op in variables.items():
        wanted = op.outputs[0]._spec
        value = checkpoint._read_for(name, wanted.dtype)
        if reshape and op.outputs[0].shape.num_elements() == value.size:
            value = value.reshape([int(size) for size in op.outputs[0].shape])
        if value.dtype != wanted.dtype.numpy or not compatible(value.shape, wanted.shape):
            saved = Spec(as_dtype(value.dtype), value.shape)
            misfits[op] = f"the variable '{op.name}' is {wanted}, but '{name}' in {checkpoint.prefix} is {saved}"
        values[op] = value
    if misfits:
        raise errors.InvalidArgumentError(None, next(iter(misfits)), "\n".join(misfits.values()))
    return values
