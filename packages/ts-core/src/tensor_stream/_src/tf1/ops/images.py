"""Similarity, edges and colour spaces of images, and resizing without distortion."""

from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.exactness import exact
from ...graph.tensor import Tensor
from ..batches import size_along


@exact
def _filtered(images: Tensor, kernels: Any) -> Any:
    """Each channel convolved with each of some kernels [rows, columns, count], without padding."""
    each = tf.tile(tf.cast(kernels, images.dtype)[:, :, None], [1, 1, size_along(images, 3), 1])
    return tf.nn.depthwise_conv2d(images, each, [1, 1, 1, 1], "VALID")


def _as_floats(first: Any, second: Any, max_val: Any) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Two batches of float32 images, their range, and the sizes that came before each image's own."""
    first, second = (tf.convert_to_tensor(each) for each in (first, second))
    first.shape.with_rank_at_least(3)[-3:].assert_is_compatible_with(second.shape.with_rank_at_least(3)[-3:])
    a, b, top = (tf.image.convert_image_dtype(x, tf.float32) for x in (first, second, tf.cast(max_val, first.dtype)))
    a, b = a + tf.zeros_like(b), b + tf.zeros_like(a)
    sizes = [-1, *(size_along(a, axis) for axis in (-3, -2, -1))]
    return tf.reshape(a, sizes), tf.reshape(b, sizes), top, tf.shape(a)[:-3]


def _similarity(a: Tensor, b: Tensor, top: Tensor, size: int, sigma: float, k1: float, k2: float) -> tuple[Any, Any]:
    """For each channel, the SSIM, and its factor of contrast and structure alone."""
    bell = np.exp(-((np.arange(size) - (size - 1) / 2) ** 2) / (2 * sigma**2))
    window = np.outer(bell, bell)[..., None] / bell.sum() ** 2
    mean_a, mean_b, products, squares = (_filtered(x, window) for x in (a, b, a * b, a * a + b * b))
    crossed, own, c1, c2 = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b, (k1 * top) ** 2, (k2 * top) ** 2
    structure = (2 * products - crossed + c2) / (squares - own + c2)
    return tf.reduce_mean((crossed + c1) / (own + c1) * structure, [1, 2]), tf.reduce_mean(structure, [1, 2])


def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """The structural similarity of each pair of images (Wang et al., 2004). `max_val` is the range of their values."""
    with tf.name_scope(None, "SSIM", [img1, img2]):
        a, b, top, batch = _as_floats(img1, img2, max_val)
        return tf.reshape(tf.reduce_mean(_similarity(a, b, top, filter_size, filter_sigma, k1, k2)[0], 1), batch)


def ssim_multiscale(
    img1: Any,
    img2: Any,
    max_val: Any,
    power_factors: Any = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """`ssim` at a size for each of `power_factors`, each half of the one before (Wang et al., 2003)."""
    with tf.name_scope(None, "MS-SSIM", [img1, img2]):
        (a, b, top, batch), product = _as_floats(img1, img2, max_val), tf.constant(1.0)
        for scale, power in enumerate(power_factors, 1):
            whole, structure = _similarity(a, b, top, filter_size, filter_sigma, k1, k2)
            product *= tf.nn.relu(whole if scale == len(power_factors) else structure) ** power
            a, b = (tf.nn.avg_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME") for x in (a, b))
        return tf.reshape(tf.reduce_mean(product, 1), batch)


def image_gradients(image: Any) -> tuple[Tensor, Tensor]:
    """The step to the pixel below and to the one on the right, for a batch. At the far edges it is zero."""
    x = tf.ensure_shape(image, [None] * 4)
    down, right = x[:, 1:] - x[:, :-1], x[:, :, 1:] - x[:, :, :-1]
    return tf.pad(down, [[0, 0], [0, 1], [0, 0], [0, 0]]), tf.pad(right, [[0, 0], [0, 0], [0, 1], [0, 0]])


def sobel_edges(image: Any) -> Tensor:
    """A batch's vertical and horizontal Sobel gradients, along a new last axis."""
    x, vertical = tf.ensure_shape(image, [None] * 4), np.outer([-1, 0, 1], [1, 2, 1])
    edges = _filtered(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT"), np.stack([vertical, vertical.T], -1))
    return tf.reshape(edges, [*(size_along(x, axis) for axis in range(4)), 2])


# Each row gives a channel from red, green and blue.
_YUV = np.array([[0.299, 0.587, 0.114], [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]])
_YIQ = np.array([[0.299, 0.587, 0.114], [0.59590059, -0.27455667, -0.32134392], [0.21153661, -0.52273617, 0.31119955]])


@exact
def _mixed(images: Any, matrix: Any) -> Any:
    x = tf.convert_to_tensor(images)
    return tf.tensordot(x, tf.constant(matrix.T, x.dtype), [[len(x.shape) - 1], [0]])


def rgb_to_yuv(images: Any) -> Any:
    """From RGB in [0, 1] to YUV."""
    return _mixed(images, _YUV)


def yuv_to_rgb(images: Any) -> Any:
    """The inverse of `rgb_to_yuv`."""
    return _mixed(images, np.linalg.inv(_YUV))


def rgb_to_yiq(images: Any) -> Any:
    """From RGB in [0, 1] to YIQ."""
    return _mixed(images, _YIQ)


def yiq_to_rgb(images: Any) -> Any:
    """The inverse of `rgb_to_yiq`."""
    return _mixed(images, np.linalg.inv(_YIQ))


def resize_image_with_pad(
    image: Any, target_height: Any, target_width: Any, method: Any = 0, align_corners: bool = False
) -> Any:
    """Resize to fit the target without changing the aspect ratio, and centre the result among zeros."""
    with tf.name_scope(None, "resize_image_with_pad", [image]):
        sizes, target = tf.cast(tf.shape(image)[-3:-1], tf.float32), tf.cast([target_height, target_width], tf.float32)
        fitted = sizes / tf.reduce_max(sizes / target)
        resized = tf.image.resize_images(image, tf.cast(fitted, tf.int32), method, align_corners)
        offsets = tf.cast(tf.maximum(target - fitted, 0) / 2, tf.int32)
        return tf.image.pad_to_bounding_box(resized, offsets[0], offsets[1], target_height, target_width)


def decode_and_crop_jpeg(contents: Any, crop_window: Any, channels: int = 0, **options: Any) -> Tensor:
    """`decode_jpeg`, cropped to [top, left, height, width]."""
    window = tf.ensure_shape(crop_window, [4])
    with tf.control_dependencies([tf.assert_positive(window[2:], message="the window's height and width")]):
        pixels = tf.image.decode_jpeg(contents, channels, **options)
    return tf.slice(pixels, tf.concat([window[:2], [0]], 0), [window[2], window[3], channels or -1])
