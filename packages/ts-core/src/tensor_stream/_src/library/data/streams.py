"""Datasets as they run: Python iterators over NumPy arrays.

An element names rows of tables instead of holding copies, so shuffling moves no data and a batch is one gather.
No element passes through a Python generator, which an error would end: a pipeline goes on after a bad element.
"""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ...graph.dtypes import Array

Table: TypeAlias = Sequence[Array]  # components that share their first axis
Element: TypeAlias = tuple[tuple[Table, int], ...]  # a row from each of the datasets that were zipped
Stream: TypeAlias = Callable[[], Iterator[Element]]  # each call starts a pass over the data


def element_of(arrays: Iterable[Array]) -> Element:
    return (([array[np.newaxis] for array in arrays], 0),)


def arrays_of(element: Element) -> list[Array]:
    return [column[row, ...] for table, row in element for column in table]


def rows(table: Table) -> Stream:
    return lambda: zip(zip(itertools.repeat(table), range(len(table[0]))))


def zipped(sources: Sequence[Stream]) -> Stream:
    return lambda: map(lambda *elements: sum(elements, ()), *(source() for source in sources))


def concatenated(sources: Sequence[Stream]) -> Stream:
    return lambda: itertools.chain.from_iterable(source() for source in sources)


def taken(source: Stream, count: int) -> Stream:
    return source if count < 0 else lambda: map(lambda _, element: element, range(count), source())


def skipped(source: Stream, count: int) -> Stream:
    if count < 0:
        return taken(source, 0)
    return lambda: itertools.compress(source(), map(count.__le__, itertools.count()))


def repeated(source: Stream, count: int) -> Stream:
    def passes() -> Iterator[Iterator[Element]]:
        for _ in itertools.count() if count < 0 else range(count):
            numbers = itertools.count(1)
            yield itertools.compress(source(), numbers)
            if next(numbers) == 1:  # an empty dataset ends, however often it is repeated
                return

    return lambda: itertools.chain.from_iterable(passes())


def shuffled(source: Stream, buffer_size: int, seed: int | None, reshuffle: bool) -> Stream:
    seeds = random.Random(seed)
    only_seed = seeds.random()

    def start() -> Iterator[Element]:
        elements, uniform = source(), random.Random(seeds.random() if reshuffle else only_seed).random
        buffer: list[Element] = []

        def draw() -> Element | None:
            buffer.extend(itertools.islice(elements, buffer_size - len(buffer)))
            if not buffer:
                return None
            at = int(uniform() * len(buffer))
            buffer[at], buffer[-1] = buffer[-1], buffer[at]
            return buffer.pop()

        return iter(draw, None)

    return start


def batched(
    source: Stream, size: int, drop_remainder: bool, pad: Callable[[list[Element]], list[Element]] = list
) -> Stream:
    def start() -> Iterator[Element]:
        elements = source()

        def batch() -> Element | None:
            members = list(itertools.islice(elements, size))
            return None if len(members) < (size if drop_remainder else 1) else element_of(_stacked(pad(members)))

        return iter(batch, None)

    return start


def padded(elements: list[Element], shapes: Sequence[Array], fillers: Sequence[Array]) -> list[Element]:
    """The elements with each component filled out to its shape, where -1 means the greatest size among them."""
    components = zip(*map(arrays_of, elements))
    return list(map(element_of, zip(*map(_padded, components, shapes, fillers))))


def _padded(arrays: Sequence[Array], shape: Array, filler: Array) -> list[Array]:
    for array in arrays:
        if array.ndim != len(shape) or any(0 <= limit < size for limit, size in zip(shape, array.shape)):
            raise ValueError(f"an element of the shape {list(array.shape)} cannot be padded to {shape.tolist()}")
    sizes = [max(limit, *found) for limit, *found in zip(shape, *(array.shape for array in arrays))]
    results = [np.full(sizes, filler) for _ in arrays]
    for result, array in zip(results, arrays):
        result[tuple(map(slice, array.shape))] = array if array.ndim else array[()]
    return results


def _stacked(elements: list[Element]) -> list[Array]:
    """Each component of the elements, along a new first axis."""
    components = []
    for part in zip(*elements):
        tables, indices = zip(*part)
        if len(set(map(id, tables))) == 1:
            components += [column.take(indices, axis=0) for column in tables[0]]
        else:
            components += [_stack([table[at][row, ...] for table, row in part]) for at in range(len(tables[0]))]
    return components


def _stack(arrays: list[Array]) -> Array:
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise ValueError(f"the elements of a batch must have one shape, but these have {sorted(shapes)}")
    return np.stack(arrays)


def cached(source: Stream) -> Stream:
    finished: list[list[Element]] = []

    def start() -> Iterator[Element]:
        if finished:
            return iter(finished[0])
        elements = source()
        seen: list[Element] = []

        def remember() -> Element | None:
            if (element := next(elements, None)) is None:
                finished.append(seen)
            else:
                seen.append(element)
            return element

        return iter(remember, None)

    return start
