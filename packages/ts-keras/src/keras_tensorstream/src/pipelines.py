"""Layers in a dataset's function. It can use no variable of the graph, so it reads Keras's own each time it runs."""

import re
import threading
from typing import Any

import numpy as np

import tensor_stream as tf

from .tensor import from_numpy

_FUNCTION_SCOPE = re.compile(r"(^|/)(Map|FlatMap|Filter|Interleave|Scan|Reduce)Dataset(_\d+)?(/|$)")
_SEED_STRIDE = np.array([0, 0x9E3779B9], np.uint32)  # far more than one run draws; odd, so that its period is full
_seed_lock = threading.Lock()


def is_in_dataset_function(graph: tf.Graph) -> bool:
    return bool(_FUNCTION_SCOPE.search(graph.get_name_scope()))


def _is_seed(variable: Any) -> bool:
    return bool(variable.name == "seed_generator_state")


def live_value(variable: Any) -> tf.Tensor:
    """A seed moves on as it is read, so that runs on different threads draw different numbers."""

    def read() -> Any:
        if not _is_seed(variable):
            return variable.current().numpy()
        with _seed_lock:
            state = variable.stored.numpy()
            variable.stored = from_numpy(state + _SEED_STRIDE)
        return state

    value: tf.Tensor = tf.py_func(read, [], tf.as_dtype(variable.stored.dtype))
    value.set_shape(variable.shape)
    return value


def refuse_assignments(variables: list[Any]) -> None:
    if paths := [variable.path for variable in variables if not _is_seed(variable)]:
        raise ValueError(f"a dataset's function cannot change {paths}; call the layer with training=False")
