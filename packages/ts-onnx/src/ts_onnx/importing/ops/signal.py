"""Fourier transforms, as products with the transform's matrix. A complex number is a last axis of two."""

import math
from typing import Any

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_values
from ..protos import dtype_of
from ..values import Size, Value, axis_of, number, positions, size_of, smaller


def _transform(x: Tensor, length: Size, inverse: int, onesided: int) -> Tensor:
    """Along the last axis but one. A plain sum gathers more rounding errors than an FFT, so it is taken in float64."""
    given = smaller(size_of(x, -2), length // 2 + 1 if inverse and onesided else length)
    wide = tf.cast(x, tf.float64)[..., :given, :]
    sources, targets = positions(given)[:, None], positions(length // 2 + 1 if onesided and not inverse else length)
    # Whole turns are dropped in integers, which keeps the angles exact.
    angles = tf.cast(sources * targets % length, wide.dtype) / number(length, wide.dtype) * (2 * math.pi)
    is_real = tf.equal(2 * sources * targets % length, 0)
    cos, sin = tf.cos(angles), tf.where_v2(is_real, 0, tf.sin(angles if inverse else -angles))
    if inverse and onesided:
        wide *= tf.cast(tf.not_equal(2 * sources % length, 0), wide.dtype) + 1  # for the half that is left out
    real, imaginary = wide[..., 0] @ cos, wide[..., 0] @ sin
    if x.shape.as_list()[-1] != 1:
        second = tf.reduce_sum(wide[..., 1:], -1)
        real, imaginary = real - second @ sin, imaginary + second @ cos
    result = real[..., None] if inverse and onesided else tf.stack([real, imaginary], -1)
    return tf.cast(result / number(length, wide.dtype) if inverse else result, x.dtype)


@on_values("DFT")
def dft(x: Value, length: Value | None = None, axis: Value | None = None, *, inverse: int, onesided: int) -> Any:
    def along(at: int) -> Tensor:
        order = list(range(x.rank))
        order[at], order[-2] = order[-2], order[at]
        count = length.item() if length else 2 * (x.size(at) - 1) if inverse and onesided else x.size(at)
        return tf.transpose(_transform(x.copy().transposed(order)[None], count, inverse, onesided)[0], order)

    named = -2 if axis is None else axis.item()
    if not tf.is_tensor(named):
        return along(axis_of(named, x.rank))
    cases = [(tf.equal(named % x.rank, at), lambda at=at: along(at)) for at in range(x.rank - 1)]
    return tf.case(cases)


@on_values("STFT")
def stft(signal: Value, step: Value, window: Value | None = None, length: Value | None = None, *, onesided: int) -> Any:
    size = length.item() if length else window.size(0) if window else signal.size(1)
    starts = positions((signal.size(1) - size) // step.item() + 1) * step.item()
    samples = signal.tensor if signal.rank == 3 else signal.tensor[..., None]
    frames = tf.gather(samples, starts[:, None] + positions(size), axis=1)
    return _transform(frames if window is None else frames * window.tensor[:, None], size, 0, onesided)


@on_values("MelWeightMatrix")
def mel_weight_matrix(
    bins: Value, length: Value, rate: Value, lowest: Value, highest: Value, *, output_datatype: int
) -> Tensor:
    low, high = (tf.log1p(tf.cast(each.scalar, tf.float64) / 700) for each in (lowest, highest))
    count, size = bins.item(), length.item()
    hertz = 700 * tf.expm1(low + positions(count + 2, tf.float64) * (high - low) / number(count + 2, tf.float64))
    edges = tf.floor(number(size + 1, tf.float64) * hertz / tf.cast(rate.scalar, tf.float64))
    at, left, centre, right = positions(size // 2 + 1, tf.float64)[:, None], edges[:-2], edges[1:-1], edges[2:]
    slopes = tf.where_v2(
        at < centre, tf.div_no_nan(at - left, centre - left), tf.div_no_nan(right - at, right - centre)
    )
    return tf.cast(tf.where_v2(tf.equal(at, centre), 1, tf.maximum(slopes, 0)), dtype_of(output_datatype))
