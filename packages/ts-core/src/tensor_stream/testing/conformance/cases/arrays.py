"""Composites that slice, join, index and accumulate, through their public functions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import tensor_stream as tf

from ....backend import Array, DType, dtypes
from ..case import SUM, Case
from ..inputs import indices, ordinary

Function = Callable[..., Any]


def _segment_sums(x: Array, ids: Array) -> Any:
    return (ids == np.arange(4)[:, None]) @ x


def _top_two(x: Array) -> list[Array]:
    order = np.argsort(-x)[:, :2]
    return [np.take_along_axis(x, order, 1), order.astype(np.int32)]


def _stitched(x: Array, order: Array) -> Array:
    return x[np.argsort(order)]


def differentiable(dtype: DType) -> Iterator[Case]:
    x, y, cube = ordinary(dtype, 3, 4), ordinary(dtype, 3, 4, seed=1), ordinary(dtype, 2, 3, 4)
    border = [(2, 1), (0, 3)]

    def case(op: str, build: Function, formula: Function, *inputs: Array) -> Case:
        return Case(op, dtype, build, formula, inputs, SUM)

    yield case("AddN", lambda x, y: tf.add_n([x, y, x]), lambda x, y: 2 * x + y, x, y)
    yield case("Tile", lambda x: tf.tile(x, [2, 3]), lambda x: np.tile(x, (2, 3)), x)
    yield case("Pack", lambda x, y: tf.stack([x, y], -1), lambda x, y: np.stack([x, y], -1), x, y)
    yield case("Unpack", lambda x: tf.unstack(x, axis=1), lambda x: list(x.swapaxes(0, 1)), cube)
    yield case("SplitV", lambda x: tf.split(x, [1, 3], 1), lambda x: np.split(x, [1], 1), x)
    yield case("StridedSlice", lambda x: x[::-1, None, 1, 3:0:-2], lambda x: x[::-1, None, 1, 3:0:-2], cube)
    yield case("Pad", lambda x: tf.pad(x, border, constant_values=2), lambda x: np.pad(x, border, constant_values=2), x)
    yield case("MirrorPad", lambda x: tf.pad(x, border, "REFLECT"), lambda x: np.pad(x, border, "reflect"), x)
    yield case("GatherV2", lambda x, i: tf.gather(x, i, axis=1), lambda x, i: x[:, i], cube, indices(2, 0, 2, 2))
    yield case("UnsortedSegmentSum", lambda x, i: tf.unsorted_segment_sum(x, i, 4), _segment_sums, x, indices(2, -1, 2))
    yield case("TopKV2", lambda x: tf.nn.top_k(x, 2), _top_two, x)
    yield case("Select", lambda x, y: tf.where(x > y, x, 2 * y), lambda x, y: np.where(x > y, x, 2 * y), x, y)
    yield case(
        "Cumsum",
        lambda x: tf.cumsum(x, 1, exclusive=True, reverse=True),
        lambda x: x.sum(1, keepdims=True) - x.cumsum(1),
        x,
    )


def cases() -> Iterator[Case]:
    yield from differentiable(dtypes.float32)
    x, order = ordinary(dtypes.float32, 3, 4), indices(2, 0, 1)
    yield Case(
        "searchsorted",
        dtypes.int32,
        lambda x, y: [tf.searchsorted(x, y, side) for side in ("left", "right")],
        lambda x, y: [np.int32(x.searchsorted(y, "left")), np.int32(x.searchsorted(y, "right"))],
        [indices(1, 3, 3, 8), indices(3, 0, 9, 4)],
    )
    yield Case("MatrixBandPart", dtypes.float32, lambda x: tf.matrix_band_part(x, 0, -1), np.triu, [x])
    # The shapes or the branches of these are known only once part of the run is done.
    yield Case("Where", dtypes.float32, lambda x: tf.where(x > 0), lambda x: np.argwhere(x > 0), [x])
    yield Case("DynamicStitch", dtypes.float32, lambda x, i: tf.dynamic_stitch([i], [x]), _stitched, [x, order])
    yield Case(
        "If",
        dtypes.float32,
        lambda x: [tf.cond(tf.reduce_max(x) > limit, lambda: -x, lambda: x * 2) for limit in (0, 99)],
        lambda x: [-x, x * 2],
        [x],
    )
    yield Case("While", dtypes.float32, lambda x: tf.scan(tf.multiply, x), lambda x: x.cumprod(0), [x], SUM)
    yield Case("Range", dtypes.int32, lambda: tf.range(300, -5, -3), lambda: np.arange(300, -5, -3, dtype="int32"), [])
