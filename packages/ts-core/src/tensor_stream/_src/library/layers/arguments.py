"""The several spellings that layers take for their settings."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import initializers
from ...graph import dtypes
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor, TensorLike
from ...ops.basic.casts import cast
from ...ops.basic.shapes import reshape
from ...ops.math.sigmoids import sigmoid, tanh
from ...ops.nn.activations import elu, selu, softplus, softsign, swish
from ...ops.nn.relu import relu
from ...ops.nn.softmax import softmax

PADDINGS = ("valid", "same")


def _linear(x: Tensor) -> Tensor:
    return x


_ACTIVATIONS = {
    "linear": _linear,
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": tanh,
    "elu": elu,
    "selu": selu,
    "softplus": softplus,
    "softsign": softsign,
    "swish": swish,
    "softmax": softmax,
}

# By name, "random_normal" and its like mean Keras's narrower distributions, so they are left out.
_INITIALIZERS = {
    "zeros": initializers.zeros_initializer,
    "ones": initializers.ones_initializer,
    "identity": initializers.identity,
    "orthogonal": initializers.orthogonal_initializer,
    "glorot_normal": initializers.glorot_normal_initializer,
    "glorot_uniform": initializers.glorot_uniform_initializer,
    "he_normal": initializers.he_normal,
    "he_uniform": initializers.he_uniform,
    "lecun_normal": initializers.lecun_normal,
    "lecun_uniform": initializers.lecun_uniform,
}


def _named(value: Any, table: dict[str, Any], kind: str) -> Any:
    if value not in table:
        raise ValueError(f"there is no {kind} named {value!r}; give a function, or one of {', '.join(sorted(table))}")
    return table[value]


def as_activation(activation: Any) -> Callable[[Tensor], Tensor]:
    function = _named(activation, _ACTIVATIONS, "activation") if isinstance(activation, str) else activation
    return function or _linear


def as_initializer(initializer: Any) -> Any:
    return _named(initializer, _INITIALIZERS, "initializer")() if isinstance(initializer, str) else initializer


def as_sizes(value: Any, count: int, what: str) -> tuple[int, ...]:
    """A positive integer for each of `count` axes, from one or from that many."""
    sizes = tuple(value) if np.iterable(value) else (value,) * count
    if len(sizes) != count or not all(hasattr(size, "__index__") and operator.index(size) > 0 for size in sizes):
        raise ValueError(f"{what} must be a positive integer or {count} of them, not {value!r}")
    return tuple(map(operator.index, sizes))


def _one_of(value: str, what: str, *choices: str) -> str:
    if str(value).lower() not in choices:
        raise ValueError(f"{what} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value.lower()


def as_data_format(data_format: str | None) -> str:
    return _one_of(data_format or "channels_last", "data_format", "channels_last", "channels_first")


def as_flag(training: Any) -> bool | Tensor:
    """A bool, or a scalar tensor for what only a run can tell."""
    return reshape(cast(training, dtypes.bool_), []) if isinstance(training, TensorLike) else bool(training)


def known_size(shape: TensorShape, axis: int, layer: str) -> int:
    """The size of an axis that decides the shape of a layer's variables."""
    if shape.ndims is not None and not max(2, -axis, axis + 1) <= shape.ndims:
        raise ValueError(
            f"the inputs of '{layer}' need at least {max(2, -axis, axis + 1)} axes, but have shape {shape}"
        )
    if (size := shape[axis].value) is None:
        raise ValueError(f"axis {axis} of the inputs of '{layer}' must have a known size, but their shape is {shape}")
    return size


class Window:
    """How a window slides over `rank` spatial axes. `layout` and `padding` are spelled as ops take them."""

    def __init__(
        self,
        rank: int,
        size: Any,
        strides: Any,
        padding: str,
        data_format: str | None,
        paddings: Sequence[str] = PADDINGS,
    ) -> None:
        self.size, self.strides = as_sizes(size, rank, "a window's size"), as_sizes(strides, rank, "strides")
        self.padding = _one_of(padding, "padding", *paddings).upper()
        self.channel_axis = 1 if as_data_format(data_format) == "channels_first" else rank + 1
        self.layout = f"NC{'DHW'[-rank:]}" if self.channel_axis == 1 else f"N{'DHW'[-rank:]}C"

    def check(self, shape: TensorShape, layer: str) -> None:
        if shape.ndims != len(self.layout):
            raise ValueError(f"the inputs of '{layer}' need the axes {self.layout}, but have shape {shape}")
