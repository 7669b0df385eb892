"""Tables that runs can change."""

from typing import Any

from ...graph.dtypes import DType, as_dtype
from ...graph.operation import Operation
from ...graph.scopes import init_scope, name_scope
from ...graph.tensor import Tensor, TensorLike
from ...ops.basic.control import no_op
from ...ops.basic.sources import convert_to_tensor
from . import definitions
from .tables import HashTableBase


class MutableHashTable(HashTableBase):
    """A table that starts empty in each session. Its values have the shape of `default_value`.

    With `checkpoint`, a Saver that is given no `var_list` saves it, as "NAME-keys" and "NAME-values".
    """

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
        *,
        shared_name: str | None = None,
    ) -> None:
        with init_scope(), name_scope(name, "MutableHashTable") as scope:
            super().__init__(as_dtype(key_dtype), as_dtype(value_dtype), scope)
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
            self.default_value.shape.assert_is_fully_defined()
            self.resource_handle = definitions.MUTABLE_TABLE.build(
                key_dtype=self.key_dtype,
                value_dtype=self.value_dtype,
                value_shape=tuple(self.default_value.shape.as_list()),
                saved_as=scope.removesuffix("/") if checkpoint else "",
                shared_name=shared_name or "",
                name=scope,
            )
            self.initializer = no_op("init")

    def insert(self, keys: Any, values: Any, name: str | None = None) -> Operation:
        """Gives each key its value. Of a repeated key, the last wins."""
        with name_scope(name, f"{self.name}_Insert", [self.resource_handle]) as scope:
            pairs = self._typed(keys, self.key_dtype), self._typed(values, self.value_dtype)
            return definitions.INSERT.build_operation(self.resource_handle, *pairs, name=scope)

    def remove(self, keys: Any, name: str | None = None) -> Operation:
        """Takes out those of the keys that it has."""
        with name_scope(name, f"{self.name}_Remove", [self.resource_handle]) as scope:
            return definitions.REMOVE.build_operation(
                self.resource_handle, self._typed(keys, self.key_dtype), name=scope
            )

    insert_or_assign, erase = insert, remove

    def _typed(self, value: Any, dtype: DType) -> Tensor:
        if isinstance(value, TensorLike) and value.dtype is not dtype:
            raise ValueError(f"the table '{self.name}' needs {dtype.name}, but '{value.name}' is {value.dtype.name}")
        return convert_to_tensor(value, dtype)


class DenseHashTable(MutableHashTable):
    """A MutableHashTable. It reserves no keys and has no buckets, so `export` gives only what was inserted."""

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        empty_key: Any,
        deleted_key: Any = None,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
    ) -> None:
        if (shape := convert_to_tensor(empty_key, key_dtype).shape).ndims:
            raise ValueError(f"a table's keys must be scalars, but empty_key has the shape {shape}")
        super().__init__(key_dtype, value_dtype, default_value, name, checkpoint)
