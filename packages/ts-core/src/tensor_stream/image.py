"""Images, as tensors whose last axes are height, width and channels. PNG and JPEG need the `images` extra."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.convolution.patches import extract_image_patches, extract_patches
from ._src.ops.image.codecs import decode_jpeg, decode_png, encode_jpeg, encode_png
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
from ._src.ops.image.other_files import decode_bmp, decode_gif, decode_image, extract_jpeg_shape, is_jpeg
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
__getattr__ = _namespaces.on_first_use(
    __name__,
    **_namespaces.names_in("_src.ops.image.suppression", "non_max_suppression non_max_suppression_padded"),
    **_namespaces.names_in(
        "_src.tf1.ops.boxes", "crop_and_resize draw_bounding_boxes extract_glimpse sample_distorted_bounding_box"
    ),
    **_namespaces.names_in(
        "_src.tf1.ops.images",
        """decode_and_crop_jpeg image_gradients resize_image_with_pad rgb_to_yiq rgb_to_yuv
        sobel_edges ssim ssim_multiscale yiq_to_rgb yuv_to_rgb""",
    ),
)
