"""Datasets as they run: Python iterators over NumPy arrays.

An element names rows of tables instead of holding copies, so shuffling moves no data and a batch is one gather.
No element passes through a Python generator, which an error would end: a pipeline goes on after a bad element. After a
KeyboardInterrupt from a program's function, which is no element's fault, it goes on with all that it had collected.
"""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ...graph import errors
from ...graph.dtypes import Array
from ...ops.basic.callbacks import box
from ...ops.io.resources import Resources

Table: TypeAlias = Sequence[Array]  # components that share their first axis
Element: TypeAlias = tuple[tuple[Table, int], ...]  # a row from each of the datasets that were zipped


class State(dict[Any, Any]):
    """What the stages of a pipeline keep from one pass to the next, each under its own key.

    Every iterator has its own, and so has every input of a zip or a concatenation: two uses of one dataset never
    disturb each other's random numbers.
    """

    def __init__(self, resources: Resources, sessions: dict[Any, Any] | None = None) -> None:
        self.resources = resources  # the tables and queues of the iterator's session
        self.sessions = {} if sessions is None else sessions  # those that run the pipeline's functions

    def inner(self, key: object) -> "State":
        """A new state for a nested dataset. Those of one key share their sessions, and so their plans."""
        return State(self.resources, self.sessions.setdefault(key, {}))

    def part(self, key: object) -> "State":
        """Like `inner`, but the same at each pass."""
        part: State = self.setdefault(key, self.inner(key))
        return part


Stream: TypeAlias = Callable[[State], Iterator[Element]]  # each call starts a pass over the data


class Handle(bytes):
    """A dataset's value in a run: a string that carries a stream, even through a feed."""

    stream: Stream

    def __bytes__(self) -> bytes:
        return self


def handle_of(stream: Stream) -> Array:
    handle = Handle(b"dataset")
    handle.stream = stream
    return box(handle)


def stream_of(handle: Array) -> Stream:
    if not isinstance(found := handle.item(), Handle):
        raise ValueError("expected a dataset, but got a string")
    return found.stream


def element_of(arrays: Iterable[Array]) -> Element:
    return (([array[np.newaxis] for array in arrays], 0),)


def arrays_of(element: Element) -> list[Array]:
    return [column[row, ...] for table, row in element for column in table]


def rows(table: Table) -> Stream:
    return lambda _: zip(zip(itertools.repeat(table), range(len(table[0]))))


def _passes_of_each(sources: Sequence[Stream], state: State) -> Iterator[Iterator[Element]]:
    return (source(state.part(at)) for at, source in enumerate(sources))


def zipped(sources: Sequence[Stream]) -> Stream:
    def start(state: State) -> Iterator[Element]:
        inputs = list(_passes_of_each(sources, state))
        found: list[Any] = []

        def pull() -> Element | None:
            # Every input moves on, even after another has failed or ended, so they stay in step and caches finish.
            for elements in inputs[len(found) :]:
                try:
                    found.append(next(elements, None))
                except Exception as error:
                    found.append(error)
            parts, found[:] = found[:], []
            for part in parts:
                if isinstance(part, Exception):
                    raise part
            return None if None in parts else sum(parts, ())

        return iter(pull, None)

    return start


def concatenated(sources: Sequence[Stream]) -> Stream:
    return lambda state: itertools.chain.from_iterable(_passes_of_each(sources, state))


def taken(source: Stream, count: int) -> Stream:
    def start(state: State) -> Iterator[Element]:
        elements, left = source(state), count

        def pull() -> Element | None:
            nonlocal left
            element = next(elements, None) if left else None
            left -= 1
            return element

        return iter(pull, None)

    return source if count < 0 else start


def skipped(source: Stream, count: int) -> Stream:
    if count < 0:
        return taken(source, 0)
    return lambda state: itertools.compress(source(state), map(count.__le__, itertools.count()))


def sharded(source: Stream, count: int, index: int) -> Stream:
    return lambda state: itertools.compress(source(state), (number % count == index for number in itertools.count()))


def repeated(source: Stream, count: int) -> Stream:
    def passes(state: State) -> Iterator[Iterator[Element]]:
        for _ in itertools.count() if count < 0 else range(count):
            numbers = itertools.count(1)
            yield itertools.compress(source(state), numbers)
            if next(numbers) == 1:  # an empty dataset ends, however often it is repeated
                return

    return lambda state: itertools.chain.from_iterable(passes(state))


def shuffled(source: Stream, buffer_size: int, seed: int | None, reshuffle: bool) -> Stream:
    key, only_seed = object(), random.Random(seed).random()

    def next_seed(state: State) -> float:
        seeds: random.Random | None = state.get(key)
        if seeds is None:
            seeds = state[key] = random.Random(seed)
            seeds.random()  # that one is `only_seed`
        return seeds.random()

    def start(state: State) -> Iterator[Element]:
        elements, uniform = source(state), random.Random(next_seed(state) if reshuffle else only_seed).random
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


def _in_groups(
    elements: Iterator[Element], size: int, make: Callable[[list[Element]], Element | None]
) -> Iterator[Element]:
    """`make(members)` for each run of `size` elements or fewer, until it gives None. An error discards the members."""
    members: list[Element] = []

    def pull() -> Element | None:
        try:
            members.extend(itertools.islice(elements, size - len(members)))
            made = make(members) if members else None
        except Exception:
            members.clear()
            raise
        members.clear()
        return made

    return iter(pull, None)


def mapped(source: Stream, function: Callable[[State, Element], list[Array]]) -> Stream:
    def start(state: State) -> Iterator[Element]:
        return _in_groups(source(state), 1, lambda members: element_of(function(state, members[0])))

    return start


def filtered(source: Stream, keeps: Callable[[State, Element], bool]) -> Stream:
    def start(state: State) -> Iterator[Element]:
        judged = _in_groups(source(state), 1, lambda members: members[0] if keeps(state, members[0]) else ())
        return filter(None, judged)

    return start


def taken_while(source: Stream, holds: Callable[[State, Element], bool]) -> Stream:
    return lambda state: itertools.takewhile(partial(holds, state), source(state))


def scanned(source: Stream, initial: Sequence[Array], function: Callable[[State, Element], list[Array]]) -> Stream:
    """`function` takes the carried arrays and an element, and gives the next carried ones and an element."""

    def start(state: State) -> Iterator[Element]:
        carried = list(initial)

        def step(members: list[Element]) -> Element:
            results = function(state, element_of(carried) + members[0])
            carried[:] = results[: len(initial)]
            return element_of(results[len(initial) :])

        return _in_groups(source(state), 1, step)

    return start


def distinct(source: Stream) -> Stream:
    def start(state: State) -> Iterator[Element]:
        seen: set[Any] = set()

        def is_new(element: Element) -> bool:
            count = len(seen)
            (array,) = arrays_of(element)
            seen.add((array.shape, *array.flat))
            return len(seen) > count

        return filter(is_new, source(state))

    return start


def without_errors(source: Stream) -> Stream:
    def start(state: State) -> Iterator[Element]:
        elements = source(state)

        def pull() -> Element | None:
            while True:
                try:
                    return next(elements, None)
                except errors.CancelledError:  # the session has gone, so every element would fail
                    raise
                except (errors.OpError, ValueError):
                    continue

        return iter(pull, None)

    return start


def batched(source: Stream, size: int, drop_remainder: bool, stack: Callable[[list[Element]], list[Array]]) -> Stream:
    def batch(members: list[Element]) -> Element | None:
        return None if drop_remainder and len(members) < size else element_of(stack(members))

    return lambda state: _in_groups(source(state), size, batch)


def cached(source: Stream) -> Stream:
    key = object()

    def start(state: State) -> Iterator[Element]:
        if key in state:
            finished: list[Element] = state[key]
            return iter(finished)
        elements = source(state)
        seen: list[Element] = []

        def remember() -> Element | None:
            if (element := next(elements, None)) is None:
                state[key] = seen
            else:
                seen.append(element)
            return element

        return iter(remember, None)

    return start
