"""NumPy's functions as ops, for the few that TensorStream cannot express. They run on the host, with no gradient."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tensor_stream as tf

from .conversion import convert_to_tensor
from .eager import call
from .tensor import Tensor
from .tracing import trace_of


def _build(function: Callable[..., Any], xs: list[tf.Tensor], specs: list[Any]) -> list[tf.Tensor]:
    def typed(*arrays: Any) -> list[Any]:
        return [np.asarray(y, dtype) for y, (dtype, _) in zip(function(*arrays), specs)]

    results = tf.py_func(typed, xs, [tf.as_dtype(dtype) for dtype, _ in specs], stateful=False)
    return [tf.ensure_shape(y, shape) for y, (_, shape) in zip(results, specs)]


def on_host(function: Callable[..., Any], xs: Sequence[Tensor], specs: Sequence[Any], **options: Any) -> list[Tensor]:
    """`function` gives a sequence of arrays, and `specs` has the dtype and the shape of each."""
    function = functools.partial(function, **options)
    if trace_of(xs):
        return list(call(_build, function, xs, specs))
    return [convert_to_tensor(y, dtype) for y, (dtype, _) in zip(function(*(x.numpy() for x in xs)), specs)]
