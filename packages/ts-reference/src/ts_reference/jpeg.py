"""The pixels of a JPEG file, as libjpeg gives them under TensorFlow's options.

Pillow has two modes: the accurate inverse DCT with interpolated chroma, and the fast one with repeated chroma.
TensorFlow's default is the fast one with interpolated chroma, so that interpolation is done here.
"""

import math
from typing import Any

import numpy as np

from tensor_stream.backend import Array

END_OF_IMAGE = b"\xff\xd9"

# JFIF's conversion with libjpeg's coefficients, as a matrix for Pillow, whose own conversion rounds otherwise.
_TO_RGB = tuple(
    weight / 2**16
    for blue, red in [(0, 91881), (-22554, -46802), (116130, 0)]
    for weight in (2**16, blue, red, -128 * (blue + red))
)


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
    if not interpolates:
        return np.atleast_3d(np.asarray(image if image.mode in ("CMYK", mode) else image.convert(mode)))
    from PIL import Image

    planes = [
        plane if each == (1, 1) else Image.fromarray(_interpolated(np.asarray(plane), *each))
        for plane, each in zip(image.split(), factors)
    ]
    return np.atleast_3d(np.asarray(Image.merge("RGB", planes).convert("RGB", _TO_RGB) if mode == "RGB" else planes[0]))


def _is_ycbcr(image: Any) -> bool:
    if image.mode != "RGB" or "jfif" in image.info:
        return bool(image.mode == "RGB")
    is_named_rgb = bytes(layer[0] for layer in image.layer) == b"RGB"
    return bool(image.info.get("adobe_transform", not is_named_rgb))


def _upsampling_factors(image: Any, ratio: int) -> list[tuple[int, int]]:
    """For each component, the rows and columns that one sample covers. A shrunken image needs less upsampling."""
    columns, rows = (max(layer[at] for layer in image.layer) for at in (1, 2))
    factors = [(rows // max(down, 1), columns // max(across, 1)) for _, across, down, _ in image.layer]
    shared = [math.gcd(*each, ratio) for each in factors]
    return [(down // common, across // common) for (down, across), common in zip(factors, shared)]


def _interpolated(repeated: Array, down: int, across: int) -> Array:
    """Each pixel is three parts of its own sample and one of the nearest other. Only doubling is interpolated."""
    samples = repeated[::down, ::across]
    if max(down, across) != 2 or (across == 2 and samples.shape[1] <= 2):
        return repeated
    # With its edges repeated, a sample's neighbours are shifts of one flat array, which NumPy handles quickest.
    plane = np.empty((samples.shape[0] + 2, samples.shape[1] + 2), "<u2")
    plane[1:-1, 1:-1] = samples
    plane[0], plane[-1] = plane[1], plane[-2]
    plane[:, 0], plane[:, -1] = plane[:, 1], plane[:, -2]
    rows = _doubled_down(plane) if down == 2 else plane[1:-1]
    # libjpeg rounds up and down by turns, so that the errors cancel.
    if across == 1:
        rows[0::2] += 1
        rows[1::2] += 2
        pixels = (rows[:, 1:] >> 2).astype(np.uint8)
    else:
        pixels = _doubled_across(rows, 8, 7, 4) if down == 2 else _doubled_across(rows, 1, 2, 2)
    return pixels[: repeated.shape[0], : repeated.shape[1]]


def _doubled_down(plane: Array) -> Array:
    """Twice as many rows, four times as large."""
    own = 3 * plane[1:-1]
    rows = np.empty((2 * len(own), own.shape[1]), own.dtype)
    np.add(own, plane[:-2], rows[0::2])
    np.add(own, plane[2:], rows[1::2])
    return rows


def _doubled_across(rows: Array, left_bias: int, right_bias: int, shift: int) -> Array:
    """Twice as many columns, as bytes. A pair of them is made as one 16-bit number, which saves interleaving them."""
    flat, pairs = rows.ravel(), np.empty(rows.shape, "<u2")
    left, right = pairs.ravel()[:-2], 3 * flat[1:-1]
    np.add(right, flat[:-2], left)
    right += flat[2:]
    for half, bias in (left, left_bias), (right, right_bias):
        half += bias
        half >>= shift
    right <<= 8
    left |= right
    return pairs.view(np.uint8)
