"""Jacobians in the default session, by differentiation and by finite differences."""

from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.dtypes import Array


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """The two Jacobians [x's size, y's size] at a given or a random value; for a list of `x`, a list of such pairs."""
    if isinstance(x, list):
        starts = x_init_value or [None] * len(x)
        rest = delta, init_targets, extra_feed_dict
        return [
            compute_gradient(each, sizes, y, y_shape, start, *rest) for each, sizes, start in zip(x, x_shape, starts)
        ]
    for target in init_targets or ():
        target.run()
    sizes, dtype = [int(size) for size in x_shape], x.dtype.numpy
    start = np.array(np.random.random_sample(sizes) if x_init_value is None else x_init_value, dtype).reshape(sizes)
    weights = tf.placeholder(y.dtype, y_shape)
    slope = tf.convert_to_tensor(
        tf.gradients(tf.reshape(y, tf.shape(weights)), x, weights, unconnected_gradients="zero")[0]
    )

    def value(tensor: Any, at: Array, more: Any = ()) -> Array:
        return np.ravel(tensor.eval({**(extra_feed_dict or {}), x: at, **dict(more)}))

    count = weights.shape.num_elements() or 0
    derived, measured = np.zeros((2, start.size, count), dtype)
    for column, unit in enumerate(np.eye(count, dtype=y.dtype.numpy)):
        derived[:, column] = value(slope, start, {weights: unit.reshape([int(size) for size in y_shape])})
    for row, unit in enumerate(np.eye(start.size, dtype=dtype)):
        step = delta * unit.reshape(sizes)
        measured[row] = (value(y, start + step) - value(y, start - step)) / (2 * delta)
    return derived, measured


def compute_gradient_error(*args: Any, **kwargs: Any) -> Any:
    """The largest difference between the Jacobians of `compute_gradient`, whose arguments it takes."""
    found = compute_gradient(*args, **kwargs)
    return np.max([np.abs(a - b).max(initial=0) for a, b in (found if isinstance(found, list) else [found])])
