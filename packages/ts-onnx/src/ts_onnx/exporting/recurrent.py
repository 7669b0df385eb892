"""The loop of a `dynamic_rnn` as ONNX's RNN, GRU and LSTM, one for each layer, if its cells are the standard ones."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import extend
from tensor_stream.extend import Array

from .building import Value, as_vector, cast, constant, count_up_to, node, nodes, shape_of
from .ops.indexing import tensor_array_put
from .ops.pointwise import select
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

# A sequence that has ended keeps its state and outputs zeros: as it is built here, and by TensorFlow.
_MASKED = Either(
    ("SelectV2", ("Reshape", ("Less", "time", "lengths"), "_"), "new", "old"),
    ("Select", ("GreaterEqual", "time", "lengths"), "old", "new"),
)
_ROW = ("ExpandDims", "row", 0)
_WRITTEN_ROW = ("TensorArrayPut", "array", ("Reshape", "time", "_"), _ROW, ("StridedSlice", ("Shape", "array"), *"___"))


class RecurrentNetwork:
    """It follows the layers up from a read of the input, and gives those of the loop's outputs that it understands."""

    def __init__(self, loop: extend.Loop, matcher: Matcher, value_of: Callable[[tf.Tensor], Value]) -> None:
        self._loop, self._matcher, self._value_of = loop, matcher, value_of
        self._variables, self._results = loop.body.parameters, loop.body.results
        inside = {y for op in (*loop.body.operations, *loop.condition.operations) for y in op.outputs}
        self._varying = (inside | {*self._variables, *loop.condition.parameters}) - set(matcher.constants)
        self._counters = [at for at in range(len(self._variables)) if self._is_counter(at)]
        matcher.aliases |= {self._variables[at]: self._variables[self._counters[0]] for at in self._counters[1:]}
        # For the output of a layer in one step: that of all the steps, and the lengths that the layer heeded.
        self._sequences: dict[tf.Tensor, tuple[Value, tf.Tensor | None]] = {}

    def outputs(self) -> dict[int, Value]:
        if not (bounds := self._bounds(self._loop.condition.results[0])):
            return {}
        steps = node("Max", node("Min", *(cast(self._value_of(x), tf.int32) for x in bounds)), 0)
        found = {at: cast(steps, self._variables[at].dtype) for at in self._counters}
        for at in range(len(self._variables)):
            found |= self._layer(at, steps)
        for at in range(len(self._results)):
            found |= self._collected(at, steps)
        return found

    def _match(self, pattern: Any, tensor: tf.Tensor, **bound: tf.Tensor) -> Match | None:
        return self._matcher.match(pattern, tensor, time=self._variables[self._counters[0]], **bound)

    def _is_counter(self, at: int) -> bool:
        counts = self._matcher.match(("AddV2", "time", 1), self._results[at], time=self._variables[at])
        return bool(counts) and self._matcher.match(0, self._loop.initial[at]) is not None

    def _bounds(self, condition: tf.Tensor) -> list[tf.Tensor]:
        """What the counters must stay below, if that is all that the condition asks."""
        if both := self._matcher.match(("LogicalAnd", "first", "second"), condition):
            first, second = self._bounds(both["first"]), self._bounds(both["second"])
            return first + second if first and second else []
        test = self._matcher.match(("Less", "counter", "bound"), condition)
        counters = [self._loop.condition.parameters[at] for at in self._counters]
        is_bound = test and test["counter"] in counters and test["bound"] not in self._varying
        return [test["bound"]] if test and is_bound and test["bound"].shape.ndims in (0, None) else []

    def _new_state(self, at: int) -> tuple[tf.Tensor, tf.Tensor | None]:
        """What the cell gives for a variable, and the lengths past which the variable stays as it is."""
        masked = self._match(_MASKED, self._results[at], old=self._variables[at])
        return (masked["new"], masked["lengths"]) if masked else (self._matcher.source(self._results[at]), None)

    def _layer(self, at: int, steps: Value) -> dict[int, Value]:
        """The last states of the layer whose output is this variable, if there is one."""
        new, lengths = self._new_state(at)
        matches = ((kind, self._match(pattern, new, h=self._variables[at])) for kind, (pattern, _) in _CELLS.items())
        op_type, found = next((each for each in matches if each[1]), ("", None))
        if found is None or new.dtype is not tf.float32 or lengths in self._varying:
            return {}
        states = [at]
        if op_type == "LSTM":
            states += [other for other, variable in enumerate(self._variables) if variable is found["c"]]
            if len(states) < 2 or self._new_state(states[1]) != (found["new c"], lengths):
                return {}
        weights, sequence = _weights(found, _CELLS[op_type][1], self._matcher), self._input(found["x"], lengths, steps)
        if weights is None or sequence is None:
            return {}
        initial = [self._value_of(self._loop.initial[each]) for each in states]
        counts = None if lengths is None else node("Clip", cast(self._value_of(lengths), tf.int32), 0, steps)
        outputs, *finals = nodes(
            op_type,
            sequence,
            *(constant(array[None], f"{new.op.name}/{name}") for array, name in zip(weights, "WRB")),
            counts,
            *(node("Unsqueeze", x, [0]) for x in initial),
            dtypes=[tf.float32] * (1 + len(states)),
            hidden_size=weights[1].shape[1],
            activations=[new.op.type] if op_type == "RNN" else None,
        )
        self._sequences[new] = node("Squeeze", outputs, [1]), lengths
        finals = [node("Squeeze", final, [0]) for final in finals]
        if counts is not None:  # runtimes give zeros as the state after an empty sequence
            has_run = node("Unsqueeze", node("Greater", counts, 0, gives=tf.bool), [1])
            finals = [select(has_run, final, first) for final, first in zip(finals, initial)]
        return dict(zip(states, finals))

    def _input(self, x: tf.Tensor, lengths: tf.Tensor | None, steps: Value) -> Value | None:
        if x in self._sequences:
            return self._sequences[x][0] if self._sequences[x][1] is lengths else None
        read = self._match(("GatherV2", "sequence", "time", 0), x)
        if read is None or read["sequence"] in self._varying:
            return None
        whole = self._value_of(read["sequence"])
        return whole if lengths is not None else node("Slice", whole, [0], as_vector(steps), [0])

    def _collected(self, at: int, steps: Value) -> dict[int, Value]:
        """A layer's outputs, which the loop stacks or writes to a TensorArray."""
        is_array = at < len(self._variables)
        result = self._results[at]
        found = self._match(_WRITTEN_ROW, result, array=self._variables[at]) if is_array else self._match(_ROW, result)
        if found is None:
            return {}
        masked = self._match(_MASKED, found["row"])
        row, lengths = (masked["new"], masked["lengths"]) if masked else (found["row"], None)
        if row not in self._sequences or self._sequences[row][1] is not lengths:
            return {}
        if masked and not self._is_zero(masked["old"]):
            return {}
        rows = node("Slice", self._sequences[row][0], [0], as_vector(steps), [0])
        if not is_array:
            return {at: rows}
        array = self._value_of(self._loop.initial[at])
        return {at: tensor_array_put(array, count_up_to(steps), rows, shape_of(array, 0, 1))}

    def _is_zero(self, x: tf.Tensor) -> bool:
        if x in self._matcher.constants:
            return not self._matcher.constants[x].known("it").any()
        return self._matcher.match(("Fill", "_", 0), x) is not None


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
    if found["h"].shape.ndims != 2 or found["h"].shape.as_list()[1] != units or np.ndim(arrays.get("forget bias", 0)):
        return None
    bias[2 * units : 3 * units] += arrays.get("forget bias", 0)
    columns = np.concatenate([np.arange(units) + units * gate for gate in order])
    return [kernel[:-units, columns].T, kernel[-units:, columns].T, np.concatenate([bias[columns], 0 * bias])]
