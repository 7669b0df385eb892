"""RNN, GRU and LSTM. The input's product is taken for all steps at once, so the loop holds only the state's."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_values
from ..values import Value, positions, size_of, vector
from . import pointwise

Activation = Callable[[Tensor], Tensor]
State = tuple[Tensor, ...]
Step = Callable[[State, Tensor], State]

# Each with the defaults of the parameters that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., Any], dict[str, float]]] = {
    "affine": (lambda x, alpha, beta: alpha * x + beta, {"alpha": 1, "beta": 0}),
    "elu": (pointwise.elu, {"alpha": 1}),
    "hardsigmoid": (pointwise.hard_sigmoid, {"alpha": 0.2, "beta": 0.5}),
    "leakyrelu": (pointwise.leaky_relu, {"alpha": 0.01}),
    "relu": (tf.nn.relu, {}),
    "scaledtanh": (lambda x, alpha, beta: alpha * tf.tanh(beta * x), {"alpha": 1, "beta": 1}),
    "sigmoid": (tf.sigmoid, {}),
    "softplus": (tf.math.softplus, {}),
    "softsign": (tf.math.softsign, {}),
    "tanh": (tf.tanh, {}),
    "thresholdedrelu": (pointwise.thresholded_relu, {"alpha": 1}),
}


def _activation(name: str, parameters: dict[str, Iterator[float]]) -> Activation:
    function, defaults = _ACTIVATIONS[name.lower()]
    chosen = {key: next(parameters[key], default) for key, default in defaults.items()}
    return lambda x: function(x, **chosen)


class _Layer:
    """What the three ops share: their directions, activations and layouts, and the loop."""

    def __init__(
        self,
        usual: list[str],
        *,
        direction: str,
        hidden_size: int | None = None,
        layout: int = 0,
        clip: float | None = None,
        activations: Sequence[str] = (),
        activation_alpha: Sequence[float] = (),
        activation_beta: Sequence[float] = (),
    ) -> None:
        self._backwards = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction]
        self._is_batch_major, self._clip, self._count = layout, clip, len(usual)
        parameters = {"alpha": iter(activation_alpha), "beta": iter(activation_beta)}
        self._activations = [_activation(name, parameters) for name in activations or usual * 2]

    def activations(self, direction: int) -> list[Activation]:
        return self._activations[direction * self._count : (direction + 1) * self._count]

    def clipped(self, x: Tensor) -> Any:
        return x if self._clip is None else tf.clip_by_value(x, -self._clip, self._clip)

    def run(
        self,
        x: Value,
        weights: Value,
        hidden: Any,
        lengths: Value | None,
        initial: Sequence[Value | None],
        cell: Callable[[int], tuple[Tensor | None, Step]],
    ) -> tuple[Value, ...]:
        """`cell(direction)` gives the bias of the input's product, and the step. The first state is the output."""
        swap = (1, 0, 2) if self._is_batch_major else (0, 1, 2)
        steps, outputs, finals = x.transposed(swap), [], []
        zeros = tf.zeros(vector([size_of(steps, 1), hidden]), x.dtype)
        counts = None if lengths is None else tf.cast(lengths.tensor, tf.int64)
        for direction, is_backward in enumerate(self._backwards):
            bias, step = cell(direction)
            gates = steps @ _matrix(weights, direction)
            first = tuple(zeros if each is None else each.transposed(swap)[direction] for each in initial)
            output, final = _sweep(step, gates if bias is None else gates + bias, first, counts, is_backward)
            outputs.append(output)
            finals.append(final)
        sequence = Value(tf.stack(outputs, 2), (1, 0, 2, 3) if self._is_batch_major else (0, 2, 1, 3))
        return sequence, *(Value(tf.stack(each), swap) for each in zip(*finals))


def _sweep(step: Step, gates: Tensor, first: State, counts: Tensor | None, is_backward: bool) -> tuple[Tensor, State]:
    if counts is None:
        states = tf.scan(step, gates, first, reverse=is_backward)
        output = states[0]
    else:

        def masked(state: State, inputs: tuple[Tensor, Tensor]) -> State:
            return tuple(tf.where_v2(inputs[1], new, old) for new, old in zip(step(state, inputs[0]), state))

        is_within = positions(size_of(gates, 0))[:, None, None] < counts[:, None]
        states = tf.scan(masked, (gates, is_within), first, reverse=is_backward)
        output = tf.where_v2(is_within, states[0], 0)
    return output, tuple(each[0 if is_backward else -1] for each in states)


def _matrix(weights: Value, direction: int) -> Tensor:
    """One direction's weights, as [inputs, gates]."""
    part = Value(weights.tensor[direction] if weights.array is None else weights.array[direction])
    return part.transposed([1, 0])


def _biases(bias: Value | None, direction: int) -> Any:
    """Those of the input's product and of the state's."""
    return (None, None) if bias is None else tf.split(bias.tensor[direction], 2)


def _whole_bias(bias: Value | None, direction: int) -> Tensor | None:
    return None if bias is None else tf.add(*_biases(bias, direction))


@on_values("RNN")
def rnn(
    x: Value,
    weights: Value,
    recurrent: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial: Value | None = None,
    **attributes: Any,
) -> tuple[Value, ...]:
    layer = _Layer(["Tanh"], **attributes)

    def cell(direction: int) -> tuple[Tensor | None, Step]:
        matrix, [activation] = _matrix(recurrent, direction), layer.activations(direction)
        return _whole_bias(bias, direction), lambda state, gates: (
            activation(layer.clipped(gates + state[0] @ matrix)),
        )

    return layer.run(x, weights, recurrent.size(2), lengths, [initial], cell)


@on_values("GRU")
def gru(
    x: Value,
    weights: Value,
    recurrent: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial: Value | None = None,
    *,
    linear_before_reset: int,
    **attributes: Any,
) -> tuple[Value, ...]:
    layer, hidden = _Layer(["Sigmoid", "Tanh"], **attributes), recurrent.size(2)

    def cell(direction: int) -> tuple[Tensor | None, Step]:
        matrix, (gate, squash) = _matrix(recurrent, direction), layer.activations(direction)
        input_bias, state_bias = _biases(bias, direction)
        for_gates, for_candidate = matrix[:, : 2 * hidden], matrix[:, 2 * hidden :]

        def step(state: State, gates: Tensor) -> State:
            [old] = state
            if linear_before_reset:
                product = old @ matrix if state_bias is None else old @ matrix + state_bias
                update, reset = tf.split(gate(layer.clipped((gates + product)[:, : 2 * hidden])), 2, 1)
                memory = reset * product[:, 2 * hidden :]
            else:
                update, reset = tf.split(gate(layer.clipped(gates[:, : 2 * hidden] + old @ for_gates)), 2, 1)
                memory = (reset * old) @ for_candidate
            return ((1 - update) * squash(layer.clipped(gates[:, 2 * hidden :] + memory)) + update * old,)

        return input_bias if linear_before_reset else _whole_bias(bias, direction), step

    return layer.run(x, weights, hidden, lengths, [initial], cell)


@on_values("LSTM")
def lstm(
    x: Value,
    weights: Value,
    recurrent: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    peepholes: Value | None = None,
    *,
    input_forget: int,
    **attributes: Any,
) -> tuple[Value, ...]:
    layer = _Layer(["Sigmoid", "Tanh", "Tanh"], **attributes)

    def cell(direction: int) -> tuple[Tensor | None, Step]:
        matrix, (gate, squash, emit) = _matrix(recurrent, direction), layer.activations(direction)
        holes = None if peepholes is None else tf.split(peepholes.tensor[direction], 3)

        def step(state: State, gates: Tensor) -> State:
            h, c = state
            *sums, candidate = tf.split(gates + h @ matrix, 4, 1)

            def opened(at: int, memory: Tensor) -> Tensor:
                """ONNX's order is input, output, forget."""
                return gate(layer.clipped(sums[at] if holes is None else sums[at] + holes[at] * memory))

            admit = opened(0, c)
            c = (1 - admit if input_forget else opened(2, c)) * c + admit * squash(layer.clipped(candidate))
            return opened(1, c) * emit(c), c

        return _whole_bias(bias, direction), step

    return layer.run(x, weights, recurrent.size(2), lengths, [initial_h, initial_c], cell)
