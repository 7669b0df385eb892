"""Matrix products."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import tensor_stream as tf

from ....backend import Array, DType, dtypes
from ..case import SUM, Case, direct
from ..inputs import HALVES, NETWORK_FLOATS, NUMBERS, ordinary

Ints = tuple[int, ...]


def _matmul(a: Array, b: Array, transpose_a: bool, transpose_b: bool) -> Any:
    return np.einsum(f"...{'ki' if transpose_a else 'ik'},...{'jk' if transpose_b else 'kj'}->...ij", a, b)


def _product(dtype: DType, sizes: Ints, flip_a: bool = False, flip_b: bool = False, large: bool = False) -> Case:
    *stack, rows, depth, columns = sizes
    a = ordinary(dtype, *stack, *((depth, rows) if flip_a else (rows, depth)))
    b = ordinary(dtype, *stack, *((columns, depth) if flip_b else (depth, columns)), seed=1)
    return direct("MatMul", _matmul, a, b, tolerance=SUM, large=large, transpose_a=flip_a, transpose_b=flip_b)


def cases() -> Iterator[Case]:
    for dtype in NUMBERS:
        yield _product(dtype, (5, 7, 3))
    for flip_a, flip_b in [(False, True), (True, False), (True, True)]:
        yield _product(dtypes.float32, (9, 5, 19), flip_a, flip_b)
    for sizes in [(1, 33, 1), (4, 1, 3), (2, 0, 3)]:
        yield _product(dtypes.float32, sizes)
    yield _product(dtypes.float32, (3, 2, 4, 5), True, True)
    for dtype in HALVES:
        yield _product(dtype, (3, 9, 33, 19), True, True)
    for dtype in NETWORK_FLOATS:
        yield _product(dtype, (131, 517, 67), large=True)
    a, b = np.array([[0, 1], [2, 1]], np.float32), np.array([[np.inf, 1, 1], [1, np.nan, 1]], np.float32)
    yield direct("MatMul", _matmul, a, b, transpose_a=False, transpose_b=False)
    stacks = ordinary(dtypes.float32, 2, 1, 3, 4), ordinary(dtypes.float32, 3, 4, 2)
    yield Case("BatchMatMulV2", dtypes.float32, tf.matmul, np.matmul, stacks, SUM)
    equation = "abij,cjk->kaic"
    yield Case("Einsum", dtypes.float32, partial(tf.einsum, equation), partial(np.einsum, equation), stacks, SUM)
