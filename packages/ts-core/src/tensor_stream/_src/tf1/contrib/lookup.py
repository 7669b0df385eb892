"""The older names of lookup tables, and functions that make one from a vocabulary."""

from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.scopes import init_scope, name_scope
from ...graph.tensor import Tensor
from ...library.lookup.initializers import (
    KeyValueTensorInitializer,
    TableInitializerBase,
    TextFileIndex,
    TextFileInitializer,
    tables_initializer,
)
from ...library.lookup.mutable import DenseHashTable, MutableHashTable
from ...library.lookup.tables import LookupInterface, StaticHashTable, StaticVocabularyTable
from ...namespaces import on_first_use
from ...ops.array.ranges import range_
from ...ops.basic.casts import cast
from ...ops.basic.shape_rules import either
from ...ops.basic.shapes import size
from ...ops.basic.sources import convert_to_tensor

__getattr__ = on_first_use(__name__)

__all__ = [
    "FastHashSpec",
    "HashTable",
    "HasherSpec",
    "IdTableWithHashBuckets",
    "KeyValueTensorInitializer",
    "LookupInterface",
    "MutableDenseHashTable",
    "MutableHashTable",
    "StaticHashTable",
    "StaticVocabularyTable",
    "TableInitializerBase",
    "TextFileIdTableInitializer",
    "TextFileIndex",
    "TextFileInitializer",
    "TextFileStringTableInitializer",
    "index_table_from_file",
    "index_table_from_tensor",
    "index_to_string",
    "index_to_string_table_from_file",
    "index_to_string_table_from_tensor",
    "string_to_index",
    "string_to_index_table_from_file",
    "string_to_index_table_from_tensor",
    "tables_initializer",
]


class HasherSpec(NamedTuple):
    """Names the hash that puts unknown words in buckets. Only `FastHashSpec` is supported."""

    hasher: str
    key: Any


FastHashSpec = HasherSpec("fasthash", None)
MutableDenseHashTable = DenseHashTable


class HashTable(StaticHashTable):
    """`tf.lookup.StaticHashTable`. Every table has its own entries, whatever its `shared_name`."""

    def __init__(
        self,
        initializer: TableInitializerBase,
        default_value: Any,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(initializer, default_value, name)


class IdTableWithHashBuckets(StaticVocabularyTable):
    """`tf.lookup.StaticVocabularyTable`, around a table that exists."""

    def __init__(
        self,
        table: StaticHashTable | None,
        num_oov_buckets: int,
        hasher_spec: HasherSpec = FastHashSpec,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        if hasher_spec != FastHashSpec:
            raise ValueError(f"hasher_spec must be FastHashSpec, not {hasher_spec!r}")
        self._wrap(table, num_oov_buckets, key_dtype, name or "string_to_id")


class TextFileIdTableInitializer(TextFileInitializer):
    """Maps each line of a file to its number, by default."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.WHOLE_LINE,
        value_column_index: int = TextFileIndex.LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_id_table_init",
        key_dtype: Any = dtypes.string,
    ) -> None:
        columns = key_dtype, key_column_index, dtypes.int64, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


class TextFileStringTableInitializer(TextFileInitializer):
    """Maps each line's number to that line, by default."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.LINE_NUMBER,
        value_column_index: int = TextFileIndex.WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_string_table_init",
    ) -> None:
        columns = dtypes.int64, key_column_index, dtypes.string, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


def _index_table(
    initializer: TableInitializerBase, buckets: int, default_value: Any, hasher_spec: HasherSpec, key_dtype: Any
) -> LookupInterface:
    table = StaticHashTable(initializer, default_value)
    if buckets or as_dtype(key_dtype) is not table.key_dtype:
        return IdTableWithHashBuckets(table, buckets, hasher_spec, key_dtype=key_dtype)
    return table


def _stored(key_dtype: Any) -> dtypes.DType:
    if not (dtype := as_dtype(key_dtype)).is_integer and dtype is not dtypes.string:
        raise TypeError(f"a vocabulary has strings or integers, not {dtype.name}")
    return dtypes.int64 if dtype.is_integer else dtype


def _positions(words: Tensor) -> Tensor:
    return range_(size(words, out_type=dtypes.int64))


def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: Any = dtypes.string,
    name: str | None = None,
    key_column_index: int = TextFileIndex.WHOLE_LINE,
    value_column_index: int = TextFileIndex.LINE_NUMBER,
    delimiter: str = "\t",
) -> LookupInterface:
    """A table from each line to its number. Other words go to `num_oov_buckets` later numbers, or the default."""
    with name_scope(name, "string_to_index"):
        options = key_column_index, value_column_index, vocab_size, delimiter, "table_init", _stored(key_dtype)
        initializer = TextFileIdTableInitializer(vocabulary_file, *options)
        return _index_table(initializer, num_oov_buckets, default_value, hasher_spec, key_dtype)


def index_table_from_tensor(
    mapping: Any = None,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: Any = dtypes.string,
    name: str | None = None,
    *,
    vocabulary_list: Any = None,
) -> LookupInterface:
    """A table from each of a vector of words to its position, with the options of `index_table_from_file`."""
    with init_scope(), name_scope(name, "string_to_index"):
        words = convert_to_tensor(either(mapping=mapping, vocabulary_list=vocabulary_list))
        if words.shape.num_elements() == 0:
            raise ValueError("the vocabulary is empty")
        if _stored(words.dtype) is not _stored(dtype):
            raise ValueError(f"the vocabulary is {words.dtype.name}, but dtype is {as_dtype(dtype).name}")
        initializer = KeyValueTensorInitializer(cast(words, _stored(dtype)), _positions(words), name="table_init")
        return _index_table(initializer, num_oov_buckets, default_value, hasher_spec, dtype)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = TextFileIndex.LINE_NUMBER,
    value_column_index: int = TextFileIndex.WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    """A table from each line's number, as an int64, to that line."""
    with name_scope(name, "index_to_string"):
        options = key_column_index, value_column_index, vocab_size, delimiter, "table_init"
        return StaticHashTable(TextFileStringTableInitializer(vocabulary_file, *options), default_value)


def index_to_string_table_from_tensor(
    mapping: Any = None, default_value: Any = "UNK", name: str | None = None, *, vocabulary_list: Any = None
) -> StaticHashTable:
    """A table from each position in a vector of words, as an int64, to that word."""
    with init_scope(), name_scope(name, "index_to_string"):
        words = convert_to_tensor(either(mapping=mapping, vocabulary_list=vocabulary_list), dtypes.string)
        return StaticHashTable(KeyValueTensorInitializer(_positions(words), words, name="table_init"), default_value)


def string_to_index(tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None) -> Any:
    """The position of each word in `mapping`, through a new table."""
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


def index_to_string(tensor: Any, mapping: Any, default_value: Any = "UNK", name: str | None = None) -> Any:
    """The word at each position in `mapping`, through a new table."""
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)


string_to_index_table_from_file, string_to_index_table_from_tensor = index_table_from_file, index_table_from_tensor
