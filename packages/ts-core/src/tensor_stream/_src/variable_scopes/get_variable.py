"""Making a variable by name, or finding it again."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ..graph.dtypes import DType, as_dtype
from ..graph.graph import GraphKeys, get_default_graph
from ..graph.shapes import TensorShape
from ..graph.tensor import Tensor
from ..initializers import Initializer, glorot_uniform_initializer, zeros_initializer
from ..ops.array.slicing import slice_
from ..ops.basic.sources import convert_to_tensor
from ..ops.state.variables import Variable, is_trainable
from .partitions import PartitionedVariable, Partitioner, slices_of
from .scopes import AUTO_REUSE, Getter, Regularizer, VariableScope, get_variable_scope, store_of, variable_scope


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Regularizer | None = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    partitioner: Partitioner | None = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Getter | None = None,
    constraint: Callable[[Any], Tensor] | None = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Variable:
    """Make the variable of this name in the current variable scope, or find it if the scope reuses.

    `initializer` is an initializer or its class, or else the initial value, which then gives the shape and the dtype.
    By default it is the scope's, or failing that Glorot's for floats and zeros for the rest. What `regularizer` makes
    of a new variable joins the collection "regularization_losses". Optimizers apply `constraint` after each update.
    With a `partitioner`, the result is a PartitionedVariable, unless it is a scalar.
    """
    scope = get_variable_scope()
    getter: Getter = partial(_find_or_make, scope.dtype if dtype is None else None)
    if custom_getter := custom_getter or scope.custom_getter:
        getter = partial(_with_names_at_top, custom_getter, getter)
    variable: Variable = getter(
        name=scope._qualified(name),
        shape=shape,
        dtype=scope.dtype if dtype is None else as_dtype(dtype),
        initializer=scope.initializer if initializer is None else initializer,
        regularizer=regularizer or scope.regularizer,
        reuse=scope.reuse,
        trainable=is_trainable(trainable, synchronization),
        collections=collections,
        constraint=constraint or scope.constraint,
        partitioner=partitioner or scope.partitioner,
    )
    return variable


def _with_names_at_top(custom_getter: Getter, getter: Getter, **options: Any) -> Any:
    """The name that a getter is given is complete, so a `tf.Variable` that it makes must get no further prefix."""
    with get_default_graph().name_scope(None):
        return custom_getter(getter, **options)


def get_local_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Regularizer | None = None,
    trainable: bool = False,
    collections: Iterable[str] | None = None,
    **options: Any,
) -> Variable:
    """Like `get_variable`, for a local variable. That is never trainable, and is left out of checkpoints."""
    keys = [*(collections or ()), GraphKeys.LOCAL_VARIABLES]
    return get_variable(name, shape, dtype, initializer, regularizer, False, keys, **options)


def create_partitioned_variables(
    shape: Any,
    slicing: Sequence[int],
    initializer: Any,
    dtype: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    name: str | None = None,
    reuse: Any = None,
) -> list[Any]:
    """The parts of a new variable, where `slicing` gives their number along each axis."""
    with variable_scope(name, "PartitionedVariable", reuse=reuse) as scope:
        full_name = scope.name
    with variable_scope(VariableScope(scope.reuse), auxiliary_name_scope=False):
        shape = shape if callable(initializer) else None
        options: dict[str, Any] = {"collections": collections, "partitioner": lambda shape, dtype: slicing}
        return list(get_variable(full_name, shape, dtype, initializer, trainable=trainable, **options))


def _find_or_make(
    default_dtype: DType | None,
    name: str,
    shape: Any = None,
    dtype: Any = "float32",
    initializer: Any = None,
    regularizer: Regularizer | None = None,
    reuse: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    constraint: Callable[[Any], Tensor] | None = None,
    partitioner: Partitioner | None = None,
) -> Any:
    """The base getter, which custom getters wrap. An existing value's dtype overrides the default one."""
    graph = get_default_graph()
    variables, shape, dtype = store_of(graph).variables, TensorShape(shape), as_dtype(dtype)
    required_dtype = None if dtype is default_dtype else dtype
    if name in variables:
        if not reuse:
            raise ValueError(
                f"the variable '{name}' already exists; to share it, open its scope with reuse=True or tf.AUTO_REUSE"
                f"\n  built at {variables[name].op._origin}"
            )
        return _shared(variables[name], shape, required_dtype)
    if reuse and reuse is not AUTO_REUSE:
        raise ValueError(f"the variable '{name}' does not exist, or get_variable did not make it; try tf.AUTO_REUSE")

    # The name is complete, and the variable belongs to the whole graph, whatever is open.
    with graph.name_scope(None), graph._scoped(dependencies=(), branch=None):
        with graph.name_scope(f"{name}/Initializer/"):
            # With a partitioner, TensorFlow takes a value together with its shape.
            is_given = partitioner is not None and initializer is not None and not callable(initializer)
            value = _initial_value(name, initializer, TensorShape(None) if is_given else shape, dtype)
        shape.assert_is_compatible_with(value.shape if is_given else None)
        if required_dtype is not None and value.dtype is not dtype:
            raise ValueError(f"the variable '{name}' is to be {dtype.name}, but its initializer is {value.dtype.name}")
        make = partial(_new_variable, regularizer, trainable=trainable, collections=collections, constraint=constraint)
        is_whole = partitioner is None or not value.shape.ndims
        variables[name] = make(name, value) if is_whole else _in_parts(name, value, initializer, partitioner, make)
    return variables[name]


def _new_variable(regularizer: Regularizer | None, name: str, value: Tensor, **options: Any) -> Variable:
    variable = Variable(value, name=name, **options)
    if regularizer:
        with variable.graph.name_scope(f"{name}/Regularizer/"):
            if (loss := regularizer(variable)) is not None:
                variable.graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


def _in_parts(
    name: str, value: Tensor, initializer: Any, partitioner: Any, make: Callable[..., Variable]
) -> PartitionedVariable:
    """Each part starts as a slice of one value, unless a program's own initializer takes `partition_info`."""
    is_told = callable(initializer) and not isinstance(initializer, Initializer | type) and _takes_part(initializer)
    (axis, slices), parts = slices_of(name, value.shape, value.dtype, partitioner), []
    for index, info in enumerate(slices):
        with value.graph.name_scope(f"{name}/part_{index}/Initializer/"):
            if is_told:
                own = convert_to_tensor(
                    initializer(info.var_shape, dtype=value.dtype, partition_info=info), value.dtype
                )
            else:
                own = slice_(value, info.var_offset, info.var_shape)
        parts.append(make(f"{name}/part_{index}", own))
        parts[-1]._save_slice_info = info
    return PartitionedVariable(name, parts, axis)


def _takes_part(initializer: Callable[..., Any]) -> bool:
    return "partition_info" in inspect.signature(initializer).parameters


def _shared(variable: Variable, shape: TensorShape, dtype: DType | None) -> Variable:
    if not shape.is_compatible_with(variable.shape):
        raise ValueError(f"cannot share '{variable.op.name}' with the shape {shape}, as it has {variable.shape}")
    if dtype is not None and dtype is not variable.dtype:
        raise ValueError(f"cannot share '{variable.op.name}' as {dtype.name}, as it is {variable.dtype.name}")
    return variable


def _initial_value(name: str, initializer: Any, shape: TensorShape, dtype: DType) -> Tensor:
    if initializer is None:
        initializer = glorot_uniform_initializer if dtype.is_floating else zeros_initializer
    if isinstance(initializer, type):
        initializer = initializer()
    if callable(initializer) and inspect.signature(initializer).parameters:
        if not shape.is_fully_defined():
            raise ValueError(f"the new variable '{name}' needs a fully known shape, but got {shape}")
        # Initializers written for TensorFlow 1 may insist on this argument.
        extra = {"partition_info": None} if _takes_part(initializer) else {}
        return convert_to_tensor(initializer(shape.as_list(), dtype=dtype, **extra), dtype_hint=dtype)
    if shape.ndims is not None:
        raise ValueError(f"the initializer of '{name}' is a value with a shape of its own, so leave out `shape`")
    return convert_to_tensor(initializer() if callable(initializer) else initializer)
