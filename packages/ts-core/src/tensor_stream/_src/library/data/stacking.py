"""Stacking elements into a batch, and slicing them out of one.

A sparse component is three arrays in a row: indices, values and dense shape. `sparse` says where each such run starts.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...graph.dtypes import Array
from ...graph.shapes import describe
from .streams import Element, Stream, arrays_of, element_of, rows, zipped


def component_slices(count: int, sparse: Sequence[int]) -> Iterator[slice]:
    """Where each component lies among `count` arrays."""
    at = 0
    while at < count:
        yield slice(at, at := at + (3 if at in sparse else 1))


def check_sliceable(shapes: Sequence[Sequence[int | None] | None]) -> None:
    known = [tuple(shape) for shape in shapes if shape is not None]
    if not shapes or not all(known) or len({shape[0] for shape in known} - {None}) > 1:
        shown = ", ".join(map(describe, known))
        raise ValueError(f"tensors to slice need a first axis of one size, but their shapes are [{shown}]")


def slices(arrays: Sequence[Array], sparse: Sequence[int]) -> Stream:
    components = [arrays[part] for part in component_slices(len(arrays), sparse)]
    check_sliceable([parts[0].shape if len(parts) == 1 else parts[2].tolist() for parts in components])
    if not sparse:
        return rows(arrays)
    return zipped([rows(parts) if len(parts) == 1 else _sparse_rows(*parts) for parts in components])


def _sparse_rows(indices: Array, values: Array, dense_shape: Array) -> Stream:
    _check_sparse(indices, values, dense_shape)
    if (outside := ((indices < 0) | (indices >= dense_shape)).any(axis=1)).any():
        raise ValueError(f"the index {indices[outside][0].tolist()} is outside the shape {dense_shape.tolist()}")
    order = np.argsort(indices[:, 0], kind="stable")
    row_numbers = indices[order, 0]

    def row(number: int) -> Element:
        own = order[slice(*np.searchsorted(row_numbers, [number, number + 1]))]
        return element_of([indices[own, 1:], values[own], dense_shape[1:]])

    return lambda _: map(row, range(dense_shape[0]))


def _check_sparse(indices: Array, values: Array, dense_shape: Array) -> None:
    if (values.ndim, dense_shape.ndim) != (1, 1) or indices.shape != (len(values), len(dense_shape)):
        shown = ", ".join(describe(array.shape) for array in (indices, values, dense_shape))
        raise ValueError(f"a sparse tensor's indices, values and dense_shape cannot have the shapes {shown}")


def stacked(elements: list[Element], sparse: Sequence[int]) -> list[Array]:
    """Each component of the elements, along a new first axis."""
    batch: list[Array] = []
    if sparse:
        columns = list(zip(*map(arrays_of, elements)))
        for part in component_slices(len(columns), sparse):
            batch += _stack_sparse(*columns[part]) if part.start in sparse else [_stack(columns[part.start])]
        return batch
    for members in zip(*elements):
        tables, indices = zip(*members)
        if len(set(map(id, tables))) == 1:
            batch += [column.take(indices, axis=0) for column in tables[0]]
        else:
            batch += [_stack([table[at][row, ...] for table, row in members]) for at in range(len(tables[0]))]
    return batch


def _stack(arrays: Sequence[Array]) -> Array:
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise ValueError(f"the elements of a batch must have one shape, but these have {sorted(shapes)}")
    return np.stack(arrays)


def _stack_sparse(indices: Sequence[Array], values: Sequence[Array], dense_shapes: Sequence[Array]) -> list[Array]:
    """Each size of the batch's dense shape is the greatest among the elements."""
    for parts in zip(indices, values, dense_shapes):
        _check_sparse(*parts)
    if len(ranks := set(map(len, dense_shapes))) > 1:
        raise ValueError(f"the sparse elements of a batch must have one rank, but these have {sorted(ranks)}")
    numbered = [np.insert(own, 0, number, axis=1) for number, own in enumerate(indices)]
    return [np.concatenate(numbered), np.concatenate(values), np.insert(np.max(dense_shapes, axis=0), 0, len(indices))]


def padded(elements: list[Element], shapes: Sequence[Array], fillers: Sequence[Array]) -> list[Array]:
    """`stacked`, with each component filled out to its shape, where -1 means the greatest size among the elements."""
    return list(map(_padded, zip(*map(arrays_of, elements)), shapes, fillers))


def _padded(arrays: Sequence[Array], shape: Array, filler: Array) -> Array:
    for array in arrays:
        if array.ndim != len(shape) or any(0 <= limit < size for limit, size in zip(shape, array.shape)):
            raise ValueError(f"an element of the shape {list(array.shape)} cannot be padded to {shape.tolist()}")
    sizes = [max(limit, *found) for limit, *found in zip(shape, *(array.shape for array in arrays))]
    batch = np.full([len(arrays), *sizes], filler)
    for number, array in enumerate(arrays):
        batch[number, ...][tuple(map(slice, array.shape))] = array if array.ndim else array[()]
    return batch
