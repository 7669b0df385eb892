"""Convolution as one matrix product with the patches that the filter sees."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tensor_stream.backend import Array, Window


def _interior(padded: Array, window: Window) -> Array:
    rows, columns = window.rows, window.columns
    return padded[:, rows.before : rows.before + rows.size, columns.before : columns.before + columns.size]


def _patches(padded: Array, window: Window) -> Array:
    """A view [batch, output row, output column, tap row, tap column, channel]."""
    rows, columns = window.rows, window.columns
    image, row, column, channel = padded.strides
    shape = (window.batch, rows.outputs, columns.outputs, rows.taps, columns.taps, window.channels)
    by_output, by_tap = (row * rows.stride, column * columns.stride), (row * rows.dilation, column * columns.dilation)
    return as_strided(padded, shape, (image, *by_output, *by_tap, channel))


def _patch_matrix(images: Array, window: Window) -> Array:
    padded = np.zeros(window.padded_shape, images.dtype)
    _interior(padded, window)[...] = images
    return _patches(padded, window).reshape(-1, window.rows.taps * window.columns.taps * window.channels)


def conv2d(images: Array, filter: Array, **attrs: Any) -> Any:
    window = Window.of(images.shape, filter.shape, **attrs)
    return (_patch_matrix(images, window) @ filter.reshape(-1, window.filters)).reshape(window.output_shape)


def conv2d_backprop_filter(images: Array, grad: Array, filter_sizes: tuple[int, ...], **attrs: Any) -> Any:
    window = Window.of(images.shape, filter_sizes, **attrs)
    return (_patch_matrix(images, window).T @ grad.reshape(-1, window.filters)).reshape(filter_sizes)


def conv2d_backprop_input(filter: Array, grad: Array, input_sizes: tuple[int, ...], **attrs: Any) -> Array:
    window = Window.of(input_sizes, filter.shape, **attrs)
    padded = np.zeros(window.padded_shape, grad.dtype)
    patches, pixels = _patches(padded, window), grad.reshape(-1, window.filters)
    for y, x in np.ndindex(filter.shape[:2]):  # patches overlap, but no two of one tap do
        patches[:, :, :, y, x] += (pixels @ filter[y, x].T).reshape(*grad.shape[:3], -1)
    return _interior(padded, window)
