"""Keras's arguments for windows over one, two or three spatial axes."""

from typing import Any

from keras.src.backend.common import standardize_data_format

from ...conversion import as_sizes
from ...tensor import Tensor
from .. import numpy as knp


def channels_last(x: Any, data_format: str | None) -> Tensor:
    return knp.moveaxis(x, 1 if standardize_data_format(data_format) == "channels_first" else -1, -1)


def in_format(x: Tensor, data_format: str | None) -> Tensor:
    return knp.moveaxis(x, -1, 1 if standardize_data_format(data_format) == "channels_first" else -1)


def per_axis(value: Any, count: int) -> list[Any]:
    values = as_sizes(value)
    if len(values) not in (1, count):
        raise ValueError(f"expected an integer or {count} of them, one for each spatial axis, but got {value}")
    return values * (count // len(values))


def padding_name(padding: str) -> str:
    if padding.lower() not in ("valid", "same"):
        raise ValueError(f"Invalid padding '{padding}', must be 'same' or 'valid'.")
    return padding.upper()
