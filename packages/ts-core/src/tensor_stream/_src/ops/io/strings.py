"""Making, joining, splitting and cutting strings. These run on the host."""

import base64
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.op_def import like_input
from ..array.ranges import range_
from ..basic.shape_rules import axis_of, broadcast, common_dtype, either, with_rank
from ..basic.shapes import expand_dims, rank
from ..basic.sources import convert_to_tensor
from ..linalg.sparse import SparseTensor
from .host_ops import array_of, for_each, host_op, scalar_of, sparse_rows, sparse_specs


def as_string_tensor(value: Any) -> Tensor:
    return convert_to_tensor(value, dtypes.string)


def decoded(data: bytes) -> str:
    """Text from which `encoded` gives the same bytes back, even if they are not UTF-8."""
    return data.decode(errors="surrogateescape")


def encoded(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def _as_string_shape(x: Spec, precision: int, scientific: bool, shortest: bool, width: int, fill: str) -> Spec:
    if not x.dtype.is_floating and (scientific or shortest or precision > -1):
        raise ValueError(f"precision, scientific and shortest are for floats, not {x.dtype.name}")
    if scientific and shortest:
        raise ValueError("choose either scientific or shortest")
    if fill not in ("", " ", "0", "+", "-", "#"):
        raise ValueError(f"fill must be a space or one of 0 + - #, not {fill!r}")
    return Spec(dtypes.string, x.shape)


@host_op(
    "AsString",
    _as_string_shape,
    FileForm(precision=-1, scientific=False, shortest=False, width=-1, fill=""),
    dtypes.ALL,
)
def AS_STRING(x: Array, precision: int, scientific: bool, shortest: bool, width: int, fill: str) -> list[Array]:
    if x.dtype.kind == "b":
        return [for_each(lambda flag: b"true" if flag else b"false", x)]
    if x.dtype.kind == "O":
        return [for_each(lambda text: text.rjust(width), x)]
    conversion = "d" if dtypes.kind_of(x.dtype) != "f" else "e" if scientific else "g" if shortest else "f"
    template = f"%{fill}{width if width > 0 else ''}{f'.{precision}' if precision > -1 else ''}{conversion}".encode()
    unfilled = template.replace(b"%0", b"%")  # C pads no infinity or NaN with zeros
    return [for_each(lambda number: (template if math.isfinite(number) else unfilled) % number, x)]


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Each element as C's `printf` writes it: a float by %f, by %e if `scientific`, or by %g if `shortest`."""
    attrs = {"precision": precision, "scientific": scientific, "shortest": shortest, "width": width, "fill": fill}
    return AS_STRING.build(convert_to_tensor(input), name=name, **attrs)


def _join_shape(*inputs: Spec, separator: str) -> Spec:
    if not inputs:
        raise ValueError("there must be something to join")
    return Spec(common_dtype(*inputs), reduce(merge, [x.shape for x in inputs if x.shape != ()] or [()]))


@host_op("StringJoin", _join_shape, FileForm("string*N", separator=""))
def STRING_JOIN(*inputs: Array, separator: str) -> list[Array]:
    parts = np.broadcast_arrays(*inputs)
    joined = map(encoded(separator).join, zip(*(part.flat for part in parts)))
    return [array_of(list(joined), shape=parts[0].shape)]


def string_join(inputs: Sequence[Any], separator: str | bytes = "", name: str | None = None) -> Tensor:
    """The inputs joined element by element. Each is a scalar, or has the result's shape."""
    with name_scope(name, "StringJoin", inputs) as scope:
        return STRING_JOIN.build(*map(as_string_tensor, inputs), separator=decoded(encoded(separator)), name=scope)


def _joined_axes(axes: Any, count: int) -> list[int]:
    found = [axis_of(axis, count) for axis in np.ravel(axes).tolist()]
    if len(set(found)) < len(found):
        raise ValueError(f"an axis is repeated in {axes}")
    return found


def _reduce_join_shape(x: Spec, axes: Any, keep_dims: bool, separator: str) -> Spec:
    if x.shape is None or None in np.ravel(axes).tolist():
        return Spec(x.dtype, None)
    joined = _joined_axes(axes, len(x.shape))
    return Spec(
        x.dtype, tuple(1 if at in joined else n for at, n in enumerate(x.shape) if keep_dims or at not in joined)
    )


@host_op("ReduceJoin", _reduce_join_shape, FileForm("string int32", keep_dims=False, separator=""), known={1: "axes"})
def REDUCE_JOIN(x: Array, axes: Any, keep_dims: bool, separator: str) -> list[Array]:
    joined = _joined_axes(axes, x.ndim)[::-1]  # the axis that is named first varies fastest
    kept = [at for at in range(x.ndim) if at not in joined]
    rows = x.transpose(kept + joined).reshape([math.prod(x.shape[at] for at in part) for part in (kept, joined)])
    result = array_of(list(map(encoded(separator).join, rows.tolist())), shape=[x.shape[at] for at in kept])
    return [np.expand_dims(result, tuple(joined)) if keep_dims else result]


def reduce_join(
    inputs: Any,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: str | bytes = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    """The strings joined along each of some axes in turn, or by default all of them in their order."""
    with name_scope(name, "ReduceJoin", [inputs]) as scope:
        x, axis = as_string_tensor(inputs), either(axis=axis, reduction_indices=reduction_indices)
        axes = range_(rank(x) - 1, -1, -1) if axis is None else convert_to_tensor(axis, dtypes.int32)
        keeps = bool(either(keep_dims=keep_dims, keepdims=keepdims))
        return REDUCE_JOIN.build(x, axes, keep_dims=keeps, separator=decoded(encoded(separator)), name=scope)


def _split_shape(x: Spec, separator: Spec, **_: Any) -> list[Spec]:
    with_rank(x, 1, "the strings")
    with_rank(separator, 0, "the separator")
    return sparse_specs(dtypes.string, 2)


@host_op("StringSplit", _split_shape, FileForm(skip_empty=True))
def STRING_SPLIT(x: Array, delimiter: Array, skip_empty: bool) -> list[Array]:
    marks = scalar_of(delimiter, "the delimiter")
    to_first = bytes.maketrans(marks, marks[:1] * len(marks))

    def tokens(text: bytes) -> list[bytes]:
        if not marks or not text:
            return [text[at : at + 1] for at in range(len(text))]
        return [token for token in text.translate(to_first).split(marks[:1]) if token or not skip_empty]

    return sparse_rows(list(map(tokens, x)), dtypes.string)


@host_op("StringSplitV2", _split_shape, FileForm(maxsplit=-1))
def STRING_SPLIT_V2(x: Array, sep: Array, maxsplit: int) -> list[Array]:
    separator = scalar_of(sep, "the separator") or None
    return sparse_rows([text.split(separator, maxsplit) for text in x], dtypes.string)


def _check_result_type(result_type: str) -> None:
    if result_type != "SparseTensor":
        raise ValueError(f"there are no ragged tensors, so result_type must be 'SparseTensor', not {result_type!r}")


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """A row of tokens for each of a vector of strings. Any byte of `sep` ends a token; with "", each byte is one."""
    _check_result_type(result_type)
    with name_scope(name, "StringSplit", [source]) as scope:
        marks = either(sep=sep, delimiter=delimiter)
        inputs = map(as_string_tensor, [source, " " if marks is None else marks])
        return SparseTensor(*STRING_SPLIT.build_operation(*inputs, skip_empty=bool(skip_empty), name=scope).outputs)


def split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> SparseTensor:
    """A row of tokens for each of a vector of strings, as Python's `split` gives them."""
    _check_result_type(result_type)
    with name_scope(name, "StringSplit", [input, source]) as scope:
        x = as_string_tensor(either(input=input, source=source))
        inputs = expand_dims(x, 0) if x.shape.ndims == 0 else x, as_string_tensor("" if sep is None else sep)
        return SparseTensor(*STRING_SPLIT_V2.build_operation(*inputs, maxsplit=maxsplit, name=scope).outputs)


def _in_units(unit: str) -> Callable[[bytes], str | bytes]:
    if unit not in ("BYTE", "UTF8_CHAR"):
        raise ValueError(f"unit must be 'BYTE' or 'UTF8_CHAR', not {unit!r}")
    return bytes if unit == "BYTE" else decoded


def _length_shape(x: Spec, unit: str) -> Spec:
    _in_units(unit)
    return Spec(dtypes.int32, x.shape)


@host_op("StringLength", _length_shape, FileForm(unit="BYTE"))
def STRING_LENGTH(x: Array, unit: str) -> list[Array]:
    units = _in_units(unit)
    return [for_each(lambda text: len(units(text)), x, dtypes.int32)]


def length(input: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """The length of each string, in bytes or with `unit="UTF8_CHAR"` in characters."""
    return STRING_LENGTH.build(as_string_tensor(input), unit=unit, name=name)


def _substr_shape(x: Spec, start: Spec, count: Spec, unit: str) -> Spec:
    _in_units(unit)
    if not common_dtype(start, count).is_integer:
        raise TypeError(f"pos and len must be integers, not {start.dtype.name}")
    return Spec(x.dtype, broadcast(x.shape, merge(start.shape, count.shape)))


@host_op("Substr", _substr_shape, FileForm("string T T", unit="BYTE"))
def SUBSTR(x: Array, starts: Array, counts: Array, unit: str) -> list[Array]:
    units, arrays = _in_units(unit), np.broadcast_arrays(x, starts, counts)

    def cut(text: bytes, start: int, count: int) -> bytes:
        if abs(start) > len(items := units(text)):
            raise ValueError(f"pos {start} is out of range for the string {text!r}")
        return encoded(items[start:] if count < 0 else items[start:][:count])

    return [array_of(list(map(cut, *(array.flat for array in arrays))), shape=arrays[0].shape)]


def substr(input: Any, pos: Any, len: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """At most `len` units of each string, from `pos` on. A negative `pos` counts from the end."""
    with name_scope(name, "Substr", [input, pos, len]) as scope:
        start = convert_to_tensor(pos, len.dtype if isinstance(len, Tensor) else None)
        return SUBSTR.build(as_string_tensor(input), start, convert_to_tensor(len, start.dtype), unit=unit, name=scope)


STRING_STRIP = host_op("StringStrip", like_input, FileForm())(lambda x: [for_each(bytes.strip, x)])


def string_strip(input: Any, name: str | None = None) -> Tensor:
    """Each string without the white space at its ends."""
    return STRING_STRIP.build(as_string_tensor(input), name=name)


def _recased(x: Array, method: str, encoding: str) -> list[Array]:
    if encoding not in ("", "utf-8"):
        raise ValueError(f"encoding must be '' for ASCII, or 'utf-8', not {encoding!r}")
    return [for_each(lambda text: encoded(getattr(decoded(text) if encoding else text, method)()), x)]


_CASED = FileForm(encoding="")
STRING_LOWER = host_op("StringLower", like_input, _CASED)(lambda x, encoding: _recased(x, "lower", encoding))
STRING_UPPER = host_op("StringUpper", like_input, _CASED)(lambda x, encoding: _recased(x, "upper", encoding))


def lower(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in lower case: its ASCII letters, or with `encoding="utf-8"` all of them."""
    return STRING_LOWER.build(as_string_tensor(input), encoding=encoding, name=name)


def upper(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in upper case: its ASCII letters, or with `encoding="utf-8"` all of them."""
    return STRING_UPPER.build(as_string_tensor(input), encoding=encoding, name=name)


@host_op("EncodeBase64", like_input, FileForm(pad=False))
def ENCODE_BASE64(x: Array, pad: bool) -> list[Array]:
    return [for_each(lambda data: base64.urlsafe_b64encode(data).rstrip(b"" if pad else b"="), x)]


@host_op("DecodeBase64", like_input, FileForm())
def DECODE_BASE64(x: Array) -> list[Array]:
    def decode(text: bytes) -> bytes:
        if b"+" in text or b"/" in text:
            raise ValueError("this Base64 has + or /, for which the web-safe alphabet has - and _")
        return base64.b64decode(text + b"=" * (-len(text) % 4), b"-_", validate=True)

    return [for_each(decode, x)]


def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Tensor:
    """Each string in web-safe Base64."""
    return ENCODE_BASE64.build(as_string_tensor(input), pad=pad, name=name)


def decode_base64(input: Any, name: str | None = None) -> Tensor:
    """The bytes that each string of web-safe Base64 stands for. It may be padded or not."""
    return DECODE_BASE64.build(as_string_tensor(input), name=name)
