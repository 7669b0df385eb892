"""Eager execution: each operation runs as soon as it is built."""

import numpy as np

from ..graph.dtypes import Array
from ..graph.graph import Graph, get_default_graph
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ops.basic.sources import CONST, PLACEHOLDER
from ..ops.state.variables import VARIABLE
from .session import Session


class _Executor:
    """Runs each new operation alone, feeding it the values of its inputs."""

    def __init__(self, graph: Graph) -> None:
        self._session = Session(graph=graph, precision="float32")
        self._values: dict[Tensor, Array] = {}

    def execute(self, op: Operation) -> None:
        if op.type == PLACEHOLDER.type:
            raise RuntimeError("a placeholder has no value, so it cannot be used under eager execution")
        op.control_inputs.clear()  # they have already run
        if op.type not in (VARIABLE.type, CONST.type):
            feeds = {tensor: self._values[tensor] for tensor in op.inputs if tensor in self._values}
            for tensor, value in zip(op.outputs, self._session.run([op, op.outputs], feeds)[1]):
                self._values[tensor] = np.asarray(value, tensor.dtype.numpy)
                tensor.set_shape(np.shape(value))

    def value_of(self, tensor: Tensor) -> Array:
        return np.array(
            self._values[tensor] if tensor in self._values else self._session.run(tensor), tensor.dtype.numpy
        )


def enable_eager_execution() -> None:
    """From now on, each operation of the default graph has its value as soon as it is built: see `Tensor.numpy`.

    The graph keeps every value, so that `tf.gradients` still works. `tf.reset_default_graph` frees them, and ends it.
    """
    graph = get_default_graph()
    if graph._eager is None and graph.get_operations():
        raise ValueError("eager execution must be enabled before any operation is built; see tf.reset_default_graph")
    graph._eager = graph._eager or _Executor(graph)


def disable_eager_execution() -> None:
    """Go back to building operations without running them."""
    get_default_graph()._eager = None


def executing_eagerly() -> bool:
    """Whether the default graph's operations run as they are built."""
    return get_default_graph()._eager is not None
