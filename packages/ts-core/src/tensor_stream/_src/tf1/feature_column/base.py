"""The two kinds of column, and the features that they read."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import tensor_stream as tf

from ...graph.sparse_tensor import SparseTensorValue
from ...graph.tensor import Tensor
from ...ops.linalg.sparse import SparseTensor, _as_sparse
from ..ops.sparse_layout import sparse_expand_dims


class Ids(NamedTuple):
    """A batch's ids as vectors, with the example of each. Missing ones stay, so that the data decide no size."""

    values: Any  # negative for one that is missing or unknown
    examples: Any
    batch_size: Any
    is_present: Any = None
    weights: Any = None

    @classmethod
    def of(cls, x: Any) -> Self:
        """All the elements of a dense or a sparse tensor."""
        if isinstance(x, SparseTensor):
            return cls(x.values, x.indices[:, 0], x.dense_shape[0])
        values, batch_size = tf.reshape(x, [-1]), tf.shape(x, out_type=tf.int64)[0]
        count = tf.size(values, out_type=tf.int64)
        return cls(values, tf.range(count) // (count // tf.maximum(batch_size, 1)), batch_size)

    def combined(self, table: Any, combiner: str, max_norm: float | None = None) -> Any:
        """For each example, the "sum", "mean" or "sqrtn" of its weighted rows of a table."""
        if combiner not in ("sum", "mean", "sqrtn"):
            raise ValueError(f"combiner must be 'sum', 'mean' or 'sqrtn', not {combiner!r}")
        weights = tf.cast(self.values >= 0, tf.float32)[:, None]
        if self.weights is not None:
            weights *= (self.weights if combiner == "sum" else tf.nn.relu(self.weights))[:, None]
        rows = tf.nn.embedding_lookup(table, tf.maximum(self.values, 0), "div", max_norm=max_norm)
        total = tf.unsorted_segment_sum(rows * weights, self.examples, self.batch_size)
        if combiner == "sum":
            return total
        sizes = tf.unsorted_segment_sum(weights if combiner == "mean" else weights**2, self.examples, self.batch_size)
        return tf.div_no_nan(total, sizes if combiner == "mean" else tf.sqrt(sizes))


class Features:
    """A batch of features by name, and what one layer's columns have made of them."""

    def __init__(self, given: Mapping[str, Any], collections: Sequence[str] | None = None, trainable: bool = True):
        self._given, self._ids = given, dict[CategoricalColumn, Ids]()
        self._collections = list({*(collections or ()), tf.GraphKeys.GLOBAL_VARIABLES, tf.GraphKeys.MODEL_VARIABLES})
        self._trainable = trainable
        self.variables: list[Any] = []

    def __getitem__(self, key: str) -> Any:
        """A feature, with an axis after the batch's."""
        if key not in self._given:
            raise ValueError(f"Feature {key} is not in features dictionary, which has {sorted(self._given)}")
        x = self._given[key]
        if isinstance(x, SparseTensor | SparseTensorValue):
            return sparse_expand_dims(x) if _as_sparse(x).shape.ndims == 1 else _as_sparse(x)
        x = tf.convert_to_tensor(x)
        if x.shape.ndims == 0:
            raise ValueError(f"Feature {key} is a scalar, but must be a batch")
        if x.shape.ndims is None:
            return tf.reshape(x, tf.concat([tf.shape(x), [1]], 0)[: tf.maximum(tf.rank(x), 2)])
        return x[:, None] if x.shape.ndims == 1 else x

    def ids(self, column: "CategoricalColumn") -> Ids:
        if column not in self._ids:
            self._ids[column] = column.ids(self)
        return self._ids[column]

    def variable(self, name: str, shape: Sequence[int], initializer: Any, trainable: bool = True) -> Any:
        options: Any = {"trainable": trainable and self._trainable, "collections": self._collections}
        self.variables.append(tf.get_variable(name, shape, tf.float32, initializer, **options))
        return self.variables[-1]


class Column(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """It decides the column's place in a layer, and its variables' names."""

    @property
    @abstractmethod
    def parse_example_spec(self) -> dict[str, Any]:
        """How `tf.parse_example` reads its features."""

    @property
    def scope_name(self) -> str:
        return self.name


class DenseColumn(Column):
    """Gives each example `width` floats."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def dense(self, features: Features) -> Tensor: ...

    def matrix(self, features: Features) -> Tensor:
        values = self.dense(features)
        return tf.reshape(values, [tf.shape(values)[0], self.width])


class CategoricalColumn(Column):
    """Gives each example any number of int64 ids below `num_buckets`."""

    @property
    @abstractmethod
    def num_buckets(self) -> int: ...

    @abstractmethod
    def ids(self, features: Features) -> Ids: ...


def check_categorical(column: Any) -> None:
    if not isinstance(column, CategoricalColumn):
        raise ValueError(f"expected a categorical column, but got {column!r}")


def check_at_least(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is None or count < least:
            raise ValueError(f"{name} must be at least {least}, but is {count}")
