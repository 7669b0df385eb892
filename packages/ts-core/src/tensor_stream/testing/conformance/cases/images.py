"""Convolution, pooling, and the other ops that slide a window over images."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tensor_stream as tf

from ....backend import Array, DType, dtypes
from ..case import SUM, Case
from ..inputs import NETWORK_FLOATS, between, ordinary

Ints = tuple[int, ...]


def _windows(x: Array, spans: Ints, strides: Ints, padding: Any, border: float = 0) -> Any:
    """[batch, output row, output column, channel, row, column]."""
    if padding == "SAME":
        totals = [max((-(-n // s) - 1) * s + span - n, 0) for n, s, span in zip(x.shape[1:3], strides, spans)]
        padding = [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)]
    padded = x if padding == "VALID" else np.pad(x, padding, constant_values=border)
    return sliding_window_view(padded, spans, (1, 2))[:, :: strides[0], :: strides[1]]


def _conv2d(x: Array, w: Array, strides: Ints, padding: Any, dilations: Ints = (1, 1), large: bool = False) -> Case:
    spans = tuple((taps - 1) * dilation + 1 for taps, dilation in zip(w.shape, dilations))

    def formula(x: Array, w: Array) -> Any:
        taps = _windows(x, spans, strides, padding)[..., :: dilations[0], :: dilations[1]]
        groups = x.shape[3] // w.shape[2]
        pairs = zip(np.split(taps, groups, 3), np.split(w, groups, 3))
        return np.concatenate([np.einsum("nyxcij,ijcf->nyxf", *pair) for pair in pairs], 3)

    def build(x: tf.Tensor, w: tf.Tensor) -> tf.Tensor:
        return tf.nn.conv2d(x, w, list(strides), padding, dilations=list(dilations))

    detail = f"strides={strides}, padding={padding}, dilations={dilations}"
    return Case("Conv2D", tf.as_dtype(x.dtype), build, formula, [x, w], SUM, detail, large=large)


def differentiable(dtype: DType) -> Iterator[Case]:
    x, w = ordinary(dtype, 2, 6, 5, 2), ordinary(dtype, 3, 2, 2, 3)
    yield _conv2d(x, w, (2, 1), "SAME")
    yield _conv2d(x, w, (1, 1), [(0, 0), (2, 0), (1, 3), (0, 0)], (1, 2))
    yield _conv2d(ordinary(dtype, 1, 4, 3, 4), ordinary(dtype, 2, 1, 2, 6), (1, 2), "SAME")  # in two groups

    # The windows overlap, and hang over the edges.
    def windows(x: Array, border: float = 0) -> Any:
        return _windows(x, (3, 2), (2, 2), "SAME", border)

    size, strides = [1, 3, 2, 1], [1, 2, 2, 1]
    yield Case(
        "MaxPool",
        dtype,
        lambda x: tf.nn.max_pool(x, size, strides, "SAME"),
        lambda x: windows(x, -np.inf).max((4, 5)),
        [x],
    )
    yield Case(
        "AvgPool",
        dtype,
        lambda x: tf.nn.avg_pool(x, size, strides, "SAME"),
        lambda x: np.nanmean(windows(x, np.nan), (4, 5)),
        [x],
        SUM,
    )
    yield Case(
        "DepthwiseConv2dNative",
        dtype,
        lambda x, w: tf.nn.depthwise_conv2d(x, w, strides, "SAME"),
        lambda x, w: np.einsum("nyxcij,ijcm->nyxcm", windows(x), w).reshape(2, 3, 3, 6),
        [x, w],
        SUM,
    )
    yield Case(
        "ExtractImagePatches",
        dtype,
        lambda x: tf.extract_image_patches(x, size, strides, [1, 1, 1, 1], "SAME"),
        lambda x: np.moveaxis(windows(x), 3, -1).reshape(2, 3, 3, 12),
        [x],
    )


def cases() -> Iterator[Case]:
    for dtype in NETWORK_FLOATS:
        yield from differentiable(dtype)
    yield _conv2d(ordinary(dtypes.float64, 2, 6, 5, 2), ordinary(dtypes.float64, 3, 2, 2, 3), (2, 2), "VALID")
    yield _conv2d(between(-9, 9, dtypes.int32, 1, 4, 4, 2), between(-9, 9, dtypes.int32, 1, 3, 2, 1), (1, 3), "SAME")
    for dtype in NETWORK_FLOATS:
        yield _conv2d(ordinary(dtype, 5, 28, 28, 6), ordinary(dtype, 5, 5, 6, 19), (2, 2), "SAME", large=True)
