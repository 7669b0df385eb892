"""Pooling and depthwise convolution, one tap of the window at a time."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Sweep, Window

Index = tuple[slice, ...]
Ints = tuple[int, ...]


def _reach(sweep: Sweep) -> Iterator[tuple[int, slice, slice]]:
    """For each tap that is not always in the padding, the outputs for which it reads the image, and what it reads."""
    for tap in range(sweep.taps):
        shift = tap * sweep.dilation - sweep.before
        first, last = max(-(shift // sweep.stride), 0), min((sweep.size - 1 - shift) // sweep.stride, sweep.outputs - 1)
        if first <= last:
            read = slice(first * sweep.stride + shift, last * sweep.stride + shift + 1, sweep.stride)
            yield tap, slice(first, last + 1), read


def _taps(window: Window) -> Iterator[tuple[Ints, Index, Index]]:
    """Indices into the filter, the outputs and the images."""
    for rows, columns in itertools.product(_reach(window.rows), _reach(window.columns)):
        yield (rows[0], columns[0]), (slice(None), rows[1], columns[1]), (slice(None), rows[2], columns[2])


def _max_pool(images: Array, **attrs: Any) -> Array:
    window = Window.pooling(images.shape, **attrs)
    least = -np.inf if images.dtype.kind == "f" else np.iinfo(images.dtype.name).min
    maxima = np.full(window.output_shape, least, images.dtype)
    for _, outputs, pixels in _taps(window):
        np.maximum(maxima[outputs], images[pixels], out=maxima[outputs])
    return maxima


def _max_pool_grad(images: Array, maxima: Array, grad: Array, **attrs: Any) -> Array:
    result, unclaimed = np.zeros(images.shape, grad.dtype), np.ones(grad.shape, bool)
    for _, outputs, pixels in _taps(Window.pooling(images.shape, **attrs)):
        wins = unclaimed[outputs] & ((images[pixels] == maxima[outputs]) | np.isnan(images[pixels]))
        unclaimed[outputs] ^= wins
        result[pixels] += np.where(wins, grad[outputs], 0)
    return result


def _counts(window: Window, like: Array) -> Array:
    counts = np.zeros((1, *window.output_shape[1:3], 1), like.dtype)
    for _, outputs, _ in _taps(window):
        counts[outputs] += 1
    return counts


def _avg_pool(images: Array, **attrs: Any) -> Any:
    window = Window.pooling(images.shape, **attrs)
    totals = np.zeros(window.output_shape, images.dtype)
    for _, outputs, pixels in _taps(window):
        totals[outputs] += images[pixels]
    return totals / _counts(window, totals)


def _avg_pool_grad(grad: Array, orig_input_shape: Ints, **attrs: Any) -> Array:
    window = Window.pooling(orig_input_shape, **attrs)
    result, shares = np.zeros(orig_input_shape, grad.dtype), grad / _counts(window, grad)
    for _, outputs, pixels in _taps(window):
        result[pixels] += shares[outputs]
    return result


def _depthwise(images: Array, filter: Array, **attrs: Any) -> Array:
    window = Window.of(images.shape, filter.shape, **attrs)
    result = np.zeros(window.output_shape[:3] + filter.shape[2:], images.dtype)
    for tap, outputs, pixels in _taps(window):
        result[outputs] += images[pixels][..., None] * filter[tap]
    return result.reshape(*result.shape[:3], -1)


def _depthwise_backprop_input(filter: Array, grad: Array, input_sizes: Ints, **attrs: Any) -> Array:
    result, grad = np.zeros(input_sizes, grad.dtype), grad.reshape(grad.shape[:3] + filter.shape[2:])
    for tap, outputs, pixels in _taps(Window.of(input_sizes, filter.shape, **attrs)):
        result[pixels] += np.einsum("byxcm,cm->byxc", grad[outputs], filter[tap])
    return result


def _depthwise_backprop_filter(images: Array, grad: Array, filter_sizes: Ints, **attrs: Any) -> Array:
    result, grad = np.zeros(filter_sizes, grad.dtype), grad.reshape(grad.shape[:3] + filter_sizes[2:])
    for tap, outputs, pixels in _taps(Window.of(images.shape, filter_sizes, **attrs)):
        result[tap] = np.einsum("byxc,byxcm->bycm", images[pixels], grad[outputs]).sum((0, 1), np.float64)
    return result


POOLING_KERNELS: dict[str, Callable[..., Any]] = {
    "MaxPool": _max_pool,
    "MaxPoolGrad": _max_pool_grad,
    "AvgPool": _avg_pool,
    "AvgPoolGrad": _avg_pool_grad,
    "DepthwiseConv2dNative": _depthwise,
    "DepthwiseConv2dNativeBackpropInput": _depthwise_backprop_input,
    "DepthwiseConv2dNativeBackpropFilter": _depthwise_backprop_filter,
}
