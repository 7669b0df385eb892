"""Gradients. Outside a step, the function is recorded in an eager trace."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from keras.src import tree
from keras.src.backend.common import KerasVariable, get_keras_mask, get_stateless_scope, set_keras_mask
from keras.src.backend.common.backend_utils import standardize_argnums

import tensor_stream as tf

from .conversion import convert_to_tensor
from .ops.numpy import zeros_like
from .steps import run_eagerly
from .tensor import Tensor
from .tracing import Trace, current_trace, trace_of, tracing


def _backpropagate(trace: Trace, ys: Sequence[Any], xs: Sequence[Tensor], upstream: Any = None) -> list[Any]:
    seeds = None if upstream is None else list(map(trace.node, upstream))
    with trace.graph.as_default():
        found = tf.gradients([trace.node(convert_to_tensor(y)) for y in ys], [x.node for x in xs], seeds) if xs else []
        dense = [None if each is None else tf.convert_to_tensor(each) for each in found]
    for gradient, x in zip(dense, xs):
        if gradient is not None:
            gradient.set_shape(x.shape)
    return [None if gradient is None else Tensor(gradient, trace) for gradient in dense]


def _or_zeros(gradients: Sequence[Any], xs: Sequence[Tensor]) -> list[Tensor]:
    return [zeros_like(x) if gradient is None else gradient for gradient, x in zip(gradients, xs)]


def variable_gradients(loss: Any, variables: Sequence[Any]) -> list[Any]:
    trace = current_trace()
    if trace is None:
        raise RuntimeError("`gradients` works within a model's `train_step`. Elsewhere, use keras.ops.grad")
    versions = [trace.versions.get(id(variable), []) for variable in variables]
    found = iter(_backpropagate(trace, [loss], [value for values in versions for value in values]))
    parts = [[part for _ in values if (part := next(found)) is not None] for values in versions]
    return [sum(each[1:], each[0]) if each else None for each in parts]


def _within_a_trace(function: Callable[[Trace], Any], operands: Any) -> Any:
    if trace := current_trace() or trace_of(tree.flatten(operands)):
        with tracing(trace):
            return function(trace)
    return run_eagerly(function)


def grad(f: Callable[..., Any], argnums: Any = 0) -> Callable[..., Any]:
    def gradient(*args: Any, **kwargs: Any) -> Any:
        positions = standardize_argnums(argnums, len(args))

        def differentiate(trace: Trace) -> Any:
            def watched(x: Any) -> Any:
                is_variable = isinstance(x, KerasVariable) and not get_stateless_scope()
                return x if is_variable else trace.argument(convert_to_tensor(x))

            given = [tree.map_structure(watched, x) if at in positions else x for at, x in enumerate(args)]
            wanted = tuple(given[at] for at in positions)
            xs = [x if isinstance(x, Tensor) else x.uncast() for x in tree.flatten(wanted)]
            found = _backpropagate(trace, tree.flatten(f(*given, **kwargs)), xs)
            return tree.pack_sequence_as(wanted, _or_zeros(found, xs))

        gradients = _within_a_trace(differentiate, args)
        return gradients[0] if isinstance(argnums, int) else gradients

    return gradient


def jvp(fun: Callable[..., Any], primals: Any, tangents: Any, has_aux: bool = False) -> Any:
    """The reverse-mode gradient is linear in its seed, so its own gradient is the forward-mode one."""

    def differentiate(trace: Trace) -> Any:
        given = tree.map_structure(lambda x: trace.argument(convert_to_tensor(x)), primals)
        results = fun(*given)
        outputs, *aux = results if has_aux else (results,)
        xs, ys = tree.flatten(given), tree.flatten(outputs)
        seeds = [trace.argument(zeros_like(y)) for y in ys]
        pulled = _or_zeros(_backpropagate(trace, ys, xs, seeds), xs)
        directions = [convert_to_tensor(each, x.dtype) for each, x in zip(tree.flatten(tangents), xs, strict=True)]
        pushed = _or_zeros(_backpropagate(trace, pulled, seeds, directions), seeds)
        return outputs, tree.pack_sequence_as(outputs, pushed), *aux

    return _within_a_trace(differentiate, primals)


def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        args = tree.map_structure(lambda x: x if x is None else convert_to_tensor(x), args)
        xs = tree.flatten(args)
        outputs, rule = f(*args, **kwargs)
        ys = list(map(convert_to_tensor, tree.flatten(outputs)))
        if not (trace := trace_of([*xs, *ys])):
            return outputs

        def backward(*upstream: tf.Tensor) -> list[Any]:
            with tracing(trace):
                found = rule(tree.pack_sequence_as(outputs, [Tensor(each, trace) for each in upstream]))
            pairs = [(gradient, x) for gradient, x in zip(tree.flatten(found), xs, strict=True) if x is not None]
            return [None if each is None else trace.node(convert_to_tensor(each, x.dtype)) for each, x in pairs]

        with trace.graph.as_default():
            attach = tf.custom_gradient(lambda *_: (list(map(trace.node, ys)), backward))
            nodes = attach(*(trace.node(x) for x in xs if x is not None))
        return tree.pack_sequence_as(outputs, [Tensor(node, trace) for node in nodes])

    return decorated


def remat(f: Callable[..., Any]) -> Callable[..., Any]:
    """Within a compiled step, the gradient computes the inner values of `f` again."""

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        if (trace := current_trace()) is None or trace.is_eager:
            return f(*args, **kwargs)
        results: list[Any] = []

        def nodes_of(nested: Any) -> list[tf.Tensor]:
            return [trace.node(x) for x in tree.flatten(nested) if isinstance(x, Tensor)]

        def build(*_: tf.Tensor) -> list[tf.Tensor]:
            results.append(f(*args, **kwargs))
            return nodes_of(results)

        def marked(y: Tensor) -> Tensor:
            set_keras_mask(tensor := Tensor(next(nodes), trace), get_keras_mask(y))
            return tensor

        nodes = iter(tf.recompute_grad(build)(*nodes_of((args, kwargs))))
        return tree.pack_sequence_as(
            results[0], [marked(y) if isinstance(y, Tensor) else y for y in tree.flatten(results)]
        )

    return decorated
