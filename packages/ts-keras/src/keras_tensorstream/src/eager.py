"""Calls of TensorStream's functions: built into the current trace, or run at once through a cache of tiny graphs."""

import functools
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import tensor_stream as tf

from .tensor import Tensor
from .tracing import trace_of

_GRAPHS_KEPT = 512


class _Scope(threading.local):
    device: str | None = None


_scope = _Scope()


@contextmanager
def device_scope(device_name: str) -> Iterator[None]:
    """Pin ops and steps to a device: "cpu:0", "gpu:1", or one of `tf.list_local_devices()`."""
    if not isinstance(device_name, str):
        raise ValueError(
            f"Invalid value for argument `device_name`: expected a string such as 'gpu:0', not {device_name!r}"
        )
    kind, _, number = device_name.lower().partition(":")
    outer, _scope.device = _scope.device, f"/{kind}:{number or 0}" if kind in ("cpu", "gpu") else device_name
    try:
        yield
    finally:
        _scope.device = outer


def current_device() -> str | None:
    return _scope.device


class _Operand(NamedTuple):
    dtype: Any
    shape: tuple[int | None, ...]


def _outline(value: Any, operands: list[Tensor], exact: bool) -> Any:
    """A key for an argument, from which `_rebuilt` makes it again. Its tensors are added to `operands`."""
    if isinstance(value, Tensor):
        operands.append(value)
        return _Operand(value.dtype, value.shape if exact else (None,) * len(value.shape))
    if isinstance(value, list | tuple):
        return list, tuple([_outline(item, operands, exact) for item in value])
    if isinstance(value, slice):
        return slice, tuple([_outline(item, operands, exact) for item in (value.start, value.stop, value.step)])
    return type(value), value  # 1, 1.0 and True are equal, but build different graphs


def _rebuilt(outline: Any, node: Callable[[_Operand], Any]) -> Any:
    if isinstance(outline, _Operand):
        return node(outline)
    kind, content = outline
    if kind not in (list, slice):
        return content
    items = [_rebuilt(item, node) for item in content]
    return items if kind is list else slice(*items)


def _built(function: Callable[..., Any], outline: Any, names: tuple[str, ...], node: Callable[[_Operand], Any]) -> Any:
    args, values = _rebuilt(outline, node)
    return function(*args, **dict(zip(names, values)))


@functools.lru_cache(_GRAPHS_KEPT)
def _tiny_graph(
    function: Callable[..., Any], outline: Hashable, names: tuple[str, ...], device: str | None, evaluator: str | None
) -> tuple[tf.Session, list[tf.Tensor], Any]:
    inputs: list[tf.Tensor] = []

    def placeholder(operand: _Operand) -> tf.Tensor:
        inputs.append(tf.placeholder(*operand))
        return inputs[-1]

    with tf.Graph().as_default(), tf.device(device):
        return (
            tf.Session(evaluator=evaluator, precision="float32"),
            inputs,
            _built(function, outline, names, placeholder),
        )


def call(function: Callable[..., Any], /, *args: Any, exact: bool = False, on_host: bool = False, **kwargs: Any) -> Any:
    """Apply a function of `tf.Tensor`s to Tensors, which may be within lists and slices. It gives one, or a list.

    An eager call reuses the graph of an earlier one with the same dtypes, ranks and other arguments, so `function` must
    not be a closure. With `exact`, it sees the operands' sizes as well. With `on_host`, an eager call uses NumPy.
    """
    operands: list[Tensor] = []
    outline, names = _outline((args, list(kwargs.values())), operands, exact), tuple(kwargs)
    if trace := trace_of(operands):
        nodes = map(trace.node, operands)
        with trace.graph.as_default(), tf.device(_scope.device) if _scope.device else nullcontext():
            results = _built(function, outline, names, lambda _: next(nodes))
    else:
        placement = (None, "reference") if on_host else (_scope.device, None)
        session, inputs, outputs = _tiny_graph(function, outline, names, *placement)
        try:
            results = session.run(outputs, {x: operand.array for x, operand in zip(inputs, operands)}, on_device=True)
        except tf.errors.InvalidArgumentError as error:
            raise ValueError(error.message) from None
    return [Tensor(each, trace) for each in results] if isinstance(results, list | tuple) else Tensor(results, trace)
