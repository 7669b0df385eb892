"""Traces: while one is current, ops on its tensors build a graph, and variables are read and written through it."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import tensor_stream as tf

from .tensor import Tensor

_LARGEST_CONSTANT = 1024  # elements; a larger array is fed, so that it stays on its device


class _State(threading.local):
    trace: Trace | None = None


_state = _State()


def current_trace() -> Trace | None:
    return _state.trace


@contextmanager
def tracing(trace: Trace | None) -> Iterator[None]:
    """Make a trace the current one, and its graph the default. With None, ops and variables are eager."""
    outer, _state.trace = _state.trace, trace
    try:
        with trace.graph.as_default() if trace else nullcontext():
            yield
    finally:
        _state.trace = outer


def trace_of(operands: Sequence[Any]) -> Trace | None:
    """The trace that an op on these operands belongs in, or None if they all have values."""
    for operand in operands:
        if isinstance(operand, Tensor) and (trace := operand.trace):
            if not (trace.is_eager and trace.is_finished):
                return _state.trace or trace
            operand.array, operand.node, operand.trace = trace.evaluate([operand])[0], None, None
    return None


class Trace:
    """A graph that is a pure function of its placeholders. Each variable that is read is one more of them.

    In a trace that `is_eager`, all placeholders have values already. So any tensor can be evaluated, Python decides
    conditionals and loops, and the graph serves as the tape for gradients.
    """

    def __init__(self, graph: tf.Graph | None = None, *, is_eager: bool = False) -> None:
        self.graph, self.is_eager, self.is_finished = graph or tf.Graph(), is_eager, False
        self.feeds: dict[tf.Tensor, tf.DeviceArray] = {}
        # Variables are keyed by id, since their `==` is elementwise.
        self.reads: dict[int, tuple[Any, Tensor]] = {}
        self.writes: dict[int, tuple[Any, Tensor]] = {}
        self.versions: dict[int, list[Tensor]] = {}  # each value that a variable has had, outside branches and loops
        self.journals: list[dict[int, tuple[Any, Tensor]]] = []  # of assignments that will be undone
        self._captured: dict[tf.DeviceArray, tf.Tensor] = {}
        self._session: tf.Session | None = None

    @property
    def session(self) -> tf.Session:
        self._session = self._session or tf.Session(graph=self.graph)
        return self._session

    def placeholder(self, dtype: Any, shape: Sequence[int | None]) -> Tensor:
        with self.graph.as_default(), tf.init_scope():
            return Tensor(tf.placeholder(dtype, shape), self)

    def argument(self, value: Tensor) -> Tensor:
        """A new tensor of this trace, which has that value."""
        if trace_of([value]):
            with self.graph.as_default():
                return Tensor(tf.identity(self.node(value)), self)
        tensor = self.placeholder(value.dtype, value.shape)
        self.feeds[tensor.node] = value.array
        return tensor

    def node(self, tensor: Tensor) -> Any:
        """What stands for a tensor in this graph."""
        if tensor.trace is self and not self.is_finished:
            return tensor.node
        if trace_of([tensor]):
            return self._foreign(tensor)
        return self._capture(tensor)

    def _capture(self, tensor: Tensor) -> Any:
        if math.prod(tensor.shape) <= _LARGEST_CONSTANT:
            return self._constant(tensor)
        if tensor.array not in self._captured:
            self._captured[tensor.array] = self.argument(tensor).node
        return self._captured[tensor.array]

    def _constant(self, tensor: Tensor) -> tf.Tensor:
        with self.graph.as_default():
            return tf.constant(tensor.numpy())

    def _foreign(self, tensor: Tensor) -> Any:
        raise ValueError(f"{tensor} was made in another compiled step. To keep a value, assign it to a variable")

    def read(self, variable: Any) -> Tensor:
        key = id(variable)
        if key not in self.reads:
            self.reads[key] = variable, self._first_read(variable)
            self.versions.setdefault(key, []).append(self.reads[key][1])
        return self.writes.get(key, self.reads[key])[1]

    def _first_read(self, variable: Any) -> Tensor:
        if self.is_eager:
            return self.argument(variable.stored)
        return self.placeholder(variable.stored.dtype, variable.shape)

    def write(self, variable: Any, value: Tensor) -> None:
        if self.journals or (id(variable) in self.reads and value is self.reads[id(variable)][1]):
            self.writes[id(variable)] = variable, value
            return
        with self.graph.as_default():
            node = self.node(value)
            node = node if value.shape == variable.shape else tf.ensure_shape(node, variable.shape)
            value = Tensor(tf.stop_gradient(node), self)
        self.writes[id(variable)] = variable, value
        self.versions.setdefault(id(variable), []).append(value)

    def updates(self) -> list[tuple[Any, Tensor]]:
        """The variables that have changed, with their last values."""
        return [pair for key, pair in self.writes.items() if key not in self.reads or self.reads[key][1] is not pair[1]]

    def evaluate(self, tensors: Sequence[Tensor]) -> list[tf.DeviceArray]:
        if not self.is_eager:
            raise TypeError(
                f"{tensors[0]} has no value while its step is being compiled. Use keras.ops on it, such as "
                "keras.ops.cond in place of `if`, or compile the model with run_eagerly=True"
            )
        nodes = [x.node if x.trace is self else self.node(x) for x in tensors]
        return list(self.session.run(nodes, self.feeds, on_device=True))


class ConstantTrace(Trace):
    """A trace of a model as it is now: its weights are constants of the graph."""

    def _capture(self, tensor: Tensor) -> Any:
        if tensor.array not in self._captured:
            with self.graph.as_default(), tf.init_scope():
                self._captured[tensor.array] = self._constant(tensor)
        return self._captured[tensor.array]

    def _first_read(self, variable: Any) -> Tensor:
        return Tensor(self._capture(variable.stored), self)
