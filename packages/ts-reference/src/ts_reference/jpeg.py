"""The pixels of a JPEG file, as libjpeg gives them under TensorFlow's options.

Pillow has two modes: the accurate inverse DCT with interpolated chroma, and the fast one with repeated chroma.
TensorFlow's default is the fast one with interpolated chroma, so that interpolation is done here.
"""

from typing import Any

import numpy as np

from tensor_stream.backend import Array

END_OF_IMAGE = b"\xff\xd9"


def jpeg_samples(image: Any, mode: str, ratio: int, dct_method: str, fancy_upscaling: bool) -> Array:
    """The pixels of an opened file in the mode "L" or "RGB", or its inks if it is CMYK."""
    is_fast = dct_method != "INTEGER_ACCURATE"
    factors = _upsampling_factors(image, ratio)
    interpolates = is_fast and fancy_upscaling and ratio < 8 and any(each != (1, 1) for each in factors)
    if interpolates and not _is_ycbcr(image):
        if dct_method:
            raise ValueError("dct_method='INTEGER_FAST' is not supported for a subsampled RGB or CMYK file")
        is_fast = interpolates = False
    # With integers, the ratio could not be requested for an image that is smaller than the ratio.
    image.draft("YCbCr" if interpolates and mode == "RGB" else mode, (image.width / ratio, image.height / ratio))
    image.decoderconfig = (ratio, int(is_fast))
    samples = np.atleast_3d(np.asarray(image if interpolates or image.mode == "CMYK" else image.convert(mode)))
    if not interpolates:
        return samples
    planes = [_interpolated(plane, *each) for plane, each in zip(np.moveaxis(samples, -1, 0), factors)]
    return _rgb(*planes) if mode == "RGB" else planes[0][..., None].astype(np.uint8)


def _is_ycbcr(image: Any) -> bool:
    if image.mode != "RGB" or "jfif" in image.info:
        return bool(image.mode == "RGB")
    is_named_rgb = bytes(layer[0] for layer in image.layer) == b"RGB"
    return bool(image.info.get("adobe_transform", not is_named_rgb))


def _upsampling_factors(image: Any, ratio: int) -> list[tuple[int, int]]:
    """For each component, the rows and columns that one sample covers. A shrunken image needs less upsampling."""
    columns, rows = (max(layer[at] for layer in image.layer) for at in (1, 2))
    factors = [(rows // max(down, 1), columns // max(across, 1)) for _, across, down, _ in image.layer]
    shared = [int(np.gcd.reduce([*each, ratio])) for each in factors]
    return [(down // common, across // common) for (down, across), common in zip(factors, shared)]


def _interpolated(repeated: Array, down: int, across: int) -> Array:
    """Each pixel is three parts of its own sample and one of the nearest other. Only doubling is interpolated."""
    plane = repeated[::down, ::across].astype(np.int16)
    if max(down, across) != 2 or (across == 2 and plane.shape[1] <= 2):
        return repeated.astype(np.int16)
    # libjpeg rounds up and down by turns, so that the errors cancel.
    if down == across:
        plane = _doubled(_doubled(plane, 0, (0, 0)), 1, (8, 7)) >> 4
    else:
        plane = _doubled(plane, 0 if down == 2 else 1, (1, 2)) >> 2
    return plane[: repeated.shape[0], : repeated.shape[1]]


def _doubled(plane: Array, axis: int, biases: tuple[int, int]) -> Array:
    """Twice as many samples along an axis, and four times as large."""
    places, own = np.arange(plane.shape[axis]), 3 * plane
    halves = [own + plane.take(places + step, axis, mode="clip") + bias for step, bias in zip((-1, 1), biases)]
    return np.stack(halves, axis + 1).reshape((-1, plane.shape[1]) if axis == 0 else (plane.shape[0], -1))


def _rgb(luma: Array, blue: Array, red: Array) -> Array:
    """JFIF's conversion, with its coefficients out of 2**16."""
    blue, red = (chroma.astype(np.int32) - 128 for chroma in (blue, red))
    pixels = np.empty((*luma.shape, 3), np.uint8)
    for channel, offset in enumerate((91881 * red, -22554 * blue - 46802 * red, 116130 * blue)):
        pixels[..., channel] = (luma + ((offset + 2**15) >> 16)).clip(0, 255)
    return pixels
