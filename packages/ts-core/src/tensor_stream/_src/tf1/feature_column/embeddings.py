"""Dense columns that are made from categorical ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from .base import CategoricalColumn, DenseColumn, Features, check_at_least, check_categorical


@dataclass(frozen=True)
class _OfCategories(DenseColumn):
    categorical_column: CategoricalColumn

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec


@dataclass(frozen=True)
class IndicatorColumn(_OfCategories):
    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_indicator"

    @property
    def width(self) -> int:
        return self.categorical_column.num_buckets

    def dense(self, features: Features) -> Tensor:
        ids = features.ids(self.categorical_column)
        counts = tf.ones_like(ids.values, tf.float32) if ids.weights is None else ids.weights
        places = tf.where_v2(ids.values >= 0, ids.examples * self.width + ids.values, -1)
        return tf.reshape(tf.unsorted_segment_sum(counts, places, ids.batch_size * self.width), [-1, self.width])


def indicator_column(categorical_column: CategoricalColumn) -> IndicatorColumn:
    """How often each id occurs, or the sum of its weights."""
    check_categorical(categorical_column)
    return IndicatorColumn(categorical_column)


@dataclass(frozen=True)
class EmbeddingColumn(_OfCategories):
    dimension: int
    combiner: str
    initializer: Any
    ckpt_to_load_from: Any
    tensor_name_in_ckpt: str | None
    max_norm: float | None
    trainable: bool
    shared_name: str | None = None

    def __post_init__(self) -> None:
        check_categorical(self.categorical_column)
        check_at_least(1, dimension=self.dimension)
        if (self.ckpt_to_load_from is None) != (self.tensor_name_in_ckpt is None):
            raise ValueError("give both ckpt_to_load_from and tensor_name_in_ckpt, or neither")

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_{'shared_' if self.shared_name else ''}embedding"

    @property
    def scope_name(self) -> str:
        return self.shared_name or self.name

    @property
    def width(self) -> int:
        return self.dimension

    def dense(self, features: Features) -> Any:
        return features.ids(self.categorical_column).combined(self._table(features), self.combiner, self.max_norm)

    def _table(self, features: Features) -> Any:
        if self.shared_name and (shared := tf.get_collection(self.shared_name)):
            return shared[0]
        initializer = self.initializer or tf.truncated_normal_initializer(stddev=self.dimension**-0.5)
        shape = self.categorical_column.num_buckets, self.dimension
        table = features.variable("embedding_weights", shape, initializer, self.trainable)
        if self.ckpt_to_load_from is not None:
            tf.train.init_from_checkpoint(self.ckpt_to_load_from, {self.tensor_name_in_ckpt: table})
        if self.shared_name:
            tf.add_to_collection(self.shared_name, table)
        return table


def embedding_column(
    categorical_column: CategoricalColumn,
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> EmbeddingColumn:
    """The "mean", "sum" or "sqrtn" of learned vectors for each example's ids."""
    source = ckpt_to_load_from, tensor_name_in_ckpt
    return EmbeddingColumn(categorical_column, dimension, combiner, initializer, *source, max_norm, trainable)


def shared_embedding_columns(
    categorical_columns: Sequence[CategoricalColumn],
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> list[EmbeddingColumn]:
    """An `embedding_column` for each of some columns, all with one table of vectors."""
    for column in categorical_columns:
        check_categorical(column)
    if len(counts := {column.num_buckets for column in categorical_columns}) != 1:
        raise ValueError(f"columns that share embeddings need one number of buckets, but have {sorted(counts)}")
    names = sorted(column.name for column in categorical_columns)
    shared_name = shared_embedding_collection_name or "_".join([*names, "shared_embedding"])
    options = dimension, combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return [EmbeddingColumn(column, *options, shared_name) for column in categorical_columns]
