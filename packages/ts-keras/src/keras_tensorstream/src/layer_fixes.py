"""Wrappers for the methods of Keras's layers that misread an open size, or know only the built-in backends."""

import functools
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from keras.src import tree
from keras.src.utils import image_utils, module_utils

import tensor_stream as tf

from .conversion import convert_to_tensor, shape
from .eager import call
from .ops import numpy as knp
from .ops.control_flow import compiling, cond, map

Method = Callable[..., Any]

# All that `adapt` asks of TensorFlow, about data that cannot be TensorFlow's.
_NO_TENSORFLOW = SimpleNamespace(data=SimpleNamespace(Dataset=tf.data.Dataset), is_tensor=lambda _: False)


def _time_distributed_call(original: Method, layer: Any, inputs: Any, training: Any = None, mask: Any = None) -> Any:
    """Keras unrolls a known length, and takes the batch size for an open one. Here each is a scan, if it can be."""
    # Other layers may add losses, which could not leave a loop.
    is_simple = type(layer.layer).__module__.startswith("keras.") and not layer.layer._layers
    length = inputs.shape[1]
    if length is not None and not (is_simple and compiling(inputs) and (mask is None or mask.shape[1:2] == (length,))):
        return original(layer, inputs, training, mask)

    def step(given: Any) -> Any:
        x, kept = (None if each is None else each[:, None] for each in given)
        return knp.squeeze(original(layer, x, training, kept), 1)

    return knp.swapaxes(map(step, [None if x is None else knp.swapaxes(x, 0, 1) for x in (inputs, mask)]), 0, 1)


def _center_crop(original: Method, layer: Any, inputs: Any, interpolation: str = "bilinear") -> Any:
    """Keras resizes an image that is too small, but takes one of open sizes to be large enough."""
    x, sizes = convert_to_tensor(inputs), (layer.height, layer.width)
    axes = slice(-2, None) if layer.data_format == "channels_first" else slice(-3, -1)
    if None not in x.shape[axes]:
        return original(layer, inputs, interpolation)
    (height, width), cropped_shape = shape(x)[axes], list(x.shape)
    cropped_shape[axes] = sizes
    cropped = cond(
        knp.logical_and(height >= layer.height, width >= layer.width),
        lambda: original(layer, x, interpolation),
        lambda: knp.array(image_utils.smart_resize(x, sizes, interpolation, layer.data_format), x.dtype),
    )
    return call(tf.ensure_shape, cropped, cropped_shape)


def _aug_mix_is_tracing(original: Method, layer: Any, choice: Any) -> bool:
    return bool(compiling(choice) or original(layer, choice))


def _adapt(original: Method, layer: Any, data: Any, *args: Any, **kwargs: Any) -> None:
    from .datasets import batches_of  # which imports Keras's trainers, as they import the layers

    if not module_utils.tensorflow.available:
        vars(sys.modules[original.__module__])["tf"] = _NO_TENSORFLOW
    if isinstance(data, tf.data.Dataset):
        is_unbatched = tree.flatten(data.output_shapes)[0].ndims in (0, 1)
        data = batches_of(data.batch(128) if is_unbatched else data)
    original(layer, data, *args, **kwargs)


_FIXES: dict[str, tuple[str, Method]] = {
    "AugMix": ("_is_tracing", _aug_mix_is_tracing),
    "CenterCrop": ("_center_crop", _center_crop),
    "Discretization": ("adapt", _adapt),
    "Normalization": ("adapt", _adapt),
    "TimeDistributed": ("call", _time_distributed_call),
}


def apply_fixes(cls: type) -> None:
    if cls.__module__.startswith("keras.src.layers.") and cls.__name__ in _FIXES:
        name, fix = _FIXES[cls.__name__]
        original = getattr(cls, name)
        setattr(cls, name, functools.wraps(original)(lambda *args, **kwargs: fix(original, *args, **kwargs)))
