"""Reading files, and turning strings into numbers. These run on the host."""

import codecs
import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..basic.callbacks import box, on_host, outputs_from_host
from ..basic.shape_rules import either, element_count, with_rank
from ..basic.sources import convert_to_tensor
from .strings import string_join, substr

_STRING = frozenset({dtypes.string})

READ_FILE = OpDef("ReadFile", lambda path: Spec(path.dtype, with_rank(path, 0, "the name")), dtypes=_STRING, pure=False)


def read_file(filename: Any, name: str | None = None) -> Tensor:
    """The bytes of a file, read at each run."""
    return READ_FILE.build(convert_to_tensor(filename), name=name)


@READ_FILE.rewrite
def _rewrite_read_file(filename: Value) -> Sequence[Value]:
    op = planner().origin

    def read(path: Array) -> list[Array]:
        try:
            return [box(Path(os.fsdecode(path.item())).read_bytes())]
        except OSError as error:
            kind = errors.NotFoundError if isinstance(error, FileNotFoundError) else errors.FailedPreconditionError
            raise kind._at(op, error) from error

    return on_host(read, [filename], [Spec(dtypes.string, ())])


DECODE_RAW = OpDef("DecodeRaw", dtypes=_STRING, file_form=FileForm(little_endian=True))


def decode_raw(
    input_bytes: Any = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: Any = None,
    *,
    fixed_length: int | None = None,
) -> Tensor:
    """The bytes of each string as numbers, along a new last axis.

    The strings must be equally long, unless they are to be cut or padded with zeros to `fixed_length` bytes.
    """
    x = convert_to_tensor(either(input_bytes=input_bytes, bytes=bytes))
    if fixed_length is not None:
        x = substr(string_join([x, b"\0" * fixed_length]), 0, fixed_length)
    numbers = DECODE_RAW.build(x, out_type=as_dtype(out_type), little_endian=little_endian, name=name)
    numbers.set_shape(x.shape.concatenate([fixed_length and fixed_length // numbers.dtype.size]))
    return numbers


@DECODE_RAW.shape_rule
def _decode_raw_shape(x: Spec, out_type: DType, little_endian: bool) -> Spec:
    if out_type is dtypes.string:
        raise TypeError("bytes can be decoded to numbers, not to strings")
    return Spec(out_type, None if x.shape is None else (*x.shape, None))


@DECODE_RAW.rewrite
def _rewrite_decode_raw(x: Value, out_type: DType, little_endian: bool) -> Sequence[Value]:
    op, words = planner().origin, np.dtype(f"{'<' if little_endian else '>'}u{out_type.size}")

    def decode(strings: Array) -> list[Array]:
        lengths = sorted(set(map(len, strings.flat))) or [0]
        if len(lengths) > 1 or lengths[0] % out_type.size:
            problem = f"the strings must have one length, a multiple of {out_type.size}, but have {lengths} bytes"
            raise errors.InvalidArgumentError._at(op, problem)
        numbers = np.frombuffer(b"".join(strings.flat), words).astype(words.newbyteorder("=")).view(out_type.numpy)
        return [numbers.reshape(*strings.shape, lengths[0] // out_type.size)]

    return outputs_from_host(decode, [x])


def _parsed(text: bytes, dtype: DType, op: Operation) -> Any:
    try:
        return text if dtype is dtypes.string else dtype.as_numpy_dtype(int(text) if dtype.is_integer else float(text))
    except (ValueError, OverflowError) as error:
        raise errors.InvalidArgumentError._at(op, f"{text!r} is not a valid {dtype.name}") from error


STRING_TO_NUMBER = OpDef(
    "StringToNumber",
    lambda x, out_type: Spec(out_type, x.shape),
    dtypes=_STRING,
    file_form=FileForm(out_type=dtypes.float32),
)


def string_to_number(
    string_tensor: Any = None, out_type: Any = dtypes.float32, name: str | None = None, input: Any = None
) -> Tensor:
    """The number that each string spells."""
    x = convert_to_tensor(either(string_tensor=string_tensor, input=input))
    return STRING_TO_NUMBER.build(x, out_type=as_dtype(out_type), name=name)


@STRING_TO_NUMBER.rewrite
def _rewrite_string_to_number(x: Value, out_type: DType) -> Sequence[Value]:
    op = planner().origin

    def parse(strings: Array) -> list[Array]:
        return [np.array([_parsed(text, out_type, op) for text in strings.flat], out_type.numpy).reshape(x.shape)]

    return on_host(parse, [x], [Spec(out_type, x.shape)])


DECODE_CSV = OpDef(
    "DecodeCSV",
    dtypes=_STRING,
    file_form=FileForm("string ...OUT_TYPE", field_delim=",", use_quote_delim=True, na_value="", select_cols=()),
)


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """A tensor for each column of some lines of CSV, or for each of `select_cols`.

    Each of `record_defaults` gives a column's dtype, and its value where a field is empty or `na_value`. If it is
    empty itself, the field is required.
    """
    with name_scope(name, "DecodeCSV", [records]) as scope:
        inputs = map(convert_to_tensor, [records, *record_defaults])
        options = {"field_delim": field_delim, "use_quote_delim": use_quote_delim, "na_value": na_value}
        return DECODE_CSV.build_operation(*inputs, name=scope, select_cols=tuple(select_cols or ()), **options).outputs


@DECODE_CSV.shape_rule
def _columns(records: Spec, *defaults: Spec, field_delim: str, select_cols: tuple[int, ...], **_: Any) -> list[Spec]:
    if len(field_delim.encode()) != 1:
        raise ValueError(f"field_delim must be one character, not {field_delim!r}")
    if select_cols and (list(select_cols) != sorted({*map(abs, select_cols)}) or len(select_cols) != len(defaults)):
        raise ValueError(f"select_cols must increase from 0 or more, with one for each default: {list(select_cols)}")
    if any((element_count(default.shape) or 0) > 1 for default in defaults):
        raise ValueError("each column has one default at most")
    return [Spec(default.dtype, records.shape) for default in defaults]


@DECODE_CSV.rewrite
def _rewrite_decode_csv(
    records: Value, *defaults: Value, field_delim: str, use_quote_delim: bool, na_value: str, select_cols: Sequence[int]
) -> Sequence[Value]:
    op, results = planner().origin, [Spec(default.dtype, records.shape) for default in defaults]

    def fields_of(line: bytes) -> list[bytes]:
        text = line.removeprefix(codecs.BOM_UTF8).decode("latin-1")  # which gives every byte back as it was
        quote = '"' if use_quote_delim else None
        try:
            (fields,) = csv.reader([text], delimiter=field_delim, quotechar=quote, strict=True)
        except csv.Error as error:
            raise errors.InvalidArgumentError._at(op, f"{line!r} is not a line of CSV: {error}") from error
        fields = [fields[at] for at in select_cols if at < len(fields)] if select_cols else fields
        if len(fields) != len(defaults):
            raise errors.InvalidArgumentError._at(op, f"{line!r} has {len(fields)} fields instead of {len(defaults)}")
        return [field.encode("latin-1") for field in fields]

    def value_of(field: bytes, column: int, default: Array) -> Any:
        if field not in (b"", na_value.encode()):
            return _parsed(field, results[column].dtype, op)
        if not default.size:
            raise errors.InvalidArgumentError._at(op, f"field {column} is missing, and has no default")
        return default.item()

    def decode(lines: Array, *fallbacks: Array) -> list[Array]:
        table = list(map(fields_of, lines.flat))
        return [
            np.array([value_of(row[at], at, default) for row in table], default.dtype).reshape(lines.shape)
            for at, default in enumerate(fallbacks)
        ]

    return on_host(decode, [records, *defaults], results)
