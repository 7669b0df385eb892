"""`tf` ops within Keras's code, such as `activation=tf.nn.relu`. In a trace they are built into its graph."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keras.src import tree
from keras.src.backend.common import get_keras_mask, set_keras_mask

import tensor_stream as tf

from .tensor import Tensor
from .tracing import current_trace


class _State(threading.local):
    scratch: tf.Graph | None = None


_state = _State()


@contextmanager
def scratch_graph() -> Iterator[None]:
    """For eager code. Its `tf` ops go to a graph that is then dropped, and are evaluated when Keras meets them."""
    outer, _state.scratch = _state.scratch, _state.scratch or tf.Graph()
    try:
        with _state.scratch.as_default():
            yield
    finally:
        _state.scratch = outer


def adopted(x: Any) -> Any:
    """The Tensor for a `tf.Tensor` of the current trace or scratch graph. Anything else is given back."""
    if not isinstance(x, tf.Tensor):
        return x
    if (trace := current_trace()) and x.graph is trace.graph:
        tensor = Tensor(x, trace)
    elif x.graph is _state.scratch:
        with tf.Session(graph=x.graph, precision="float32") as session:
            tensor = Tensor(session.run(x, on_device=True))
    else:
        return x
    set_keras_mask(tensor, get_keras_mask(x))
    return tensor


def all_adopted(nested: Any) -> Any:
    """Keras hands on a layer's results as they are, so they are rebuilt only if that is needed."""
    is_needed = any(isinstance(x, tf.Tensor) for x in tree.flatten(nested))
    return tree.map_structure(adopted, nested) if is_needed else nested
