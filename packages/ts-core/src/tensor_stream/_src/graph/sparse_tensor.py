"""What feeding, fetching and the dense functions need to know of sparse tensors."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class SparseTensorValue(NamedTuple):
    """What fetching a SparseTensor gives, and what it may be fed."""

    indices: Any
    values: Any
    dense_shape: Any


class Sparse:
    """The base of `tf.SparseTensor`, whose methods need ops."""

    parts: SparseTensorValue

    def with_values(self, values: Any) -> "Sparse":
        raise NotImplementedError


def or_sparse_values(function: Function) -> Function:
    """Lets an elementwise function that keeps zeros take a SparseTensor as its first argument, and give one."""
    first = function.__code__.co_varnames[0]

    @functools.wraps(function)
    def either_kind(*args: Any, **kwargs: Any) -> Any:
        x = args[0] if args else kwargs.get(first)
        if not isinstance(x, Sparse):
            return function(*args, **kwargs)
        kwargs.pop(first, None)
        return x.with_values(function(x.parts.values, *args[1:], **kwargs))

    return cast(Function, either_kind)
