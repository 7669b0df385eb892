"""GIF and BMP files and JPEG headers, which Pillow reads on the host, and files of any kind."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.scopes import control_dependencies, name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ...namespaces import from_extra, upper_layer
from ..basic.callbacks import outputs_from_host
from ..basic.checks import Assert
from ..basic.logic import equal
from ..basic.shape_rules import with_rank
from ..basic.sources import convert_to_tensor
from ..flow.conditionals import case
from .codecs import decode_jpeg, decode_png
from .colors import convert_image_dtype

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def _decode_with(definition: OpDef, kind: str, pixels: Callable[..., Array]) -> None:
    @definition.rewrite
    def rewrite(contents: Value, **attrs: Any) -> Sequence[Value]:
        with from_extra("images", "pillow"):
            from PIL import Image
        op = planner().origin

        def decode(data: Array) -> list[Array]:
            try:
                with Image.open(io.BytesIO(data.item()), formats=[kind]) as image:
                    return [pixels(image, **attrs)]
            except (OSError, ValueError, EOFError, IndexError, Image.DecompressionBombError) as error:
                raise errors.InvalidArgumentError._at(op, f"this is no valid {kind} file: {error}") from error

        return outputs_from_host(decode, [contents])


def _frames(image: Any) -> Array:
    frames = []
    for number in range(image.n_frames):
        image.seek(number)
        frames.append(np.asarray(image.convert("RGB")))
    return np.stack(frames)


def _bitmap(image: Any, channels: int) -> Array:
    return np.atleast_3d(
        image.convert(_MODES.get(channels) or (image.mode if image.mode in _MODES.values() else "RGB"))
    )


def _gif_shape(contents: Spec) -> Spec:
    with_rank(contents, 0, "the contents")
    return Spec(dtypes.uint8, (None, None, None, 3))


def _bmp_shape(contents: Spec, channels: int) -> Spec:
    with_rank(contents, 0, "the contents")
    if channels and channels not in _MODES:
        raise ValueError(f"channels must be 0, 1, 3 or 4, not {channels}")
    return Spec(dtypes.uint8, (None, None, channels or None))


DECODE_GIF = OpDef("DecodeGif", _gif_shape, dtypes={dtypes.string}, file_form=FileForm())
_decode_with(DECODE_GIF, "GIF", _frames)
DECODE_BMP = OpDef("DecodeBmp", _bmp_shape, dtypes={dtypes.string}, file_form=FileForm(channels=0))
_decode_with(DECODE_BMP, "BMP", _bitmap)


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    """The frames of a GIF file, as uint8 [frames, height, width, 3]."""
    return DECODE_GIF.build(convert_to_tensor(contents), name=name)


def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    """The pixels of a BMP file, as uint8. `channels` is as for `decode_png`."""
    return DECODE_BMP.build(convert_to_tensor(contents), channels=channels, name=name)


def _header(image: Any, output_type: DType) -> Array:
    return np.array([image.height, image.width, len(image.getbands())], output_type.numpy)


def _header_shape(contents: Spec, output_type: DType) -> Spec:
    with_rank(contents, 0, "the contents")
    return Spec(output_type, (3,))


JPEG_SHAPE = OpDef(
    "ExtractJpegShape", _header_shape, dtypes={dtypes.string}, file_form=FileForm(output_type=dtypes.int32)
)
_decode_with(JPEG_SHAPE, "JPEG", _header)


def extract_jpeg_shape(contents: Any, output_type: Any = dtypes.int32, name: str | None = None) -> Tensor:
    """The height, the width and the channels that a JPEG file's header gives."""
    return JPEG_SHAPE.build(convert_to_tensor(contents), output_type=as_dtype(output_type), name=name)


def _starts_with(contents: Any, signature: bytes) -> Tensor:
    return equal(upper_layer("strings:substr")(contents, 0, len(signature)), signature)


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    """Whether some bytes start as a JPEG file does."""
    with name_scope(name, "is_jpeg", [contents]):
        return _starts_with(contents, b"\xff\xd8\xff")


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a JPEG, PNG, BMP or GIF file, converted to `dtype` as by `convert_image_dtype`.

    A GIF file has a first axis of frames, so the rank is known only without `expand_animations`, which takes the first.
    """
    depth, channels = dtypes.uint8 if as_dtype(dtype) is dtypes.uint8 else dtypes.uint16, channels or 0

    def gif() -> Tensor:
        with control_dependencies([Assert(channels in (0, 3), ["a GIF file gives 3 channels, not", channels])]):
            frames = decode_gif(contents)
        return convert_image_dtype(frames if expand_animations else frames[0], dtype)

    with name_scope(name, "decode_image", [contents]):
        contents = convert_to_tensor(contents)
        kinds = [
            (is_jpeg(contents), lambda: convert_image_dtype(decode_jpeg(contents, channels), dtype)),
            (_starts_with(contents, b"BM"), lambda: convert_image_dtype(decode_bmp(contents, channels), dtype)),
            (_starts_with(contents, b"GIF"), gif),
        ]
        image: Tensor = case(kinds, lambda: convert_image_dtype(decode_png(contents, channels, depth), dtype))
    image.set_shape(None if expand_animations else [None, None, channels or None])
    return image
