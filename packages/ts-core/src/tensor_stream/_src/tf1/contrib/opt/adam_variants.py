"""Optimizers that are Adam with one change. They have its slots, "m" and "v"."""

from collections.abc import Sequence
from typing import Any

import tensor_stream as tf

from ....autodiff.backprop import Gradient
from ....graph.indexed_slices import IndexedSlices
from ....graph.tensor import Tensor
from ....library.train.adam import AdamOptimizer
from ....ops.state.variables import Variable


class LazyAdamOptimizer(AdamOptimizer):
    """Adam, except that a sparse gradient changes only its own rows of a variable and of its slots."""

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Any:
        if not isinstance(grad, IndexedSlices):
            return tf.group(*map(tf.assign, state, self._stepped(grad, *(x.read_value() for x in state), *settings)))
        rows, places = tf.unique(grad.indices)
        sums = tf.unsorted_segment_sum(grad.values, places, tf.size(rows))
        stepped = self._stepped(sums, *(tf.gather(x, rows) for x in state), *settings)
        return tf.group([tf.scatter_update(x, rows, values) for x, values in zip(state, stepped)])

    def _stepped(self, grad: Any, weights: Any, mean: Any, square: Any, *settings: Any) -> list[Any]:
        beta1_power, beta2_power, rate, beta1, beta2, epsilon = settings
        mean, square = mean + (grad - mean) * (1 - beta1), square + (grad * grad - square) * (1 - beta2)
        size = rate * tf.sqrt(1 - beta2_power) / (1 - beta1_power)
        return [weights - size * self._direction(grad, mean, beta1) / (tf.sqrt(square) + epsilon), mean, square]

    def _direction(self, grad: Any, mean: Any, beta1: Any) -> Any:
        return mean


class NadamOptimizer(LazyAdamOptimizer):
    """Adam with Nesterov's momentum. A sparse gradient is made dense."""

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Any:
        return super()._update(state, settings, tf.convert_to_tensor(grad))

    def _direction(self, grad: Any, mean: Any, beta1: Any) -> Any:
        return beta1 * mean + (1 - beta1) * grad
