"""Hashed combinations of features, on the host. Trained weights depend on the hash, so it is exactly TensorFlow's."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ..basic.casts import cast
from ..linalg.sparse import SparseTensor, with_every_element
from .hashing import combine_fingerprints, fingerprint64
from .host_ops import host_op, sparse_rows, sparse_specs

_DEFAULT_KEY = 0xDECAFCAFFE


def _crossed_specs(*parts: Spec, num_buckets: int, hash_key: int) -> list[Spec]:
    if not parts or len(parts) % 3 or num_buckets < 0:
        raise ValueError("expected at least one sparse matrix, and a num_buckets that is not negative")
    return sparse_specs(dtypes.int64, 2)


def _rows(indices: Array, values: Array, dense_shape: Array) -> list[list[Any]]:
    if len(dense_shape) != 2 or ((indices < 0) | (indices >= dense_shape)).any():
        raise ValueError(f"expected a sparse matrix with its indices inside its shape, which is {dense_shape.tolist()}")
    rows: list[list[Any]] = [[] for _ in range(dense_shape[0])]
    for row, value in zip(indices[:, 0].tolist(), values.tolist()):
        rows[row].append(value)
    return rows


def _crossed(parts: Sequence[Array], convert: Callable[[Any], Any], combine: Callable[[Any], Any]) -> list[list[Any]]:
    features = [[list(map(convert, row)) for row in _rows(*parts[at : at + 3])] for at in range(0, len(parts), 3)]
    if len(sizes := set(map(len, features))) > 1:
        raise ValueError(f"the features must have one batch size, but have {sorted(sizes)}")
    return [list(map(combine, itertools.product(*example))) for example in zip(*features)]


@host_op("CrossStrings", lambda *parts: sparse_specs(dtypes.string, 2), Unshared.NAMESAKE, {dtypes.int64})
def CROSS_STRINGS(*parts: Array) -> list[Array]:
    return sparse_rows(_crossed(parts, lambda x: x if isinstance(x, bytes) else b"%d" % x, b"_X_".join), dtypes.string)


@host_op("CrossFeatures", _crossed_specs, Unshared.NAMESAKE, {dtypes.int64})
def CROSS_FEATURES(*parts: Array, num_buckets: int, hash_key: int) -> list[Array]:
    def bucket(combination: Sequence[int]) -> int:
        return functools.reduce(combine_fingerprints, combination, hash_key) % (num_buckets or np.iinfo(np.int64).max)

    return sparse_rows(_crossed(parts, lambda x: fingerprint64(x) if isinstance(x, bytes) else x, bucket), dtypes.int64)


def _parts(inputs: Sequence[Any]) -> list[Tensor]:
    if not isinstance(inputs, list | tuple) or not inputs:
        raise TypeError(f"expected a list of matrices, not {inputs!r}")
    parts = []
    for x in map(with_every_element, inputs):
        if not (x.dtype.is_integer or x.dtype is dtypes.string):
            raise TypeError(f"only integers and strings can be crossed, not {x.dtype.name}")
        parts += [x.indices, cast(x.values, dtypes.int64) if x.dtype.is_integer else x.values, x.dense_shape]
    return parts


def cross(inputs: Sequence[Any], name: str | None = None) -> SparseTensor:
    """For each row, a string such as "a_X_b" for each way to take one value from that row of every matrix."""
    return SparseTensor(*CROSS_STRINGS.build_operation(*_parts(inputs), name=name).outputs)


def cross_hashed(
    inputs: Sequence[Any], num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    """`cross`, with TensorFlow's hash of each combination, modulo `num_buckets` unless that is zero."""
    attrs: dict[str, Any] = {"num_buckets": int(num_buckets), "hash_key": hash_key or _DEFAULT_KEY}
    return SparseTensor(*CROSS_FEATURES.build_operation(*_parts(inputs), name=name, **attrs).outputs)
