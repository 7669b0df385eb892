"""A device's bandwidth and product rates. The inputs are small whole numbers, so the results are known exactly."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import tensor_stream as tf

from ...backend import Array, Device, DType, dtypes
from .trial import session_on

_SECONDS = 0.2  # for which steps are timed
_LONG_ENOUGH = 0.01  # seconds of a step that outweigh its launch. The next size could take long on a weak device.


class Work(NamedTuple):
    """`function` of `inputs`, which moves or computes so many `units`."""

    label: str
    function: Callable[..., tf.Tensor]
    inputs: Sequence[Array]
    units: int
    is_right: Callable[[Array], bool]


class Rate(NamedTuple):
    """`work` is given a scale of 1, then of 2, 4 and 8 for as long as the device is quick."""

    name: str
    op: str
    unit: str
    work: Callable[[int], Work]


def _whole(dtype: DType, *shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).integers(-3, 4, shape, np.int8).astype(dtype.numpy)


def _sum(scale: int) -> Work:
    x, y = (_whole(dtypes.float32, 2**23 * scale, seed=seed) for seed in (0, 1))
    return Work(f"arrays of {x.nbytes >> 20} MiB", tf.add, [x, y], 3 * x.nbytes, lambda z: np.array_equal(z, x + y))


def _product(dtype: DType, scale: int) -> Work:
    """The result is checked by its product with a random vector, which is Freivalds' method."""
    n = 512 * scale
    a, b, probe = _whole(dtype, n, n), _whole(dtype, n, n, seed=1), _probe(n)
    return Work(f"{n} cubed", tf.matmul, [a, b], 2 * n**3, lambda c: np.array_equal(c @ probe, a @ (b @ probe)))


def _convolution(scale: int) -> Work:
    batch, side, channels = 8 * scale, 28, 128
    images = _whole(dtypes.float32, batch, side + 2, side + 2, channels)
    filters, probe = _whole(dtypes.float32, 3, 3, channels, channels, seed=1), _probe(channels)

    def is_right(result: Array) -> bool:
        taps = itertools.product(range(3), repeat=2)
        expected = sum(images[:, y : y + side, x : x + side] @ (filters[y, x] @ probe) for y, x in taps)
        return np.array_equal(result @ probe, expected)

    label, flops = f"{batch} images of {side} x {side} x {channels}", 2 * batch * side**2 * filters.size
    return Work(label, partial(tf.nn.conv2d, strides=1, padding="VALID"), [images, filters], flops, is_right)


def _probe(size: int) -> Array:
    return np.random.default_rng(2).integers(1, 1000, size).astype(float)


def rates_for(device: Device) -> Iterator[Rate]:
    yield Rate("memory bandwidth", "AddV2", "GB/s", _sum)
    for dtype in (dtypes.float32, dtypes.float64):
        if dtype in device.dtypes:
            yield Rate(f"{dtype.name} matmul", "MatMul", "GFLOP/s", partial(_product, dtype))
    yield Rate("3 x 3 convolution", "Conv2D", "GFLOP/s", _convolution)


def measured(rate: Rate, device: Device) -> str:
    """The rate at the largest size that is quick and fits. It raises AssertionError if a result is wrong."""
    text = "not measured, for lack of memory"
    for scale in (1, 2, 4, 8):
        work = rate.work(scale)
        try:
            seconds = _seconds_for(work, device)
        except tf.errors.ResourceExhaustedError:
            break
        text = f"{work.units / seconds / 1e9:,.1f} {rate.unit} ({work.label})"
        if seconds > _LONG_ENOUGH:
            break
    return text


def _seconds_for(work: Work, device: Device) -> float:
    """The inputs and the result are variables, so they stay on the device."""
    with session_on(device) as session:
        feeds = {tf.placeholder(x.dtype, x.shape): x for x in work.inputs}
        value = work.function(*map(tf.Variable, feeds))
        result = tf.Variable(tf.zeros(value.shape, value.dtype))
        step, corner = result.assign(value).op, tf.reshape(result.read_value(), [-1])[0]
        session.run(tf.global_variables_initializer(), feeds)

        def timed(count: int) -> float:
            start = time.perf_counter()
            for _ in range(count):
                session.run(step)
            session.run(corner)  # which waits for the steps
            return (time.perf_counter() - start) / count

        timed(2)  # builds the kernels
        seconds = timed(min(int(_SECONDS / timed(1)) + 1, 1000))
        if not work.is_right(np.rint(session.run(result))):  # a fast algorithm, such as Winograd's, may round
            raise AssertionError(f"its result is wrong for {work.label}")
    return seconds
