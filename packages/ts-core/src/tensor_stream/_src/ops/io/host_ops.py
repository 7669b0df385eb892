"""Declaring an op type by a Python function of its inputs' arrays."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType
from ...graph.operation import Operation
from ...graph.shapes import describe
from ...graph.tensor import Spec
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, ShapeRule, no_gradient
from ..basic.callbacks import on_host, outputs_from_host

Compute: TypeAlias = Callable[..., Sequence[Any]]

STRING = frozenset({dtypes.string})


def host_op(
    op_type: str, infer: ShapeRule, file_form: FileForm | Unshared, takes: Set[DType] = STRING, **options: Any
) -> Callable[[Compute], OpDef]:
    """Define an op type by `compute(*arrays, **attrs)`, which gives its outputs. `options` are those of OpDef."""

    def define(compute: Compute) -> OpDef:
        definition = OpDef(op_type, infer, dtypes=takes, file_form=file_form, **options)
        definition.gradient(no_gradient)

        @definition.rewrite
        def rewrite(*inputs: Value, **attrs: Any) -> Sequence[Value]:
            op = planner().origin

            def call(*arrays: Array) -> Sequence[Any]:
                with blamed_on(op):
                    return compute(*arrays, **attrs)

            return plan_call(call, inputs, definition._outputs(inputs, attrs))

        return definition

    return define


def plan_call(call: Compute, inputs: Sequence[Value], specs: Sequence[Spec]) -> Sequence[Value]:
    """The outputs of the op being planned. Only if the inputs' shapes do not decide theirs does the stage end."""
    if any(spec.shape is None or any(size is None for size in spec.shape) for spec in specs):
        return outputs_from_host(call, inputs)
    return on_host(call, inputs, specs)


@contextmanager
def blamed_on(op: Operation) -> Iterator[None]:
    """Name `op` in an error that names no operation."""
    try:
        yield
    except errors.OpError as error:
        if error.op is not None:
            raise
        raise error._at(op, error.message) from error
    except ValueError as error:
        raise errors.InvalidArgumentError._at(op, error) from error


def array_of(items: Sequence[Any], dtype: DType = dtypes.string, shape: Sequence[int] = (-1,)) -> Array:
    """A flat list as an array. Strings keep their trailing zeros, which NumPy's own would lose."""
    return np.array(items, dtype.numpy).reshape(shape)


def for_each(function: Callable[[Any], Any], array: Array, dtype: DType = dtypes.string) -> Array:
    return array_of(list(map(function, array.ravel().tolist())), dtype, array.shape)


def scalar_of(array: Array, name: str, least: int | None = None) -> Any:
    if array.ndim:
        raise ValueError(f"{name} must be a scalar, but has the shape {describe(array.shape)}")
    if least is not None and array < least:
        raise ValueError(f"{name} must be at least {least}, but is {array}")
    return array.item()


def sparse_rows(rows: Sequence[Sequence[Any]], dtype: DType) -> list[Array]:
    """Rows of any lengths, as the indices, values and dense shape of a sparse matrix."""
    lengths = np.array(list(map(len, rows)), np.int64)
    indices = np.stack([np.repeat(np.arange(len(rows)), lengths), np.arange(lengths.sum())], axis=1)
    indices[:, 1] -= np.repeat(lengths.cumsum() - lengths, lengths)
    values = array_of([item for row in rows for item in row], dtype)
    return [indices, values, np.array([len(rows), lengths.max(initial=0)], np.int64)]


def sparse_specs(dtype: DType, rank: int) -> list[Spec]:
    return [Spec(dtypes.int64, (None, rank)), Spec(dtype, (None,)), Spec(dtypes.int64, (rank,))]
