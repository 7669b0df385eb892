"""Hashed combinations of features, on the host. Trained weights depend on the hash, so it is exactly TensorFlow's."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.tensor import Spec
from ...ir.file_form import Unshared
from ..basic.casts import cast
from ..linalg.sparse import SparseTensor, _as_sparse
from .hashing import combine_fingerprints, fingerprint64
from .host_ops import host_op, sparse_rows, sparse_specs

_DEFAULT_KEY = 0xDECAFCAFFE


def _crossed_specs(*parts: Spec, num_buckets: int, hash_key: int) -> list[Spec]:
    if not parts or len(parts) % 3 or num_buckets < 0:
        raise ValueError("expected at least one sparse matrix, and a num_buckets that is not negative")
    return sparse_specs(dtypes.int64, 2)


def _fingerprints(indices: Array, values: Array, dense_shape: Array) -> list[list[int]]:
    if len(dense_shape) != 2 or ((indices < 0) | (indices >= dense_shape)).any():
        raise ValueError(f"expected a sparse matrix with its indices inside its shape, which is {dense_shape.tolist()}")
    rows: list[list[int]] = [[] for _ in range(dense_shape[0])]
    for row, value in zip(indices[:, 0].tolist(), values.tolist()):
        rows[row].append(fingerprint64(value) if isinstance(value, bytes) else value)
    return rows


@host_op("CrossFeatures", _crossed_specs, Unshared.NAMESAKE, {dtypes.int64})
def CROSS_FEATURES(*parts: Array, num_buckets: int, hash_key: int) -> list[Array]:
    features = [_fingerprints(*parts[at : at + 3]) for at in range(0, len(parts), 3)]
    if len(sizes := set(map(len, features))) > 1:
        raise ValueError(f"the features must have one batch size, but have {sorted(sizes)}")

    def bucket(combination: Sequence[int]) -> int:
        return functools.reduce(combine_fingerprints, combination, hash_key) % (num_buckets or np.iinfo(np.int64).max)

    return sparse_rows([list(map(bucket, itertools.product(*example))) for example in zip(*features)], dtypes.int64)


def cross_hashed(features: Sequence[Any], num_buckets: int, hash_key: int | None = None) -> SparseTensor:
    """For each row, a bucket for each way to take one value from that row of every sparse matrix."""
    parts = []
    for x in map(_as_sparse, features):
        if not (x.dtype.is_integer or x.dtype is dtypes.string):
            raise TypeError(f"only integers and strings can be crossed, not {x.dtype.name}")
        parts += [x.indices, cast(x.values, dtypes.int64) if x.dtype.is_integer else x.values, x.dense_shape]
    op = CROSS_FEATURES.build_operation(*parts, num_buckets=int(num_buckets), hash_key=hash_key or _DEFAULT_KEY)
    return SparseTensor(*op.outputs)
