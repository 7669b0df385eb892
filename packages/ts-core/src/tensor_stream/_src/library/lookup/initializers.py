"""Where a table's keys and values come from."""

import os
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.graph import GraphKeys, get_default_graph
from ...graph.operation import Operation
from ...graph.scopes import add_to_collection, init_scope, name_scope
from ...graph.tensor import Tensor
from ...ops.basic.control import group
from ...ops.basic.sources import CONST, convert_to_tensor
from . import definitions
from .definitions import LINE_NUMBER, WHOLE_LINE


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """An operation that fills all of the default graph's lookup tables."""
    return group(get_default_graph().get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


class TableInitializerBase:
    """Fills a table. A subclass has `initialize(table)`, which gives the operation that does so."""

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)

    def initialize(self, table: Any) -> Operation:
        """The operation that fills `table`. It joins those of `tf.tables_initializer`."""
        raise NotImplementedError


def _registered(op: Operation) -> Operation:
    op.graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, op)
    return op


class KeyValueTensorInitializer(TableInitializerBase):
    """Fills a table from a vector of keys and one of values."""

    def __init__(
        self, keys: Any, values: Any, key_dtype: Any = None, value_dtype: Any = None, name: str | None = None
    ) -> None:
        with init_scope(), name_scope(name, "key_value_init", [keys, values]):
            self._keys = convert_to_tensor(keys, key_dtype, "keys")
            self._values = convert_to_tensor(values, value_dtype, "values")
        self._keys.shape.assert_is_compatible_with(self._values.shape)
        super().__init__(self._keys.dtype, self._values.dtype)

    def initialize(self, table: Any) -> Operation:
        return _registered(definitions.IMPORT.build_operation(table.resource_handle, self._keys, self._values))


class TextFileIndex:
    """The columns that every text file has, besides those numbered from 0."""

    WHOLE_LINE = WHOLE_LINE
    LINE_NUMBER = LINE_NUMBER


class TextFileInitializer(TableInitializerBase):
    """Fills a table from two columns of a text file, or of its first `vocab_size` lines."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError("a table needs the name of its file")
        if vocab_size is not None and vocab_size < 1:
            raise ValueError(f"vocab_size must be at least 1, not {vocab_size}")
        _check_column("key", key_index, self.key_dtype)
        _check_column("value", value_index, self.value_dtype)
        self._filename, self._name = os.fspath(filename) if isinstance(filename, os.PathLike) else filename, name
        self._attrs: dict[str, Any] = {"key_index": key_index, "value_index": value_index, "delimiter": delimiter}
        self._attrs |= {"vocab_size": int(vocab_size or -1), "offset": value_index_offset}

    def initialize(self, table: Any) -> Operation:
        with name_scope(self._name, "text_file_init", [table.resource_handle]):
            filename = convert_to_tensor(self._filename, dtypes.string, "asset_filepath")
            if filename.op.type == CONST.type:
                add_to_collection(GraphKeys.ASSET_FILEPATHS, filename)
            op = definitions.FROM_TEXT_FILE.build_operation(table.resource_handle, filename, **self._attrs)
        return _registered(op)


def _check_column(role: str, index: int, dtype: DType) -> None:
    if index < WHOLE_LINE:
        raise ValueError(f"{role}_index must be a column's number or a TextFileIndex, not {index}")
    if index == LINE_NUMBER and dtype is not dtypes.int64:
        raise ValueError(f"a line's number is an int64, but the {role}s are {dtype.name}")
    if dtype.is_bool or (index == WHOLE_LINE and dtype.is_floating):
        raise ValueError(f"{role}s of {dtype.name} cannot be read from that column")
