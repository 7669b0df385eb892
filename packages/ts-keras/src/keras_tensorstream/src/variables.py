"""Keras's variables. Each holds an array that never changes; an assignment replaces it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keras.src.backend.common import KerasVariable, get_stateless_scope
from keras.src.backend.common.variables import get_autocast_scope

from .conversion import convert_to_tensor, supported
from .graph_ops import scratch_graph
from .tensor import Tensor
from .tracing import Trace, current_trace, trace_of, tracing


class Variable(KerasVariable):  # type: ignore[misc]
    stored: Any = None
    twin: Any = None  # the `tf.Variable` that holds the value, once a layer has been used in a TensorFlow 1 graph
    __array_priority__ = 100

    @property
    def _value(self) -> Tensor | None:
        if self.stored is None:
            return None
        trace = current_trace()
        return trace.read(self) if trace else self.current()

    @_value.setter
    def _value(self, value: Tensor | None) -> None:
        self.stored = value

    def current(self) -> Tensor:
        """The value outside any trace."""
        value: Tensor = self.stored if self.twin is None else self.twin.read()
        return value

    def store(self, value: Tensor) -> None:
        if self.twin is not None:
            self.twin.write(value)
        self.stored = value

    def _initialize(self, value: Any) -> None:
        self.stored = _concrete(convert_to_tensor(value, self._dtype))
        self._shape = self.stored.shape

    def _initialize_with_initializer(self, initializer: Any) -> None:
        supported(self._dtype)
        with tracing(None), scratch_graph():
            self._initialize(initializer(self._shape, dtype=self._dtype))

    def _convert_to_tensor(self, value: Any, dtype: Any = None) -> Tensor:
        return convert_to_tensor(value, dtype)

    def _direct_assign(self, value: Tensor) -> None:
        if trace := current_trace():
            trace.write(self, value)
        else:
            self.store(_concrete(value))

    def assign(self, value: Any) -> Any:
        if (trace := current_trace()) and trace.journals and id(self) not in trace.journals[-1]:
            trace.journals[-1][id(self)] = self, self.uncast()
        return super().assign(value)

    def _maybe_autocast(self, value: Any) -> Any:
        """A step casts a matrix once, outside any loop, so that planning can move its gradient out of a scan."""
        scope = get_autocast_scope()
        if not (scope and self._autocast and isinstance(value, Tensor) and value.trace and value.ndim <= 2):
            return super()._maybe_autocast(value)
        casts = vars(value).setdefault("casts", {})
        if scope.dtype not in casts:  # a body is rehearsed in its surroundings, so the first cast is made there
            casts[scope.dtype] = super()._maybe_autocast(value)
        return casts[scope.dtype]

    def uncast(self) -> Tensor:
        """The value in the variable's own dtype, whatever the mixed-precision policy."""
        autocast, self._autocast = self._autocast, False  # type: ignore[has-type]
        try:
            return convert_to_tensor(self.value)
        finally:
            self._autocast = autocast

    def __tf_tensor__(self) -> Any:
        if trace := current_trace():
            return trace.node(self.value)
        return self.numpy() if self.twin is None else self.twin.variable


def _concrete(value: Tensor) -> Tensor:
    """A tensor of its own, with no mask and no trace."""
    trace = value.trace if trace_of([value]) else None
    return Tensor(trace.evaluate([value])[0] if trace else value.array)


@contextmanager
def undoing_assignments(trace: Trace) -> Iterator[list[Variable]]:
    """Undo what is assigned within a branch or a loop's body. Afterwards, the list has the variables that were."""
    assigned: list[Variable] = []
    trace.journals.append({})
    scope = get_stateless_scope()
    try:
        with tracing(trace):
            yield assigned
    finally:
        for variable, before in trace.journals[-1].values():
            assigned.append(variable)
            if scope:
                scope.add_update((variable, before))
            else:
                trace.write(variable, before)
        trace.journals.pop()
