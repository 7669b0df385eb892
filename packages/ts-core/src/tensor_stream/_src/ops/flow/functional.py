"""Loops over the first axis of tensors."""

from collections.abc import Callable
from typing import Any

from ...graph.nesting import flatten, map_nested, pack_like
from ...graph.scopes import name_scope
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ..array.concatenation import concat
from ..array.gathering import gather
from ..basic.assertions import ASSERT
from ..basic.control import stop_gradient
from ..basic.filling import zeros
from ..basic.shapes import expand_dims, reshape, shape
from ..basic.sources import convert_to_tensor
from .loops import loop


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """`fn` of each slice of `elems` along the first axis, stacked. Both may be nested.

    `dtype` is needed only for results that are Python numbers, and should differ in dtype from `elems`.
    """
    with name_scope(name, "map", flatten(elems)):
        elems = _as_tensors(elems)
        models = next(each for each in (fn_output_signature, dtype, elems) if each is not None)
        _, results = _sweep(lambda _, row: ((), _typed_like(fn(row), models)), (), elems)
        if results is None:
            results = map_nested(lambda model: zeros([0], _dtype_of(model)), models)
        return _differentiable(results, back_prop)


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Every value of `total = fn(total, slice)`, stacked. Without an `initializer`, the first slice is the first."""
    with name_scope(name, "scan", flatten(elems)):
        elems = map_nested(lambda x: x[::-1] if reverse else x, _as_tensors(elems))
        first, rest = _first_and_rest(elems, initializer)
        _, stacked = _sweep(lambda total, row: (_typed_like(fn(total, row), total),) * 2, first, rest)
        totals = [expand_dims(x, 0)[:0] for x in flatten(first)] if stacked is None else flatten(stacked)
        if initializer is None:
            totals = [_after_first_slice(x, later) for x, later in zip(flatten(elems), totals)]
        return _differentiable(pack_like(first, (x[::-1] if reverse else x for x in totals)), back_prop)


def foldl(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last value that `scan` would give."""
    with name_scope(name, "foldl", flatten(elems)):
        first, rest = _first_and_rest(_as_tensors(elems), initializer)
        return _differentiable(_sweep(lambda total, row: (fn(total, row), ()), first, rest)[0], back_prop)


def foldr(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """`foldl` from the last slice to the first."""
    backwards = map_nested(lambda x: x[::-1], _as_tensors(elems))
    return foldl(fn, backwards, initializer, back_prop=back_prop, name=name or "foldr")


def _as_tensors(nested: Any) -> Any:
    tensors = map_nested(convert_to_tensor, nested)
    if not flatten(tensors) or any(x.shape.ndims == 0 for x in flatten(tensors)):
        raise ValueError(f"elems must be tensors that have a first axis, but is {tensors}")
    return tensors


def _dtype_of(model: Any) -> Any:
    return getattr(model, "dtype", model)


def _typed_like(given: Any, models: Any) -> Any:
    """Python's numbers take the dtypes of `models`, which are dtypes or have them."""
    leaves, types = flatten(given), list(map(_dtype_of, flatten(models)))
    if len(leaves) != len(types):
        return given
    return pack_like(given, (convert_to_tensor(x, t) if type(x) in (int, float) else x for x, t in zip(leaves, types)))


def _after_first_slice(x: Tensor, later: Tensor) -> Tensor:
    """After no iterations, `later` lacks the sizes that only they could tell."""
    joined = concat([x[:1], reshape(later, concat([shape(later)[:1], shape(x)[1:]], 0))], 0)
    joined.set_shape(x.shape)
    return joined


def _first_and_rest(elems: Any, initializer: Any) -> tuple[Any, Any]:
    if initializer is not None:
        return initializer, elems
    return map_nested(lambda x: x[0], elems), map_nested(lambda x: x[1:], elems)


def _differentiable(nested: Any, back_prop: bool) -> Any:
    return nested if back_prop else map_nested(stop_gradient, nested)


def _sweep(step: Callable[[Any, Any], tuple[Any, Any]], state: Any, elems: Any) -> tuple[Any, Any]:
    """The last state and the stacked outputs of `state, output = step(state, slice)`.

    In eager execution with no slices, `step` is never called, and the outputs are None.
    """
    elems = map_nested(lambda x: reshape(x, shape(x)), elems)  # so that the gradient is dense, as every slice has one
    first, *others = flatten(elems)
    length, count, outputs = first.shape[:1], shape(first)[0], []
    for other in others:
        length = length.merge_with(other.shape[:1])
    checks = [ASSERT.build_operation(shape(x)[0] <= count, problem="elems differ in length") for x in others]

    def body(at: Tensor, *carried: Tensor) -> tuple[list[Any], list[Any]]:
        new_state, output = step(pack_like(state, carried), map_nested(lambda x: gather(x, at), elems))
        if len(flatten(new_state)) != len(carried):
            raise ValueError(f"fn must give what is like {state}, but gives {new_state}")
        outputs.append(output)
        return [at + 1, *flatten(new_state)], flatten(output)

    with first.graph.control_dependencies(checks):
        (_, *finals), stacked = loop(lambda at, *_: at < count, body, [0, *flatten(state)])
    for tensor in stacked:
        tensor.set_shape(TensorShape([None] if length.ndims is None else length).concatenate(tensor.shape[1:]))
    return pack_like(state, finals), pack_like(outputs[0], stacked) if outputs else None
