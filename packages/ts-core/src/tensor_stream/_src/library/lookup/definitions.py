"""The op types of lookup tables, and the table that a session keeps."""

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...formats.data_files import read_lines
from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.tensor import Spec
from ...ir.file_form import FileForm, Unshared
from ...ops.io.host_ops import array_of, scalar_of
from ...ops.io.resources import no_outputs, resource, resource_op
from ...ops.io.strings import encoded

WHOLE_LINE, LINE_NUMBER = -2, -1


class Table:
    value_shape: tuple[int, ...] = ()

    def __init__(self, name: str, key_dtype: DType, value_dtype: DType, **_: Any) -> None:
        self.name, self.key_dtype, self.value_dtype = name, key_dtype, value_dtype
        self.entries: dict[Any, Any] | None = None

    def check(self, keys: Array, values: Array) -> None:
        given, own = (as_dtype(keys.dtype), as_dtype(values.dtype)), (self.key_dtype, self.value_dtype)
        if given != own:
            raise ValueError(f"the table '{self.name}' has keys and values of {own}, not of {given}")

    def exported(self) -> list[Array]:
        entries = dict(self.entries or {})  # a copy, as another thread may insert
        values = array_of(list(entries.values()), self.value_dtype, (len(entries), *self.value_shape))
        return [array_of(list(entries), self.key_dtype), values]

    def fill(self, keys: Sequence[Any], values: Sequence[Any], source: str) -> None:
        entries: dict[Any, Any] = {}
        for key, value in zip(keys, values):
            if (earlier := entries.setdefault(key, value)) is not value and earlier != value:
                problem = f"in {source}, the key {key!r} has the values {earlier!r} and {value!r}"
                raise errors.FailedPreconditionError(None, None, problem)
        if self.entries is not None and self.entries.keys() != entries.keys():
            problem = f"the table '{self.name}' is already initialized, with other keys"
            raise errors.FailedPreconditionError(None, None, problem)
        self.entries = entries


class MutableTable(Table):
    """It starts empty. Each value has the shape `value_shape`."""

    entries: dict[Any, Any]

    def __init__(self, name: str, key_dtype: DType, value_dtype: DType, value_shape: Sequence[int], **_: Any) -> None:
        super().__init__(name, key_dtype, value_dtype)
        self.entries, self.value_shape = {}, tuple(value_shape)

    def pairs(self, keys: Array, values: Array) -> Iterator[tuple[Any, Any]]:
        self.check(keys, values)
        if values.shape != (shape := keys.shape + self.value_shape):
            raise ValueError(f"the values must have the shape {list(shape)}, but have {list(values.shape)}")
        return zip(keys.ravel().tolist(), values.reshape(keys.size, *self.value_shape).tolist())


MUTABLE_TABLE = resource("MutableHashTable", Unshared.NAMESAKE)(MutableTable)
HASH_TABLE = resource("HashTableV2", FileForm(shared_name="", use_node_name_sharing=False))(Table)


@resource_op("LookupTableImportV2", no_outputs, FileForm("string Tin Tout"))
def IMPORT(table: Table, keys: Array, values: Array) -> list[Array]:
    if isinstance(table, MutableTable):
        table.entries = dict(table.pairs(keys, values))
        return []
    table.check(keys, values)
    if keys.shape != values.shape:
        raise ValueError(f"keys and values must have one shape, but have {list(keys.shape)} and {list(values.shape)}")
    table.fill(keys.ravel().tolist(), values.ravel().tolist(), "the initializer")
    return []


@resource_op(
    "InitializeTableFromTextFileV2", no_outputs, FileForm("string string", vocab_size=-1, delimiter="\t", offset=0)
)
def FROM_TEXT_FILE(
    table: Table, filename: Array, key_index: int, value_index: int, vocab_size: int, delimiter: str, offset: int
) -> list[Array]:
    path = os.fsdecode(scalar_of(filename, "the file's name"))
    lines = list(itertools.islice(read_lines(path), None if vocab_size < 0 else vocab_size))
    while lines and not lines[-1]:
        lines.pop()
    if len(lines) < max(vocab_size, 1):
        raise ValueError(f"{path} has {len(lines)} lines, but the table needs {max(vocab_size, 1)}")

    def field(number: int, line: bytes, index: int, dtype: DType) -> Any:
        if not line:
            raise ValueError(f"line {number + 1} of {path} is empty")
        if index == LINE_NUMBER:
            return number + offset
        fields = [line] if index == WHOLE_LINE else line.split(encoded(delimiter))[index:]
        if not fields:
            raise ValueError(f"line {number + 1} of {path} has no column {index}, when split at {delimiter!r}")
        try:
            return fields[0] if dtype is dtypes.string else dtype.as_numpy_dtype(fields[0].decode()).item()
        except (ValueError, OverflowError):
            raise ValueError(f"line {number + 1} of {path} has {fields[0]!r}, which is no {dtype.name}") from None

    keys = [field(*each, key_index, table.key_dtype) for each in enumerate(lines)]
    table.fill(keys, [field(*each, value_index, table.value_dtype) for each in enumerate(lines)], path)
    return []


@resource_op("LookupTableInsertV2", no_outputs, FileForm("string Tin Tout"))
def INSERT(table: Table, keys: Array, values: Array) -> list[Array]:
    mutable = _mutable(table)
    mutable.entries.update(mutable.pairs(keys, values))
    return []


@resource_op("LookupTableRemoveV2", no_outputs, FileForm("string Tin"))
def REMOVE(table: Table, keys: Array) -> list[Array]:
    entries = _mutable(table).entries
    table.check(keys, np.empty(0, table.value_dtype.numpy))
    for key in keys.ravel().tolist():
        entries.pop(key, None)
    return []


def _mutable(table: Table) -> MutableTable:
    if not isinstance(table, MutableTable):
        raise ValueError(f"the table '{table.name}' is not mutable")
    return table


def _found(table: Spec, keys: Spec, default: Spec) -> Spec:
    return Spec(default.dtype, None if keys.shape is None or default.shape is None else keys.shape + default.shape)


@resource_op("LookupTableFindV2", _found, FileForm("string Tin Tout"))
def FIND(table: Table, keys: Array, default: Array) -> list[Array]:
    table.check(keys, default)
    if (entries := table.entries) is None:
        problem = f"the table '{table.name}' is not initialized; run tf.tables_initializer()"
        raise errors.FailedPreconditionError(None, None, problem)
    if default.shape != table.value_shape:
        raise ValueError(f"the default value must have the shape {list(table.value_shape)}, not {list(default.shape)}")
    otherwise = default.tolist()
    found = [entries.get(key, otherwise) for key in keys.ravel().tolist()]
    return [array_of(found, table.value_dtype, keys.shape + default.shape)]


@resource_op("LookupTableSizeV2", lambda table: Spec(dtypes.int64, ()), FileForm("string"))
def SIZE(table: Table) -> list[Array]:
    return [np.array(len(table.entries or ()), np.int64)]


def _exported(table: Spec, types: Sequence[DType], value_shape: Sequence[int] | None = ()) -> list[Spec]:
    return [Spec(types[0], (None,)), Spec(types[1], None if value_shape is None else (None, *value_shape))]


@resource_op("LookupTableExportV2", _exported, Unshared.NAMESAKE)
def EXPORT(table: Table, **_: Any) -> list[Array]:
    return table.exported()
