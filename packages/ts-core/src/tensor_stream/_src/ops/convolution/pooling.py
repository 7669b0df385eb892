"""Max and average pooling. The padding takes no part in either."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.arithmetic import MAXIMUM
from ..basic.casts import CAST, widened
from ..basic.filling import Zero
from ..basic.logic import NOT_EQUAL, SELECT
from ..basic.reductions import MEAN, reduce_max
from ..basic.shape_rules import as_sizes, common_dtype, either, with_rank
from ..basic.shapes import reshape, shape, size_along
from ..basic.sources import convert_to_tensor
from .data_formats import built_in, channels_last, in_layout, padding_attributes, per_dimension, plain_padding
from .taps import inside_by_tap, pixels_by_tap, sum_over_taps
from .windows import Ints, Window, output_pixels


def pooled(images: Spec, ksize: Ints, **attrs: Any) -> Spec:
    x = with_rank(images, 4, "the input")
    if {ksize[0], ksize[3], attrs["strides"][0], attrs["strides"][3]} != {1}:
        raise ValueError(f"this op pools over rows and columns alone, not by {ksize} with strides {attrs['strides']}")
    if any(margin >= ksize[at // 2] for at, margin in enumerate(attrs.get("explicit_paddings", ()))):
        raise ValueError(f"the padding {attrs['explicit_paddings'][2:6]} must be smaller than the window {ksize[1:3]}")
    if attrs["padding"] == "EXPLICIT" and 0 in x[1:3]:
        raise ValueError("images without pixels would leave only padding in the window")
    return Spec(images.dtype, (x[0], *output_pixels(x, ksize[1:3], **attrs), x[3]))


def _merged(*specs: Spec) -> Spec:
    return Spec(common_dtype(*specs), functools.reduce(merge, (spec.shape for spec in specs)))


def _pool(
    definition: OpDef, value: Any, ksize: Any, strides: Any, data_format: str, name: str | None, **attrs: Any
) -> Tensor:
    attrs |= {"ksize": per_dimension("ksize", ksize, data_format)}
    attrs |= {"strides": per_dimension("strides", strides, data_format)}
    return built_in(data_format, definition, channels_last(convert_to_tensor(value), data_format), name=name, **attrs)


MAX_POOL = OpDef("MaxPool", pooled, dtypes=dtypes.NUMBERS, file_form=FileForm(explicit_paddings=()))

# These take the images and their maxima too. One scatters to each window's argmax, and one gathers from it.
MAX_POOL_GRAD = OpDef("MaxPoolGrad", dtypes=dtypes.FLOATS, file_form=FileForm(explicit_paddings=()))
MAX_POOL_GRAD_GRAD = OpDef("MaxPoolGradGrad", dtypes=dtypes.FLOATS, file_form=FileForm(own={"explicit_paddings": ()}))


def max_pool(
    value: Any = None,
    ksize: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str = "NHWC",
    name: str | None = None,
    input: Any = None,
) -> Tensor:
    """The greatest element of each window, or NaN if there is one. Of equals, the first gets the gradient.

    `ksize`, `strides` and `padding` are given as for `conv2d`. A window may instead span only channels, with a stride
    of its own size, which must divide their number; there, equals share the gradient.
    """
    attrs = padding_attributes(padding, data_format)
    if np.shape(ksize) == (4,) and ksize[1 if data_format == "NCHW" else 3] != 1:
        plain_padding(padding)
        return _max_over_channels(either(value=value, input=input), ksize, strides, data_format, name)
    return _pool(MAX_POOL, either(value=value, input=input), ksize, strides, data_format, name, **attrs)


def _max_over_channels(value: Any, ksize: Any, strides: Any, data_format: str, name: str | None) -> Tensor:
    group = int(ksize[1 if data_format == "NCHW" else 3])
    if sorted(ksize) != [1, 1, 1, group] or list(np.ravel(strides)) != list(ksize):
        raise ValueError(f"a ksize over channels spans nothing else and equals the strides, unlike {ksize}, {strides}")
    with name_scope(name, "MaxPool", [value]) as scope:
        images = channels_last(convert_to_tensor(value), data_format)
        if (with_rank(images._spec, 4, "the input")[3] or 0) % group:
            raise ValueError(f"a window of {group} does not divide the {images.shape[3]} channels")
        *pixels, channels = (size_along(images, axis) for axis in range(4))
        groups = reshape(images, [*pixels, channels // group, group])
        return in_layout(reduce_max(groups, 4, name=None if data_format == "NCHW" else scope), data_format, scope)


@MAX_POOL_GRAD.shape_rule
def _max_pool_grad_shape(images: Spec, maxima: Spec, grad: Spec, **attrs: Any) -> Spec:
    _merged(pooled(images, **attrs), maxima, grad)
    return Spec(images.dtype, with_rank(images, 4, "the input"))


MAX_POOL_GRAD_GRAD.shape_rule(lambda x, maxima, grad, **attrs: _merged(pooled(_merged(x, grad), **attrs), maxima))

MAX_POOL.gradient(lambda op, grad: MAX_POOL_GRAD.build(op.inputs[0], op.outputs[0], grad, **op._attrs))
MAX_POOL_GRAD.gradient(lambda op, grad: [Zero, Zero, MAX_POOL_GRAD_GRAD.build(*op.inputs[:2], grad, **op._attrs)])
MAX_POOL_GRAD_GRAD.gradient(lambda op, grad: [Zero, Zero, MAX_POOL_GRAD.build(*op.inputs[:2], grad, **op._attrs)])


@MAX_POOL.decomposition
def _decompose_max_pool(images: Value, **attrs: Any) -> Value:
    window = Window.pooling(images.shape, **attrs)
    least = images.like(-np.inf if images.dtype.is_floating else images.dtype.min)
    pairs = zip(inside_by_tap(window), pixels_by_tap(images, window))
    return functools.reduce(MAXIMUM, (SELECT(inside, pixels, least) for inside, pixels in pairs))


def _wins_by_tap(images: Value, maxima: Value, window: Window) -> Iterator[Value]:
    taken = None
    for inside, pixels in zip(inside_by_tap(window), pixels_by_tap(images, window)):
        is_maximum = inside & ((pixels >= maxima) | NOT_EQUAL(pixels, pixels))
        yield is_maximum if taken is None else is_maximum & ~taken
        taken = is_maximum if taken is None else is_maximum | taken


def at_winners(values: Value, images: Value, maxima: Value, window: Window) -> Value:
    """For each window, the element of `values` at the place where `images` has its maximum."""
    result = values.like(0)
    for wins, pixels in zip(_wins_by_tap(images, maxima, window), pixels_by_tap(values, window)):
        result = SELECT(wins, pixels, result)
    return result


@MAX_POOL_GRAD.decomposition
@widened
def _decompose_max_pool_grad(images: Value, maxima: Value, grad: Value, **attrs: Any) -> Value:
    window = Window.pooling(images.shape, **attrs)
    return sum_over_taps((SELECT(wins, grad, grad.like(0)) for wins in _wins_by_tap(images, maxima, window)), window)


@MAX_POOL_GRAD_GRAD.decomposition
def _decompose_max_pool_grad_grad(images: Value, maxima: Value, grad: Value, **attrs: Any) -> Value:
    return at_winners(grad, images, maxima, Window.pooling(images.shape, **attrs))


AVG_POOL = OpDef("AvgPool", pooled, dtypes=dtypes.FLOATS, file_form=FileForm())
AVG_POOL_GRAD = OpDef("AvgPoolGrad", dtypes=dtypes.FLOATS, known={0: "orig_input_shape"}, file_form=FileForm("int32 T"))


def avg_pool(
    value: Any = None,
    ksize: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str = "NHWC",
    name: str | None = None,
    input: Any = None,
) -> Tensor:
    """The mean of each window, over the part of it that lies within the image. `padding` is "SAME" or "VALID"."""
    padding = plain_padding(padding)
    return _pool(AVG_POOL, either(value=value, input=input), ksize, strides, data_format, name, padding=padding)


@AVG_POOL_GRAD.shape_rule
def _avg_pool_grad_shape(grad: Spec, orig_input_shape: Any, **attrs: Any) -> Spec:
    images = Spec(grad.dtype, as_sizes(orig_input_shape) or (None,) * 4)
    _merged(pooled(images, **attrs), grad)
    return images


@AVG_POOL.gradient
def _avg_pool_gradient(op: Operation, grad: Tensor) -> Tensor:
    return AVG_POOL_GRAD.build(shape(op.inputs[0]), grad, **op._attrs)


AVG_POOL_GRAD.gradient(lambda op, grad: [None, AVG_POOL.build(grad, **op._attrs)])


@AVG_POOL.rewrite
def _rewrite_avg_pool(images: Value, ksize: Ints, padding: str, strides: Ints) -> Value | None:
    """One window over the whole image is a reduction, which evaluators parallelise and accumulate better."""
    is_whole = padding == "VALID" and ksize[1:3] == images.shape[1:3]
    return MEAN(images, axes=(1, 2), keep_dims=True) if is_whole else None


def _counts(like: Value, window: Window) -> Value:
    return functools.reduce(operator.add, (CAST(inside, DstT=like.dtype) for inside in inside_by_tap(window)))


@AVG_POOL.decomposition
@widened
def _decompose_avg_pool(images: Value, **attrs: Any) -> Value:
    window = Window.pooling(images.shape, **attrs)
    total: Value = functools.reduce(operator.add, pixels_by_tap(images, window))
    return total / _counts(images, window)


@AVG_POOL_GRAD.decomposition
@widened
def _decompose_avg_pool_grad(grad: Value, orig_input_shape: Ints, **attrs: Any) -> Value:
    window = Window.pooling(orig_input_shape, **attrs)
    return sum_over_taps([grad / _counts(grad, window)] * (window.rows.taps * window.columns.taps), window)
