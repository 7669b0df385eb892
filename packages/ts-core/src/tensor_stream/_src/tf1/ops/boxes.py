"""Boxes in images. A box is [y1, x1, y2, x2], where 0 is the first row or column and 1 is the last."""

from collections.abc import Sequence
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ..batches import size_along


def crop_and_resize(
    image: Any,
    boxes: Any,
    box_ind: Any = None,
    crop_size: Any = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: Any = None,
) -> Tensor:
    """Each box of the image that `box_ind` names, sampled to `crop_size` as float32: "bilinear" or "nearest"."""
    if method not in ("bilinear", "nearest"):
        raise ValueError(f"method must be 'bilinear' or 'nearest', not {method!r}")
    with tf.name_scope(name, "CropAndResize", [image, boxes]) as scope:
        images = tf.ensure_shape(tf.cast(image, tf.float32), [None] * 4)
        boxes, sizes = tf.ensure_shape(tf.cast(boxes, tf.float32), [None, 4]), tf.ensure_shape(crop_size, [2])
        which = tf.reshape(tf.cast(box_indices if box_ind is None else box_ind, tf.int32), [size_along(boxes, 0), 1, 1])
        rows, columns = (
            _sample_points(boxes[:, axis], boxes[:, axis + 2], size_along(images, axis + 1), sizes[axis])
            for axis in (0, 1)
        )
        rows, columns = rows[:, :, None], columns[:, None, :]
        height, width = (tf.cast(size_along(images, axis), tf.float32) - 1 for axis in (1, 2))
        is_inside = (rows >= 0) & (rows <= height) & (columns >= 0) & (columns <= width)
        pixels = sampled(images, which, rows, columns, method == "nearest")
        result: Tensor = tf.where_v2(is_inside[..., None], pixels, float(extrapolation_value), scope)
        known = tf.get_static_value(tf.convert_to_tensor(crop_size))
        result.set_shape([boxes.shape[0], *([None] * 2 if known is None else known.tolist()), images.shape[3]])
        return result


def _sample_points(start: Tensor, end: Tensor, size: Any, count: Tensor) -> Any:
    last, gaps = tf.cast(size, tf.float32) - 1, tf.cast(count, tf.float32) - 1
    with tf.control_dependencies([tf.assert_positive(count, message="crop_size must be positive")]):
        step = ((end - start) * last / tf.maximum(gaps, 1))[:, None]
    return tf.where_v2(gaps > 0, start, (start + end) / 2)[:, None] * last + tf.cast(tf.range(count), tf.float32) * step


def sampled(images: Tensor, which: Tensor, rows: Tensor, columns: Tensor, is_nearest: bool) -> Any:
    """The pixels of some images at fractional places. Beyond the edges they are zeros."""
    batch, height, width, channels = (size_along(images, axis) for axis in range(4))
    table = tf.reshape(images, [batch * height * width, channels])

    def at(y: Tensor, x: Tensor) -> Any:
        is_inside = (y >= 0) & (y < tf.cast(height, y.dtype)) & (x >= 0) & (x < tf.cast(width, x.dtype))
        row, column = (tf.cast(tf.where_v2(is_inside, each, 0), tf.int32) for each in (y, x))
        return tf.where_v2(is_inside[..., None], tf.gather(table, (which * height + row) * width + column), 0)

    if is_nearest:
        return at(_rounded(rows), _rounded(columns))
    top, left = tf.floor(rows), tf.floor(columns)
    down, right = (tf.cast(each, images.dtype)[..., None] for each in (rows - top, columns - left))
    upper, lower = (at(y, left) * (1 - right) + at(y, tf.ceil(columns)) * right for y in (top, tf.ceil(rows)))
    return upper * (1 - down) + lower * down


def _rounded(x: Tensor) -> Tensor:
    """Halves go away from zero."""
    return tf.sign(x) * tf.floor(tf.abs(x) + 0.5)


_COLORS: list[list[float]] = [
    [1, 1, 0],
    [0, 0, 1],
    [1, 0, 0],
    [0, 1, 0],
    [0.5, 0, 0.5],
    [0.5, 0.5, 0],
    [0.5, 0, 0],
    [0, 0, 0.5],
    [0, 1, 1],
    [1, 0, 1],
]


def draw_bounding_boxes(images: Any, boxes: Any, name: str | None = None, colors: Any = None) -> Any:
    """Images of floats with the outlines of boxes [batch, count, 4], in `colors` by turns."""
    with tf.name_scope(name, "DrawBoundingBoxes", [images, boxes]) as scope:
        images, boxes = (
            tf.ensure_shape(images, [None] * 4),
            tf.ensure_shape(tf.cast(boxes, tf.float32), [None, None, 4]),
        )
        palette = tf.cast([[*color, 1.0] for color in _COLORS] if colors is None else colors, images.dtype)
        palette = tf.where_v2(tf.equal(tf.shape(images)[3], 1) & (colors is None), 1, palette)  # white on grey
        spans, edges = [], []
        for axis, places in enumerate((tf.range(tf.shape(images)[1])[:, None], tf.range(tf.shape(images)[2]))):
            ends = tf.cast(boxes[..., axis::2] * tf.cast(tf.shape(images)[axis + 1] - 1, tf.float32), tf.int32)
            first, last = ends[..., 0, None, None], ends[..., 1, None, None]
            spans.append((first <= places) & (places <= last))
            edges.append(tf.equal(places, first) | tf.equal(places, last))
        is_drawn = spans[0] & spans[1] & (edges[0] | edges[1])
        latest = tf.reduce_max(tf.where_v2(is_drawn, tf.range(tf.shape(boxes)[1])[:, None, None], -1), 1)
        paint = tf.gather(palette[:, : size_along(images, 3)], latest % tf.shape(palette)[0])
        result = tf.where_v2(latest[..., None] >= 0, paint, images, scope)
        result.set_shape(images.shape)
        return result


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """A random crop that covers enough of one of the boxes: `begin` and `size` for `tf.slice`, and itself as a box.

    If no attempt fits the ranges of width over height and of the share of the area, the crop is the whole image.
    """
    ratios, areas, attempts = aspect_ratio_range or (0.75, 1.33), area_range or (0.05, 1.0), max_attempts or 100
    if not (0 < ratios[0] <= ratios[1] and 0 < areas[0] <= areas[1] <= 1):
        raise ValueError(f"expected positive ranges, and areas of at most 1, but got {ratios} and {areas}")
    with tf.name_scope(name, "sample_distorted_bounding_box", [image_size, bounding_boxes]):
        image_size = tf.ensure_shape(image_size, [3])
        whole, objects = (
            tf.cast(image_size[:2], tf.float32),
            tf.reshape(tf.cast(bounding_boxes, tf.float32), [-1, 2, 2]),
        )
        has_none = tf.equal(tf.size(objects), 0)
        check = tf.Assert(~has_none | bool(use_image_if_no_bounding_boxes), ["there are no bounding boxes"])
        with tf.control_dependencies([check]):
            spare = tf.cast(has_none, tf.float32) * [[[0.0, 0.0], [1.0, 1.0]]]
            objects = tf.floor(tf.concat([objects, spare], 0) * whole)

        draws = tf.random_uniform([attempts, 4], seed=seed or seed2)
        ratio, area = ratios[0] + draws[:, 0] * (ratios[1] - ratios[0]), whole[0] * whole[1]
        tallest = tf.minimum(
            tf.round(tf.sqrt(areas[1] * area / ratio)), tf.minimum(whole[0], tf.floor((whole[1] + 0.49) / ratio))
        )
        shortest = tf.minimum(tf.round(tf.sqrt(areas[0] * area / ratio)), tallest)
        height = shortest + tf.floor(draws[:, 1] * (tallest - shortest + 1))
        sizes = tf.stack([height, tf.round(height * ratio)], 1)
        starts = tf.floor(draws[:, 2:] * (whole - sizes + 1))

        shared = tf.minimum((starts + sizes)[:, None], objects[:, 1]) - tf.maximum(starts[:, None], objects[:, 0])
        own, covered = tf.reduce_prod(objects[:, 1] - objects[:, 0], 1), tf.reduce_prod(tf.maximum(shared, 0), 2)
        fits = tf.reduce_any((own >= 1) & (covered >= min_object_covered * own), 1)
        share = tf.reduce_prod(sizes, 1) / area
        fits &= (share >= areas[0]) & (share <= areas[1]) & tf.reduce_all(starts + sizes <= whole, 1)

        first = tf.one_hot(tf.argmax(tf.cast(tf.concat([fits, [True]], 0), tf.int32)), attempts + 1)[:, None]
        start = tf.reduce_sum(first[:-1] * starts, 0)
        size = tf.reduce_sum(first * tf.concat([sizes, [whole]], 0), 0)
        box = tf.reshape(tf.stack([start, start + size]) / whole, [1, 1, 4])
        begin, extent = (
            tf.cast(tf.concat([x, [last]], 0), image_size.dtype) for x, last in ((start, 0.0), (size, -1.0))
        )
        return begin, extent, box


def extract_glimpse(
    input: Any,
    size: Any,
    offsets: Any,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: str | None = None,
) -> Tensor:
    """From each image, a window of `size` around its (y, x) of `offsets`, with noise outside. It has no gradient.

    Offsets are fractions of the image if `normalized`, and if `centered` they are halved and count from its middle.
    The noise is uniform in [0, 1), or else normal, like the image's channel.
    """
    with tf.name_scope(name, "ExtractGlimpse", [input, size, offsets]) as scope:
        images, size = tf.convert_to_tensor(input, tf.float32), tf.cast(size, tf.int32)
        limits = tf.shape(images)[1:3]
        centres, extent = tf.convert_to_tensor(offsets, tf.float32), tf.to_float(limits)
        centres = centres * extent if normalized else centres
        corners = tf.to_int32(((centres + extent) / 2 if centered else centres) - tf.to_float(size) / 2)
        ys, xs = (corners[:, axis, None] + tf.range(size[axis]) for axis in (0, 1))
        rows, columns = (tf.clip_by_value(at, 0, limits[axis] - 1) for axis, at in enumerate((ys, xs)))
        windows = tf.gather(tf.gather(images, rows, axis=1, batch_dims=1), columns, axis=2, batch_dims=1)
        if uniform_noise:
            noise = tf.random_uniform(tf.shape(windows))
        else:
            mean, variance = tf.nn.moments(images, [1, 2], keep_dims=True)
            least, most = (reduce(images, [1, 2], keepdims=True) for reduce in (tf.reduce_min, tf.reduce_max))
            noise = tf.clip_by_value(mean + tf.sqrt(variance) * tf.random_normal(tf.shape(windows)), least, most)
        inside = tf.equal(ys, rows)[:, :, None, None] & tf.equal(xs, columns)[:, None, :, None]
        return tf.stop_gradient(tf.where_v2(inside, windows, noise), scope)
