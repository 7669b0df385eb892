"""What programs import as `tensorflow.python.framework.function`."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import tensor_stream as tf

from ...graph.nesting import flatten


def Defun(
    *input_types: Any, grad_func: Any = None, python_grad_func: Any = None, **hints: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator for a function of tensors, whose operations are built again at each call.

    Its gradient may be given as `grad_func(*inputs, *gradients)`, or as `python_grad_func(op, *gradients)`.
    """

    def decorator(function: Callable[..., Any]) -> Callable[..., Any]:
        def with_gradient(*inputs: Any) -> tuple[Any, Callable[..., Any]]:
            result = function(*inputs)
            if grad_func:
                return result, lambda *grads: grad_func(*inputs, *grads)
            call = SimpleNamespace(inputs=list(inputs), outputs=flatten(result))
            return result, lambda *grads: python_grad_func(call, *grads)

        @functools.wraps(function)
        def called(*args: Any, name: str | None = None) -> Any:
            types = input_types or [None] * len(args)
            inputs = [tf.convert_to_tensor(x, dtype) for x, dtype in zip(args, types, strict=True)]
            with tf.name_scope(name, "Function", inputs):
                return (tf.custom_gradient(with_gradient) if grad_func or python_grad_func else function)(*inputs)

        return called

    return decorator
