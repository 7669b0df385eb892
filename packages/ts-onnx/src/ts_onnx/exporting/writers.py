"""The table of writers, each of which writes one of core's ops as ONNX's nodes.

A writer takes a Value for each input and the attributes as keywords, and gives a Value for each output. A parameter
`op` gets the operation. It raises NotImplementedError for what ONNX cannot express, and gives no values to have the
op's decomposition written instead.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import tensor_stream as tf
from tensor_stream import extend

from .building import Value, constant, inverse, node

Function = TypeVar("Function", bound=Callable[..., Any])

WRITERS: dict[str, Callable[[tf.Operation, Sequence[Value]], list[Value]]] = {}


def writes(*op_types: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        wants_op = "op" in inspect.signature(function).parameters

        def write(op: tf.Operation, inputs: Sequence[Value]) -> list[Value]:
            attributes = {name: x for name, x in extend.attributes(op).items() if not name.startswith("_")}
            results = function(*inputs, **attributes, **({"op": op} if wants_op else {}))
            return [results] if isinstance(results, Value) else list(results)

        WRITERS.update(dict.fromkeys(op_types, write))
        return function

    return register


def in_any_layout(function: Callable[..., Value]) -> Callable[..., Value]:
    """An elementwise function that leaves a convolution's result with its channels first."""

    def write(*operands: Value, **attributes: Any) -> Value:
        perm = next((x.perm for x in operands if x.convolved and x.perm), None)
        if perm is None or any(x.shape is None or x.rank > len(perm) for x in operands):
            return function(*operands, **attributes)
        stored = [_with_rank(x, len(perm)).transposed(inverse(perm)) if x.rank else x for x in operands]
        return replace(function(*stored, **attributes).transposed(perm), convolved=True)

    return write


def elementwise(*op_types: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        writes(*op_types)(in_any_layout(function))
        return function

    return register


def _with_rank(x: Value, rank: int) -> Value:
    shape = (1,) * (rank - x.rank) + (x.shape or ())
    if x.array is not None:
        return constant(x.array.reshape((1,) * (rank - x.rank) + x.array.shape), x.source)
    return x if x.rank == rank else replace(node("Unsqueeze", x, list(range(rank - x.rank))), shape=shape)


def like(x: Value, result: Value) -> Value:
    """`result`, which was computed from `x.stored()` and has the same axes."""
    return replace(result, perm=x.perm, convolved=x.convolved)
