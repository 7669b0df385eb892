"""The loop of a `dynamic_rnn` as ONNX's RNN, GRU and LSTM, one for each layer, if its cells are the standard ones."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import tensor_stream as tf
from tensor_stream import extend
from tensor_stream.extend import Array

from .building import Value, as_vector, cast, constant, node, nodes
from .patterns import Either, Match, Matcher, Named, Output


def _affine(state: Any, prefix: str = "") -> Any:
    product = Named(f"{prefix}product", ("MatMul", ("ConcatV2", "x", state, 1), f"{prefix}kernel"))
    return "BiasAdd", product, f"{prefix}bias"


def _lstm_part(position: int) -> Output:
    return Output(position, "parts", ("Split", 1, _affine("h")))


def _gru_gate(position: int) -> Output:
    return Output(position, "parts", ("Split", 1, ("Sigmoid", _affine("h"))))


_KEPT = ("Mul", ("Sigmoid", ("AddV2", _lstm_part(2), "forget bias")), "c")
_MEMORY = Named("new c", ("AddV2", _KEPT, ("Mul", ("Sigmoid", _lstm_part(0)), ("Tanh", _lstm_part(1)))))
_CANDIDATE = ("Tanh", _affine(("Mul", _gru_gate(0), "h"), "candidate "))

# The new output of each kind of cell, and ONNX's gates as positions among ours.
_CELLS = {
    "LSTM": (("Mul", ("Sigmoid", _lstm_part(3)), ("Tanh", _MEMORY)), (0, 3, 2, 1)),
    "GRU": (("AddV2", ("Mul", _gru_gate(1), "h"), ("Mul", ("Sub", 1, _gru_gate(1)), _CANDIDATE)), (1, 0, 2)),
    "RNN": (Either(("Tanh", _affine("h")), ("Relu", _affine("h"))), (0,)),
}
_IS_RUNNING = ("Reshape", ("Less", "time", "lengths"), "_")


class _Layer(NamedTuple):
    op_type: str
    input: tf.Tensor  # that of one step, as is the output
    output: tf.Tensor
    states: list[int]  # the positions of h, and of c, among the loop's variables
    weights: list[Array]  # W, R and B


class _Network(NamedTuple):
    steps: tf.Tensor
    lengths: tf.Tensor | None
    sequence: tf.Tensor
    layers: list[_Layer]


def recurrent_network(
    loop: extend.Loop, matcher: Matcher, value_of: Callable[[tf.Tensor], Value]
) -> list[Value] | None:
    """The loop's outputs, or None if it is not such a network."""
    if (network := _recognised(loop, matcher)) is None:
        return None
    steps, sequence = value_of(network.steps), value_of(network.sequence)
    results = {0: node("Max", steps, 0)}
    if network.lengths is None:
        lengths, sequence = None, node("Slice", sequence, [0], as_vector(results[0]), [0])
    else:
        lengths = node("Max", node("Min", cast(value_of(network.lengths), tf.int32), steps), 0)
    for layer in network.layers:
        initial = [value_of(loop.initial[at]) for at in layer.states]
        attributes = {"activations": [layer.output.op.type]} if layer.op_type == "RNN" else {}
        weights = [constant(array[None], f"{layer.output.op.name}/{name}") for array, name in zip(layer.weights, "WRB")]
        outputs, *finals = nodes(
            layer.op_type,
            *(sequence, *weights, lengths, *(node("Unsqueeze", x, [0]) for x in initial)),
            dtypes=[sequence.dtype] * (1 + len(initial)),
            hidden_size=layer.weights[1].shape[1],
            **attributes,
        )
        sequence = node("Squeeze", outputs, [1])
        for at, first, final in zip(layer.states, initial, finals):
            results[at] = node("Squeeze", final, [0])
            if lengths is not None:  # runtimes give zeros as the state after an empty sequence
                has_run = node("Unsqueeze", node("Greater", lengths, 0, gives=tf.bool), [1])
                results[at] = node("Where", has_run, results[at], first, gives=first.dtype)
    collected = sequence if lengths is None else node("Slice", sequence, [0], as_vector(results[0]), [0])
    return [*(results[at] for at in range(len(loop.initial))), collected]


def _recognised(loop: extend.Loop, matcher: Matcher) -> _Network | None:
    time, *states = loop.body.parameters
    test = matcher.match(("Less", "time", "steps"), loop.condition.results[0], time=loop.condition.parameters[0])
    counts = matcher.match(("AddV2", "time", 1), loop.body.results[0], time=time)
    if not (test and counts and states) or len(loop.body.results) != len(states) + 2:
        return None
    *results, piece = loop.body.results[1:]
    if matcher.match(0, loop.initial[0]) is None or not (row := matcher.match(("ExpandDims", "row", 0), piece)):
        return None
    news, lengths = _unmasked([*results, row["row"]], states, time, matcher)
    layers = [layer for at in range(len(states)) if (layer := _layer(at, states, news, matcher))]
    if sorted(at for layer in layers for at in layer.states) != list(range(1, len(states) + 1)):
        return None
    is_a_stack = [layer.output for layer in layers] == [*(layer.input for layer in layers[1:]), news[-1]]
    read = matcher.match(("GatherV2", "sequence", "time", 0), layers[0].input, time=time)
    if not (is_a_stack and read):
        return None
    inside = {y for op in (*loop.body.operations, *loop.condition.operations) for y in op.outputs}
    inside = (inside | {*loop.body.parameters, *loop.condition.parameters}) - set(matcher.constants)
    if inside.intersection([test["steps"], read["sequence"], lengths]):
        return None
    return _Network(test["steps"], lengths, read["sequence"], layers)


def _unmasked(
    results: Sequence[tf.Tensor], states: Sequence[tf.Tensor], time: tf.Tensor, matcher: Matcher
) -> tuple[list[tf.Tensor], tf.Tensor | None]:
    """What the cells give, before a sequence that has ended keeps its state and outputs zeros; and the lengths."""
    masks = [
        matcher.match(("SelectV2", _IS_RUNNING, "new", "old"), result, time=time, old=old)
        for result, old in zip(results, states)
    ]
    masks.append(matcher.match(("SelectV2", _IS_RUNNING, "new", 0), results[-1], time=time))
    found = [mask for mask in masks if mask]
    if len(found) < len(masks) or len({mask["lengths"] for mask in found}) > 1:
        return list(map(matcher.source, results)), None
    return [mask["new"] for mask in found], found[0]["lengths"]


def _layer(at: int, states: list[tf.Tensor], news: list[tf.Tensor], matcher: Matcher) -> _Layer | None:
    """The layer whose output is one of the states."""
    for op_type, (pattern, order) in _CELLS.items():
        found = matcher.match(pattern, news[at], h=states[at])
        if found is None or states[at].dtype is not tf.float32:
            continue
        positions = [1 + at]
        if op_type == "LSTM":
            if found["c"] not in states or news[states.index(found["c"])] is not found["new c"]:
                return None
            positions.append(1 + states.index(found["c"]))
        weights = _weights(found, order, matcher)
        return None if weights is None else _Layer(op_type, found["x"], news[at], positions, weights)
    return None


def _weights(found: Match, order: Sequence[int], matcher: Matcher) -> list[Array] | None:
    products = [x.op for name, x in found.items() if name.endswith("product")]
    names = [name for name in found if name.endswith(("kernel", "bias"))]
    if any(found[name] not in matcher.constants for name in names) or any(
        op.get_attr("transpose_a") or op.get_attr("transpose_b") for op in products
    ):
        return None
    arrays = {name: matcher.constants[found[name]].known(name) for name in names}
    kernel, bias = (
        np.concatenate([arrays[name] for name in (part, f"candidate {part}") if name in arrays], -1)
        for part in ("kernel", "bias")
    )
    units = len(bias) // len(order)
    if units != found["h"].shape.as_list()[-1] or np.ndim(arrays.get("forget bias", 0)):
        return None
    bias[2 * units : 3 * units] += arrays.get("forget bias", 0)
    columns = np.concatenate([np.arange(units) + units * gate for gate in order])
    return [kernel[:-units, columns].T, kernel[-units:, columns].T, np.concatenate([bias[columns], 0 * bias])]
