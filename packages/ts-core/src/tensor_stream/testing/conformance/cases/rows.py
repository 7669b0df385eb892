"""The primitives beneath sorting, gathering and scattering."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ....backend import Array, dtypes
from ..case import SUM, Case, direct
from ..inputs import EVERY_DTYPE, HALVES, NUMBERS, between, edges, indices, ordinary, varied


def _sort_order(x: Array, k: int, descending: bool) -> Array:
    order = np.empty((*x.shape[:-1], k), np.int32)
    for at in np.ndindex(x.shape[:-1]):
        keys = [(1, 0) if value != value else (0, value) for value in x[at].tolist()]
        order[at] = sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)[:k]
    return order


def _take(x: Array, places: Array, axis: int) -> Array:
    return x[(slice(None),) * axis + (places,)]


def _put(x: Array, places: Array, rows: Array) -> Array:
    result = x.copy()
    for place, row in zip(places, rows):
        if place >= 0:
            result[place] = row
    return result


def _run_sums(rows: Array, keys: Array) -> Array:
    sums = np.zeros_like(rows)
    for _, group in groupby(range(len(keys)), keys.__getitem__):
        run = list(group)
        sums[run[-1]] = rows[run].sum(0, rows.dtype)
    return sums


def _segment_sums(rows: Array, ids: Array, count: int) -> Array:
    return np.asarray((ids == np.arange(count)[:, None]) @ rows)


def _weighted_row_sums(dense: Array, rows: Array, columns: Array, weights: Array, count: int) -> Array:
    sums = np.zeros((count, dense.shape[1]), dense.dtype)
    np.add.at(sums, rows, weights[:, None] * dense[columns])
    return sums


PLACES, KEYS = indices(4, -1, 0, -1, 2), indices(-1, -1, 0, 2, 2, 2, 2, 2, 3, 7, 7)


def _for_each_dtype() -> Iterator[Case]:
    for dtype in EVERY_DTYPE:
        x = varied(dtype, 6, 13)
        yield direct("Take", _take, x, indices(5, 0, 3, 3, 1, 5, 2), axis=0)
        yield direct("Put", _put, x, PLACES, varied(dtype, 5, 13))
    for dtype in NUMBERS:
        twice = np.concatenate([edges(dtype), edges(dtype)[::-1]])
        yield direct("SortOrder", _sort_order, twice, k=twice.size, descending=True)
        if dtype in (dtypes.float32, dtypes.int32, dtypes.int64):
            yield direct("SortOrder", _sort_order, twice, k=twice.size, descending=False)
        yield direct("RunSums", _run_sums, ordinary(dtype, 11, 3), KEYS, tolerance=SUM)


def _other_shapes() -> Iterator[Case]:
    def floats(*shape: int) -> Array:
        return ordinary(dtypes.float32, *shape)

    for shape, axis, places in [
        ((3, 4, 5), 1, (3, 0)),
        ((3, 4, 5), 2, (4,)),
        ((7,), 0, (6, 6, 0)),
        ((1, 2), 0, (0, 0)),
    ]:
        yield direct("Take", _take, floats(*shape), indices(*places), axis=axis)
    for op_type in ("Put", "FinalPut"):
        yield direct(op_type, _put, floats(7), PLACES, floats(5))
        yield direct(op_type, _put, floats(3, 2, 2), indices(-1, -1), floats(2, 2, 2))
    for shape, k, descending in [((2, 3, 9), 4, True), ((3, 9), 1, False), ((2, 1), 1, True)]:
        yield direct("SortOrder", _sort_order, between(0, 4, dtypes.int32, *shape), k=k, descending=descending)
    # A sum must not be the difference of running totals: no run may spoil those after it.
    spoilers = np.array([np.inf, 1, np.nan, 1, 2, 3, 4, 5, 6, 7, 8], np.float32)
    for rows, keys in [(spoilers, KEYS), (floats(1, 2, 2), indices(3)), (floats(37), np.zeros(37, np.int32))]:
        yield direct("RunSums", _run_sums, rows, keys, tolerance=SUM)
    entries = indices(3, 0, 3, 5, 0, 3, 3), indices(1, 1, 0, 2, 3, 1, 2), floats(7)  # unordered, and one is repeated
    for width in (1, 3, 16):
        yield direct("WeightedRowSums", _weighted_row_sums, floats(4, width), *entries, count=7, tolerance=SUM)
    for dtype in HALVES:
        dense, weights = ordinary(dtype, 4, 3), ordinary(dtype, 7)
        yield direct("WeightedRowSums", _weighted_row_sums, dense, *entries[:2], weights, count=7, tolerance=SUM)
        yield direct("SegmentSums", _segment_sums, ordinary(dtype, 11, 3), KEYS[::-1], count=8, tolerance=SUM)
        yield direct("FinalPut", _put, ordinary(dtype, 7), PLACES, ordinary(dtype, 5))
    yield direct("IsIn", np.isin, between(0, 9, dtypes.int32, 11), indices(1, 5, 5, 8))

    many = between(0, 900, dtypes.int32, 5003)
    yield direct("SortOrder", _sort_order, many, k=many.size, descending=False, large=True)
    yield direct("RunSums", _run_sums, ordinary(dtypes.int32, many.size, 3), np.sort(many), large=True)


def cases() -> Iterator[Case]:
    yield from _for_each_dtype()
    yield from _other_shapes()
