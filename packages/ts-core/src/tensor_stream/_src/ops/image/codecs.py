"""Image files as tensors of shape (height, width, channels). Either decoder reads both formats."""

import io
import operator
from collections.abc import Sequence
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ...namespaces import from_extra
from ..basic.callbacks import box, on_host
from ..basic.shape_rules import with_rank
from ..basic.sources import convert_to_tensor

_PIXELS = frozenset({dtypes.uint8, dtypes.uint16})

# These two appear in plans only. The first reads (height, width, channels) from a file's header, so that what keys a
# plan is the size of an image and not its bytes. The second decodes the file to a shape.
IMAGE_SHAPE = OpDef(
    "ImageShape", lambda contents, channels, ratio: Spec(dtypes.int32, (3,)), file_form=Unshared.PLAN_ONLY
)
IMAGE_PIXELS = OpDef(
    "ImagePixels", lambda contents, shape, dtype, **options: Spec(dtype, shape), file_form=Unshared.PLAN_ONLY
)


_JPEG_DEFAULTS: dict[str, Any] = {
    "fancy_upscaling": True,
    "try_recover_truncated": False,
    "acceptable_fraction": 1.0,
    "dct_method": "",
}


def _check_jpeg_options(dct_method: str, fancy_upscaling: bool, **_: Any) -> None:
    if dct_method not in ("", "INTEGER_FAST", "INTEGER_ACCURATE"):
        raise ValueError(f"dct_method must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE', not {dct_method!r}")
    if dct_method == "INTEGER_ACCURATE" and not fancy_upscaling:
        raise ValueError("fancy_upscaling=False is not supported with dct_method='INTEGER_ACCURATE'")


def _decoder(op_type: str, file_form: FileForm) -> OpDef:
    def shape_rule(
        contents: Spec, channels: int, dtype: DType, ratio: int, new_shape: tuple[int, ...] | None, **options: Any
    ) -> Spec:
        with_rank(contents, 0, "the contents")
        _check_jpeg_options(**_JPEG_DEFAULTS | options)
        if channels not in (0, 1, 3, 4):
            raise ValueError(f"channels must be 0, 1, 3 or 4, not {channels}")
        if dtype not in _PIXELS:
            raise TypeError(f"pixels are uint8 or uint16, not {dtype.name}")
        if ratio not in (1, 2, 4, 8):
            raise ValueError(f"ratio must be 1, 2, 4 or 8, not {ratio}")
        if new_shape is not None and (len(new_shape) != 2 or min(new_shape) < 1):
            raise ValueError(f"new_shape must be a positive height and width, not {new_shape}")
        return Spec(dtype, (*(new_shape or (None, None)), channels or None))

    def rewrite(contents: Value, channels: int, ratio: int, new_shape: tuple[int, ...] | None, **attrs: Any) -> Value:
        attrs = {key: value for key, value in attrs.items() if (key, value) not in _JPEG_DEFAULTS.items()}
        if new_shape and channels:
            return IMAGE_PIXELS(contents, shape=(*new_shape, channels), ratio=ratio, **attrs)
        *size, channels = planner().sizes(IMAGE_SHAPE(contents, channels=channels, ratio=ratio))
        return IMAGE_PIXELS(contents, shape=(*(new_shape or size), channels), ratio=ratio, **attrs)

    definition = OpDef(op_type, shape_rule, dtypes={dtypes.string}, file_form=file_form)
    definition.rewrite(rewrite)
    return definition


def _decode(definition: OpDef, contents: Any, new_shape: Sequence[int] | None, **attrs: Any) -> Tensor:
    size = None if new_shape is None else tuple(map(operator.index, new_shape))
    return definition.build(convert_to_tensor(contents), new_shape=size, **attrs)


DECODE_PNG = _decoder("DecodePng", FileForm(own={"new_shape": None, "ratio": 1}, channels=0, dtype=dtypes.uint8))


def decode_png(
    contents: Any,
    channels: int = 0,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    *,
    new_shape: Sequence[int] | None = None,
) -> Tensor:
    """The pixels of a PNG file, as uint8 or uint16.

    `channels` is 1 for grey, 3 for RGB, 4 for RGBA, or 0 for what the file has. `new_shape=(height, width)` resizes
    the image bilinearly.
    """
    return _decode(DECODE_PNG, contents, new_shape, channels=channels, dtype=as_dtype(dtype), ratio=1, name=name)


DECODE_JPEG = _decoder(
    "DecodeJpeg", FileForm(own={"new_shape": None, "dtype": dtypes.uint8}, channels=0, ratio=1, **_JPEG_DEFAULTS)
)


def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
    *,
    new_shape: Sequence[int] | None = None,
) -> Tensor:
    """The pixels of a JPEG file, as uint8.

    `channels` is 1 for grey, 3 for RGB, or 0 for what the file has. `ratio` shrinks the image 2, 4 or 8 times while
    decoding, and `new_shape=(height, width)` then resizes it bilinearly. `dct_method` is "INTEGER_FAST", which is the
    default, or "INTEGER_ACCURATE". With the first, `fancy_upscaling=False` repeats chroma instead of interpolating it.
    A truncated file fails the run, whatever `acceptable_fraction` is, unless `try_recover_truncated` fills it in.
    """
    attrs = {"channels": channels, "ratio": ratio, "dct_method": dct_method, "fancy_upscaling": bool(fancy_upscaling)}
    attrs |= {"try_recover_truncated": bool(try_recover_truncated), "acceptable_fraction": float(acceptable_fraction)}
    return _decode(DECODE_JPEG, contents, new_shape, dtype=dtypes.uint8, name=name, **attrs)


_ENCODING: dict[str, Any] = {
    "format": "",
    "quality": 95,
    "progressive": False,
    "optimize_size": False,
    "chroma_downsampling": True,
}
_ENCODING |= {"density_unit": "in", "x_density": 300, "y_density": 300, "xmp_metadata": ""}

ENCODE_JPEG = OpDef("EncodeJpeg", dtypes={dtypes.uint8}, file_form=FileForm("uint8", **_ENCODING))


def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    """A JPEG file of an image of shape (height, width, 1 or 3). `quality` is from 0 to 100."""
    given = (
        format,
        quality,
        progressive,
        optimize_size,
        chroma_downsampling,
        density_unit,
        x_density,
        y_density,
        xmp_metadata,
    )
    return ENCODE_JPEG.build(convert_to_tensor(image, dtypes.uint8), name=name, **dict(zip(_ENCODING, given)))


@ENCODE_JPEG.shape_rule
def _jpeg_file(image: Spec, format: str, quality: int, density_unit: str, **_: Any) -> Spec:
    allowed = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}.get(format, ())
    if not allowed or with_rank(image, 3, "the image")[2] not in (None, *allowed):
        raise ValueError(
            f"expected 1 channel for 'grayscale' or 3 for 'rgb', but got {image} and the format {format!r}"
        )
    if not 0 <= quality <= 100 or density_unit not in ("in", "cm"):
        raise ValueError(
            f"quality must be in [0, 100] and density_unit 'in' or 'cm', not {quality} and {density_unit!r}"
        )
    return Spec(dtypes.string, ())


@ENCODE_JPEG.rewrite
def _rewrite_encode_jpeg(image: Value, **attrs: Any) -> Sequence[Value]:
    with from_extra("images", "pillow"):
        from PIL import Image

    per_inch = 1 if attrs["density_unit"] == "in" else 2.54
    options = {"quality": attrs["quality"], "progressive": attrs["progressive"], "optimize": attrs["optimize_size"]}
    options |= {
        "dpi": (attrs["x_density"] * per_inch, attrs["y_density"] * per_inch),
        "xmp": attrs["xmp_metadata"].encode(),
    }

    def encode(pixels: Array) -> list[Array]:
        file, is_grey = io.BytesIO(), pixels.shape[2] == 1
        subsampling = 2 if attrs["chroma_downsampling"] and not is_grey else 0
        Image.fromarray(pixels[..., 0] if is_grey else pixels).save(file, "JPEG", subsampling=subsampling, **options)
        return [box(file.getvalue())]

    return on_host(encode, [image], [Spec(dtypes.string, ())])


ENCODE_PNG = OpDef("EncodePng", dtypes=_PIXELS, file_form=FileForm(compression=-1))


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    """A PNG file for each image of shape (height, width, 1 to 4). `compression` is zlib's level: 0 to 9, or -1."""
    return ENCODE_PNG.build(convert_to_tensor(image), compression=compression, name=name)


@ENCODE_PNG.shape_rule
def _encode_png_shape(image: Spec, compression: int) -> Spec:
    if compression not in range(-1, 10):
        raise ValueError(f"compression must be from -1 to 9, not {compression}")
    if image.shape is None:
        return Spec(dtypes.string, None)
    if len(image.shape) < 3 or 0 in image.shape[-3:] or image.shape[-1] not in (None, 1, 2, 3, 4):
        raise ValueError(f"an image needs a height, a width and 1 to 4 channels, but this is {image}")
    return Spec(dtypes.string, image.shape[:-3])
