"""Columns of numbers."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.dtypes import DType
from ...graph.tensor import Tensor
from ...ops.linalg.sparse import SparseTensor
from .base import CategoricalColumn, DenseColumn, Features, Ids


@dataclass(frozen=True)
class NumericColumn(DenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: Any = field(hash=False)
    dtype: DType
    normalizer_fn: Callable[[Tensor], Any] | None

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.FixedLenFeature(self.shape, self.dtype, self.default_value)}

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def dense(self, features: Features) -> Tensor:
        if isinstance(x := features[self.key], SparseTensor):
            raise ValueError(f"the numeric column {self.key} needs a dense feature, not a SparseTensor")
        return tf.cast(self.normalizer_fn(x) if self.normalizer_fn else x, tf.float32)


def numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: Any = None,
    dtype: Any = tf.float32,
    normalizer_fn: Callable[[Tensor], Any] | None = None,
) -> NumericColumn:
    """A feature of numbers, with `shape` for each example. Parsing gives `default_value` to one that lacks it."""
    sizes, kind = tuple(np.ravel(shape).tolist()), tf.as_dtype(dtype)
    if not (kind.is_integer or kind.is_floating) or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise ValueError(f"the numeric column {key} needs a numeric dtype and positive sizes, not {kind.name}{shape}")
    if default_value is not None:
        default_value = np.broadcast_to(default_value, sizes).tolist()
    return NumericColumn(key, sizes, default_value, kind, normalizer_fn)


@dataclass(frozen=True)
class BucketizedColumn(DenseColumn, CategoricalColumn):
    source_column: NumericColumn
    boundaries: tuple[float, ...]

    @property
    def name(self) -> str:
        return f"{self.source_column.name}_bucketized"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.source_column.parse_example_spec

    @property
    def width(self) -> int:
        return self.source_column.width * (len(self.boundaries) + 1)

    @property
    def num_buckets(self) -> int:
        return self.width

    def _buckets(self, features: Features) -> Any:
        is_below = self.source_column.matrix(features)[:, :, None] < np.array(self.boundaries, np.float32)
        return tf.count_nonzero(~is_below, 2)

    def dense(self, features: Features) -> Any:
        return tf.one_hot(self._buckets(features), len(self.boundaries) + 1)

    def ids(self, features: Features) -> Ids:
        return Ids.of(self._buckets(features) + np.arange(0, self.width, len(self.boundaries) + 1))


def bucketized_column(source_column: NumericColumn, boundaries: Sequence[float]) -> BucketizedColumn:
    """Which of the ranges between `boundaries` each number is in. A range includes its lower boundary."""
    if not isinstance(source_column, NumericColumn) or len(source_column.shape) > 1:
        raise ValueError(f"source_column must be a numeric column of one axis, but is {source_column!r}")
    if not len(boundaries) or any(low >= high for low, high in itertools.pairwise(boundaries)):
        raise ValueError(f"boundaries must be a list of rising numbers, but is {boundaries}")
    return BucketizedColumn(source_column, tuple(boundaries))
