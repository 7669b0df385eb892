"""Keras 3 on TensorStream. Keras loads the package `src` when KERAS_BACKEND is "tensorstream"."""

import importlib
from collections.abc import Sequence
from typing import Any

__all__ = ["gradients"]


def gradients(loss: Any, variables: Sequence[Any]) -> list[Any]:
    """Within a `train_step`, the gradient of `loss` for each variable, or None for one that does not affect it."""
    importlib.import_module("keras")  # which must be the one to load its backend
    from .src.differentiation import variable_gradients

    return variable_gradients(loss, variables)
