"""Cross-entropies, and the encodings of their targets."""

from typing import Any

from keras.src.backend.config import epsilon

import tensor_stream as tf

from ...conversion import as_float, as_size, cast, convert_to_tensor, promote, shape
from ...eager import call
from ...tensor import Tensor
from .. import numpy as knp
from .activations import log_sigmoid, log_softmax


def one_hot(x: Any, num_classes: Any, axis: int = -1, dtype: Any = None, sparse: bool = False) -> Tensor:
    x = convert_to_tensor(x, "int32", sparse=sparse)
    return knp.moveaxis(cast(x[..., None] == knp.arange(as_size(num_classes)), dtype), -1, axis)


def multi_hot(x: Any, num_classes: Any, axis: int = -1, dtype: Any = None, sparse: bool = False) -> Tensor:
    return knp.max(one_hot(x, num_classes, axis, dtype, sparse), int(knp.ndim(x) > 1))


def _check_shapes(target: tuple[Any, ...], output: tuple[Any, ...], rule: str) -> None:
    if len(target) != len(output) or any(None not in pair and pair[0] != pair[1] for pair in zip(target, output)):
        raise ValueError(f"Arguments `target` and `output` must have the same {rule}, but have {target} and {output}")


def _log_probabilities(output: Tensor, from_logits: bool, axis: int) -> Tensor:
    if output.ndim < 1:
        raise ValueError(f"Argument `output` must be at least rank 1. Received: output.shape={output.shape}")
    if from_logits:
        return log_softmax(output, axis)
    return knp.log(knp.clip(output / knp.sum(output, axis, keepdims=True), epsilon(), 1 - epsilon()))


def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Tensor:
    target, output = convert_to_tensor(target), as_float(output)
    _check_shapes(target.shape, output.shape, "shape")
    return -knp.sum(target * _log_probabilities(output, from_logits, axis), axis)


def sparse_categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    target, output = cast(target, "int32"), as_float(output)
    if target.ndim == output.ndim > 0 and target.shape[axis] == 1:
        target = knp.squeeze(target, axis)
    output = knp.moveaxis(output, axis, -1) if output.ndim else output
    logs = _log_probabilities(output, from_logits, -1)
    _check_shapes(target.shape, output.shape[:-1], "shape up until the last dimension")
    return -knp.sum(knp.where(one_hot(target, shape(output)[-1], dtype="bool"), logs, 0), -1)


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    target, output = promote(target, output, at_least=float)
    _check_shapes(target.shape, output.shape, "shape")
    if from_logits:
        return -(target * log_sigmoid(output) + (1 - target) * log_sigmoid(-output))
    output = call(tf.clip_by_value, output, epsilon(), 1 - epsilon())
    return -(target * knp.log(output) + (1 - target) * knp.log(1 - output))


def psnr(x1: Any, x2: Any, max_val: Any) -> Any:
    x1, x2 = promote(x1, x2, at_least=float)
    if x1.shape != x2.shape:
        raise ValueError(f"Input shapes {x1.shape} and {x2.shape} must match for PSNR calculation.")
    return 20 * knp.log10(cast(max_val, x1.dtype)) - 10 * knp.log10(knp.mean((x1 - x2) ** 2))
