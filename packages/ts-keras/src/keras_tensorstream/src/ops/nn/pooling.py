"""Pooling."""

from collections.abc import Callable
from typing import Any

import tensor_stream as tf

from ...conversion import as_float, cast, convert_to_tensor, shape
from ...eager import call
from ...tensor import Tensor
from .. import numpy as knp
from .layouts import channels_last, in_format, padding_name, per_axis


def _pool(kind: str) -> Callable[..., Tensor]:
    def pool(
        inputs: Any, pool_size: Any, strides: Any = None, padding: str = "valid", data_format: Any = None
    ) -> Tensor:
        x = channels_last(inputs, data_format)
        window, steps = (per_axis(each, x.ndim - 2) for each in (pool_size, pool_size if strides is None else strides))
        y = call(tf.nn.pool, as_float(x), window, kind, padding_name(padding), strides=steps, exact=True)
        return in_format(cast(y, x.dtype) if kind == "MAX" else y, data_format)

    return pool


def _adaptive_pool(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def pool(inputs: Any, output_size: Any, data_format: Any = None) -> Tensor:
        x = channels_last(convert_to_tensor(inputs), data_format)
        if x.ndim not in (3, 4, 5):
            raise ValueError(f"adaptive pooling is over 1, 2 or 3 spatial axes, but the input's shape is {x.shape}")
        for axis, count in enumerate(per_axis(output_size, x.ndim - 2), 1):
            size = shape(x)[axis]
            windows = (slice(at * size // count, ((at + 1) * size + count - 1) // count) for at in range(count))
            x = knp.stack([reduce(knp.along(x, axis, window), axis) for window in windows], axis)
        return in_format(x, data_format)

    return pool


max_pool, average_pool = _pool("MAX"), _pool("AVG")
adaptive_max_pool, adaptive_average_pool = _adaptive_pool(knp.max), _adaptive_pool(knp.mean)
