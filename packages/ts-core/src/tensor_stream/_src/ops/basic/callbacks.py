"""Python functions that a run calls on the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...graph import dtypes, errors
from ...graph.arrays import as_strings
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.operation import Operation
from ...graph.shapes import compatible, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, no_gradient
from .sources import convert_to_tensor

# Calls `function` on the host with copies of its inputs, for arrays like `results`. It appears in plans only.
CALLBACK = OpDef("Callback", lambda *inputs, function, results: results, pure=False, file_form=Unshared.PLAN_ONLY)

_MOST_AXES = 64  # NumPy's
_OBJECT = Spec(dtypes.string, ())  # a scalar string is an array of one Python object, so it can carry any


def on_host(
    function: Callable[..., Any], inputs: Sequence[Value], results: Sequence[Spec] = (), *, may_block: bool = False
) -> Sequence[Value]:
    """Plan a call of `function(*arrays)`, which gives a list of arrays like `results`.

    If it `may_block`, other threads can use the session while it runs.
    """

    def giving_way(pause: Array, *arrays: Array) -> Any:
        return pause.item()(function, *arrays)

    attrs = {"function": giving_way if may_block else function, "results": tuple(results)}
    return planner().emit(CALLBACK.type, (planner().pause(), *inputs) if may_block else tuple(inputs), attrs)


def outputs_from_host(
    function: Callable[..., Sequence[Any]], inputs: Sequence[Value], *, may_block: bool = False
) -> Sequence[Value]:
    """The outputs of the op being planned, from `function(*arrays)`. If their shapes are open, the stage ends here."""
    declared = [tensor._spec for tensor in planner().origin.outputs]

    def checked(*arrays: Array) -> list[Array]:
        results = function(*arrays)
        if len(results) != len(declared):
            raise ValueError(f"the function gave {len(results)} values instead of {len(declared)}")
        return list(map(_as_declared, results, declared))

    if all(spec.shape is not None and None not in spec.shape and all(spec.shape) for spec in declared):
        return on_host(checked, inputs, declared, may_block=may_block)
    width = 1 + max(_MOST_AXES if spec.shape is None else len(spec.shape) for spec in declared)

    def boxed(*arrays: Array) -> list[Array]:
        results = checked(*arrays)
        return [box(results), np.array([[x.ndim, *x.shape, *[0] * (width - 1 - x.ndim)] for x in results], np.int64)]

    parts = [_OBJECT, Spec(dtypes.int64, (len(declared), width))]
    results, shapes = planner().once(lambda: on_host(boxed, inputs, parts, may_block=may_block))
    sizes = planner().sizes(shapes)
    rows = (sizes[at + 1 : at + 1 + sizes[at]] for at in range(0, len(sizes), width))
    return on_host(np.ndarray.item, [results], [Spec(x.dtype, merge(x.shape, row)) for x, row in zip(declared, rows)])


def as_op_error(op: Operation, error: Exception) -> errors.OpError:
    """What a run raises for an exception in a program's own function."""
    kind = errors.InvalidArgumentError if isinstance(error, ValueError | TypeError) else errors.UnknownError
    return kind._at(op, f"{type(error).__name__}: {error}")


def box(item: object) -> Array:
    array = np.empty((), object)
    array[()] = item
    return array


def _as_declared(result: Any, spec: Spec) -> Array:
    array = np.array(result, order="C")
    array = as_strings(result) if array.dtype.kind in "OSU" and spec.dtype is dtypes.string else array
    if array.dtype != spec.dtype.numpy or not compatible(array.shape, spec.shape):
        raise ValueError(f"the function gave {array.dtype.name}{list(array.shape)} instead of {spec}")
    return array


PY_FUNC = OpDef(
    "PyFunc",
    lambda *inputs, function, Tout: [Spec(dtype, None) for dtype in Tout],
    pure=False,
    file_form=Unshared.NAMESAKE,
)
PY_FUNC.gradient(no_gradient)


def py_func(
    func: Callable[..., Any], inp: Sequence[Any], Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """The result of calling `func` with the values of `inp`, as NumPy arrays, at each run. It has no gradient.

    `Tout` is the result's dtype, or a list of dtypes for a list of results.
    """
    is_list = isinstance(Tout, list | tuple)
    types = tuple(map(as_dtype, Tout if is_list else [] if Tout is None else [Tout]))
    op = PY_FUNC.build_operation(*map(convert_to_tensor, inp), function=func, Tout=types, name=name)
    outputs: list[Tensor] = op.outputs
    return op if not types else outputs if is_list else outputs[0]


@PY_FUNC.rewrite
def _rewrite_py_func(*inputs: Value, function: Callable[..., Any], Tout: tuple[DType, ...]) -> Sequence[Value]:
    op = planner().origin

    def call(*arrays: Array) -> Sequence[Any]:
        try:
            result = function(*(array if array.ndim else array[()] for array in arrays))
        except StopIteration as error:
            raise errors.OutOfRangeError._at(op, "the function raised StopIteration") from error
        except Exception as error:
            raise as_op_error(op, error) from error
        is_several = isinstance(result, tuple) or (isinstance(result, list) and len(result) == len(Tout))
        return [] if not Tout else result if is_several else [result]

    return outputs_from_host(call, inputs, may_block=True)
