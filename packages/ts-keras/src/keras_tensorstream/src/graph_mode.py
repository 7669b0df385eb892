"""Keras's layers on the tensors of a TensorFlow 1 graph. Their weights become variables of that graph."""

from collections.abc import Callable
from typing import Any

from keras.src import tree
from keras.src.backend.common import get_keras_mask, set_keras_mask

import tensor_stream as tf
from tensor_stream import extend

from .conversion import convert_to_tensor
from .graph_ops import adopted
from .ops.control_flow import cond
from .pipelines import is_in_dataset_function, live_value, refuse_assignments
from .tensor import Tensor, from_numpy
from .tracing import ConstantTrace, tracing


class _Twin:
    """A graph's variable for one of Keras's. Keras reads and writes it in the default session."""

    def __init__(self, source: Any) -> None:
        value = source.stored.numpy()
        self.variable = tf.Variable(value, trainable=source.trainable, name=extend.as_op_name(source.path))
        if source.constraint:
            self.variable.constraint = lambda x: tf.convert_to_tensor(source.constraint(from_graph(x)))

    def _session(self) -> Any:
        session: Any = tf.get_default_session()
        if session is None or session.graph is not self.variable.graph:
            raise RuntimeError(
                f"the weight '{self.variable.op.name}' is in a TensorFlow 1 graph, so its value is in a session. "
                "Use it within `with session.as_default():`"
            )
        return session

    def read(self) -> Tensor:
        return from_numpy(self._session().run(self.variable))

    def write(self, value: Tensor) -> None:
        self.variable.load(value.array, self._session())


class _GraphTrace(ConstantTrace):
    """A graph has one, for good. It is current during each outermost call of a layer."""

    def __init__(self, graph: tf.Graph) -> None:
        super().__init__(graph)
        self._twins: dict[int, tuple[Any, _Twin]] = {}
        self.is_in_dataset = False

    def twin(self, variable: Any) -> tf.Variable:
        if id(variable) not in self._twins:
            with self.graph.as_default(), tf.init_scope():
                variable.twin = twin = _Twin(variable)
                self._twins[id(variable)] = variable, twin
                if variable.regularizer:
                    loss = self.node(convert_to_tensor(variable.regularizer(from_graph(twin.variable))))
                    tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, loss)
        return self._twins[id(variable)][1].variable

    def _first_read(self, variable: Any) -> Tensor:
        with self.graph.as_default():
            return Tensor(live_value(variable) if self.is_in_dataset else self.twin(variable).value(), self)

    def read(self, variable: Any) -> Tensor:
        if self.journals and id(variable) not in self.reads:  # a read within a branch would not serve outside it
            with self.graph.as_default(), tf.init_scope():
                return super().read(variable)
        return super().read(variable)

    def assignments(self) -> list[tf.Tensor]:
        if self.is_in_dataset:
            refuse_assignments([variable for variable, _ in self.updates()])
            return []
        return [tf.assign(self.twin(variable), self.node(value)) for variable, value in self.updates()]


def _trace_for(graph: tf.Graph) -> _GraphTrace:
    if "keras_trace" not in vars(graph):
        vars(graph)["keras_trace"] = _GraphTrace(graph)
    trace: _GraphTrace = vars(graph)["keras_trace"]
    return trace


def is_of_a_graph(x: Any) -> bool:
    return isinstance(x, tf.Tensor | tf.Variable)


def from_graph(x: Any) -> Tensor:
    if isinstance(own := adopted(x), Tensor):
        return own
    if x.shape.ndims is None:
        raise ValueError(f"Keras needs the rank of '{x.name}'; give the placeholder a shape, or use set_shape")
    tensor = Tensor(tf.convert_to_tensor(x), _trace_for(x.graph))
    set_keras_mask(tensor, get_keras_mask(x))
    return tensor


def call_in_graph(call: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Call a layer, and give `tf.Tensor`s. A run that computes one also updates moving averages and seeds."""
    trace = _trace_for(next(filter(is_of_a_graph, tree.flatten((args, kwargs)))).graph)
    if isinstance(flag := kwargs.get("training"), tf.Tensor) and flag.shape.ndims is None:
        kwargs = kwargs | {"training": tf.reshape(flag, [])}
    args, kwargs = tree.map_structure(lambda x: from_graph(x) if is_of_a_graph(x) else x, (args, kwargs))
    trace.is_in_dataset = is_in_dataset_function(trace.graph)
    try:
        with tracing(trace):
            if isinstance(training := kwargs.get("training"), Tensor):
                results = cond(
                    training,
                    lambda: call(*args, **kwargs | {"training": True}),
                    lambda: call(*args, **kwargs | {"training": False}),
                )
            else:
                results = call(*args, **kwargs)
        with trace.graph.as_default(), tf.control_dependencies(trace.assignments()):
            return tree.map_structure(lambda x: _to_graph(trace, x) if isinstance(x, Tensor) else x, results)
    finally:
        trace.reads, trace.writes, trace.versions, trace.is_in_dataset = {}, {}, {}, False


def _to_graph(trace: _GraphTrace, x: Tensor) -> tf.Tensor:
    node = tf.identity(trace.node(x))
    set_keras_mask(node, get_keras_mask(x))
    return node
