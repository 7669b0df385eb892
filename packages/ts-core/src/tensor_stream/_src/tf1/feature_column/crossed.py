"""Columns that combine several categorical features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensor_stream as tf

from ...ops.io.crossing import cross_hashed
from ...ops.linalg.sparse import SparseTensor
from .base import CategoricalColumn, Features, Ids, check_at_least
from .categorical import HashedColumn, WeightedColumn


@dataclass(frozen=True)
class CrossedColumn(CategoricalColumn):
    keys: tuple[str | CategoricalColumn, ...]
    hash_bucket_size: int
    hash_key: int | None

    @property
    def name(self) -> str:
        return "_X_".join(sorted(key if isinstance(key, str) else key.name for key in self.keys))

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        specs = (
            {key: tf.VarLenFeature(tf.string)} if isinstance(key, str) else key.parse_example_spec for key in self.keys
        )
        return {name: feature for spec in specs for name, feature in spec.items()}

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    def ids(self, features: Features) -> Ids:
        given = [features[key] if isinstance(key, str) else features.ids(key) for key in self.keys]
        given.sort(key=lambda x: isinstance(x, tf.Tensor))  # TensorFlow hashes the dense ones last
        matrices = [_as_matrix(x if isinstance(x, Ids) else Ids.of(x)) for x in given]
        return Ids.of(cross_hashed(matrices, self.hash_bucket_size, self.hash_key))


def _as_matrix(ids: Ids) -> SparseTensor:
    count = tf.size(ids.values, out_type=tf.int64)
    matrix = SparseTensor(tf.stack([ids.examples, tf.range(count)], 1), ids.values, tf.stack([ids.batch_size, count]))
    return matrix if ids.is_present is None else tf.sparse_retain(matrix, ids.is_present)


def crossed_column(keys: Sequence[Any], hash_bucket_size: int, hash_key: int | None = None) -> CrossedColumn:
    """Hashed ids for the combinations of features' values. Each key is a feature's name or a categorical column."""
    check_at_least(1, hash_bucket_size=hash_bucket_size)
    if len(keys) < 2:
        raise ValueError(f"a crossed column needs at least two keys, but got {keys}")
    for key in keys:
        if not isinstance(key, str | CategoricalColumn) or isinstance(key, HashedColumn | WeightedColumn):
            raise ValueError(f"a key must be a name, or a categorical column without hashes or weights, not {key!r}")
    leaves = (leaf for key in keys for leaf in (key.keys if isinstance(key, CrossedColumn) else [key]))
    return CrossedColumn(tuple(leaves), hash_bucket_size, hash_key)
