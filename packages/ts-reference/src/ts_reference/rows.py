"""Sorting, and writing rows by index."""

from typing import Any

import numpy as np

from tensor_stream.backend import Array


def sort_order(x: Array, k: int, descending: bool) -> Any:
    if not descending:
        return np.argsort(x, stable=True)[..., :k].astype(np.int32)
    # Reversing before and after keeps equal elements in order.
    return (x.shape[-1] - 1 - np.argsort(x[..., ::-1], stable=True)[..., ::-1][..., :k]).astype(np.int32)


def run_sums(rows: Array, keys: Array) -> Array:
    ends = np.flatnonzero(np.append(keys[1:] != keys[:-1], True))
    sums = np.zeros_like(rows)
    sums[ends] = np.add.reduceat(
        rows, np.append(0, ends[:-1] + 1), dtype=np.float64 if rows.dtype.kind == "f" else None
    )
    return sums


class PendingPut:
    """A write that waits for the end of the segment, when nothing can read the old rows or fail any more."""

    def __init__(self, x: Array, indices: Array, rows: Array) -> None:
        self.x, self._indices, self._rows = x, indices[indices >= 0], rows[indices >= 0]

    def result(self, in_place: bool = False) -> Array:
        x = self.x if in_place else self.x.copy()
        x[self._indices] = self._rows
        return x


def put(x: Array, indices: Array, rows: Array) -> Array:
    return PendingPut(x, indices, rows).result()
