"""Streams that open other streams, or whose elements are streams."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from ...graph.dtypes import Array
from .streams import Element, State, Stream, arrays_of, element_of, handle_of


def interleaved(source: Stream, opens: Callable[[State, Element], Iterator[Element]], cycle: int, block: int) -> Stream:
    """`block` elements in turn from each of `cycle` iterators. The next element replaces one that has ended."""

    def start(state: State) -> Iterator[Element]:
        outer, is_used_up = source(state), False
        slots: list[Iterator[Element] | None] = [None] * cycle
        at = taken = 0

        def pull() -> Element | None:
            nonlocal at, taken, is_used_up
            while not is_used_up or any(slot is not None for slot in slots):
                if taken == block:
                    at, taken = (at + 1) % cycle, 0
                if (inner := slots[at]) is not None:
                    taken += 1
                    if (element := next(inner, None)) is not None:
                        return element
                    slots[at], taken = None, block
                elif not is_used_up and (element := next(outer, None)) is not None:
                    slots[at] = opens(state, element)
                else:
                    is_used_up, taken = True, block
            return None

        return iter(pull, None)

    return start


def flat_mapped(source: Stream, opens: Callable[[State, Element], Iterator[Element]]) -> Stream:
    return interleaved(source, opens, 1, -1)


def chosen(choices: Stream, sources: Sequence[Stream], stop_on_empty: bool) -> Stream:
    """For each choice, the next element of the source with that number."""

    def start(state: State) -> Iterator[Element]:
        numbers = choices(state.part("choices"))
        left = {at: source(state.part(at)) for at, source in enumerate(sources)}

        def pull() -> Element | None:
            while left and (choice := next(numbers, None)) is not None:
                if not 0 <= (at := arrays_of(choice)[0].item()) < len(sources):
                    raise ValueError(f"there is no dataset {at} among {len(sources)}")
                if at in left and (element := next(left[at], None)) is not None:
                    return element
                if stop_on_empty:
                    break
                left.pop(at, None)
            return None

        return iter(pull, None)

    return start


def _handle_of_columns(members: Sequence[Element], columns: slice) -> Array:
    return handle_of(lambda _: (element_of(arrays_of(member)[columns]) for member in members))


def windowed(
    source: Stream, size: int, shift: int, stride: int, drop_remainder: bool, components: Sequence[slice]
) -> Stream:
    """Each element has a dataset for each component."""
    span = (size - 1) * stride + 1

    def start(state: State) -> Iterator[Element]:
        elements, to_skip = source(state), 0
        buffer: deque[Element] = deque()

        def pull() -> Element | None:
            nonlocal to_skip
            while len(buffer) < span and (element := next(elements, None)) is not None:
                if to_skip:
                    to_skip -= 1
                else:
                    buffer.append(element)
            if not buffer or (drop_remainder and len(buffer) < span):
                return None
            members, to_skip = list(itertools.islice(buffer, 0, None, stride)), max(shift - len(buffer), 0)
            for _ in range(shift - to_skip):
                buffer.popleft()
            return element_of(_handle_of_columns(members, columns) for columns in components)

        return iter(pull, None)

    return start


def grouped(source: Stream) -> Stream:
    """From elements that start with a key and a size: a key and a dataset, whenever that many have the key."""

    def start(state: State) -> Iterator[Element]:
        elements = source(state)
        groups: dict[int, tuple[Array, int, list[Element]]] = {}

        def finished(number: int) -> Element:
            key, _, members = groups.pop(number)
            return element_of([key, _handle_of_columns(members, slice(2, None))])

        def pull() -> Element | None:
            for element in elements:
                key, size = arrays_of(element)[:2]
                if key.ndim or size.ndim or size < 1:
                    raise ValueError(f"a window needs a scalar key and a positive size, not {key} and {size}")
                _, count, members = groups.setdefault(int(key), (key, int(size), []))
                members.append(element)
                if len(members) == count:
                    return finished(int(key))
            return finished(min(groups)) if groups else None

        return iter(pull, None)

    return start
