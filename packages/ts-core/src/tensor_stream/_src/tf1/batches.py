"""What the sequence models do with a batch whose examples end at different times."""

from typing import Any

import tensor_stream as tf

from ..graph.tensor import Tensor


def size_along(x: Tensor, axis: int) -> Any:
    """A number if the static shape has it, and otherwise a tensor."""
    known = x.shape[axis].value
    return tf.shape(x)[axis] if known is None else known


def swap_batch_and_time(x: Tensor) -> Tensor:
    """Exchange the first two axes, if there are two."""
    if x.shape.ndims is None:
        return tf.transpose(x, tf.concat([[1, 0], tf.range(2, tf.rank(x))], 0))
    return x if x.shape.ndims < 2 else tf.transpose(x, [1, 0, *range(2, x.shape.ndims)])


def unless_finished(finished: Tensor, new: Any, old: Any) -> Any:
    """`new`, with the rows of `old` for the examples that have finished. A scalar or a TensorArray has no rows."""
    if not isinstance(new, Tensor) or new.shape.ndims == 0:
        return new
    return tf.where(finished, old, new)


def stacked_steps(collected: Tensor, steps: Tensor, finished: Tensor) -> Tensor:
    """What a loop collected, as [time, batch, ...]. If it never ran, it cannot have told the size of its batch."""
    if collected.shape.ndims in (None, 1) or collected.shape[1].value is not None:
        return collected
    batch = tf.where(steps > 0, tf.shape(collected)[1], tf.shape(finished)[0])
    result = tf.reshape(collected, tf.concat([[steps, batch], tf.shape(collected)[2:]], 0))
    result.set_shape(collected.shape)
    return result


def of_rank(value: Any, rank: int, name: str, dtype: Any = None) -> Tensor:
    """An argument as a tensor, whose number of axes is checked."""
    tensor = tf.convert_to_tensor(value, dtype, name)
    if tensor.shape.ndims not in (None, rank):
        raise ValueError(f"{name} must be {('a scalar', 'a vector')[rank]}, but has the shape {tensor.shape}")
    tensor.set_shape([None] * rank)
    return tensor
