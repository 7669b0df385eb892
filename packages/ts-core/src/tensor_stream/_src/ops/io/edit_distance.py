"""The Levenshtein distance between the rows of two sparse tensors, on the host."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ..linalg.sparse import _as_sparse
from .host_ops import host_op


def _rows(indices: Array, values: Array, dense_shape: Array) -> defaultdict[tuple[int, ...], list[Any]]:
    if ((indices < 0) | (indices >= dense_shape)).any():
        raise ValueError(f"an index is outside the shape {dense_shape.tolist()}")
    rows = defaultdict(list)
    for index, value in sorted(zip(indices.tolist(), values.tolist())):
        rows[tuple(index[:-1])].append(value)
    return rows


def _levenshtein(first: list[Any], second: list[Any]) -> int:
    places, others = np.arange(len(second) + 1), np.array(second, object)
    costs = places
    for item in first:
        best = np.concatenate([costs[:1] + 1, np.minimum(costs[1:] + 1, costs[:-1] + (others != item))])
        costs = np.minimum.accumulate(best - places) + places  # insertions, which cost one for each place
    return int(costs[-1])


def _distances_shape(*parts: Spec, normalize: bool) -> Spec:
    if parts[1].dtype is not parts[4].dtype:
        raise TypeError(f"the hypothesis is {parts[1].dtype.name}, but the truth is {parts[4].dtype.name}")
    rank = parts[2].shape[0] if parts[2].shape else None
    return Spec(dtypes.float32, None if rank is None else (None,) * (rank - 1))


@host_op("EditDistance", _distances_shape, FileForm("int64 T int64 int64 T int64", normalize=True), {dtypes.int64})
def EDIT_DISTANCE(*parts: Array, normalize: bool) -> list[Array]:
    if len(parts[2]) != len(parts[5]) or len(parts[2]) < 2:
        raise ValueError(f"expected one rank of at least 2, but the shapes are {parts[2]} and {parts[5]}")
    hypotheses, truths = _rows(*parts[:3]), _rows(*parts[3:])
    distances = np.zeros(np.maximum(parts[2], parts[5])[:-1], np.float32)
    for place in {*hypotheses, *truths}:
        edits, length = _levenshtein(hypotheses[place], truths[place]), len(truths[place])
        distances[place] = edits if not normalize else edits / length if length else np.inf
    return [distances]


def edit_distance(hypothesis: Any, truth: Any, normalize: bool = True, name: str = "edit_distance") -> Tensor:
    """How many edits turn each sequence along the last axis into the true one; if `normalize`, over that's length."""
    a, b = _as_sparse(hypothesis), _as_sparse(truth)
    distances = EDIT_DISTANCE.build(*a.parts, *b.parts, normalize=bool(normalize), name=name)
    if a.shape.is_fully_defined() and b.shape.is_fully_defined():
        distances.set_shape([max(map(int, sizes)) for sizes in zip(a.shape[:-1], b.shape[:-1])])
    return distances
