"""Keras's images may be single or batched, with channels first or last. The ops here see one form."""

from collections.abc import Callable
from typing import Any

from ...conversion import convert_to_tensor
from ...tensor import Tensor
from ..nn.layouts import channels_last, in_format


def as_batch(images: Any, data_format: str | None) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """A batch with channels last, and a function that gives a result the original form."""
    x = convert_to_tensor(images)
    if x.ndim not in (3, 4):
        raise ValueError(
            "Invalid images rank: expected rank 3 (single image) or rank 4 (batch of images). "
            f"Received input with shape: images.shape={x.shape}"
        )
    if x.ndim == 4:
        return channels_last(x, data_format), lambda y: in_format(y, data_format)
    return channels_last(x[None], data_format), lambda y: in_format(y, data_format)[0]


def check_choice(name: str, value: Any, choices: Any) -> None:
    if value not in choices:
        raise ValueError(f"Invalid value for argument `{name}`. Expected of one {tuple(choices)}. Received: {value}")
