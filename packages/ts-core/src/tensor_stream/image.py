"""Images, as tensors whose last axes are height, width and channels. PNG and JPEG need the `images` extra."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.convolution.patches import extract_image_patches, extract_patches
from ._src.ops.image.codecs import decode_jpeg, decode_png, encode_png
from ._src.ops.image.colors import (
    adjust_brightness,
    adjust_contrast,
    adjust_gamma,
    adjust_hue,
    adjust_saturation,
    convert_image_dtype,
    grayscale_to_rgb,
    hsv_to_rgb,
    per_image_standardization,
    psnr,
    random_brightness,
    random_contrast,
    random_hue,
    random_saturation,
    rgb_to_grayscale,
    rgb_to_hsv,
    total_variation,
)
from ._src.ops.image.cropping import (
    central_crop,
    crop_to_bounding_box,
    flip_left_right,
    flip_up_down,
    pad_to_bounding_box,
    random_flip_left_right,
    random_flip_up_down,
    resize_image_with_crop_or_pad,
    rot90,
    transpose_image,
)
from ._src.ops.image.resizing import (
    ResizeMethod,
    resize_area,
    resize_bicubic,
    resize_bilinear,
    resize_images,
    resize_nearest_neighbor,
)
from ._src.ops.random.sampling import random_crop

resize, resize_with_crop_or_pad, transpose = resize_images, resize_image_with_crop_or_pad, transpose_image

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
