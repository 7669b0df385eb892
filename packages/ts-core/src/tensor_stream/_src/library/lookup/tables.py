"""Tables that map keys to values, such as words to their numbers."""

from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.operation import Operation
from ...graph.scopes import init_scope, name_scope
from ...graph.sparse_tensor import Sparse
from ...graph.tensor import Tensor, TensorLike
from ...ops.array.selecting import where
from ...ops.basic.casts import cast
from ...ops.basic.control import identity, no_op
from ...ops.basic.logic import not_equal
from ...ops.basic.sources import constant, convert_to_tensor
from ...ops.io.hashing import string_to_hash_bucket_fast
from ...ops.io.strings import as_string
from . import definitions
from .initializers import TableInitializerBase


class LookupInterface:
    """What all tables have. `initializer`, also spelled `init`, is the operation that fills one."""

    initializer: Operation

    def __init__(self, key_dtype: DType, value_dtype: DType, name: str) -> None:
        self.key_dtype, self.value_dtype, self.name = key_dtype, value_dtype, name.rstrip("/").rpartition("/")[2]

    @property
    def init(self) -> Operation:
        return self.initializer

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key. A SparseTensor of keys gives one of values."""
        if isinstance(keys, Sparse):
            return keys.with_values(self.lookup(keys.parts.values, name))
        if isinstance(keys, TensorLike) and keys.dtype is not self.key_dtype:
            raise TypeError(f"the table '{self.name}' has keys of {self.key_dtype.name}, not of {keys.dtype.name}")
        with name_scope(name, f"{self.name}_Lookup", [keys, self.initializer]) as scope:
            return self._find(convert_to_tensor(keys, self.key_dtype), scope)

    __getitem__ = lookup

    def _find(self, keys: Tensor, name: str) -> Tensor:
        raise NotImplementedError


class HashTableBase(LookupInterface):
    """A table whose entries the session keeps."""

    resource_handle: Tensor
    default_value: Tensor

    def _find(self, keys: Tensor, name: str) -> Tensor:
        return definitions.FIND.build(self.resource_handle, keys, self.default_value, name=name)

    def size(self, name: str | None = None) -> Tensor:
        """How many keys it has, as an int64."""
        return definitions.SIZE.build(self.resource_handle, name=name or f"{self.name}_Size")

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All the keys, and their values."""
        types = self.key_dtype, self.value_dtype
        attrs: dict[str, Any] = {"types": types, "value_shape": tuple(self.default_value.shape.as_list())}
        keys, values = definitions.EXPORT.build_operation(self.resource_handle, name=name, **attrs).outputs
        return keys, values


class StaticHashTable(HashTableBase):
    """A table that never changes once it has been filled. A key that it lacks gives `default_value`."""

    def __init__(self, initializer: TableInitializerBase, default_value: Any, name: str | None = None) -> None:
        types = {"key_dtype": initializer.key_dtype, "value_dtype": initializer.value_dtype}
        with init_scope(), name_scope(name, "hash_table") as scope:
            super().__init__(name=scope, **types)
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
            self.default_value.shape.assert_has_rank(0)
            options: dict[str, Any] = {"shared_name": "", "use_node_name_sharing": True}
            self.resource_handle = definitions.HASH_TABLE.build(name=scope, **types, **options)
            self.initializer = initializer.initialize(self)


class StaticVocabularyTable(LookupInterface):
    """Numbers for words. A word outside the vocabulary is hashed to one of `num_oov_buckets` numbers after its own."""

    def __init__(
        self,
        initializer: TableInitializerBase | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be at least 1, not {num_oov_buckets}")
        table = None if initializer is None else StaticHashTable(initializer, -1)
        self._wrap(table, num_oov_buckets, lookup_key_dtype, name or "string_to_id")

    def _wrap(self, table: StaticHashTable | None, buckets: int, key_dtype: Any, name: str) -> None:
        stored = table.key_dtype if table else as_dtype(key_dtype or dtypes.string)
        key_dtype = as_dtype(key_dtype or stored)
        if table and table.value_dtype is not dtypes.int64:
            raise TypeError(f"a vocabulary's values must be int64, not {table.value_dtype.name}")
        if any(not each.is_integer for each in (stored, key_dtype)) and {stored, key_dtype} != {dtypes.string}:
            raise TypeError(f"keys must be all strings or all integers, not {stored.name} and {key_dtype.name}")
        if buckets < (0 if table else 1):
            raise ValueError(f"num_oov_buckets cannot be {buckets}")
        super().__init__(key_dtype, dtypes.int64, name)
        self._table, self._buckets = table, buckets
        self.initializer = table.initializer if table else no_op("init")
        self.resource_handle = table.resource_handle if table else None

    def _find(self, keys: Tensor, name: str) -> Tensor:
        if (table := self._table) and not self._buckets:
            return table._find(cast(keys, table.key_dtype), name)
        buckets = string_to_hash_bucket_fast(as_string(keys) if keys.dtype.is_integer else keys, self._buckets)
        if table is None:
            return identity(buckets, name)
        found = table.lookup(cast(keys, table.key_dtype))
        return where(not_equal(found, table.default_value), found, buckets + table.size(), name)

    def size(self, name: str | None = None) -> Tensor:
        """How many numbers it can give, as an int64."""
        with name_scope(name, f"{self.name}_Size", [self.initializer]):
            buckets = constant(self._buckets, dtypes.int64)
            return self._table.size() + buckets if self._table else buckets
