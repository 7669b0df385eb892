"""What programs import as `tensorflow.python.ops.rnn`, `rnn_cell_impl` and the like, with their private helpers."""

from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.nesting import map_nested
from ...library.recurrent.base import _zeros, check_cell
from ..batches import swap_batch_and_time
from ..contrib import rnn
from ..contrib.rnn.linear import Linear, linear

_Linear, _linear, _transpose_batch_time = Linear, linear, swap_batch_and_time
__all__ = tf.nn.rnn_cell.__all__

_WEIGHTS_VARIABLE_NAME, _BIAS_VARIABLE_NAME = "kernel", "bias"


def __getattr__(name: str) -> Any:
    return getattr(rnn if name in rnn.__all__ else tf.nn, name)


def _zero_state_tensors(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    def zeros(size: Any) -> Any:
        return tf.zeros([batch_size, size], dtype) if tf.is_tensor(size) else _zeros(batch_size, size, dtype)

    return map_nested(zeros, state_size)


def assert_like_rnncell(cell_name: str, cell: Any) -> None:
    check_cell(cell)


def _like_rnncell(cell: Any) -> bool:
    return callable(cell) and all(hasattr(cell, name) for name in ("output_size", "state_size"))


def _concat(prefix: Any, suffix: Any, static: bool = False) -> Any:
    """Two shapes or sizes as one shape: a tensor, or if `static` a list."""
    if static:
        known = (tf.get_static_value(x) if tf.is_tensor(x) else x for x in (prefix, suffix))
        first, second = (tf.TensorShape([None] if x is None else np.ravel(x).tolist()) for x in known)
        return first.concatenate(second).as_list()
    return tf.concat([tf.reshape(tf.cast(x, tf.int32), [-1]) for x in (prefix, suffix)], 0)


def _maybe_tensor_shape_from_tensor(shape: Any) -> Any:
    return tf.TensorShape(tf.get_static_value(shape)) if tf.is_tensor(shape) else shape
