"""Columns that combine several categorical features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensor_stream as tf

from ...ops.io.crossing import cross_hashed
from ...ops.linalg.sparse import SparseTensor
from .base import CategoricalColumn, Features, check_at_least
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

    def ids(self, features: Features) -> SparseTensor:
        given = [features[key] if isinstance(key, str) else features.ids(key) for key in self.keys]
        sparse = [x for x in given if isinstance(x, SparseTensor)]  # TensorFlow hashes these first
        dense = [_with_every_element(x) for x in given if not isinstance(x, SparseTensor)]
        return cross_hashed(sparse + dense, self.hash_bucket_size, self.hash_key)


def _with_every_element(x: Any) -> SparseTensor:
    sizes = tf.shape(x, out_type=tf.int64)
    return SparseTensor(tf.where(tf.fill(sizes, True)), tf.reshape(x, [-1]), sizes)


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
