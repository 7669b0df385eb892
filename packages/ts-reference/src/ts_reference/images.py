"""PNG and JPEG files, through Pillow. Channels and depths are converted by the rules that TensorFlow follows."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from tensor_stream.backend import Array, DType

from .jpeg import END_OF_IMAGE, jpeg_samples

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_DEPTH_AT, _PNG_COLOUR_TYPE_AT = 24, 25
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_PNG_CHANNELS = {colour_type: channels for channels, colour_type in _PNG_COLOUR_TYPES.items()}
_LUMA = np.array([9797, 19234, 3737])  # libpng's 0.299, 0.587 and 0.114, out of 2**15


def _pillow() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("PNG and JPEG files need Pillow, from the `images` extra: pip install pillow") from None
    return Image


@contextmanager
def _opened(data: bytes) -> Iterator[ImageFile]:
    pillow = _pillow()
    try:
        with pillow.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image:
            yield image
    except pillow.UnidentifiedImageError:
        raise ValueError(f"this is not a PNG or JPEG file: its {len(data)} bytes start with {data[:12]!r}") from None
    except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
        raise ValueError(f"the image cannot be decoded: {error}") from error


def _bytes_of(contents: Array | bytes) -> bytes:
    """A string scalar may arrive bare. As a NumPy string it would lose its trailing zeros."""
    return contents if isinstance(contents, bytes) else bytes(contents.item())


def _image_shape(contents: Array, channels: int, ratio: int) -> Array:
    data = _bytes_of(contents)
    with _opened(data) as image:
        if image.format == "PNG":
            return np.array([image.height, image.width, channels or _png_channels(image, data)], np.int32)
        height, width = -(-image.height // ratio), -(-image.width // ratio)
        return np.array([height, width, channels or (1 if image.mode == "L" else 3)], np.int32)


def _image_pixels(
    contents: Array,
    shape: tuple[int, int, int],
    dtype: DType,
    ratio: int,
    dct_method: str = "",
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
) -> Array:
    data, (height, width, channels) = _bytes_of(contents), shape
    if try_recover_truncated and not data.startswith(_PNG_SIGNATURE):
        data += END_OF_IMAGE  # libjpeg then makes up the blocks that are missing
    with _opened(data) as image:
        if image.format == "PNG":
            pixels = _with_channels(_png_samples(image, data), channels, _png_gamma(image))
        else:
            try:
                pixels = _jpeg_pixels(image, channels, ratio, dct_method, fancy_upscaling)
            except OSError as error:
                if acceptable_fraction >= 1 or try_recover_truncated:
                    raise
                raise OSError(f"{error}; acceptable_fraction is supported only with try_recover_truncated") from error
    return _resized(_with_depth(pixels, dtype.numpy), height, width)


def _png_channels(image: ImageFile, data: bytes) -> int:
    if image.mode == "P":
        return 4 if "transparency" in image.info else 3
    return _PNG_CHANNELS[data[_PNG_COLOUR_TYPE_AT]]


def _png_samples(image: ImageFile, data: bytes) -> Array:
    """The file's channels at its depth of 8 or 16 bits, with alpha if it names a transparent colour."""
    if image.mode == "P":
        return np.asarray(image.convert("RGBA"))
    depth = data[_PNG_DEPTH_AT]
    samples = _deep_samples(image, data) if depth == 16 else np.asarray(image.convert("L") if depth == 1 else image)
    samples = np.atleast_3d(samples)
    if (transparent := image.info.get("transparency")) is None:
        return samples
    if depth in (2, 4):
        transparent *= 255 // (2**depth - 1)
    opaque = (samples != transparent).any(axis=-1)
    return np.dstack([samples, (opaque * np.iinfo(samples.dtype).max).astype(samples.dtype)])


def _png_gamma(image: ImageFile) -> float:
    """The power that turned light into the file's samples. As in libpng, one within 5% of 1 is taken for 1."""
    gamma = 0.45455 if "srgb" in image.info else float(image.info.get("gamma") or 1)
    return gamma if abs(gamma - 1) > 0.05 else 1


def _deep_samples(image: ImageFile, data: bytes) -> Array:
    """Unless it is plain grey, Pillow keeps only the high byte of a sample. Told another layout, it gives the rest."""
    channels = _png_channels(image, data)
    if channels == 1:
        return np.asarray(image, np.uint16)
    if channels == 2:
        return _read_as("RGBA", data).view(">u2").astype(np.uint16)
    return np.asarray(image, np.uint16) * 256 + _read_as(f"{image.mode};16L", data)


def _read_as(layout: str, data: bytes) -> Array:
    with _opened(data) as image:
        image.tile = [tile._replace(args=layout) for tile in image.tile]
        return np.asarray(image)


def _with_channels(samples: Array, channels: int, gamma: float = 1) -> Array:
    colour, alpha = np.split(samples, [1 if samples.shape[-1] < 3 else 3], axis=-1)
    if channels > 2:
        colour = np.broadcast_to(colour, (*colour.shape[:2], 3))
    elif colour.shape[-1] == 3:
        colour = _grey(colour, gamma)
    if channels in (2, 4) and not alpha.size:
        alpha = np.full(samples.shape[:2], np.iinfo(samples.dtype).max, samples.dtype)
    return np.dstack([colour, alpha] if channels in (2, 4) else [colour])


def _grey(colour: Array, gamma: float) -> Array:
    """The channels are mixed as light, so a gamma is undone first and applied again afterwards."""
    if gamma == 1:
        half = 2**14 if colour.dtype == np.uint16 else 0  # libpng rounds at 16 bits, and truncates at 8
        return np.asarray((colour @ _LUMA + half) >> 15, colour.dtype)
    top = np.iinfo(colour.dtype).max
    decode, encode = (np.floor(top * np.linspace(0, 1, top + 1) ** p + 0.5).astype(int) for p in (1 / gamma, gamma))
    mixed = encode[(decode[colour] @ _LUMA + 2**14) >> 15]
    return np.where(np.ptp(colour, axis=-1), mixed, colour[..., 0]).astype(colour.dtype)


def _jpeg_pixels(image: ImageFile, channels: int, ratio: int, dct_method: str, fancy_upscaling: bool) -> Array:
    if channels not in (1, 3):
        raise ValueError(f"a JPEG file decodes to 1 or 3 channels, not {channels}")
    samples = jpeg_samples(image, "L" if channels == 1 else "RGB", ratio, dct_method, fancy_upscaling)
    if image.mode != "CMYK":
        return samples
    # Only Adobe's files store their inks inverted, but Pillow inverts them all.
    inks = samples.astype(np.uint16)
    light = 255 - inks if "adobe" in image.info else inks
    return _with_channels((light[..., :3] * light[..., 3:] // 255).astype(np.uint8), channels)


def _with_depth(pixels: Array, dtype: np.dtype[Any]) -> Array:
    if pixels.dtype == dtype:
        return pixels
    return (pixels >> 8).astype(dtype) if dtype == np.uint8 else pixels.astype(dtype) * 257


def _resized(pixels: Array, height: int, width: int) -> Array:
    if pixels.shape[:2] == (height, width):
        return pixels
    pillow = _pillow()
    # Planes of floats are the one form in which Pillow resizes every depth and number of channels.
    planes = (pillow.fromarray(plane) for plane in np.moveaxis(pixels.astype(np.float32), -1, 0))
    resized = [plane.resize((width, height), pillow.Resampling.BILINEAR) for plane in planes]
    return np.dstack(resized).round().astype(pixels.dtype)


def _encode_png(images: Array, compression: int) -> Array:
    encode = _shallow_png if images.dtype == np.uint8 else _deep_png
    files = [encode(image, compression) for image in images.reshape(-1, *images.shape[-3:])]
    return np.array(files, object).reshape(images.shape[:-3])


def _shallow_png(image: Array, compression: int) -> bytes:
    file = io.BytesIO()
    _pillow().fromarray(image[..., 0] if image.shape[-1] == 1 else image).save(file, "PNG", compress_level=compression)
    return file.getvalue()


def _deep_png(image: Array, compression: int) -> bytes:
    """Pillow cannot write colour at 16 bits."""
    height, width, channels = image.shape
    header = struct.pack(">IIBBxxx", width, height, 16, _PNG_COLOUR_TYPES[channels])
    unfiltered_rows = b"".join(b"\0" + row.tobytes() for row in image.astype(">u2"))
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(unfiltered_rows, compression), b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return _PNG_SIGNATURE + b"".join(framed)


IMAGE_KERNELS: dict[str, Callable[..., Any]] = {
    "ImageShape": _image_shape,
    "ImagePixels": _image_pixels,
    "EncodePng": _encode_png,
}
