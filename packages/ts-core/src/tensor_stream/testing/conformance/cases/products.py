"""Matrix products and convolution."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import tensor_stream as tf

from ....backend import Array, DType, dtypes
from ..case import SUM, Case, direct
from ..inputs import NUMBERS, between, ordinary

Ints = tuple[int, ...]


def _matmul(a: Array, b: Array, transpose_a: bool, transpose_b: bool) -> Any:
    return np.einsum(f"...{'ki' if transpose_a else 'ik'},...{'jk' if transpose_b else 'kj'}->...ij", a, b)


def _product(dtype: DType, sizes: Ints, flip_a: bool = False, flip_b: bool = False, large: bool = False) -> Case:
    *stack, rows, depth, columns = sizes
    a = ordinary(dtype, *stack, *((depth, rows) if flip_a else (rows, depth)))
    b = ordinary(dtype, *stack, *((columns, depth) if flip_b else (depth, columns)), seed=1)
    return direct("MatMul", _matmul, a, b, tolerance=SUM, large=large, transpose_a=flip_a, transpose_b=flip_b)


def _products() -> Iterator[Case]:
    for dtype in NUMBERS:
        yield _product(dtype, (5, 7, 3))
    for flip_a, flip_b in [(False, True), (True, False), (True, True)]:
        yield _product(dtypes.float32, (9, 5, 19), flip_a, flip_b)
    for sizes in [(1, 33, 1), (4, 1, 3), (2, 0, 3)]:
        yield _product(dtypes.float32, sizes)
    yield _product(dtypes.float32, (3, 2, 4, 5), True, True)
    yield _product(dtypes.float32, (131, 517, 67), large=True)
    a, b = np.array([[0, 1], [2, 1]], np.float32), np.array([[np.inf, 1, 1], [1, np.nan, 1]], np.float32)
    yield direct("MatMul", _matmul, a, b, transpose_a=False, transpose_b=False)
    stacks = ordinary(dtypes.float32, 2, 1, 3, 4), ordinary(dtypes.float32, 3, 4, 2)
    yield Case("BatchMatMulV2", dtypes.float32, tf.matmul, np.matmul, stacks, SUM)


def padded(x: Array, spans: Ints, strides: Ints, padding: Any, value: float = 0) -> Array:
    """Images with the border that TensorFlow's `padding` gives them for a window of these spans."""
    if padding == "SAME":
        totals = [max((-(-n // s) - 1) * s + span - n, 0) for n, s, span in zip(x.shape[1:3], strides, spans)]
        padding = [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)]
    return x if padding == "VALID" else np.pad(x, padding, constant_values=value)


def windows(x: Array, spans: Ints, strides: Ints) -> Array:
    """[batch, output row, output column, channel, row, column]."""
    return np.lib.stride_tricks.sliding_window_view(x, spans, (1, 2))[:, :: strides[0], :: strides[1]]


def convolution(x: Array, w: Array, strides: Ints, padding: Any, dilations: Ints = (1, 1), large: bool = False) -> Case:
    spans = tuple((taps - 1) * dilation + 1 for taps, dilation in zip(w.shape, dilations))

    def formula(x: Array, w: Array) -> Any:
        patches = windows(padded(x, spans, strides, padding), spans, strides)
        return np.einsum("nyxcij,ijcf->nyxf", patches[..., :: dilations[0], :: dilations[1]], w)

    def build(x: tf.Tensor, w: tf.Tensor) -> tf.Tensor:
        return tf.nn.conv2d(x, w, list(strides), padding, dilations=list(dilations))

    detail = f"strides={strides}, padding={padding}, dilations={dilations}"
    return Case("Conv2D", tf.as_dtype(x.dtype), build, formula, [x, w], SUM, detail, large=large)


def convolutions(dtype: DType) -> Iterator[Case]:
    x, w = ordinary(dtype, 2, 6, 5, 2), ordinary(dtype, 3, 2, 2, 3)
    yield convolution(x, w, (2, 1), "SAME")
    if dtype is dtypes.float32:
        yield convolution(x, w, (2, 2), "VALID")
        yield convolution(x, w, (1, 1), [(0, 0), (2, 0), (1, 3), (0, 0)], (1, 2))


def cases() -> Iterator[Case]:
    yield from _products()
    for dtype in (dtypes.float32, dtypes.float64):
        yield from convolutions(dtype)
    yield convolution(
        between(-9, 9, dtypes.int32, 1, 4, 4, 2), between(-9, 9, dtypes.int32, 1, 3, 2, 1), (1, 3), "SAME"
    )
    x, w = ordinary(dtypes.float32, 5, 28, 28, 6), ordinary(dtypes.float32, 5, 5, 6, 19)
    yield convolution(x, w, (2, 2), "SAME", large=True)
