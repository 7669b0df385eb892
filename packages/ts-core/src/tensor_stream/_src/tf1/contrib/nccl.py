"""Reductions of tensors that lie on several devices of one process. The values travel through the host."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ...namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["all_max", "all_min", "all_prod", "all_sum", "broadcast", "reduce_sum"]


def _on_each_device(combine: Callable[..., Tensor], tensors: Sequence[Any]) -> list[Tensor]:
    if not tensors:
        raise ValueError("a reduction needs at least one tensor")
    total, results = reduce(combine, tensors), []
    for tensor in tensors:
        with tf.colocate_with(tensor):
            results.append(tf.identity(total))
    return results


def all_sum(tensors: Sequence[Any]) -> list[Tensor]:
    """The sum, on the device of each."""
    return _on_each_device(tf.add, tensors)


def all_prod(tensors: Sequence[Any]) -> list[Tensor]:
    """The product, on the device of each."""
    return _on_each_device(tf.multiply, tensors)


def all_max(tensors: Sequence[Any]) -> list[Tensor]:
    """The elementwise maximum, on the device of each."""
    return _on_each_device(tf.maximum, tensors)


def all_min(tensors: Sequence[Any]) -> list[Tensor]:
    """The elementwise minimum, on the device of each."""
    return _on_each_device(tf.minimum, tensors)


def reduce_sum(tensors: Sequence[Any]) -> Tensor:
    """The sum."""
    return tf.add_n(list(tensors))


def broadcast(tensor: Any) -> Tensor:
    """The tensor, which is copied to any device that uses it."""
    return tf.identity(tensor)
