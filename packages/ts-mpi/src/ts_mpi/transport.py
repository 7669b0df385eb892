"""Moving arrays, once a handshake has shown that all the ranks are here with the same dtypes and shapes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensor_stream.backend import Array, dtypes

from .job import current

BUCKET_BYTES = 64 * 2**20


def reduced(arrays: Sequence[Array], average: bool) -> list[Array]:
    from mpi4py import MPI  # importing it starts MPI, which is for `init` to do

    job, results = current(), list(arrays)
    for bucket in _buckets(arrays):
        dtype = arrays[bucket[0]].dtype
        total = np.concatenate([arrays[at].ravel() for at in bucket], dtype=_for_sums(dtype, average))
        job.comm.Allreduce(MPI.IN_PLACE, total)
        if average:
            (np.divide if total.dtype.kind == "f" else np.floor_divide)(total, job.size, out=total)
        ends = np.cumsum([arrays[at].size for at in bucket])
        for at, part in zip(bucket, np.split(total.astype(dtype, copy=False), ends[:-1])):
            results[at] = part.reshape(arrays[at].shape)
    return results


def _for_sums(dtype: np.dtype[Any], average: bool) -> np.dtype[Any]:
    """MPI has no half types, and a mean of integers must not wrap on its way."""
    if (kind := dtypes.as_dtype(dtype)).is_floating:
        return dtypes.at_least_float32(kind).numpy
    return np.dtype(f"{dtype.kind}8") if average else dtype


def _buckets(arrays: Sequence[Array]) -> Iterator[list[int]]:
    """The positions of the arrays that travel together. Each bucket has one dtype, and no array is split."""
    for dtype in dict.fromkeys(array.dtype for array in arrays):
        bucket: list[int] = []
        held = 0
        for at, array in enumerate(arrays):
            if array.dtype == dtype:
                if bucket and held + array.nbytes > BUCKET_BYTES:
                    yield bucket
                    bucket, held = [], 0
                bucket.append(at)
                held += array.nbytes
        yield bucket


def gathered(arrays: Sequence[Array]) -> list[Array]:
    return [np.concatenate(parts) for parts in zip(*current().comm.allgather(arrays))]


def of_root(arrays: Sequence[Array], root_rank: int) -> list[Array]:
    return [current().comm.bcast(array, root_rank) for array in arrays]
