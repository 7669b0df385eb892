"""Fourier transforms of (real, imaginary) pairs, as matrix products: they run on the device, and have gradients."""

import math
from typing import Any

import numpy as np

import tensor_stream as tf

from ..conversion import cast, convert_to_tensor, shape
from ..eager import call
from ..tensor import Tensor
from . import numpy as knp

__all__ = ["extract_sequences", "fft", "fft2", "ifft2", "irfft", "istft", "rfft", "stft"]

Pair = tuple[Tensor, Tensor]
_LONGEST_DIRECT = 64  # a longer transform is split in two, if its length has factors
_WINDOWS = {"hann": np.hanning, "hamming": np.hamming}


def _floats(x: Any) -> Tensor:
    tensor = convert_to_tensor(x)
    if tensor.kind != "f":
        raise TypeError(f"Invalid input type. Expected `float32` or `float64`. Received: input type={tensor.dtype}")
    return tensor


def _pair(x: Any) -> Pair:
    if not isinstance(x, list | tuple) or len(x) != 2:
        raise ValueError(f"Input `x` should be a tuple of two tensors - real and imaginary. Received: x={x}")
    real, imaginary = map(convert_to_tensor, x)
    if real.shape != imaginary.shape:
        raise ValueError(
            "Input `x` should be a tuple of two tensors - real and imaginary. Both the real and imaginary parts "
            f"should have the same shape. Received: {real.shape} and {imaginary.shape}"
        )
    if real.kind != "f" or imaginary.kind != "f":
        raise ValueError(f"At least one tensor in input `x` is not of type float: {real.dtype}, {imaginary.dtype}")
    return real, imaginary


def _times_roots(product: Any, x: Pair, rows: int, columns: int, n: int) -> Pair:
    """A complex product with the matrix of `exp(-2 pi i * row * column / n)`."""
    angles = np.outer(np.arange(rows), np.arange(columns)) % n * (-2 * math.pi / n)
    cos, sin = cast(np.cos(angles), x[0].dtype), cast(np.sin(angles), x[0].dtype)
    return product(x[0], cos) - product(x[1], sin), product(x[0], sin) + product(x[1], cos)


def _transposed(x: Pair) -> Pair:
    return knp.swapaxes(x[0], -1, -2), knp.swapaxes(x[1], -1, -2)


def _transform(x: Pair) -> Pair:
    """Cooley and Tukey's factorization, along the last axis."""
    *batch, n = shape(x[0])
    rows = next(each for each in range(math.isqrt(n), 0, -1) if n % each == 0)
    if n <= _LONGEST_DIRECT or rows == 1:
        return _times_roots(knp.matmul, x, n, n, n)
    grid = knp.reshape(x[0], [*batch, rows, n // rows]), knp.reshape(x[1], [*batch, rows, n // rows])
    grid = _times_roots(knp.multiply, _transform(_transposed(grid)), n // rows, rows, n)
    real, imaginary = _transposed(_transform(_transposed(grid)))
    return knp.reshape(real, [*batch, n]), knp.reshape(imaginary, [*batch, n])


def _fitted(x: Tensor, length: int) -> Tensor:
    return knp.pad(x[..., :length], [(0, 0)] * (x.ndim - 1) + [(0, max(length - x.shape[-1], 0))])


def fft(x: Any) -> Pair:
    return _transform(_pair(x))


def fft2(x: Any) -> Pair:
    return _transposed(_transform(_transposed(fft(x))))


def ifft2(x: Any) -> Pair:
    real, imaginary = _pair(x)
    real, imaginary = fft2((real, -imaginary))
    count = math.prod(real.shape[-2:])
    return real / count, imaginary / -count


def rfft(x: Any, fft_length: int | None = None) -> Pair:
    x = _floats(x)
    x = _fitted(x, n := fft_length or x.shape[-1])
    real, imaginary = _transform((x, knp.zeros_like(x)))
    return real[..., : n // 2 + 1], imaginary[..., : n // 2 + 1]


def irfft(x: Any, fft_length: int | None = None) -> Tensor:
    real, imaginary = _pair(x)
    n = fft_length or 2 * (real.shape[-1] - 1)
    # Each frequency stands for its mirror image too, except for zero and the Nyquist frequency.
    weights = cast([(1 if 2 * at in (0, n) else 2 * (2 * at < n)) / n for at in range(n)], real.dtype)
    return _transform((_fitted(real, n) * weights, _fitted(imaginary, n) * -weights))[0]


def _frame_positions(count: Any, length: int, stride: int) -> Tensor:
    return knp.arange(count)[:, None] * stride + knp.arange(length)


def extract_sequences(x: Any, sequence_length: int, sequence_stride: int) -> Any:
    x = convert_to_tensor(x)
    count = (shape(x)[-1] - sequence_length) // sequence_stride + 1
    return knp.gather(x, _frame_positions(count, sequence_length, sequence_stride), x.ndim - 1)


def _window(window: Any, length: int, fft_length: int, dtype: Any) -> Tensor:
    if fft_length < length:
        raise ValueError(f"`fft_length` must equal or larger than `sequence_length`, but {fft_length} < {length}")
    if isinstance(window, str):
        if window not in _WINDOWS:
            raise ValueError(f'If a string is passed to `window`, it must be one of `"hann"`, `"hamming"`: {window}')
        window = _WINDOWS[window](length + 1)[:-1] if length > 1 else None
    window = cast(np.ones(length) if window is None else window, dtype)
    if window.shape != (length,):
        raise ValueError(f"The shape of `window` must be equal to [sequence_length]. Received: {window.shape}")
    before = (fft_length - length) // 2
    return knp.pad(window, [(before, fft_length - length - before)])


def stft(
    x: Any, sequence_length: int, sequence_stride: int, fft_length: int, window: Any = "hann", center: bool = True
) -> Pair:
    x = _floats(x)
    weights = _window(window, sequence_length, fft_length, x.dtype)
    if center:
        x = knp.pad(x, [(0, 0)] * (x.ndim - 1) + [(fft_length // 2,) * 2], "reflect")
    return rfft(extract_sequences(x, fft_length, sequence_stride) * weights)


def istft(
    x: Any,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    length: int | None = None,
    window: Any = "hann",
    center: bool = True,
) -> Tensor:
    frames = irfft(x, fft_length)
    weights, count = _window(window, sequence_length, fft_length, frames.dtype), shape(frames)[-2]
    if window is not None:  # divide by the squares of all the windows that overlap, away from the ends
        phases = knp.arange(fft_length) % sequence_stride
        weights = knp.divide_no_nan(weights, call(tf.unsorted_segment_sum, weights**2, phases, sequence_stride)[phases])
    positions, total = _frame_positions(count, fft_length, sequence_stride), (count - 1) * sequence_stride + fft_length
    signal = call(tf.unsorted_segment_sum, knp.moveaxis(frames * weights, [-2, -1], [0, 1]), positions, total)
    start = fft_length // 2 if center else 0
    return knp.moveaxis(signal[start : total - start if length is None else start + length], 0, -1)
