"""Looking inside checkpoints, and fitting their values to variables."""

from collections.abc import Mapping
from os import fsdecode
from pathlib import Path
from typing import Any

from ...formats.checkpoints import open_checkpoint
from ...formats.checkpoints.reader import Checkpoint
from ...formats.files import PathName
from ...graph import errors
from ...graph.dtypes import Array, as_dtype
from ...graph.graph import graph_of
from ...graph.operation import Operation
from ...graph.tensor import Spec
from ...ops.basic.sources import constant
from ...ops.state.variables import Variable, assign, global_variables, local_variables
from ...variable_scopes.partitions import PartitionedVariable
from .slices import by_saved_name, key_of, split_key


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
    return checkpoint.get_tensor(name if name in checkpoint else name.removesuffix(":0"))


def init_from_checkpoint(ckpt_dir_or_file: PathName, assignment_map: Mapping[str, Any]) -> None:
    """Make saved values the initial values of variables. Call it before building `global_variables_initializer`.

    The map takes a saved name to a variable or its name, or a saved scope to a scope: {"old/": "new/"}, "/" for all.
    """
    checkpoint = load_checkpoint(ckpt_dir_or_file)
    try:
        chosen = [_assigned(saved, target) for saved, target in assignment_map.items()]
        values = [values_for({name: v.op for name, v in variables.items()}, checkpoint) for variables in chosen]
    except (errors.NotFoundError, errors.InvalidArgumentError) as error:
        raise ValueError(error.message) from error
    initialize_with({v: arrays[v.op] for variables, arrays in zip(chosen, values) for v in variables.values()})


def initialize_with(values: Mapping[Variable, Array]) -> None:
    """Give variables new initial values."""
    # Reads and writes take effect in the order built, and other variables' initial values may already read these.
    replacements = dict(_initialize_with(variable, value) for variable, value in values.items())
    if replacements:
        graph_of(replacements)._move_after(replacements)


def _assigned(saved: str, target: Any) -> dict[str, Variable]:
    """The variables that an entry of an assignment map means, by their saved names."""
    variables = {key_of(variable): variable for variable in global_variables() + local_variables()}
    if isinstance(target, Variable | PartitionedVariable | list):
        return by_saved_name({saved: target})
    if not isinstance(target, str):
        raise TypeError(f"assignment_map takes '{saved}' to {target!r}, which is neither a variable nor a name")
    if parts := [variable for key, variable in variables.items() if split_key(key)[0] == target]:
        return by_saved_name({saved: parts})
    if not (saved.endswith("/") and target.endswith("/")):
        raise ValueError(f"there is no variable '{target}'; to map whole scopes, end both with a slash: 'old/': 'new/'")
    old, new = saved.lstrip("/"), target.lstrip("/")
    return {old + name.removeprefix(new): variable for name, variable in variables.items() if name.startswith(new)}


def _initialize_with(variable: Variable, value: Array) -> tuple[Operation, list[Operation]]:
    """The result is the old initializer, and the operations of the new one."""
    graph, old = variable.graph, variable.initializer
    with graph.as_default(), graph.control_dependencies(None), graph.name_scope(f"{variable.op.name}/"):
        variable.initial_value = constant(value, name="checkpoint_value")
        variable.initializer = assign(variable, variable.initial_value, name="checkpoint_initializer").op
    return old, [variable.initial_value.op, variable.initializer]


def values_for(
    variables: Mapping[str, Operation], checkpoint: Checkpoint, reshape: bool = False
) -> dict[Operation, Array]:
    """The value for each variable, by its name in the checkpoint. An error names all that are missing or misfit."""
    values, missing, misfits = {}, {}, {}
    for key, op in variables.items():
        [variable], (name, whole, region) = op.outputs, split_key(key)
        value = checkpoint._read_for(name, variable.dtype)
        if value is None:
            missing[op] = f"Key {name} not found in checkpoint {checkpoint.prefix}"
            continue
        if whole is not None:
            if value.shape != whole:
                misfits[op] = (
                    f"'{op.name}' is part of {list(whole)}, but '{name}' in {checkpoint.prefix} is {list(value.shape)}"
                )
                continue
            value = value[region].copy()
        if reshape and variable.shape.num_elements() == value.size:
            value = value.reshape([int(size) for size in variable.shape])
        saved = Spec(as_dtype(value.dtype), value.shape)
        if saved.dtype is not variable.dtype or not variable.shape.is_compatible_with(saved.shape):
            misfits[op] = f"variable '{op.name}' is {variable._spec}, but '{name}' in {checkpoint.prefix} is {saved}"
        values[op] = value
    if problems := missing | misfits:
        kind = errors.NotFoundError if missing else errors.InvalidArgumentError
        raise kind(None, next(iter(problems)), "\n".join(problems.values()))
    return values
