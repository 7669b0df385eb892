"""Giving variables values from a checkpoint or from arrays, as fine-tuning does."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import tensor_stream as tf

from ....graph.operation import Operation
from ....library.train.checkpoints import values_for
from ....library.train.slices import by_saved_name, split_key

_log = logging.getLogger("tensorflow")


def get_variable_full_name(var: Any) -> str:
    """A variable's name in checkpoints. The parts of a partitioned one share it."""
    return split_key(next(iter(by_saved_name([var]))))[0]


def _those_saved(variables: Mapping[str, Any], checkpoint: Any) -> dict[str, Any]:
    if missing := [key for key in variables if split_key(key)[0] not in checkpoint]:
        _log.warning("the checkpoint %s lacks the variables %s", checkpoint.prefix, ", ".join(missing))
    return {key: variable for key, variable in variables.items() if key not in missing}


def _assignment(values: Mapping[Any, Any]) -> tuple[Operation, dict[Any, Any]]:
    slots = {variable: tf.placeholder(variable.dtype, variable.shape) for variable in values}
    assign = tf.group([tf.assign(variable, slot) for variable, slot in slots.items()])
    return assign, {slots[variable]: value for variable, value in values.items()}


def assign_from_checkpoint(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False
) -> tuple[Operation, dict[Any, Any]]:
    """An operation and its feeds, which restore a list of variables, or a dict of them by saved name."""
    checkpoint, variables = tf.train.load_checkpoint(model_path), by_saved_name(var_list)
    variables = _those_saved(variables, checkpoint) if ignore_missing_vars else variables
    try:
        values = values_for({key: variable.op for key, variable in variables.items()}, checkpoint, reshape=True)
    except (tf.errors.NotFoundError, tf.errors.InvalidArgumentError) as error:
        raise ValueError(error.message) from error
    return _assignment({variable: values[variable.op] for variable in variables.values()})


def assign_from_checkpoint_fn(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[Any], None] | None:
    """A function of a session that restores some variables; None if the checkpoint has none of them."""
    if not var_list:
        raise ValueError("var_list is empty")
    variables = by_saved_name(var_list)
    if ignore_missing_vars:
        variables = _those_saved(variables, tf.train.load_checkpoint(model_path))
    if not variables:
        return None
    saver = tf.train.Saver(variables, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)


def assign_from_values(var_names_to_values: Mapping[str, Any]) -> tuple[Operation, dict[Any, Any]]:
    """An operation and its feeds, which set the global variables of these names."""
    variables = {name: variable for variable in tf.global_variables() for name in (variable.name, variable.op.name)}
    if missing := [name for name in var_names_to_values if name not in variables]:
        raise ValueError(f"there are no variables named {', '.join(missing)}")
    pairs = ((variables[name], value) for name, value in var_names_to_values.items())
    return _assignment({variable: np.reshape(value, variable.shape.as_list()) for variable, value in pairs})


def assign_from_values_fn(var_names_to_values: Mapping[str, Any]) -> Callable[[Any], Any]:
    """A function of a session that runs `assign_from_values`."""
    assign, feeds = assign_from_values(var_names_to_values)
    return lambda session: session.run(assign, feeds)
