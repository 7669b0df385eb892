"""Formatting, joining by segment, and converting between encodings."""

import codecs
import functools
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ir.file_form import FileForm, Unshared
from ...ir.op_def import like_input
from ..basic.callbacks import box
from ..basic.sources import as_indices, convert_to_tensor
from .host_ops import array_of, for_each, host_op, scalar_of
from .strings import as_string_tensor, decoded, encoded

_ENCODINGS = ("UTF-8", "UTF-16-BE", "UTF-32-BE")
_POLICIES = ("strict", "replace", "ignore")


def _formatted_shape(*inputs: Spec, template: str, placeholder: str, summarize: int) -> Spec:
    if (count := template.count(placeholder)) != len(inputs):
        raise ValueError(f"the template has {count} placeholders, but there are {len(inputs)} inputs")
    return Spec(dtypes.string, ())


def _element(item: Any) -> str:
    return f'"{decoded(item)}"' if isinstance(item, bytes) else str(item).removesuffix(".0")


def _summary(array: Array, edge: int) -> str:
    if not array.ndim:
        return decoded(array.item()) if array.dtype == object else _element(array[()])
    limit = sys.maxsize if edge < 0 else 0
    return np.array2string(array, sys.maxsize, threshold=limit, edgeitems=max(edge, 1), formatter={"all": _element})


@host_op("StringFormat", _formatted_shape, FileForm("...T", template="%s", placeholder="%s", summarize=3), dtypes.ALL)
def STRING_FORMAT(*inputs: Array, template: str, placeholder: str, summarize: int) -> list[Array]:
    first, *texts = template.split(placeholder)
    return [box(encoded(first + "".join(_summary(x, summarize) + text for x, text in zip(inputs, texts))))]


def string_format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """The template with a tensor for each placeholder. `summarize` is as for `tf.print`."""
    tensors = map(convert_to_tensor, [inputs] if isinstance(inputs, TensorLike) else inputs)
    return STRING_FORMAT.build(*tensors, template=template, placeholder=placeholder, summarize=summarize, name=name)


def _joined_shape(x: Spec, ids: Spec, count: Spec, separator: str) -> Spec:
    merge(count.shape, ())
    if x.shape is None or ids.shape is None:
        return Spec(x.dtype, None)
    merge(x.shape[: len(ids.shape)], ids.shape)
    return Spec(x.dtype, (None, *x.shape[len(ids.shape) :]))


@host_op("UnsortedSegmentJoin", _joined_shape, FileForm("string Tindices Tnumsegments", separator=""))
def SEGMENT_JOIN(x: Array, ids: Array, count: Array, separator: str) -> list[Array]:
    size, row, glue = scalar_of(count, "num_segments", least=0), x.shape[ids.ndim :], encoded(separator)
    if ((ids < 0) | (ids >= size)).any():
        raise ValueError(f"a segment id is outside the range [0, {size})")
    rows, order = x.reshape(ids.size, int(np.prod(row))), np.argsort(ids, None, "stable")
    groups = np.split(order, np.searchsorted(ids.ravel()[order], np.arange(size + 1)))[1:-1]
    return [array_of([glue.join(column) for group in groups for column in rows[group].T], shape=(size, *row))]


def unsorted_segment_join(
    inputs: Any, segment_ids: Any, num_segments: Any, separator: str = "", name: str | None = None
) -> Tensor:
    """The strings of each id joined, in their order."""
    x = as_string_tensor(inputs)
    return SEGMENT_JOIN.build(
        x, as_indices(segment_ids, [x]), as_indices(num_segments, [x]), separator=separator, name=name
    )


def _check_encoding(output_encoding: str, errors: str) -> None:
    if output_encoding not in _ENCODINGS or errors not in _POLICIES:
        raise ValueError(f"expected one of {_ENCODINGS} and one of {_POLICIES}, not {output_encoding!r} and {errors!r}")


@functools.cache
def _replacing(replacement: str) -> str:
    """The name of a decoder's error handler that puts this text for each bad sequence."""
    name = f"tensor_stream.{replacement.encode().hex()}"
    codecs.register_error(name, lambda error: (replacement, error.end))
    return name


def _transcoded_shape(x: Spec, output_encoding: str, errors: str, **_: Any) -> Spec:
    _check_encoding(output_encoding, errors)
    return like_input(x)


_TRANSCODING = FileForm(errors="replace", replacement_char=0xFFFD, replace_control_characters=False)


@host_op("UnicodeTranscode", _transcoded_shape, _TRANSCODING)
def TRANSCODE(
    x: Array,
    input_encoding: str,
    output_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> list[Array]:
    replacement = chr(replacement_char) * (errors != "ignore")
    try:
        codec = codecs.lookup(input_encoding).name
    except LookupError:
        raise ValueError(f"there is no encoding {input_encoding!r}") from None

    def transcoded(data: bytes) -> bytes:
        is_unmarked = codec in ("utf-16", "utf-32") and not data.lstrip(b"\0").startswith((b"\xff\xfe", b"\xfe\xff"))
        text = data.decode(codec + "-be" * is_unmarked, errors if errors == "strict" else _replacing(replacement))
        if replace_control_characters:
            text = re.sub(r"[\x00-\x1f]", lambda _: replacement, text)
        return text.encode(output_encoding)

    return [for_each(transcoded, x)]


def unicode_transcode(
    input: Any,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Tensor:
    """Text in any of Python's encodings as "UTF-8", "UTF-16-BE" or "UTF-32-BE".

    `errors` is "replace", "ignore" or "strict".
    """
    attrs: dict[str, Any] = {"input_encoding": input_encoding, "output_encoding": output_encoding, "errors": errors}
    attrs |= {"replacement_char": replacement_char, "replace_control_characters": bool(replace_control_characters)}
    return TRANSCODE.build(as_string_tensor(input), name=name, **attrs)


def _encoded_shape(points: Spec, output_encoding: str, errors: str, **_: Any) -> Spec:
    _check_encoding(output_encoding, errors)
    if points.shape == ():
        raise ValueError("the code points must be a vector or a stack of them, not a scalar")
    return Spec(dtypes.string, points.shape and points.shape[:-1])


@host_op("UnicodeEncode", _encoded_shape, Unshared.NAMESAKE, dtypes.INTEGERS)
def ENCODE(points: Array, output_encoding: str, errors: str, replacement_char: int) -> list[Array]:
    def character(point: int) -> str:
        if 0 <= point <= sys.maxunicode and not 0xD800 <= point <= 0xDFFF:
            return chr(point)
        if errors == "strict":
            raise ValueError(f"{point} is not a Unicode code point")
        return chr(replacement_char) * (errors == "replace")

    rows: Sequence[Any] = points.reshape(int(np.prod(points.shape[:-1])), points.shape[-1]).tolist()
    return [array_of(["".join(map(character, row)).encode(output_encoding) for row in rows], shape=points.shape[:-1])]


def unicode_encode(
    input: Any, output_encoding: str, errors: str = "replace", replacement_char: int = 0xFFFD, name: str | None = None
) -> Tensor:
    """A string for each vector of code points, with the options of `unicode_transcode`."""
    attrs: dict[str, Any] = {"output_encoding": output_encoding, "errors": errors, "replacement_char": replacement_char}
    return ENCODE.build(convert_to_tensor(input, dtype_hint=dtypes.int32), name=name, **attrs)
