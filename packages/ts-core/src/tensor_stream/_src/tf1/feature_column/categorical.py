"""Columns that turn one feature's words or numbers into ids."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.dtypes import DType
from ...graph.tensor import Tensor
from ...ops.linalg.sparse import SparseTensor
from ..contrib.lookup import index_table_from_file, index_table_from_tensor
from .base import CategoricalColumn, Features, Ids, check_at_least, check_categorical


@dataclass(frozen=True)
class _OfOneFeature(CategoricalColumn):
    key: str
    dtype: DType

    def __post_init__(self) -> None:
        if not (self.dtype.is_integer or self.dtype is tf.string):
            raise ValueError(f"the column {self.key} must be of strings or integers, not {self.dtype.name}")

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.VarLenFeature(self.dtype)}

    def ids(self, features: Features) -> Ids:
        x = features[self.key]
        if x.dtype.is_floating or x.dtype.is_integer != self.dtype.is_integer:
            raise ValueError(f"the column {self.key} is of {self.dtype.name}, but its feature is {x.dtype.name}")
        ids = Ids.of(x)
        values = tf.cast(ids.values, tf.int64) if x.dtype.is_integer else ids.values
        if isinstance(x, SparseTensor):
            return ids._replace(values=self._looked_up(values))
        is_present = tf.not_equal(values, -1 if x.dtype.is_integer else "")
        found = self._looked_up(tf.where_v2(is_present, values, 0) if x.dtype.is_integer else values)
        return ids._replace(values=tf.where_v2(is_present, found, -1), is_present=is_present)

    @abstractmethod
    def _looked_up(self, values: Tensor) -> Any: ...


@dataclass(frozen=True)
class HashedColumn(_OfOneFeature):
    hash_bucket_size: int

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    def _looked_up(self, values: Tensor) -> Any:
        words = values if values.dtype is tf.string else tf.as_string(values)
        return tf.string_to_hash_bucket_fast(words, self.hash_bucket_size)


def categorical_column_with_hash_bucket(key: str, hash_bucket_size: int, dtype: Any = tf.string) -> HashedColumn:
    """Ids from a hash of each word or integer."""
    check_at_least(1, hash_bucket_size=hash_bucket_size)
    return HashedColumn(key, tf.as_dtype(dtype), hash_bucket_size)


@dataclass(frozen=True)
class IdentityColumn(_OfOneFeature):
    number_buckets: int
    default_value: int | None

    @property
    def num_buckets(self) -> int:
        return self.number_buckets

    def _looked_up(self, values: Tensor) -> Any:
        is_valid = (values >= 0) & (values < self.num_buckets)
        if self.default_value is not None:
            return tf.where_v2(is_valid, values, self.default_value)
        message = f"the feature {self.key} must be from 0 to {self.num_buckets - 1}, but is"
        with tf.control_dependencies([tf.Assert(tf.reduce_all(is_valid), [message, values])]):
            return tf.identity(values)


def categorical_column_with_identity(key: str, num_buckets: int, default_value: int | None = None) -> IdentityColumn:
    """A feature that holds ids. One that is out of range becomes `default_value`, or without that is an error."""
    check_at_least(1, num_buckets=num_buckets)
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"default_value must be from 0 to {num_buckets - 1}, but is {default_value}")
    return IdentityColumn(key, tf.int64, num_buckets, default_value)


@dataclass(frozen=True)
class VocabularyColumn(_OfOneFeature):
    vocabulary_size: int
    default_value: int
    num_oov_buckets: int
    vocabulary_list: tuple[Any, ...] | None = None
    vocabulary_file: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_least(1, vocabulary_size=self.vocabulary_size)
        check_at_least(0, num_oov_buckets=self.num_oov_buckets)
        if self.num_oov_buckets and self.default_value != -1:
            raise ValueError(f"the column {self.key} can have num_oov_buckets or a default_value, but not both")

    @property
    def num_buckets(self) -> int:
        return self.vocabulary_size + self.num_oov_buckets

    def _looked_up(self, values: Tensor) -> Any:
        options: Any = {"num_oov_buckets": self.num_oov_buckets, "default_value": self.default_value}
        if self.vocabulary_list is None:
            options |= {"vocab_size": self.vocabulary_size, "key_dtype": values.dtype}
            return index_table_from_file(self.vocabulary_file, **options).lookup(values)
        return index_table_from_tensor(self.vocabulary_list, dtype=values.dtype, **options).lookup(values)


def categorical_column_with_vocabulary_list(
    key: str, vocabulary_list: Iterable[Any], dtype: Any = None, default_value: int = -1, num_oov_buckets: int = 0
) -> VocabularyColumn:
    """Each word's place in a list. Other words go to `num_oov_buckets` later ids, or to `default_value`."""
    words = np.array(list(vocabulary_list))
    if len(np.unique(words)) < len(words):
        raise ValueError(f"the vocabulary of the column {key} has a word twice")
    kind = tf.as_dtype(dtype or (tf.string if words.dtype.kind in "OSU" or not words.size else words.dtype))
    return VocabularyColumn(key, kind, len(words), default_value, num_oov_buckets, tuple(words.tolist()))


def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: Any,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: Any = tf.string,
) -> VocabularyColumn:
    """Like `categorical_column_with_vocabulary_list`, for a file with a word on each line."""
    if vocabulary_size is None:
        with Path(vocabulary_file).open("rb") as lines:
            vocabulary_size = sum(1 for _ in lines)
    default = -1 if default_value is None else default_value
    return VocabularyColumn(key, tf.as_dtype(dtype), vocabulary_size, default, num_oov_buckets, None, vocabulary_file)


@dataclass(frozen=True)
class WeightedColumn(CategoricalColumn):
    categorical_column: CategoricalColumn
    weight_feature_key: str
    dtype: DType

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec | {self.weight_feature_key: tf.VarLenFeature(self.dtype)}

    @property
    def num_buckets(self) -> int:
        return self.categorical_column.num_buckets

    def ids(self, features: Features) -> Ids:
        ids, weights = features.ids(self.categorical_column), Ids.of(features[self.weight_feature_key]).values
        message = f"the feature {self.weight_feature_key} must have one weight for each id"
        with tf.control_dependencies([tf.assert_equal(tf.size(weights), tf.size(ids.values), message=message)]):
            return ids._replace(weights=tf.identity(tf.cast(weights, tf.float32)))


def weighted_categorical_column(
    categorical_column: CategoricalColumn, weight_feature_key: str, dtype: Any = tf.float32
) -> WeightedColumn:
    """A categorical column with a weight for each id, from a feature of the same layout."""
    check_categorical(categorical_column)
    return WeightedColumn(categorical_column, weight_feature_key, tf.as_dtype(dtype))
